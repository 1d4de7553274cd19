"""The parts that the ensembles' docstrings share."""

from collections.abc import Callable

from .._utils.docs import Documented, filling

SHARED = {
    "estimators": """estimators : list of (str, estimator)
        The members. One in a ``FrozenEstimator`` is not refitted, and ``"drop"`` is left out.""",
    "cv": """A number gives that many folds, which spread the classes and keep together the
        ``groups`` passed to ``fit``, or else related rows. ``None`` is the same as ``"auto"``.""",
    "n_jobs": """n_jobs : int, default=None
        How many members joblib fits, or asks for predictions, at once. Inside
        ``joblib.parallel_config(backend="dask")``, any value but 1 fits them on the cluster.""",
    "memory": """memory : str or joblib.Memory, default=None
        Where to cache fitted members. The same member on the same rows is then fitted once.""",
    "random_state": """random_state : int or RandomState, default=None
        If given, seeds each member that has ``random_state=None``.""",
    "verbose": """verbose : int or bool, default=0
        Show progress bars with the time left. It needs the ``progress`` extra.""",
    "features": """n_features_in_ : int
        The number of columns, if X is a table.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if all are text.""",
}


def with_docs(**parts: str) -> Callable[[Documented], Documented]:
    return filling(SHARED, parts)
