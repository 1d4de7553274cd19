import pytest
import sklearn
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import RandomUnderSampler
from numpy.testing import assert_allclose, assert_array_equal
from onnxruntime import InferenceSession
from sklearn.metrics import log_loss, recall_score

from sklearn_ensembles import BaggingClassifier, GradientBoostingClassifier
from sklearn_ensembles.export import onnx_inputs, to_onnx
from sklearn_ensembles.inspection import shap_values


def boosting():
    return GradientBoostingClassifier(n_estimators=10, random_state=0)


@pytest.fixture
def rare(flats):
    X, y = flats
    return X, y > y.quantile(0.9)


@pytest.mark.parametrize("kind", [RandomUnderSampler, RandomOverSampler])
def test_a_pipeline_fits_on_the_resampled_frame(rare, kind):
    (X, y), sampler = rare, kind(random_state=0)
    expected = boosting().fit(*sampler.fit_resample(X, y)).predict_proba(X)
    assert_array_equal(make_pipeline(sampler, boosting()).fit(X, y).predict_proba(X), expected)


def test_validation_rows_are_routed_past_smote_as_they_are(coarse):
    X, y = coarse[0], coarse[1] > 2.5
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(SMOTE(random_state=0), boosting())
        pipeline.fit(X[:400], y[:400], X_val=X[400:], y_val=y[400:])
    expected = log_loss(y[400:], pipeline.predict_proba(X[400:]))
    assert pipeline[-1].validation_score_[-1] == pytest.approx(expected)


def test_export_and_shap_pass_over_the_sampler(rare):
    X, y = rare
    pipeline = make_pipeline(RandomUnderSampler(random_state=0), boosting()).fit(X, y)
    session = InferenceSession(to_onnx(pipeline).SerializeToString())
    (found,) = session.run(["probabilities"], onnx_inputs(session, X))
    assert_allclose(found, pipeline.predict_proba(X), atol=1e-12)
    assert_array_equal(shap_values(pipeline, X).values, shap_values(pipeline[-1], X).values)


def test_a_pipeline_can_be_a_member(rare):
    X, y = rare

    def recall(member):
        bagging = BaggingClassifier(member, n_estimators=3, random_state=0).fit(X[:600], y[:600])
        return recall_score(y[600:], bagging.predict(X[600:]))

    resampling = make_pipeline(RandomUnderSampler(random_state=0), boosting())
    assert recall(resampling) > recall(boosting())
