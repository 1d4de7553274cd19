import numpy as np
import pytest
from cascade_stubs import opinions, readers
from scipy.special import logit
from scipy.stats import binom, binomtest, norm
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from sklearn_ensembles import CascadeClassifier
from sklearn_ensembles._meta.cascades.risk import (
    GRID,
    Evidence,
    RiskBound,
    last_passed,
    mistakes_allowed,
    rows_needed,
)
from sklearn_ensembles._meta.cascades.thresholds import StageOutput

FIRST_GAP, LAST_GAP = 2.5, 4.0
N_RUNS = 60
REPEATED = RepeatedStratifiedKFold(n_repeats=2, random_state=0)


def true_risk_and_coverage(risk, threshold):
    """Of the first of the `opinions`, whose two classes mirror each other."""
    cut = logit(np.clip(threshold, 0.5, 1)) / FIRST_GAP
    wrong, right = norm.sf(cut + FIRST_GAP / 2), norm.sf(cut - FIRST_GAP / 2)
    factor = {"miss": 1, "excess": norm.cdf(LAST_GAP / 2), "error": 1 / (wrong + right + 1e-300)}
    return wrong * factor[risk], wrong + right


@pytest.mark.parametrize(
    ("risk", "cv", "n_rows"), [("excess", "auto", 4000), ("error", "auto", 4000), ("miss", 2, 1000)]
)
def test_the_bound_holds_as_often_as_promised_and_most_rows_still_leave(risk, cv, n_rows):
    cascade = CascadeClassifier(readers(), risk=risk, max_risk=0.05, confidence=0.9, cv=cv)
    chosen = [cascade.fit(*opinions(n_rows, seed)).thresholds_[0] for seed in range(N_RUNS)]
    risks, coverages = true_risk_and_coverage(risk, np.array(chosen))
    all_risks, all_coverages = true_risk_and_coverage(risk, GRID)

    assert all_risks.max() > 0.1  # so the bound binds
    assert (risks > 0.05).mean() <= 0.1
    assert coverages.mean() > 0.8 * all_coverages[all_risks <= 0.05].max()


def overlapping(n_rows, seed):
    random = np.random.default_rng(seed)
    y = (random.random(n_rows) < 0.3).astype(int)
    return random.normal(size=(n_rows, 6)) + 0.9 * y[:, None], y


@pytest.mark.filterwarnings("ignore:No row will leave")
@pytest.mark.parametrize(
    ("risk", "max_risk", "n_rows", "cv"),
    [("excess", 0.05, 700, None), ("error", 0.18, 700, REPEATED), ("miss", 0.1, 350, REPEATED)],
)
def test_the_bound_holds_for_a_shallow_tree_that_changes_with_its_rows(risk, max_risk, n_rows, cv):
    stages = [
        ("tree", DecisionTreeClassifier(max_depth=3, random_state=0)),
        ("bayes", GaussianNB()),
    ]
    cascade = CascadeClassifier(stages, risk=risk, max_risk=max_risk, cv=cv, random_state=0)
    (X, y), risks, coverages = overlapping(10_000, seed=100), [], []
    for seed in range(N_RUNS):
        decision = cascade.fit(*overlapping(n_rows, seed)).decide(X)
        is_early = decision.stage == 0
        is_mistake = is_early & (decision.label != y)
        if risk == "excess":
            is_mistake &= cascade.estimators_[-1].predict(X) == y
        by_class = np.bincount(y, is_mistake) / np.bincount(y)
        risks.append(
            is_mistake.sum() / max(is_early.sum(), 1) if risk == "error" else max(by_class)
        )
        coverages.append(is_early.mean())

    assert np.greater(risks, max_risk).sum() <= 6  # 3, and two standard deviations
    assert np.mean(coverages) > 0.02


@pytest.mark.parametrize("risk", ["excess", "miss"])
def test_counts_equal_those_of_running_the_cascade(risk, rng):
    truth, outputs = rng.integers(0, 3, 200), list(rng.dirichlet([0.2] * 3, (4, 200)).round(2))
    stages = [StageOutput(own, own.argmax(axis=1)) for own in outputs]
    evidence, rows = Evidence.of(truth, stages), np.arange(200)
    counts = RiskBound(risk, 0.1, 0.9, 3, 3)._count(evidence, (0, 1, 2), slice(None))

    for place in range(0, len(GRID), 20):
        stage = np.vstack([evidence.certainty[:3] >= GRID[place], rows >= 0]).argmax(axis=0)
        is_mistake = (stage < 3) & (evidence.predicted[stage, rows] != truth)
        if risk == "excess":
            is_mistake &= evidence.predicted[3] == truth
        assert counts.settled[:, place].tolist() == np.bincount(stage, minlength=4)[:3].tolist()
        assert counts.mistakes[place].tolist() == np.bincount(truth, is_mistake, 3).tolist()


@pytest.mark.parametrize(("n_per_class", "is_certified"), [(148, False), (149, True)])
def test_a_flawless_stage_is_certified_from_the_stated_number_of_rows(n_per_class, is_certified):
    truth = np.repeat([0, 1], n_per_class)
    evidence = Evidence.of(truth, [StageOutput(np.eye(2)[truth], truth)] * 2)

    assert (RiskBound("miss", 0.02, 0.95, 1, 2).certify(evidence)[0] <= 1) == is_certified


def test_the_mistakes_allowed_are_those_of_the_exact_binomial_test():
    allowed = mistakes_allowed(1000, 0.02, 0.05)

    assert (
        binomtest(allowed, 1000, 0.02, "less").pvalue <= 0.05 < binom.cdf(allowed + 1, 1000, 0.02)
    )
    assert [mistakes_allowed(rows_needed(0.02, 0.05) + n, 0.02, 0.05) for n in (-1, 0)] == [-1, 0]


def test_a_failed_test_loses_its_level_and_a_passed_one_hands_it_on():
    levels = np.array([0.02, 0, 0.02, 0])

    assert last_passed(np.array([0.01, 0.01, 0.03, 0.04]), levels) == 3
    assert last_passed(np.array([0.01, 0.5, 0.03, 0.0]), levels) == 0
    assert last_passed(np.array([0.5, 0.0, 0.01, 0.03]), levels) == 2
    assert last_passed(np.full(4, 0.5), levels) is None
