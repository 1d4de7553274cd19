from sklearn_ensembles import GradientBoostingClassifier

from .tables import TABLES


class Boosting:
    params = (list(TABLES),)
    param_names = ("table",)
    timeout = 300

    def setup(self, table):
        self.X, self.y = TABLES[table]()
        self.model = GradientBoostingClassifier(n_estimators=100, max_leaf_nodes=63, random_state=0)
        self.model.fit(self.X[:20_000], self.y[:20_000])
        self.row = self.X[:1]

    def time_fit(self, table):
        self.model.fit(self.X, self.y)

    def peakmem_fit(self, table):
        self.model.fit(self.X, self.y)

    def time_predict(self, table):
        self.model.predict_proba(self.X)

    def time_predict_one_row(self, table):
        self.model.predict_proba(self.row)
