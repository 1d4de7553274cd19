"""Gradient boosting for the time to an event."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from .._core.types import Floats
from .._data.survival import SurvivalReader, read_survival
from .._data.targets import as_array, as_floats, read_weights, read_y
from .._runtime.parameters import store_parameters
from ..losses._links import HazardLink
from ..losses._survival import concordance
from .gradient_boosting import FixedLossBoosting


class GradientBoostingSurvival(FixedLossBoosting):
    """Gradient-boosted trees for survival analysis: the time to an event, with right censoring.

    This is Cox's proportional hazards model with trees in place of the linear predictor. Tied times
    follow Efron's method. y has two columns, the event indicator and then the time, or is a
    structured array as in scikit-survival. The indicator is true or 1 if the event happened, and
    false or 0 if the row is censored.

    The survival curves need a baseline hazard. If the fit chooses its number of rounds, the hazard
    is estimated from out-of-fold risks, except on large tables. A fixed number of rounds uses the
    training risks, which are overfitted on a small table and make the curves too low.

    The parameters and attributes work as in :class:`GradientBoostingRegressor`, which describes
    each in full.

    Parameters
    ----------
    n_estimators : int or "auto", default="auto"
        The number of boosting rounds. ``"auto"`` chooses it and the other ``"auto"`` settings by
        cross-validation, and averages the models of the folds.
    cv : int, splitter, list of splits, "auto" or None, default="auto"
        The cross-validation splits.
    subsample : float, default=1.0
        The fraction of the rows on which each tree is grown. The risk sets still include all rows.
    monotonic_cst : list, or dict by name or position, default=None
        A monotonic constraint on the risk for each column: 1 for increasing, -1 for decreasing, and
        0 for none.
    offset_column : str or int, default=None
        A column of X that is added to the log relative risk, such as an earlier model's prediction.
    learning_rate, max_features, splitter, max_leaf_nodes, min_samples_leaf : default="auto"
        The learning rate, and the shape of the trees.
    split_subsample : float or "auto", default="auto"
        The fraction of the rows on which the splits of each tree are chosen.
    l2_regularization, category_pairs : default="auto"
        The L2 penalty on leaf values, and whether to target-encode pairs of categorical columns.
    max_depth, min_samples_split, min_weight_fraction_leaf, min_impurity_decrease : optional
        Further limits on the size of the trees.
    ccp_alpha, l1_regularization : float, default=0.0
        Cost-complexity pruning, and the L1 penalty on leaf values.
    max_bins, categorical_features, interaction_cst : optional
        The number of bins, the categorical columns, and the interaction constraints.
    n_iter_no_change, validation_fraction, tol : optional
        Early stopping of a single model.
    warm_start, n_jobs, random_state, verbose : optional
        Whether to add rounds to a fitted model, the number of threads, the seed, and progress bars.

    Attributes
    ----------
    event_times_ : ndarray
        The distinct times of the training events, at which the survival curves step down.
    train_score_, validation_score_, oob_scores_ : ndarray of shape (n_estimators_,)
        The negative log partial likelihood per row after each round, minus its value for a model
        that gives every row the same risk. The values start near 0 and become negative.
    settings_, candidates_, category_pairs_, n_folds_, n_estimators_ : various
        The settings that the fit compared and chose.
    estimators_, n_trees_per_iteration_, feature_importances_ : various
        The trees, their number per round, and each column's fraction of the total split gain.
    n_features_in_, feature_names_in_, is_categorical_ : various
        The number of columns of X, their names, and which are categorical.

    Examples
    --------
    >>> from sklearn_ensembles import GradientBoostingSurvival
    >>> X = [[0], [1]] * 50
    >>> y = [(True, 9), (True, 2), (False, 12), (True, 5)] * 25
    >>> model = GradientBoostingSurvival(random_state=0).fit(X, y)
    >>> model.predict_survival_function([[0], [1]], times=[1, 10]).round(1)
    array([[1. , 0.5],
           [1. , 0. ]])
    """

    loss = "cox"
    _reader_class = SurvivalReader

    def __init__(
        self,
        *,
        n_estimators: int | str = "auto",
        cv: Any = "auto",
        learning_rate: float | str = "auto",
        subsample: float = 1.0,
        max_features: float | str | None = "auto",
        splitter: str = "auto",
        split_subsample: float | str = "auto",
        max_leaf_nodes: int | str | None = "auto",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float | str = "auto",
        min_weight_fraction_leaf: float = 0.0,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        l1_regularization: float = 0.0,
        l2_regularization: float | str = "auto",
        max_bins: int = 255,
        categorical_features: Any = "from_dtype",
        category_pairs: bool | str = "auto",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        offset_column: str | int | None = None,
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        tol: float = 0.0,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        store_parameters(self, locals())

    def predict(self, X: Any) -> Floats:
        """The log relative risk of each row. A higher risk means an earlier event."""
        return self._fitted_model().predictions(self._scores(X))

    def predict_survival_function(self, X: Any, times: Any) -> Floats:
        """The probability that each row has had no event up to and including each time.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The rows to predict for.
        times : array-like of shape (n_times,)
            The times, in the unit of y and in any order. After the last of ``event_times_`` the
            curves stay flat, because the training rows say nothing about later times.

        Returns
        -------
        ndarray of shape (n_samples, n_times)
        """
        if not len(self.event_times_):
            raise ValueError(
                "A truncated or unfinished model has no baseline hazard. For the survival curves "
                f"of its rounds, fit with n_estimators={self.n_estimators_}."
            )
        times = np.atleast_1d(as_floats(as_array(times), "times"))
        if times.ndim != 1 or not (times >= 0).all():
            raise ValueError("times must be a list of numbers that are not negative or missing.")
        return self._model.link.survival(self._scores(X), times)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Harrell's concordance index: 1 for a perfect ordering of the risks, and 0.5 for chance.

        Two rows are comparable if one has its event before the other's time, or at the time at
        which the other is censored. A pair with equal risks counts as half correct.
        """
        risk = self.predict(X)
        records = read_y(read_survival(y, "y"), len(risk), "y", multi_output=False)
        weight = read_weights(sample_weight, len(risk), "sample_weight")
        return concordance(records["event"], records["time"], risk, weight)

    def truncate(self, n_estimators: int) -> Self:
        """Return a fitted copy that has only the first rounds. This estimator is unchanged.

        The copy predicts risks but not survival curves, because the baseline hazard was estimated
        for the full model.
        """
        shorter = super().truncate(n_estimators)
        if n_estimators < self.n_estimators_:
            shorter._set_model(replace(shorter._model, link=HazardLink()))
        return shorter

    @property
    def event_times_(self) -> Floats:
        """The distinct times of the training events."""
        return self._fitted_model().link.times.copy()
