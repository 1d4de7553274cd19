"""The stacking estimators."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin, TransformerMixin, is_classifier
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from ..._core.types import Array, Floats
from ..._data.dataset import Dataset
from ..._data.held_out import CV
from ..._data.rows import count_rows
from ..._members.aggregation import Prediction, combine
from ..._members.fitter import Fitter
from ..._members.fitting import adopt
from ..._members.libraries import is_routing_enabled, type_of
from ..._members.member import Member
from ..._runtime.parallel import map_members
from ..._runtime.parameters import BOOLEAN, ESTIMATOR, Constraints, config_from, store_parameters
from ..base import MEMBER_CONSTRAINTS, NAMED_LIST, MemberEnsemble, read_for_members
from .columns import MemberColumns, join_columns, unaligned_output
from .learner import (
    FINAL,
    StackingConfig,
    StackingResult,
    default_final,
    is_prefit,
    stacked_names,
    train_stack,
)

METHODS = ("predict_proba", "decision_function", "predict")
CONSTRAINTS: Constraints = {
    "estimators": [NAMED_LIST],
    FINAL: [None, ESTIMATOR],
    "cv": [*CV, "prefit"],
    "passthrough": [BOOLEAN],
    "refit": [BOOLEAN],
    **MEMBER_CONSTRAINTS,
}


class BaseStacking(TransformerMixin, MemberEnsemble):
    _takes_regressors = True
    _fit_state: dict[str, Any]  # the members' "widths", and the "final_labels" if those are encoded

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, **fit_params: Any
    ) -> Self:
        """Fit the members and the final estimator. If the fit fails, the stack is unchanged.

        Parameters
        ----------
        X : whatever the members take
            A data frame, an array of any shape, a sparse matrix or a list. The members get it in
            the same form.
        y : array-like of shape (n_samples,)
            The targets. For multilabel classification, 0s and 1s of shape (n_samples, n_labels).
        sample_weight : array-like of shape (n_samples,), default=None
            Passed to the members and to ``final_estimator`` unchanged. The default final estimator
            does not depend on the scale of the weights.
        groups : array-like of shape (n_samples,), default=None
            Group labels for ``cv``, and for the members whose ``fit`` takes groups.
        **fit_params
            Metadata for the estimators that request them. Needs scikit-learn's metadata routing.

        Returns
        -------
        self
        """
        self._check_parameters()
        with self._fitter(X, y, sample_weight, groups, fit_params) as fitter:
            self._assign(self._train(fitter, fit_params, cross_fit=False))
        return self

    def fit_transform(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, **fit_params: Any
    ) -> Any:
        """Fit the stack, and return the members' out-of-fold predictions for X.

        As with scikit-learn's ``TargetEncoder``, the result differs from
        ``fit(X, y).transform(X)``: each row is predicted by models that were not trained on it,
        so y does not leak into the next step of a pipeline.

        Rows that ``cv`` never validates on, such as the start of a ``TimeSeriesSplit``, are
        predicted by five further folds within the training rows of the first split. They stay
        NaN in ``oof_predictions_``. Frozen members, and all members with ``cv="prefit"``, predict
        X directly, so they must have been trained on other rows.

        Parameters
        ----------
        X, y, sample_weight, groups, **fit_params
            As in ``fit``.

        Returns
        -------
        array, sparse matrix or data frame
            With the same columns as the result of ``transform``.
        """
        self._check_parameters()
        with self._fitter(X, y, sample_weight, groups, fit_params) as fitter:
            result = self._train(fitter, fit_params, cross_fit=True)
            self._assign(result)
            return self._with_passthrough(result.cross_fitted, fitter.data.X)

    def transform(self, X: Any) -> Any:
        """The final estimator's input: the members' predictions, then X with ``passthrough``.

        For the training rows these predictions are in-sample. Use ``fit_transform`` or
        ``oof_predictions_`` to train another model on them.
        """
        return self._final_input(X)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the columns of ``transform``."""
        passed = self._input_names(input_features)
        names = stacked_names(type(self).__name__.lower(), self._fit_state["widths"])
        return np.array(names + passed if self.passthrough else names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _train(self, fitter: Fitter, fit_params: dict[str, Any], cross_fit: bool) -> StackingResult:
        config = config_from(
            StackingConfig,
            vars(self),
            methods={name: self._method_of(name, own) for name, own in self._templates().items()},
            prefix=type(self).__name__.lower(),
            has_labels=is_classifier(self),
            cross_fit=cross_fit,
        )
        tasks = self._tasks(fitter.data, fit_params)
        final = tasks.pop(FINAL, None)
        return train_stack(config, list(tasks.values()), final, fitter)

    def _method_of(self, name: str, estimator: Any) -> str:
        return "predict"

    @property
    def _final_template(self) -> Any:
        if self.final_estimator is None:
            return default_final(isinstance(self, ClassifierMixin), self.passthrough)
        return self.final_estimator

    @property
    def _final(self) -> Member:
        return Member(FINAL, self.final_estimator_, labels=self._fit_state["final_labels"])

    @property
    def _classes(self) -> Array | None:
        """None for a regressor, and for multilabel y."""
        classes = getattr(self, "classes_", None)
        return classes if isinstance(classes, np.ndarray) else None

    def _receivers(self) -> dict[str, Any]:
        final = {} if self.final_estimator is None else {FINAL: self.final_estimator}
        return self._templates() | final

    def _readers_of_X(self) -> list[Any]:
        return super()._readers_of_X() + ([self._final_template] if self.passthrough else [])

    def _calls(self, name: str, estimator: Any) -> dict[str, str]:
        if name == FINAL:
            return {"fit": "fit", "predict": "predict"}
        return {} if is_prefit(self.cv) else {"fit": "fit"}

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if type_of(self._final_template) not in (None, type_of(self)):
            raise ValueError(f"{FINAL} must be a {type_of(self)}. Got {self.final_estimator!r}.")

    def _trained(self) -> list[Member]:
        if is_prefit(self.cv):
            return [adopt(name, estimator) for name, estimator in self._templates().items()]
        return super()._trained()

    def _assign(self, result: StackingResult) -> None:
        data, classes = result.data, result.data.classes
        if data.y.ndim == 2:  # a column per label
            classes = [np.array([0, 1]) for _ in data.y.T]  # type: ignore[assignment]
        self._set_members(result.members, data.schema, classes)
        self._mark_unfitted_as_dropped()
        self._fit_state = {"widths": result.widths, "final_labels": result.final.labels}
        self.final_estimator_, self.oof_predictions_ = result.final.estimator, result.out_of_fold
        self.stack_method_ = list(result.methods.values())

    def _final_input(self, X: Any) -> Any:
        """The result of `transform`, unaffected by `set_output`."""
        X = self._check_X(X)
        methods = dict(zip(self._fit_state["widths"], self.stack_method_, strict=True))
        stacked = MemberColumns(methods, self._classes)

        def columns(name: str) -> Floats:
            own = (member for member in self._members if (member.kind or member.name) == name)
            outputs = (Prediction(stacked.output(member, X)) for member in own)
            return stacked.columns(name, combine(outputs, count_rows(X)))

        found = np.hstack(list(map_members(columns, methods, self.n_jobs)))
        return self._with_passthrough(found, X)

    def _with_passthrough(self, columns: Any, X: Any) -> Any:
        if not self.passthrough:
            return columns
        return join_columns(columns, X, self.get_feature_names_out().tolist())

    def _predict_params(self, params: Mapping[str, Any]) -> Mapping[str, Any]:
        """Without routing, they all go to the final estimator."""
        return self._route("predict", params).get(FINAL, {}) if is_routing_enabled() else params


def _final_has(method: str) -> Callable[["StackingClassifier"], bool]:
    return lambda stack: hasattr(vars(stack).get("final_estimator_", stack._final_template), method)


class StackingClassifier(ClassifierMixin, BaseStacking):
    """A classifier that learns from the out-of-fold outputs of any members.

    Parameters
    ----------
    estimators : list of (str, estimator)
        The members. A member wrapped in ``FrozenEstimator`` is not refitted, and a member set to
        ``"drop"`` is left out. A regressor is trained on each label's index in ``classes_``.
    final_estimator : classifier, default=None
        The model that combines the members' predictions. ``None`` is a pipeline that turns
        probabilities into log-odds and fits a logistic regression on them.
    stack_method : "auto", "predict_proba", "decision_function" or "predict", default="auto"
        The method that is called on the members. ``"auto"`` takes the first of ``predict_proba``,
        ``decision_function`` and ``predict`` that each member has.
    cv : int, splitter, list of (train, test) or "prefit", default=None
        The cross-validation folds that give the final estimator its out-of-fold predictions. An
        integer is the number of folds; ``None`` and ``"auto"`` mean five. These folds are
        stratified, and keep the ``groups`` passed to ``fit`` together, or without groups, related
        rows such as duplicates. With your own splits, the final estimator ignores rows that are in
        no validation fold, and gets the mean prediction for rows that are in several. ``"prefit"``
        means that all members are already fitted, on other rows.
    passthrough : bool, default=False
        Whether the final estimator also gets the columns of X. A data frame stays a data frame, and
        a sparse matrix stays sparse.
    refit : bool, default=True
        Whether each member is refitted on all rows after cross-validation. If not, its fold models
        are kept, and their predictions are averaged.
    n_jobs : int, default=None
        The number of members that are fitted, or predict, in parallel. Inside
        ``joblib.parallel_config(backend="dask")``, any value but 1 fits the members on the cluster.
    memory : str or joblib.Memory, default=None
        A folder or ``joblib.Memory`` that caches fitted members, so that a member with the same
        parameters and training data is fitted only once.
    random_state : int or RandomState, default=None
        If given, seeds each member that has ``random_state=None``.
    verbose : int or bool, default=0
        Whether to show progress bars with the remaining time. Needs the ``progress`` extra.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels. For multilabel y, a list with one array per label.
    estimators_ : list of estimators
        The fitted members, without the dropped ones. With ``refit=False``, all fold models.
    named_estimators_ : Bunch
        The members of ``estimators_``, by name. The name of a fold model ends in the number of its
        fold, as in ``"knn_0"``.
    final_estimator_ : estimator
        The fitted final estimator.
    stack_method_ : list of str
        The method that is called on each member.
    oof_predictions_ : ndarray of shape (n_samples, n_columns)
        The members' out-of-fold predictions, in the order of the rows of X. NaN for a row that is
        in no validation fold.
    n_features_in_ : int
        The number of columns, if X is a table.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if all are strings.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.svm import SVC
    >>> from sklearn_ensembles import StackingClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> stack = StackingClassifier([("bayes", GaussianNB()), ("svm", SVC())]).fit(X, y)
    >>> stack.stack_method_, stack.predict(X[[0, 60, 120]])
    (['predict_proba', 'decision_function'], array([0, 1, 2]))
    """

    _constraints: ClassVar[Constraints] = {"stack_method": ["auto", *METHODS], **CONSTRAINTS}

    def __init__(
        self,
        estimators: Any,
        final_estimator: Any = None,
        *,
        cv: Any = None,
        stack_method: str = "auto",
        n_jobs: int | None = None,
        passthrough: bool = False,
        verbose: int = 0,
        refit: bool = True,
        memory: Any = None,
        random_state: Any = None,
    ) -> None:
        store_parameters(self, locals())

    def predict(self, X: Any, **predict_params: Any) -> Array:
        """The final estimator's predicted class. `predict_params` go to its ``predict``."""
        X, params = self._final_input(X), self._predict_params(predict_params)
        if (classes := self._classes) is None:
            return np.asarray(self._final.call("predict", X, **params))
        if params:
            return classes[self._final.codes(X, classes, **params)]
        return classes[self._final.choices(X, classes, self._final.votes(X, classes))]

    @available_if(_final_has("predict_proba"))
    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class in ``classes_``, or of each label for multilabel y."""
        X = self._final_input(X)
        if self._classes is None:
            return unaligned_output(self._final, "predict_proba", X)
        return self._final.probabilities(X, self._classes)

    @available_if(_final_has("decision_function"))
    def decision_function(self, X: Any) -> Floats:
        """The final estimator's decision function."""
        X = self._final_input(X)
        if self._classes is None:
            return unaligned_output(self._final, "decision_function", X)
        return self._final.margins(X, self._classes)

    def _method_of(self, name: str, estimator: Any) -> str:
        choices = METHODS if self.stack_method == "auto" else [self.stack_method]
        if self.stack_method == "auto" and type_of(estimator) == "regressor":
            return "predict"
        for method in choices:
            if hasattr(estimator, method):
                return method
        raise ValueError(
            f"stack_method={self.stack_method!r} needs {' or '.join(choices)}, which member "
            f"{name!r} lacks. Choose another method, or drop the member."
        )

    def _read_training(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Dataset:
        table = np.asarray(y)
        if table.ndim != 2 or table.shape[1] == 1:
            return super()._read_training(X, y, sample_weight, groups)
        if not np.isin(table, (0, 1)).all():
            raise ValueError(
                "y has several columns, so it is taken as multilabel and must hold only 0 and 1. "
                "For multiclass targets, pass one column of labels."
            )
        data = read_for_members(
            X, table, sample_weight, groups, has_classes=False, multi_output=True
        )
        return replace(data, y=table.astype(np.int64))


class StackingRegressor(RegressorMixin, BaseStacking):
    """A regressor that learns from the out-of-fold predictions of any members.

    Parameters
    ----------
    estimators : list of (str, estimator)
        The members. A member wrapped in ``FrozenEstimator`` is not refitted, and a member set to
        ``"drop"`` is left out.
    final_estimator : regressor, default=None
        The model that combines the members' predictions. ``None`` is least squares, which does not
        depend on the unit of y. Its coefficients are non-negative unless ``passthrough=True``.
    cv : int, splitter, list of (train, test) or "prefit", default=None
        The cross-validation folds that give the final estimator its out-of-fold predictions. An
        integer is the number of folds; ``None`` and ``"auto"`` mean five. These folds keep the
        ``groups`` passed to ``fit`` together, or without groups, related rows such as duplicates.
        With your own splits, the final estimator ignores rows that are in no validation fold, and
        gets the mean prediction for rows that are in several. ``"prefit"`` means that all members
        are already fitted, on other rows.
    passthrough : bool, default=False
        Whether the final estimator also gets the columns of X. A data frame stays a data frame, and
        a sparse matrix stays sparse.
    refit : bool, default=True
        Whether each member is refitted on all rows after cross-validation. If not, its fold models
        are kept, and their predictions are averaged.
    n_jobs : int, default=None
        The number of members that are fitted, or predict, in parallel. Inside
        ``joblib.parallel_config(backend="dask")``, any value but 1 fits the members on the cluster.
    memory : str or joblib.Memory, default=None
        A folder or ``joblib.Memory`` that caches fitted members, so that a member with the same
        parameters and training data is fitted only once.
    random_state : int or RandomState, default=None
        If given, seeds each member that has ``random_state=None``.
    verbose : int or bool, default=0
        Whether to show progress bars with the remaining time. Needs the ``progress`` extra.

    Attributes
    ----------
    estimators_ : list of estimators
        The fitted members, without the dropped ones. With ``refit=False``, all fold models.
    named_estimators_ : Bunch
        The members of ``estimators_``, by name. The name of a fold model ends in the number of its
        fold, as in ``"knn_0"``.
    final_estimator_ : estimator
        The fitted final estimator.
    stack_method_ : list of str
        The method that is called on each member.
    oof_predictions_ : ndarray of shape (n_samples, n_columns)
        The members' out-of-fold predictions, in the order of the rows of X. NaN for a row that is
        in no validation fold.
    n_features_in_ : int
        The number of columns, if X is a table.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if all are strings.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> from sklearn.neighbors import KNeighborsRegressor
    >>> from sklearn_ensembles import StackingRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> members = [("line", LinearRegression()), ("knn", KNeighborsRegressor())]
    >>> StackingRegressor(members).fit(X, y).final_estimator_.coef_.round(1)
    array([0.8, 0.2])
    """

    _constraints: ClassVar[Constraints] = CONSTRAINTS

    def __init__(
        self,
        estimators: Any,
        final_estimator: Any = None,
        *,
        cv: Any = None,
        n_jobs: int | None = None,
        passthrough: bool = False,
        verbose: int = 0,
        refit: bool = True,
        memory: Any = None,
        random_state: Any = None,
    ) -> None:
        store_parameters(self, locals())

    def predict(self, X: Any, **predict_params: Any) -> Any:
        """The final estimator's prediction. `predict_params`, such as ``return_std``, go to it."""
        X, params = self._final_input(X), self._predict_params(predict_params)
        return self._final.call("predict", X, **params) if params else self._final.values(X)
