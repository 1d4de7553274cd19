"""
Screening payments with a cascade
=================================

Cheap models clear most payments, and a person reviews the doubtful ones.
"""

# %%
import matplotlib.pyplot as plt
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

from sklearn_ensembles import CascadeClassifier, GradientBoostingClassifier, RandomForestClassifier
from sklearn_ensembles.inspection import CascadeFlowDisplay, stage_report

# Made-up payments, of which 4% are fraud.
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
# With 95% confidence, the early stages settle at most 3% of the frauds as fine, or the reverse.
# A payment of which even the forest is less than 90% sure goes to a person.
cascade = CascadeClassifier(
    stages, thresholds=["auto", "auto", 0.9], risk="miss", max_risk=0.03, random_state=0
)
cascade.fit(X_train, y_train)
print(f"Thresholds {cascade.thresholds_}, with an {cascade.guarantee_} guarantee")
print(stage_report(cascade, X_test, y_test), end="\n\n")
CascadeFlowDisplay.from_estimator(cascade, X_test, y_test)

decision = cascade.decide(X_test)
review = [label for label, settled in zip(y_test, decision.settled, strict=True) if not settled]
print(
    f"A person reviews {len(review)} of {len(y_test):,}, and finds {review.count('fraud')} frauds"
)

# %%
# The same stages with rules of your own: early stages may clear a payment, but never block one.
cascade.set_thresholds([{"fine": 0.999}, {"fine": 0.99}, 0.9])
print("\nWith thresholds by hand")
print(stage_report(cascade, X_test, y_test))
plt.show()
