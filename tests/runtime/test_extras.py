import json

import pytest

from sklearn_ensembles._runtime.environment import import_extra


def test_an_installed_module_is_returned():
    assert import_extra("json", "plot", "Plotting") is json


def test_a_missing_module_names_its_extra():
    with pytest.raises(ImportError, match=r"Plotting needs absent_module.*\[plot\]"):
        import_extra("absent_module", "plot", "Plotting")
