import optuna
import pytest
from optuna.trial import TrialState
from sklearn.exceptions import NotFittedError

from sklearn_ensembles import GradientBoostingRegressor


def pruning(trial):
    """The monitor of doc/other_tools.md."""

    def monitor(number, estimator, info):
        trial.report(info["losses"].validation, number)
        if trial.should_prune():
            raise optuna.TrialPruned

    return monitor


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_trials_that_learn_slowly_are_pruned_on_the_validation_loss(flats, n_jobs):
    (X, y), models = flats, {}

    def objective(trial):
        rate = trial.suggest_float("learning_rate", 1e-3, 1)
        model = models[rate] = GradientBoostingRegressor(n_estimators=12, learning_rate=rate)
        model.fit(X[:600], y[:600], X_val=X[600:], y_val=y[600:], monitor=pruning(trial))
        return model.validation_score_[-1]

    study = optuna.create_study(pruner=optuna.pruners.MedianPruner(1, n_warmup_steps=3))
    for rate in (0.2, 0.001, 0.01):
        study.enqueue_trial({"learning_rate": rate})
    study.optimize(objective, n_trials=1)
    study.optimize(objective, n_trials=2, n_jobs=n_jobs)

    good, *slow = study.trials
    assert list(good.intermediate_values.values()) == models[0.2].validation_score_.tolist()
    assert [(trial.state, trial.last_step) for trial in slow] == [(TrialState.PRUNED, 3)] * 2
    with pytest.raises(NotFittedError):
        models[0.01].predict(X)


def test_a_default_fit_is_pruned_on_the_loss_of_its_folds(flats):
    study = optuna.create_study(pruner=optuna.pruners.ThresholdPruner(lower=1))
    model = GradientBoostingRegressor(random_state=0)
    study.optimize(lambda trial: model.fit(*flats, monitor=pruning(trial)), n_trials=1)
    (trial,) = study.trials
    *earlier, last = trial.intermediate_values.values()
    assert trial.state == TrialState.PRUNED
    assert last < 1 <= min(earlier)


def test_a_scorer_is_reported_as_a_score_to_maximise(flats):
    X, y = flats
    model = GradientBoostingRegressor(n_estimators=5, scoring="r2")
    trial = (study := optuna.create_study(direction="maximize")).ask()
    model.fit(X[:600], y[:600], X_val=X[600:], y_val=y[600:], monitor=pruning(trial))
    assert study.trials[0].intermediate_values[4] == pytest.approx(model.score(X[600:], y[600:]))
