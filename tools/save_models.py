"""Saves a model of each class, and what it shows, for tests/test_saved_models.py.

Run it with the release installed, and give it a new folder:

    python tools/save_models.py tests/saved_models/format_1/release_0.1.0
"""

import argparse
import json
import pickle
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestRegressor
from sklearn.naive_bayes import GaussianNB
from xgboost import XGBRegressor

import sklearn_ensembles as se
from sklearn_ensembles.dask import DaskGradientBoostingClassifier, DaskGradientBoostingRegressor
from sklearn_ensembles.export import to_onnx

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from clusters import cluster_of, spread
from saved_records import observe, training_arguments

N_TRAINING_ROWS, N_NEW_ROWS = 400, 12
COLUMNS = ["x", "small", "gaps", "large", "when", "other", "z"]
WEIGHTS_AND_GROUPS = ("sample_weight", "groups")


class Case(NamedTuple):
    model: Any
    target: str | list[str] | None = None  # by default, three classes or a quantity
    by_row: tuple[str, ...] = ()
    as_array: bool = False  # of the complete numeric columns
    has_text: bool = False
    then: dict[str, Any] | None = None  # the parameters of a second fit
    expect: dict[str, Any] | None = None  # attributes that make it the case that it is meant to be
    is_fitted: bool = True


def cases():
    """Members are our own where possible, so that few files depend on scikit-learn's version."""
    Boost, BoostClasses = se.GradientBoostingRegressor, se.GradientBoostingClassifier
    Forest, ForestClasses = se.RandomForestRegressor, se.RandomForestClassifier
    few = {"n_estimators": 3, "max_depth": 3}
    tree = se.DecisionTreeRegressor(max_depth=3, random_state=1)
    class_tree = se.DecisionTreeClassifier(max_depth=3, random_state=1)
    regressors = [("tree", tree), ("boosting", Boost(**few))]
    classifiers = [("tree", class_tree), ("forest", ForestClasses(**few))]

    for model in [
        se.AdaBoostClassifier(**few),
        se.AdaBoostRegressor(**few),
        se.BaggingClassifier(class_tree, n_estimators=3),
        se.BaggingRegressor(tree, n_estimators=3),
        se.CascadeClassifier(classifiers, thresholds=[0.8, 0.6]),
        se.DecisionTreeClassifier(max_depth=4),
        se.DecisionTreeRegressor(max_depth=4),
        se.ExtraTreesClassifier(**few),
        se.ExtraTreesRegressor(**few),
        BoostClasses(**few),
        Boost(**few),
        se.IsolationForest(n_estimators=3, max_samples=64),
        se.ModelBoostingClassifier(tree, n_estimators=2),
        se.ModelBoostingRegressor(tree, n_estimators=3),
        se.OneVsRestCascadeClassifier(class_tree),
        ForestClasses(**few),
        Forest(**few),
        se.RandomTreesEmbedding(**few),
        se.StackingClassifier(classifiers, cv=2),
        se.StackingRegressor(regressors, cv=2),
        se.VotingClassifier(classifiers, voting="soft", weights=[1, 2]),
        se.VotingRegressor(regressors, weights=[2, 1]),
        DaskGradientBoostingClassifier(**few),
        DaskGradientBoostingRegressor(**few),
    ]:
        yield type(model).__name__, Case(model)
    yield "MetaclassStackingClassifier", Case(se.MetaclassStackingClassifier(class_tree), "five")

    yield "AutoEnsembleClassifier", Case(se.AutoEnsembleClassifier(cv=2), "two", has_text=True)
    yield "AutoEnsembleRegressor", Case(se.AutoEnsembleRegressor(cv=2), has_text=True)

    ranker, cox = se.GradientBoostingRanker(**few), se.GradientBoostingSurvival(**few)
    yield "GradientBoostingRanker", Case(ranker, "five", WEIGHTS_AND_GROUPS)
    yield "GradientBoostingSurvival", Case(cox, ["odd", "count"])

    yield "imported_boosting", Case(HistGradientBoostingClassifier(max_iter=3), as_array=True)
    yield "imported_forest", Case(RandomForestRegressor(**few), as_array=True)
    yield "imported_xgboost", Case(XGBRegressor(missing=0.5, **few), as_array=True)

    stopping = {"n_estimators": 100, "n_iter_no_change": 2, "learning_rate": 0.6}
    out_of_bag = {"n_estimators": 16, "oob_score": True}
    stump = se.DecisionTreeClassifier(max_depth=1)
    yield from {
        "boosting_defaults": Case(
            Boost(), "paired", expect={"n_folds_": 6, "category_pairs_": [("large", "other")]}
        ),
        "boosting_folds_of_classes": Case(
            BoostClasses(learning_rate=0.5, max_depth=2), "two", expect={"n_folds_": 6}
        ),
        "boosting_shared_trees": Case(BoostClasses(shared_trees=True, **few), "five"),
        "boosting_init": Case(Boost(init=tree, **few)),
        "boosting_init_of_classes": Case(BoostClasses(init=ForestClasses(**few), **few), "two"),
        "boosting_poisson": Case(Boost(loss="poisson", **few), "count"),
        "boosting_tweedie": Case(Boost(loss="tweedie", power=1.3, **few), "count"),
        "boosting_quantile": Case(Boost(loss="quantile", alpha=0.8, **few)),
        "boosting_quantiles": Case(Boost(loss="quantile", alpha=[0.1, 0.5, 0.9], **few)),
        "boosting_offset": Case(Boost(loss="poisson", offset_column="z", **few), "count"),
        "boosting_shares": Case(Boost(loss="log_loss", **few), "two"),
        "boosting_labels": Case(BoostClasses(**few), ["two", "odd"]),
        "boosting_early_stopping": Case(Boost(max_depth=2, subsample=0.7, **stopping)),
        "boosting_two_outputs": Case(Boost(**few), ["quantity", "count"]),
        "model_boosting_init_and_stopping": Case(
            se.ModelBoostingRegressor(tree, loss="huber", init=tree, **stopping)
        ),
        "forest_weights_groups_oob_targets": Case(
            Forest(max_depth=2, store_targets=True, **out_of_bag), by_row=WEIGHTS_AND_GROUPS
        ),
        "forest_quantiles_without_bootstrap": Case(
            se.ExtraTreesRegressor(store_targets=True, **few)
        ),
        "forest_balanced": Case(ForestClasses(class_weight="balanced", **few)),
        "forest_oob_of_classes": Case(ForestClasses(max_depth=2, **out_of_bag), "two"),
        "forest_warm_started": Case(
            Forest(store_targets=True, **few), then={"warm_start": True, "n_estimators": 5}
        ),
        "forest_two_outputs": Case(Forest(store_targets=True, **few), ["quantity", "count"]),
        "forest_two_outputs_of_classes": Case(ForestClasses(**few), ["two", "five"]),
        "forest_of_an_array": Case(se.ExtraTreesRegressor(**few), as_array=True),
        "isolation_weights_columns_contamination": Case(
            se.IsolationForest(n_estimators=3, max_samples=64, max_features=4, contamination=0.1),
            by_row=("sample_weight",),
            then={"warm_start": True, "n_estimators": 5, "bootstrap": True},
        ),
        "adaboost_foreign_member": Case(
            se.AdaBoostClassifier(GaussianNB(), n_estimators=3), as_array=True
        ),
        "bagging_weights_groups_oob_columns": Case(
            se.BaggingClassifier(stump, max_features=0.6, **out_of_bag), "two", WEIGHTS_AND_GROUPS
        ),
        "voting_hard": Case(se.VotingClassifier(classifiers, voting="hard")),
        "stacking_without_refit": Case(
            se.StackingClassifier(classifiers, class_tree, cv=2, refit=False)
        ),
        "stacking_passthrough": Case(
            se.StackingRegressor(regressors, tree, cv=2, passthrough=True)
        ),
        "cascade_exact": Case(
            se.CascadeClassifier(classifiers, max_risk=0.25), "two", expect={"guarantee_": "exact"}
        ),
        "chain_with_a_target": Case(
            se.OneVsRestCascadeClassifier(class_tree, target_specificity=0.6),
            expect={"guarantee_": "exact"},
        ),
        "metaclasses_hard_routing": Case(
            se.MetaclassStackingClassifier(
                class_tree, metaclasses={"low": [0, 1], "high": [2, 3, 4]}, routing="hard"
            ),
            "five",
        ),
        "unfitted_boosting": Case(BoostClasses(**few), is_fitted=False),
        "unfitted_stacking": Case(se.StackingRegressor(regressors, tree, cv=2), is_fitted=False),
    }.items()


def write_rows(folder):
    """As text, so that the tests depend neither on a random stream nor on pandas' pickles."""
    rng, n_rows = np.random.default_rng(0), N_TRAINING_ROWS + N_NEW_ROWS
    x, gaps, z, noise = rng.normal(size=(4, n_rows)).round(3)
    small, days = rng.integers(0, 4, n_rows), rng.integers(0, 300, n_rows)
    # Few pairs occur, so that each is seen often enough to be worth a statistic.
    large = rng.integers(0, 24, n_rows)
    shifted = rng.integers(0, 2, n_rows)
    gaps[rng.random(n_rows) < 0.2] = np.nan
    quantity = 1.5 * x + small % 2 + np.nan_to_num(gaps, nan=1) + large % 3 + days / 150 + noise / 3
    rank = quantity.argsort().argsort() / n_rows
    table = pd.DataFrame(
        {
            "x": x,
            "small": np.array(list("abcd"))[small],
            "gaps": gaps,
            "large": [f"id{i}" for i in large],
            "when": np.datetime64("2024-01-01") + days,
            "other": [f"o{i}" for i in (large + shifted) % 24],
            "z": z,
            "note": [f"item {i} of kind {j}" for i, j in zip(large, small, strict=True)],
            "quantity": quantity.round(3),
            "paired": (4 * shifted + x + noise).round(3),
            "count": rng.poisson(np.exp(quantity / 3)),
            "two": (rank > 0.6).astype(int),
            "odd": small % 2,
            "three": np.array(["low", "middle", "high"])[np.digitize(rank, [0.5, 0.8])],
            "five": (rank * 5).astype(int),
            "sample_weight": rng.integers(0, 8, n_rows) / 2,
            "groups": rng.integers(0, 60, n_rows),
        }
    )
    new = table.loc[N_TRAINING_ROWS:, [*COLUMNS, "note"]].reset_index(drop=True)
    new.loc[1, ["small", "large"]] = "unseen"
    new.loc[2, ["gaps", "other", "when"]] = None
    table[:N_TRAINING_ROWS].to_csv(folder / "training.csv", index=False)
    new.to_csv(folder / "new.csv", index=False)


def fit(case, arguments):
    if hasattr(case.model, "to_local"):
        with cluster_of(1) as client:
            X, y = arguments["X"], pd.Series(arguments["y"])
            case.model.fit(*spread(client, X, y, n_workers=1))
    else:
        case.model.fit(**arguments)
    if case.then:
        case.model.set_params(**case.then).fit(**arguments)


def has_onnx(model):
    try:
        to_onnx(model)
    except ValueError:
        return False
    return True


def save(name, case, folder):
    model = case.model.set_params(random_state=0)
    data = {
        "columns": ["x", "z"] if case.as_array else COLUMNS + ["note"] * case.has_text,
        "as_array": case.as_array,
        "target": case.target or ("three" if is_classifier(model) else "quantity"),
        "by_row": case.by_row,
    }
    if case.is_fitted:
        fit(case, training_arguments(folder, data))
    if name.startswith("imported"):
        model = se.import_model(model).set_params(random_state=0)
    for attribute, value in (case.expect or {}).items():
        if getattr(model, attribute) != value:
            sys.exit(f"{name} has {attribute}={getattr(model, attribute)!r}, not {value!r}.")
    saved = pickle.dumps(model, protocol=5)
    if b"pandas" in saved:
        sys.exit(f"{name} would need pandas to open.")
    record = {
        "data": data,
        "is_fitted": case.is_fitted,
        "is_imported": model is not case.model,
        "has_onnx": case.is_fitted and has_onnx(model),
        # Of the model as it was fitted, so that whatever saving loses is missed too.
        "observed": observe(model, folder, data),
    }
    (folder / f"{name}.pickle").write_bytes(saved)
    (folder / f"{name}.json").write_text(json.dumps(record, separators=(",", ":")) + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="where to save them; it must not exist")
    folder = parser.parse_args().folder
    if folder.exists():
        parser.error(f"{folder} exists, and saved models are never rewritten.")
    print(f"Saving with {se.__version__} from {Path(se.__file__).parent}")
    with TemporaryDirectory() as draft:  # a failure leaves no half of a set
        write_rows(Path(draft))
        for name, case in cases():
            save(name, case, Path(draft))
        folder.mkdir(parents=True)
        for path in Path(draft).iterdir():
            shutil.copy(path, folder)


if __name__ == "__main__":
    main()
