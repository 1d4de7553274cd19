"""Models saved by each released format must open whole. Never rewrite those files; add new ones."""

import json
import pickle
from pathlib import Path

import pandas as pd
import pytest
from estimators import FAMILIES, scores
from numpy.testing import assert_allclose

from sklearn_ensembles._base.saving import FORMAT_VERSION

FOLDER = Path(__file__).parent / "saved_models"


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*/*.pickle")), ids=lambda path: path.stem)
def test_a_saved_model_predicts_what_it_did(path):
    X = pd.read_csv(FOLDER / "rows.csv", parse_dates=["when"])
    expected = json.loads(path.with_name("predictions.json").read_text())[path.stem]
    model = pickle.loads(path.read_bytes())
    assert_allclose(scores(model, X), expected, rtol=1e-12)
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert model.get_params().keys() == type(model)().get_params().keys()


@pytest.mark.parametrize("family", FAMILIES)
def test_the_current_format_has_models_of_every_family(family):
    assert len(list(FOLDER.glob(f"format_{FORMAT_VERSION}/{family}*.pickle"))) == 2
