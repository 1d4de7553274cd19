"""Gradient boosting on rows that are spread over a Dask cluster."""

from .._runtime.environment import import_extra

for _module in ("distributed", "dask.array", "dask.dataframe"):
    import_extra(_module, "dask", "sklearn_ensembles.dask")

from ._estimators import (  # noqa: E402
    DaskGradientBoostingClassifier,
    DaskGradientBoostingRegressor,
)
from ._workers import WorkerLostError  # noqa: E402

__all__ = ["DaskGradientBoostingClassifier", "DaskGradientBoostingRegressor", "WorkerLostError"]
