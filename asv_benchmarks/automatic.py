"""Prints the table of doc/benchmarks.md on what each member adds to the automatic ensemble.

    python asv_benchmarks/automatic.py

It measures no times. compare.py has the ensemble's speed and accuracy beside other models.
"""

from unittest.mock import patch

import numpy as np
from measuring import loss, markdown_table, outputs, three_decimals
from public_data import real_tables
from scipy.stats import gmean

from sklearn_ensembles import AutoEnsembleClassifier, AutoEnsembleRegressor
from sklearn_ensembles._meta.automatic import portfolio, weights

FEW_ROWS = 200


def relative_losses(model, X, X_test, y, y_test):
    """Of boosting alone, and without each other member, over the loss of the whole ensemble.

    One fit keeps every member. The weights are then chosen among some of them.
    """
    with patch.object(weights, "choose_weights") as choose:
        choose.side_effect = lambda tried, *_: np.full(len(tried), 1 / len(tried))
        model.fit(X, y)
    out_of_fold, *arguments = choose.call_args.args
    names = np.array(list(model.named_estimators_))
    on_test = np.array([outputs(member, X_test) for member in model.estimators_])

    def loss_with(is_used):
        chosen = weights.choose_weights(out_of_fold[is_used], *arguments)
        return loss(y_test, np.tensordot(chosen, on_test[is_used], 1))

    subsets = [names == "boosting", *(names != name for name in portfolio.NAMES[1:])]
    return np.array(list(map(loss_with, subsets))) / loss_with(names != "")


def main():
    on_all, on_few = [], []
    for table in real_tables():
        X, X_test, y, y_test = table.split()
        kind = AutoEnsembleClassifier if table.has_classes else AutoEnsembleRegressor
        for ratios, rows in [(on_all, slice(None)), (on_few, slice(FEW_ROWS))]:
            ratios.append(relative_losses(kind(random_state=0), X[rows], X_test, y[rows], y_test))

    titles = ["`boosting` alone", *(f"Without `{name}`" for name in portfolio.NAMES[1:])]
    columns = "Relative test loss", "On the worst table", f"With {FEW_ROWS} training rows"
    figures = np.c_[gmean(on_all), np.max(on_all, axis=0), gmean(on_few)]
    with markdown_table("Members", *columns) as add_row:
        for title, ratios in zip(titles, figures, strict=True):
            add_row(title, *three_decimals(ratios))


if __name__ == "__main__":
    main()
