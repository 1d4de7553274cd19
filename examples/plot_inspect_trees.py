"""
Looking inside forests and boosting
===================================

How many trees are enough, which columns matter, and what rules has a tree learnt?
"""

# %%
# Simulate parcels whose delay depends on their weight, their depot and a storm in March. The
# columns ``driver`` and ``scanner`` are pure noise with many distinct values.
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from sklearn_ensembles import GradientBoostingClassifier, RandomForestClassifier
from sklearn_ensembles.inspection import ImportanceDisplay, StagedScoreDisplay, tree_text

random, n_rows = np.random.default_rng(0), 8000
X = pd.DataFrame(
    {
        "kilos": random.gamma(2, 3, n_rows).round(1),
        "depot": random.choice(["Bergen", "Kiel", "Oslo", "Riga"], n_rows),
        "sent": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 90, n_rows), "D"),
        "driver": [f"D{number}" for number in random.integers(0, 300, n_rows)],
        "scanner": random.normal(size=n_rows),
    }
)
delay = X["kilos"] / 5 + 1.5 * X["depot"].isin(["Bergen", "Riga"]) + 2 * (X["sent"] > "2024-03-10")
y = np.where(delay + random.logistic(size=n_rows) > 3, "late", "on time")
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)

forest = RandomForestClassifier(random_state=0).fit(X_train, y_train)
boosting = GradientBoostingClassifier(n_estimators=100, max_leaf_nodes=6, random_state=0)
boosting.fit(X_train, y_train)

# %%
# More trees rarely harm a forest. Boosting overfits after too many rounds. This model has a fixed
# number of rounds, but the default, ``n_estimators="auto"``, finds the number by early stopping.
_, ax = plt.subplots(layout="constrained")
for model in (forest, boosting):
    StagedScoreDisplay.from_estimator(model, X_test, y_test, scoring="roc_auc", ax=ax)

# %%
# The split gain (left) is measured on the training rows, and gives the two noise columns a large
# importance. Out-of-bag permutation importance (right) puts them near zero.
_, (left, right) = plt.subplots(1, 2, figsize=(9, 3), layout="constrained")
ImportanceDisplay.from_estimator(forest, ax=left)
ImportanceDisplay.from_estimator(forest, X_train, y_train, method="oob", random_state=0, ax=right)
plt.show()

# %%
# The first boosted tree. Its leaves add to the log odds of the second class, "on time".
print(tree_text(boosting, digits=3))
