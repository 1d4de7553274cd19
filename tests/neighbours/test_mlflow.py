import mlflow
import pytest
from mlflow.telemetry import get_telemetry_client
from numpy.testing import assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from sklearn_ensembles import (
    BaggingRegressor,
    GradientBoostingRegressor,
    RandomForestRegressor,
    VotingRegressor,
)

# MLflow compares the columns of a frame with a range, which pandas 3.1 deprecates.
pytestmark = pytest.mark.filterwarnings("ignore:Operation with range is deprecated")

BOOSTING, FOREST = GradientBoostingRegressor(n_estimators=5), RandomForestRegressor(3)


@pytest.fixture(autouse=True)
def local_folder(tmp_path, monkeypatch):
    assert get_telemetry_client() is None
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    mlflow.set_tracking_uri(tmp_path / "runs")
    mlflow.set_experiment("flats")
    yield
    mlflow.set_tracking_uri(None)


@pytest.fixture
def autolog(monkeypatch):
    # To list a model's requirements, MLflow would start another Python for ten seconds.
    monkeypatch.setattr(
        mlflow.models, "infer_pip_requirements", lambda *_, fallback, **__: fallback
    )
    yield mlflow.sklearn.autolog
    mlflow.sklearn.autolog(disable=True)


def runs():
    return mlflow.search_runs(output_format="list")


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (BOOSTING, {"skops_trusted_types": ["sklearn_ensembles.GradientBoostingRegressor"]}),
        (
            VotingRegressor([("forest", FOREST)]),
            {
                "skops_trusted_types": [
                    "sklearn_ensembles.VotingRegressor",
                    "sklearn_ensembles.RandomForestRegressor",
                    "sklearn.utils._bunch.Bunch",
                ]
            },
        ),
        (FOREST, {"serialization_format": "cloudpickle"}),
    ],
    ids=["skops", "skops with members", "cloudpickle"],
)
def test_a_logged_model_predicts_the_same_bits(flats, model, options):
    X, y = flats
    expected = model.fit(X, y).predict(X)
    with mlflow.start_run():
        logged = mlflow.sklearn.log_model(
            model, name="rent", input_example=X[:50], pip_requirements=[], **options
        )
    assert logged.signature.inputs.input_names() == list(X)
    for flavor in (mlflow.sklearn, mlflow.pyfunc):
        assert_array_equal(flavor.load_model(logged.model_uri).predict(X), expected)


def test_autolog_records_parameters_metrics_and_the_model_of_a_pipeline(flats, autolog):
    X, y = flats
    autolog()
    model = GradientBoostingRegressor(n_estimators=7, n_iter_no_change=3, scoring="r2")
    make_pipeline(model).fit(X, y)
    (run,) = runs()
    assert run.data.params["gradientboostingregressor__n_estimators"] == "7"
    assert run.data.metrics["training_r2_score"] == pytest.approx(model.score(X, y))
    (logged,) = mlflow.search_logged_models(output_format="list")
    assert_array_equal(mlflow.pyfunc.load_model(logged.model_uri).predict(X), model.predict(X))


def test_autolog_records_each_candidate_of_a_search(flats, autolog):
    autolog(log_models=False)
    GridSearchCV(BOOSTING, {"max_depth": [1, 3]}, cv=2).fit(*flats)
    assert sorted(run.data.params.get("max_depth", "") for run in runs()) == ["", "1", "3"]


def test_autolog_sees_only_scikit_learns_members_unless_there_is_a_pipeline(coarse, autolog):
    autolog(log_models=False)
    bagging = BaggingRegressor(Ridge(), n_estimators=2).fit(*coarse)
    make_pipeline(bagging).fit(*coarse)
    names = sorted(run.data.tags["estimator_name"] for run in runs())
    assert names == ["Pipeline", "Ridge", "Ridge"]
