"""Prints the tables of doc/benchmarks.md on what boosting's defaults gain and cost.

    python asv_benchmarks/ablation.py               # all parts
    python asv_benchmarks/ablation.py ingredients   # or any others that --help lists

Run it with nothing else busy.
"""

from contextlib import nullcontext
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd
from benchmarks.tables import mixed, numeric
from measuring import loss, markdown_table, outputs, parse_parts, seconds, three_decimals
from public_data import read_table, real_tables
from scipy.stats import gmean
from sklearn.model_selection import train_test_split

from sklearn_ensembles import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    RandomForestRegressor,
)
from sklearn_ensembles._boosting import auto, learner, search, trial

# One test set of a smaller table is too noisy to show an effect of 1%.
MOST_ROWS_FOR_THREE_SPLITS = 5000


def without_averaging():
    """The folds still choose the settings and the rounds, for one model on all rows."""
    choose = learner.choose_folds
    return patch.object(
        learner, "choose_folds", lambda *given: choose(*given)._replace(are_averaged=False)
    )


def with_one_shape(splitter):
    configs = search.candidate_configs
    return patch.object(
        search,
        "candidate_configs",
        lambda *given: [config for config in configs(*given) if config.splitter == splitter],
    )


# Each has the parameters to set, and the patch to apply where no parameter has that effect.
ABLATIONS = {
    "One model on all rows, not the average of the folds": ({}, without_averaging()),
    "Only the candidate with best splits": ({}, with_one_shape("best")),
    "Only the candidate with random splits": ({}, with_one_shape("random")),
    "No category pairs": ({"category_pairs": False}, nullcontext()),
    "No refit of the leaf values": ({}, patch.object(trial.Trial, "_can_refit", False)),
    "Splits chosen on all rows, not on a sample": ({"split_subsample": 1.0}, nullcontext()),
    "A constant learning rate": ({}, patch.object(auto, "STEPS_TO_DOUBLE_RATE", np.inf)),
}


def loss_and_time(model, X, X_test, y, y_test, **fit_options):
    time = seconds(partial(model.fit, **fit_options), X, y)
    return np.array([loss(y_test, outputs(model, X_test)), time])


def measure_default_fit(table, settings):
    kind = GradientBoostingClassifier if table.has_classes else GradientBoostingRegressor
    seeds = range(3 if len(table.y) <= MOST_ROWS_FOR_THREE_SPLITS else 1)
    return gmean(
        [loss_and_time(kind(random_state=seed, **settings), *table.split(seed)) for seed in seeds]
    )


def ingredients():
    """The default fit without one ingredient at a time, relative to the whole default fit."""
    ratios = {title: {} for title in ABLATIONS}
    for table in real_tables():
        whole = measure_default_fit(table, {})
        for title, (settings, change) in ABLATIONS.items():
            with change:
                ratios[title][table.name] = measure_default_fit(table, settings) / whole
    columns = "Relative test loss", "On the worst table", "Worst table", "Relative fit time"
    with markdown_table("Change to the default fit", *columns) as add_row:
        for title, by_table in ratios.items():
            losses, times = (row for _, row in pd.DataFrame(by_table).iterrows())
            mean, worst = three_decimals([gmean(losses), losses.max()])
            name = losses.idxmax() if losses.max() > 1 else ""
            add_row(title, mean, worst, name, f"{gmean(times):.2f}")


def relative_errors(kind, X, y, is_test):
    """The default fit's test RMSE, over that of a fit that takes all rows as independent."""
    split = X[~is_test], X[is_test], y[~is_test], y[is_test]
    default, independent = (
        loss_and_time(kind(random_state=0), *split, groups=groups)[0]
        for groups in (None, np.arange(np.sum(~is_test)))
    )
    return default / independent


def print_related_rows(title, scattered, apart, cases):
    """Each case has a name, X, y, and a mask of test rows that are apart from the others."""
    models = {"Boosting": GradientBoostingRegressor, "Random forest": RandomForestRegressor}
    with markdown_table(title, "Model", scattered, apart) as add_row:
        for name, X, y, is_apart in cases:
            is_scattered = np.random.default_rng(0).random(len(y)) < 1 / 3
            for model, kind in models.items():
                ratios = (relative_errors(kind, X, y, mask) for mask in (is_scattered, is_apart))
                add_row(name, model, *three_decimals(ratios))


def consecutive_rows():
    """What it costs and gains to keep consecutive rows together, on tables in order of time."""
    prices = read_table("Ecdat", "Computers", "price")
    homes = read_table("ggplot2", "txhousing", "median", ["volume"])
    weather = read_table("nycflights13", "weather", "pressure", ["time_hour"])
    print_related_rows(
        "RMSE relative to `groups=np.arange(len(y))`",
        "Test rows are interleaved",
        "Test rows are later",
        [
            (table.name, table.X, table.y, table.X[time] > table.X[time].quantile(2 / 3))
            for table, time in [(prices, "trend"), (homes, "date"), (weather, "month")]
        ],
    )


def generated_ids(id_spread, n_ids=1000, rows_per_id=8):
    """y is the sum of an effect of the id, two numeric columns and noise of variance 1."""
    rng = np.random.default_rng(0)
    ids = rng.integers(n_ids, size=n_ids * rows_per_id)
    X = pd.DataFrame(rng.normal(size=(len(ids), 4))).add_prefix("x")
    y = rng.normal(0, id_spread, n_ids)[ids] + X["x0"] + X["x1"] + rng.normal(size=len(ids))
    explained = id_spread**2 / (id_spread**2 + 3)
    name = f"Generated: the id explains {explained:.0%} of the variance"
    return name, X.assign(id=pd.Categorical(ids)), y, ids % 3 == 0


def known_ids():
    """What it costs and gains to prepare for new ids. The rows are in random order."""
    wages = read_table("AER", "PSID7682", "wage", categorical=["id"])
    X, y = (part.sample(frac=1, random_state=0) for part in (wages.X, wages.y))
    print_related_rows(
        "RMSE relative to `groups=np.arange(len(y))`",
        "Test rows have known ids",
        "Test rows have new ids",
        [(wages.name, X, y, X["id"].cat.codes % 3 == 0), generated_ids(2), generated_ids(10)],
    )


def split_subsample():
    """A single model with `split_subsample="auto"`, relative to one with exact splits."""
    fixed = {"100 rounds": {"n_estimators": 100}}
    both = fixed | {"Early stopping": {"n_iter_no_change": 10}}
    columns = "Rounds", "`split_subsample`", "Relative test loss", "Relative fit time"
    with markdown_table("Generated table", *columns) as add_row:
        for name, make_table, n_rows, rounds in [
            ("250,000 x 28", numeric, 250_000, both),
            ("250,000 x 20 with categories", mixed, 250_000, both),
            ("1,000,000 x 28", numeric, 1_000_000, fixed),
        ]:
            split = train_test_split(
                *make_table(n_rows + 100_000), train_size=n_rows, random_state=0
            )
            for title, settings in rounds.items():
                sampled, exact = (
                    GradientBoostingClassifier(split_subsample=value, random_state=0, **settings)
                    for value in ("auto", 1.0)
                )
                losses, times = loss_and_time(sampled, *split) / loss_and_time(exact, *split)
                fraction = sampled.settings_["split_subsample"]
                add_row(name, title, f"{fraction:.2f}", f"{losses:.3f}", f"{times:.2f}")


if __name__ == "__main__":
    parts = [ingredients, consecutive_rows, known_ids, split_subsample]
    for part in parse_parts(__doc__, parts).parts:
        part()
