"""Members and rows that note in a file which process they are in. Workers import this."""

import os
from functools import wraps

import numpy as np
from distributed import get_worker
from sklearn.naive_bayes import GaussianNB

from sklearn_ensembles._forests.growing import ForestGrower, RemoteGrower


def note(log, what):
    with open(log, "a") as file:
        file.write(f"{what} {os.getpid()}\n")


class Witness(GaussianNB):
    def __init__(self, log=None, var_smoothing=1e-9):
        super().__init__(var_smoothing=var_smoothing)
        self.log = log

    def fit(self, X, y, sample_weight=None):
        note(self.log, "fit")
        return super().fit(X, y, sample_weight)


class Crashing(GaussianNB):
    """It ends the worker's process, as running out of memory would."""

    def fit(self, X, y):
        get_worker()  # raises anywhere else
        os._exit(1)


class WitnessRows(list):
    """A list of rows that notes each time that it is unpickled."""

    def __init__(self, rows, log):
        super().__init__(np.asarray(rows).tolist())
        self.log = log

    def __reduce__(self):
        return _arrive, (list(self), self.log)


def _arrive(rows, log):
    note(log, "arrival")
    return WitnessRows(rows, log)


FOREST_WORK = {
    "arrival": (RemoteGrower, "__init__", RemoteGrower.__init__),
    "batch": (ForestGrower, "make_builder", ForestGrower.make_builder),
    "bin": (ForestGrower, "bin", ForestGrower.bin),
    "tree": (ForestGrower, "grow", ForestGrower.grow),
}


def note_forest_work(log):
    """From now on in this process, until it is called with None."""
    for what, (owner, name, method) in FOREST_WORK.items():
        setattr(owner, name, method if log is None else _noting(log, what, method))


def _noting(log, what, method):
    @wraps(method)
    def noted(*args, **kwargs):
        note(log, what)
        return method(*args, **kwargs)

    return noted
