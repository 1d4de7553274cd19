"""
Looking inside votes, cascades and metaclasses
==============================================

Plot what each member contributes to three kinds of ensemble, on handwritten digits.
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
# A vote with equal weights can be worse than its best member.
vote = VotingClassifier(members, voting="soft").fit(X_train, y_train)
MemberReportDisplay.from_estimator(vote, X_test, y_test)

# %%
# In a cascade, each stage decides the rows on which it is confident, and passes the rest on. Rows
# on which even the last stage is not confident are left for manual review.
cascade = CascadeClassifier(members, thresholds=[0.8, 0.99999, 0.8]).fit(X_train, y_train)
CascadeFlowDisplay.from_estimator(cascade, X_test, y_test)

# %%
# Lower thresholds decide more rows early, at a higher error rate. Along the curve, both early
# stages use the same threshold. The point shows the separate thresholds that were set above. The
# curve drops at the end, where the linear model takes over the rows of the less accurate naive
# Bayes stage.
RiskCoverageDisplay.from_estimator(cascade, X_test, y_test, risk="error")

# %%
# A metaclass groups digits that are often confused with each other. Each box in the confusion
# matrix is one metaclass, which has its own specialist model.
metaclasses = MetaclassStackingClassifier(bayes, metaclasses=3, random_state=0)
MetaclassConfusionDisplay.from_estimator(metaclasses.fit(X_train, y_train), X_test, y_test)
plt.show()
