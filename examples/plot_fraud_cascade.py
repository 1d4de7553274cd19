"""
Screening payments with a cascade
=================================

A cascade lets fast models decide the easy payments, passes the rest to slower models, and leaves
the most doubtful payments for manual review.
"""

# %%
import matplotlib.pyplot as plt
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

from sklearn_ensembles import CascadeClassifier, GradientBoostingClassifier, RandomForestClassifier
from sklearn_ensembles.inspection import CascadeFlowDisplay, stage_report

# Simulated payments, of which 4% are fraud.
X, is_fraud = make_classification(
    60_000, n_informative=8, weights=[0.96], flip_y=0, class_sep=1.5, random_state=0
)
y = ["fraud" if flag else "fine" for flag in is_fraud]
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

stages = [
    ("linear", LogisticRegression()),
    ("boosting", GradientBoostingClassifier(n_estimators=50)),
    ("forest", RandomForestClassifier()),
]

# %%
# The thresholds of the first two stages are chosen automatically. With 95% confidence, those stages
# misclassify at most 3% of the frauds, and at most 3% of the legitimate payments. If the forest
# gives neither class a probability of at least 0.9, the payment is left for review.
cascade = CascadeClassifier(
    stages, thresholds=["auto", "auto", 0.9], risk="miss", max_risk=0.03, random_state=0
)
cascade.fit(X_train, y_train)
print(f"Thresholds {cascade.thresholds_}, with an {cascade.guarantee_} guarantee")
print(stage_report(cascade, X_test, y_test), end="\n\n")
CascadeFlowDisplay.from_estimator(cascade, X_test, y_test)

decision = cascade.decide(X_test)
review = [label for label, settled in zip(y_test, decision.settled, strict=True) if not settled]
print(f"{len(review)} of {len(y_test):,} payments need review, with {review.count('fraud')} frauds")

# %%
# You can also set the thresholds yourself, without a refit. Here the first two stages may accept a
# payment as "fine", but never flag one as fraud.
cascade.set_thresholds([{"fine": 0.999}, {"fine": 0.99}, 0.9])
print("\nWith manual thresholds")
print(stage_report(cascade, X_test, y_test))
plt.show()
