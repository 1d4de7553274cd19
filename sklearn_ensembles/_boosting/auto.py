"""What the settings on "auto" become. doc/reference/defaults.md explains the rules.

Every rule here depends on the loss and the numbers of rows and classes alone, and changes little
when they change little.
"""

from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from .._core.draws import derive_seed
from .._core.types import Floats, Ints
from .._data.constraints import resolve_rows
from .._data.dataset import Dataset, Signature
from .._data.held_out import Split
from .._runtime.parameters import is_auto
from .._runtime.stopping import EarlyStopping, default_patience
from .config import LEAST_SAMPLE_ROWS, BoostingConfig, Draws, TreeBoostingConfig
from .stopping import Stopping

Settings = dict[str, Any]

MOST_FOLDS = 6
# Fewer rows cannot validate the number of rounds, and get a single model.
MIN_ROWS = 6
# Above this, the number of folds falls to one, to keep large fits fast.
MOST_ROWS_FOR_ALL_FOLDS = 100_000
# A large table compares its candidates on a sample of at least these rows and informative rows.
LEAST_SAMPLED_ROWS, LEAST_SAMPLED_INFORMATIVE = 50_000, 5_000
# Within the patience, a classification loss must fall by this fraction of its initial value,
# since on separable rows it would fall for ever.
LEAST_CLASS_PROGRESS = 1e-4

# Of the usual patience. Less is enough: the loss of several folds, or a large one, is not noisy.
PATIENCE_FRACTION = 2 / 3
# The learning rate doubles after STEPS_TO_DOUBLE_RATE / learning_rate rounds. A fit that
# runs so long is on data with little noise, where a small rate only costs time.
STEPS_TO_DOUBLE_RATE = 20
MOST_STEPS = 200  # the sum of the rates of all rounds

USUAL_SPLIT_SUBSAMPLE = 0.4
# From both of these sizes on, a single model chooses its splits on a sample to save time.
LEAST_ROWS_TO_SAMPLE, LEAST_CELLS_TO_SAMPLE = 15_000, 3_000_000
# A sample has at least this multiple of min_samples_leaf, which counts the sampled rows only.
SAMPLE_ROWS_PER_LEAF_ROW = 40

SHARP: Settings = {"splitter": "best", "max_leaf_nodes": 31, "max_features": None}
SMOOTH: Settings = {"splitter": "random", "max_leaf_nodes": 16}
MOST_LEAVES = 127

CHOSEN = (
    "learning_rate",
    "max_features",
    "splitter",
    "split_subsample",
    "max_leaf_nodes",
    "min_samples_leaf",
    "l2_regularization",
    "category_pairs",
)


class Size(NamedTuple):
    """How much there is to learn from."""

    n_rows: int
    n_usual: int  # the rows of the largest class, or those whose target is 0

    @classmethod
    def of(cls, data: Dataset) -> Self:
        return cls(len(data), int(count_by_kind(data).max()))

    @property
    def n_informative(self) -> int:
        """The effective number of rows: at most ten times those outside the largest class."""
        return max(1, min(self.n_rows, 10 * (self.n_rows - self.n_usual)))

    @property
    def n_folds(self) -> int:
        return max(1, round(MOST_FOLDS * min(1, MOST_ROWS_FOR_ALL_FOLDS / self.n_rows) ** 1.5))

    @property
    def averaging(self) -> float:
        """From 0 for one fold to 1 for MOST_FOLDS. The more averaging, the less noise matters."""
        return (self.n_folds - 1) / (MOST_FOLDS - 1)

    @property
    def held_out_fraction(self) -> float:
        """Each fold's validation fraction: 1/6 up to 90,000 rows, and 1/20 at a million."""
        return min(1 / MOST_FOLDS, 50 / self.n_informative**0.5)

    @property
    def sample_fraction(self) -> float:
        """The fraction of the rows on which candidates are compared.

        A large sample saves no time, because the winner must then start again on all rows.
        """
        least = LEAST_SAMPLED_ROWS / self.n_rows, LEAST_SAMPLED_INFORMATIVE / self.n_informative
        fraction = max(0.1, *least)
        return fraction if fraction < 0.5 else 1.0


def count_by_kind(data: Dataset) -> Ints:
    """The number of rows of each class, or else of the rows whose targets are all 0."""
    if data.n_classes is None or data.n_outputs > 1:
        return np.array([len(data) - np.nan_to_num(data.targets).any(axis=0).sum()])
    return np.bincount(data.targets[0].astype(np.intp), minlength=data.n_classes[0])


def chosen_settings(config: TreeBoostingConfig) -> Settings:
    return {name: getattr(config, name) for name in CHOSEN}


def single_model_config(
    given: TreeBoostingConfig, n_rows: int, like: Signature
) -> TreeBoostingConfig:
    """The settings of a single model: an integer `n_estimators`, or early stopping."""
    defaults = {
        "learning_rate": 0.1,
        "split_subsample": _single_model_split_subsample(n_rows, like),
        "min_samples_leaf": min(max(n_rows // 40, 1), 20),
        # Each of many classes has little hessian, and without a penalty it gets overconfident.
        "l2_regularization": 1.0 if _count_class_scores(like) > 1 else 0.0,
        **SHARP,
    }
    return _fill(given, defaults, n_rows)


def unvalidated_config(
    given: TreeBoostingConfig, n_rows: int, like: Signature
) -> TreeBoostingConfig:
    """For a default fit without validation rows. A high penalty prevents overconfidence."""
    if like.classes_by_output and is_auto(given.l2_regularization):
        given = replace(given, l2_regularization=5.0)
    return single_model_config(replace(given, n_estimators=100), n_rows, like)


def default_rate(n_rows: int, like: Signature) -> float:
    """The first learning rate. It is higher where rounds are slow: many rows or many classes."""
    by_classes = np.clip(_count_class_scores(like) / 5, 1, 4) ** 0.5
    return round(float(np.clip(0.065 * (n_rows / 4000) ** 0.3, 0.065, 0.12) * by_classes), 3)


def candidate_configs(
    given: TreeBoostingConfig, size: Size, like: Signature, hessian_units: Floats
) -> list[TreeBoostingConfig]:
    """The settings to compare, safest first. Candidates equal to the first are left out."""
    n_rows, n_classes = size.n_rows, max(map(len, like.classes_by_output), default=1)
    # Each of many classes has little hessian.
    penalty = min(1, 3 / n_classes) * float(hessian_units.min())
    if is_auto(given.l2_regularization) and np.ptp(hessian_units):
        given = replace(given, gradient_scale=hessian_units.min() / hessian_units)
    if n_classes > 1:  # a handful of rows must not make it overconfident
        penalty *= max(1, 80 / n_rows)
    leaf_rows = 20 if given.objective.needs_line_search else 5  # a quantile needs more than a mean
    rate = default_rate(n_rows, like)
    if is_auto(given.learning_rate):
        given = replace(given, rate_rise=size.averaging * rate / STEPS_TO_DOUBLE_RATE)
    defaults = {
        "learning_rate": rate,
        "l2_regularization": penalty,
        "max_features": 0.5,
        "min_samples_leaf": min(max(n_rows // 40, 1), leaf_rows),
    }
    # Few rows support few leaves, and many need more if the rounds are not to grow without end.
    scale = np.clip(n_rows / 2000, 0.375**2, 1) * np.clip(size.n_informative / 250_000, 1, 4)
    shapes = [
        shape | {"max_leaf_nodes": round(scale**0.5 * shape["max_leaf_nodes"])}
        for shape in (SHARP, SMOOTH)
    ]
    wide = min(size.n_informative // 1000, MOST_LEAVES)
    if wide > 1.5 * SHARP["max_leaf_nodes"]:
        shapes.insert(0, {"splitter": "best", "max_leaf_nodes": wide, "min_samples_leaf": 20})
    for shape in shapes:
        # The best of all thresholds overfits. With a sample, the other rows correct the leaves.
        splitter = shape["splitter"] if is_auto(given.splitter) else given.splitter
        gains = splitter == "best" and not given.objective.side_columns  # not ranking or survival
        shape["split_subsample"] = round(
            1 - gains * size.averaging * (1 - USUAL_SPLIT_SUBSAMPLE), 2
        )
    first, *others = (_fill(given, defaults | shape, n_rows) for shape in shapes)
    return [first, *(one for one in others if chosen_settings(one) != chosen_settings(first))]


def scaled_down(
    config: TreeBoostingConfig, given: TreeBoostingConfig, fraction: float
) -> TreeBoostingConfig:
    """For a quick trial on this fraction of the rows."""
    if is_auto(given.max_leaf_nodes) and given.max_depth is None:
        config = replace(
            config, max_leaf_nodes=max(2, round(fraction**0.5 * config.max_leaf_nodes))
        )
    if is_auto(given.learning_rate):
        config = replace(config, learning_rate=config.learning_rate / fraction**0.25)
    return config


def search_patience(config: BoostingConfig) -> int:
    # A score such as F1 is noisy, and slow to start.
    fraction = 1 if config.scorer else PATIENCE_FRACTION
    return round(fraction * default_patience(config.learning_rate))


def stopping_rule(config: BoostingConfig, like: Signature, first_losses: list[float]) -> Stopping:
    """The default fit's early stopping. `first_losses` are the criteria before any round."""
    least = LEAST_CLASS_PROGRESS if like.classes_by_output else 0.0
    tols = [config.tol] if config.scorer else [max(config.tol, least * x) for x in first_losses]
    patience = search_patience(config)
    return Stopping(
        [EarlyStopping(patience, tol, least_fraction=config.least_progress) for tol in tols]
    )


def default_splits(data: Dataset, seed: int) -> list[Split]:
    seed = derive_seed(seed, Draws.HELD_OUT)
    if len(data) < MIN_ROWS:
        return []
    size = Size.of(data)
    return data.splitter.hold_out(size.held_out_fraction, size.n_folds, seed)


def _count_class_scores(like: Signature) -> int:
    """The number of raw scores of a classifier, or 0 for a regressor."""
    return sum(len(classes) if len(classes) > 2 else 1 for classes in like.classes_by_output)


def _single_model_split_subsample(n_rows: int, like: Signature) -> float:
    """`split_subsample` of a single model. If large: 0.4 to 40,000 rows, 0.25 from 420,000."""
    n_cells = n_rows * (like.schema.width if like.schema else 0)
    if n_rows < LEAST_ROWS_TO_SAMPLE or n_cells < LEAST_CELLS_TO_SAMPLE:
        return 1.0
    return round(max(USUAL_SPLIT_SUBSAMPLE * min(40_000 / n_rows, 1) ** 0.2, 0.25), 2)


def _least_split_subsample(config: TreeBoostingConfig, n_rows: int) -> float:
    """The smallest `split_subsample` at which the limits on splits keep their meaning."""
    if config.min_weight_fraction_leaf or config.min_impurity_decrease:
        return 1.0
    leaf, split = (
        resolve_rows(rows, n_rows) for rows in (config.min_samples_leaf, config.min_samples_split)
    )
    least_rows = max(SAMPLE_ROWS_PER_LEAF_ROW * max(leaf, split / 2), LEAST_SAMPLE_ROWS)
    fraction = round(least_rows / (config.subsample * n_rows), 2)
    return fraction if fraction <= 0.5 else 1.0


def _fill(given: TreeBoostingConfig, defaults: Settings, n_rows: int) -> TreeBoostingConfig:
    defaults = {"category_pairs": False, **defaults}
    if given.max_depth is not None:
        defaults["max_leaf_nodes"] = None
    open_ones = {name: value for name, value in defaults.items() if is_auto(getattr(given, name))}
    config = replace(given, **open_ones)
    if is_auto(given.split_subsample):
        fraction = max(config.split_subsample, _least_split_subsample(config, n_rows))
        config = replace(config, split_subsample=fraction)
    if not is_auto(config.n_estimators):
        return config
    n_even = min(max(n_rows, 20), MOST_STEPS) / min(max(config.learning_rate, 0.01), 1)
    # The number of rounds whose rising rates add up to those of `n_even` constant ones.
    n_rounds = 2 * n_even / (1 + (1 + 2 * config.rate_rise * n_even) ** 0.5)
    return replace(config, n_estimators=round(n_rounds))
