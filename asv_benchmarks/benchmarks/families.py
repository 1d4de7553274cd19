"""Time and peak memory of every family, for asv."""

from sklearn.linear_model import LogisticRegression

import sklearn_ensembles as ours

from .tables import many_classes, mixed, numeric, tf_idf


def members():
    return [
        ("line", LogisticRegression()),
        ("boosting", ours.GradientBoostingClassifier(n_estimators=50)),
    ]


def single_model():
    return ours.GradientBoostingClassifier(n_estimators=100, max_leaf_nodes=63)


# name: table, number of rows, estimator
CASES = {
    "boosting, tall": (numeric, 1_000_000, single_model),
    "boosting, categories": (mixed, 250_000, single_model),
    "boosting, many classes": (many_classes, 10_000, single_model),
    "boosting, sparse": (tf_idf, 20_000, single_model),
    "boosting, defaults": (mixed, 10_000, ours.GradientBoostingClassifier),
    "model boosting": (numeric, 10_000, ours.ModelBoostingClassifier),
    "tree": (numeric, 100_000, ours.DecisionTreeClassifier),
    "random forest": (numeric, 100_000, ours.RandomForestClassifier),
    "extra trees": (numeric, 100_000, ours.ExtraTreesClassifier),
    "adaboost": (numeric, 100_000, ours.AdaBoostClassifier),
    "bagging": (numeric, 20_000, ours.BaggingClassifier),
    "voting": (numeric, 20_000, lambda: ours.VotingClassifier(members(), voting="soft")),
    "stacking": (numeric, 20_000, lambda: ours.StackingClassifier(members())),
    "metaclasses": (numeric, 20_000, ours.MetaclassStackingClassifier),
    "cascade": (numeric, 20_000, lambda: ours.CascadeClassifier(members())),
    "one against the rest": (numeric, 20_000, ours.OneVsRestCascadeClassifier),
}


class Case:
    params = (list(CASES),)
    param_names = ("case",)
    timeout = 300

    def setup(self, case):
        table, n_rows, make = CASES[case]
        self.X, self.y = table(n_rows)
        self.model = make().set_params(random_state=0)


class Fit(Case):
    def time_fit(self, case):
        self.model.fit(self.X, self.y)

    def peakmem_fit(self, case):
        self.model.fit(self.X, self.y)


class Predict(Case):
    def setup(self, case):
        super().setup(case)
        self.model.fit(self.X, self.y)
        self.row = self.X[:1]

    def time_predict(self, case):
        self.model.predict_proba(self.X)

    def time_predict_one_row(self, case):
        self.model.predict_proba(self.row)
