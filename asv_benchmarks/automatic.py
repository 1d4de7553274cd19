"""Prints the tables of doc/automatic.md: the automatic ensemble, and what each member adds.

python asv_benchmarks/automatic.py
"""

from unittest.mock import patch

import numpy as np
from catboost import CatBoostClassifier, CatBoostRegressor
from compare import QUIET, real_tables
from measuring import header, line, seconds
from sklearn.metrics import log_loss, root_mean_squared_error

from sklearn_ensembles import AutoEnsembleClassifier, AutoEnsembleRegressor
from sklearn_ensembles._meta.automatic import portfolio, weights

FEW_ROWS = 200


def outputs(model, X):
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.predict(X)


def loss(y, found):
    return log_loss(y, found) if found.ndim == 2 else root_mean_squared_error(y, found)


def ablate(model, X, X_test, y, y_test):
    """The fit's time, and the test losses of the ensemble, of boosting, and without each member.

    One fit keeps every member. The weights are then chosen among some of them.
    """
    with patch.object(weights, "choose_weights") as choose:
        choose.side_effect = lambda tried, *_: np.full(len(tried), 1 / len(tried))
        time = seconds(model.fit, X, y)
    out_of_fold, *arguments = choose.call_args.args
    names = np.array(list(model.named_estimators_))
    on_test = np.array([outputs(member, X_test) for member in model.estimators_])

    def loss_with(is_used):
        shares = weights.choose_weights(out_of_fold[is_used], *arguments)
        return loss(y_test, np.tensordot(shares, on_test[is_used], 1))

    subsets = [names != "", names == "boosting", *(names != own for own in portfolio.NAMES[1:])]
    return time, np.array(list(map(loss_with, subsets)))


def geometric_mean(rows):
    return np.exp(np.log(rows).mean(axis=0))


def main():
    header("Table", "Loss / boosting's", "Loss / CatBoost's", "Our fit, s", "CatBoost's fit, s")
    results, ablations = [], []
    for name, (X, X_test, y, y_test) in real_tables():
        kind, rival = AutoEnsembleRegressor, CatBoostRegressor
        if y.dtype.kind not in "if":
            kind, rival = AutoEnsembleClassifier, CatBoostClassifier
        time, losses = ablate(kind(random_state=0), X, X_test, y, y_test)
        _, on_few = ablate(kind(random_state=0), X[:FEW_ROWS], X_test, y[:FEW_ROWS], y_test)
        catboost = rival(cat_features=list(X.select_dtypes("category")), **QUIET)
        its_time = seconds(catboost.fit, X, y)
        its_loss = loss(y_test, outputs(catboost, X_test))
        results.append([losses[0] / losses[1], losses[0] / its_loss, time, its_time])
        ablations.append([losses[1:] / losses[0], on_few[1:] / on_few[0]])
        line(name, *results[-1])
    line("Geometric mean", *geometric_mean(results))

    header("Members", "Loss / that of all", f"The same on {FEW_ROWS} rows")
    titles = ["`boosting` alone", *(f"Without `{name}`" for name in portfolio.NAMES[1:])]
    for title, ratios in zip(titles, geometric_mean(ablations).T, strict=True):
        line(title, *ratios)


if __name__ == "__main__":
    main()
