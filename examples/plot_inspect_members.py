"""
Looking inside votes, cascades and metaclasses
==============================================

What each member contributes, on handwritten digits.
"""

# %%
import matplotlib.pyplot as plt
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from sklearn_ensembles import CascadeClassifier, MetaclassStackingClassifier, VotingClassifier
from sklearn_ensembles.inspection import (
    CascadeFlowDisplay,
    MemberReportDisplay,
    MetaclassConfusionDisplay,
    RiskCoverageDisplay,
)

X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X / 16, y, test_size=0.5, random_state=0)
bayes, linear = GaussianNB(var_smoothing=0.1), LogisticRegression(max_iter=500)
members = [("linear", linear), ("bayes", bayes), ("neighbours", KNeighborsClassifier())]

# %%
# An even vote need not beat its best member.
vote = VotingClassifier(members, voting="soft").fit(X_train, y_train)
MemberReportDisplay.from_estimator(vote, X_test, y_test)

# %%
# In a cascade, each stage settles the rows that it is sure of and passes on the rest. Those that
# even the last stage doubts are left for a person.
cascade = CascadeClassifier(members, thresholds=[0.8, 0.99999, 0.8]).fit(X_train, y_train)
CascadeFlowDisplay.from_estimator(cascade, X_test, y_test)

# %%
# Lower thresholds settle more rows early, and more of them wrongly. The curve gives the early
# stages one threshold, and the point shows the two that were set above.
RiskCoverageDisplay.from_estimator(cascade, X_test, y_test, risk="error")

# %%
# Metaclasses gather the digits that get confused. Each box is one specialist's job.
metaclasses = MetaclassStackingClassifier(bayes, metaclasses=3, random_state=0)
MetaclassConfusionDisplay.from_estimator(metaclasses.fit(X_train, y_train), X_test, y_test)
plt.show()
