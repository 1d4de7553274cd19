"""`import_model`, which finds a model's reader and puts the result in one of our estimators."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import narwhals as nw
from sklearn.utils.validation import check_is_fitted

from .._boosting.gradient_boosting import GradientBoostingClassifier, GradientBoostingRegressor
from .._boosting.ranker import GradientBoostingRanker
from .._forests.extra_trees import ExtraTreesClassifier, ExtraTreesRegressor
from .._forests.random_forest import RandomForestClassifier, RandomForestRegressor
from .._members.libraries import is_from
from .._model.tree_models import BoostedTrees, TreeModel
from .._runtime.environment import import_extra
from .comparison import check_predictions
from .from_lightgbm import read_lightgbm
from .from_scikit_learn import read_scikit_learn
from .from_xgboost import read_xgboost
from .model import model_of_source
from .source import CannotImport, Family, Source

# By package. scikit-learn comes last, since the others' wrappers derive from its base classes.
READERS: dict[str, Callable[[Any, Any, Any], Source]] = {
    "lightgbm": read_lightgbm,
    "xgboost": read_xgboost,
    "sklearn": read_scikit_learn,
}
# Without classes, and with them.
ESTIMATORS: dict[Family, tuple[type, ...]] = {
    "boosting": (GradientBoostingRegressor, GradientBoostingClassifier),
    "ranking": (GradientBoostingRanker,),
    "random forest": (RandomForestRegressor, RandomForestClassifier),
    "extra trees": (ExtraTreesRegressor, ExtraTreesClassifier),
}


def import_model(model: Any, X: Any = None) -> Any:
    """Convert a fitted LightGBM, XGBoost or scikit-learn model to an estimator of this package.

    The trees are copied, not retrained, and every row reaches the same leaves as before. The result
    supports SHAP values, ONNX export and the tree views. Importing needs the ``import`` extra,
    which installs Treelite; the result needs neither Treelite nor the original library.

    Parameters
    ----------
    model : fitted estimator or Booster
        A model of LightGBM or XGBoost, or scikit-learn's ``RandomForest*``, ``ExtraTrees*``,
        ``GradientBoosting*`` or ``HistGradientBoosting*``. It is not modified.
    X : pandas.DataFrame, default=None
        A frame with the columns and dtypes of the training set. It may have no rows. It supplies
        what LightGBM and XGBoost do not always store: the exact column names, and the categories
        of each column. If the import needs it, an error says so.

    Returns
    -------
    estimator
        A fitted gradient boosting, random forest or extra trees estimator. Its parameters are this
        package's defaults, except for the closest ``loss``, a forest's ``n_estimators``, and
        ``categorical_features`` for numbered categories. Calling ``fit`` replaces the imported
        trees with a newly trained model, and ``clone`` gives an unfitted estimator. Fitting with
        ``warm_start=True`` raises an error.

    Raises
    ------
    ValueError
        If the model's predictions cannot be reproduced. The message names the cause.

    Examples
    --------
    >>> from sklearn import ensemble
    >>> from sklearn_ensembles import import_model
    >>> X, y = [[0], [1], [2], [3]], ["low", "low", "high", "high"]
    >>> theirs = ensemble.GradientBoostingClassifier().fit(X, y)
    >>> import_model(theirs).predict([[1.5], [1.6]]).tolist()
    ['low', 'high']
    """
    if not (X is None or nw.dependencies.is_pandas_dataframe(X)):
        raise TypeError(f"X must be a pandas frame or None, not {type(X).__name__}.")
    treelite = import_extra("treelite", "import", "import_model")
    try:
        source = _read(model, X, treelite)
        if X is not None and X.shape[1] != source.nodes.n_columns:
            raise CannotImport(f"It has {source.nodes.n_columns} columns, but X has {X.shape[1]}.")
        imported = model_of_source(source)
        check_predictions(imported, source)
    except CannotImport as reason:
        name = type(model).__name__
        raise ValueError(f"import_model cannot take this {name}. {reason}") from reason.__cause__
    return _estimator_of(imported if X is None else _with_names_of(X, imported), source)


def _read(model: Any, X: Any, treelite: Any) -> Source:
    library = next((name for name in READERS if is_from(name, model)), None)
    if library is None or not hasattr(model, "predict"):
        raise CannotImport(
            "Pass a fitted estimator or Booster of LightGBM or XGBoost, or a tree ensemble of "
            "scikit-learn. Load a file with its own library first."
        )
    if is_from("sklearn_ensembles", model):
        raise CannotImport("It already belongs to this package. Use it as it is.")
    for method in ("predict", "predict_proba"):
        owners = (base for base in type(model).__mro__ if method in vars(base))
        if (owner := next(owners, None)) and owner.__module__.partition(".")[0] != library:
            raise CannotImport(
                f"{owner.__name__} overrides {method}, and only the trees can be imported."
            )
    if hasattr(model, "fit"):
        check_is_fitted(model)
    try:
        return READERS[library](model, X, treelite)
    except treelite.TreeliteError as error:
        raise CannotImport(f"Treelite cannot read it: {str(error).splitlines()[0]}") from error


def _with_names_of(X: Any, model: TreeModel) -> TreeModel:
    model.schema.check_columns(X.shape[1], list(X.columns), "the model", warns=False)
    return replace(model, schema=replace(model.schema, names=list(X.columns)))


def _estimator_of(model: TreeModel, source: Source) -> Any:
    estimator = ESTIMATORS[source.family][bool(source.classes_by_output)](**source.parameters)
    # Or a new fit would take these columns for plain numbers.
    if numbered := [
        j for j, e in model.schema.encodings.items() if e.kind == "numbered categories"
    ]:
        estimator.set_params(categorical_features=sorted(numbered))
    estimator._set_model(model)
    if isinstance(model, BoostedTrees):
        estimator.n_estimators_ = model.n_stages
        estimator.n_trees_per_iteration_ = model.trees_per_round
        estimator.settings_, estimator.category_pairs_ = {}, []  # nothing was chosen here
        # A warm start reads it before it is refused.
        estimator._fit_state = {"seed": 0, "loss": estimator.loss}
    return estimator
