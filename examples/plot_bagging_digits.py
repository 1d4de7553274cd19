"""
Bagging several kinds of model
==============================

Bag eight kinds of classifier on handwritten digits, with five members of each kind, and see which
members help.
"""

# %%
import matplotlib.pyplot as plt
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import ConfusionMatrixDisplay
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from sklearn_ensembles import (
    AdaBoostClassifier,
    BaggingClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn_ensembles.inspection import member_report

X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X / 16, y, stratify=y, random_state=0)

kinds = [
    ("logistic", LogisticRegression(max_iter=1000)),
    ("knn", KNeighborsClassifier()),
    ("svm", CalibratedClassifierCV(SVC(), ensemble=False)),
    ("bayes", GaussianNB(var_smoothing=0.1)),
    ("mlp", MLPClassifier(learning_rate_init=0.01)),
    ("forest", RandomForestClassifier()),
    ("adaboost", AdaBoostClassifier()),
    ("boosting", GradientBoostingClassifier(n_estimators=50)),
]
bag = BaggingClassifier(kinds, n_estimators=5, weights="greedy", n_jobs=-1, random_state=0)
bag.fit(X_train, y_train)

# %%
# ``weights="greedy"`` chooses the members' weights from their out-of-bag predictions, so it needs
# no extra fit. The report shows the total weight and the mean test score of each kind of member.
print(member_report(bag, X_test, y_test, by="kind"))

# %%
# The confusion matrix of the whole ensemble.
display = ConfusionMatrixDisplay.from_estimator(bag, X_test, y_test)
display.ax_.set_title(f"Accuracy on the test set: {bag.score(X_test, y_test):.1%}")
plt.show()
