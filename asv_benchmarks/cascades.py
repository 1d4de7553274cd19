"""Prints the tables of doc/benchmarks.md on cascades: how often the guarantees hold, and the gain.

    python asv_benchmarks/cascades.py

It takes about three minutes on one core. public_data.py says where the images come from.
"""

import warnings
from operator import itemgetter

import numpy as np
from measuring import markdown_table, seconds
from public_data import fashion_mnist
from scipy.special import logit
from scipy.stats import norm
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from sklearn_ensembles import CascadeClassifier, DecisionTreeClassifier, OneVsRestCascadeClassifier

PRIORS = np.array([0.7, 0.3])
GAPS = np.array([2.5, 4.0])  # between the classes' means, in the columns of the two stages
SNEAKER = 7


def two_gaussians(n_rows, gaps, seed):
    rng = np.random.default_rng(seed)
    y = rng.choice(2, n_rows, p=PRIORS)
    return rng.normal(size=(n_rows, len(gaps))) + np.outer(y, gaps), y


def on_column(column):
    return make_pipeline(FunctionTransformer(itemgetter(np.s_[:, [column]])), LogisticRegression())


def fraction_labelled(label, stage, gap, thresholds):
    """By true class and threshold, the fraction of rows to which a stage gives this label."""
    slope, intercept = stage[-1].coef_.item(), stage[-1].intercept_.item()
    log_odds = slope * np.array([[0], [gap]]) + intercept
    margin = (log_odds if label else -log_odds) - logit(np.clip(thresholds, 0.5, 1))
    return norm.cdf(margin / slope)


def true_risk_and_coverage(cascade, thresholds):
    """In closed form, since the stages read columns that are independent within a class."""
    first, last = cascade.estimators_
    says_0, says_1 = (fraction_labelled(label, first, GAPS[0], thresholds) for label in (0, 1))
    missed, coverage = np.array([says_1[0], says_0[1]]), PRIORS @ (says_0 + says_1)
    if cascade.risk == "error":
        return PRIORS @ missed / coverage.clip(1e-300), coverage
    if cascade.risk == "excess":
        missed *= [fraction_labelled(label, last, GAPS[1], 0.5)[label] for label in (0, 1)]
    return missed.max(axis=0), coverage


def rows_needed():
    with markdown_table("`risk`", "`max_risk`", "Early stages", "`rows_needed_`") as add_row:
        for risk, max_risk, n_early in [
            ("excess", 0.02, 1),
            ("excess", 0.02, 2),
            ("excess", 0.05, 1),
            ("excess", 0.1, 1),
            ("error", 0.02, 1),
        ]:
            stages = [(f"stage{position}", GaussianNB()) for position in range(n_early + 1)]
            cascade = CascadeClassifier(stages, risk=risk, max_risk=max_risk, random_state=0)
            cascade.fit(*two_gaussians(8000, GAPS, seed=0))
            add_row(f'`"{risk}"`', f"{max_risk:.2f}", n_early, cascade.rows_needed_)


def guarantee(n_runs=500):
    headers = (
        "`risk`",
        "Rows",
        "Runs that broke the bound",
        "Leaving early",
        "At the best threshold",
    )
    with markdown_table(*headers) as add_row:
        stages, grid = [("first", on_column(0)), ("last", on_column(1))], np.linspace(0.5, 1, 1001)
        for risk in ("excess", "miss", "error"):
            for n_rows in (8000, 1500):
                runs = []
                for seed in range(n_runs):
                    cascade = CascadeClassifier(stages, risk=risk, random_state=seed)
                    cascade.fit(*two_gaussians(n_rows, GAPS, seed))
                    thresholds = [cascade.thresholds_[0], *grid]
                    risks, coverages = true_risk_and_coverage(cascade, thresholds)
                    is_valid = risks <= cascade.max_risk
                    runs.append((not is_valid[0], coverages[0], coverages[is_valid].max()))
                broke, coverage, best = np.mean(runs, axis=0)
                add_row(f'`"{risk}"`', n_rows, f"{broke:.1%}", f"{coverage:.0%}", f"{best:.0%}")


def first_stages(n_runs=200):
    headers = "First stage", "`cv`", "Runs that broke the bound", "Leaving early"
    with markdown_table(*headers) as add_row:
        gaps, tree = np.full(6, 0.9), DecisionTreeClassifier(max_depth=3)
        X, y = two_gaussians(50_000, gaps, seed=n_runs)
        repeated = RepeatedStratifiedKFold(n_repeats=2, random_state=0)
        for name, stage, cv_name, cv in [
            ("Naive Bayes", GaussianNB(), "Default", "auto"),
            ("Tree of depth 3", tree, "Default", "auto"),
            ("Tree of depth 3", tree, "Five folds, twice", repeated),
        ]:
            stages, runs = [("first", stage), ("last", LogisticRegression())], []
            for seed in range(n_runs):
                cascade = CascadeClassifier(stages, cv=cv, random_state=seed)
                decision = cascade.fit(*two_gaussians(1500, gaps, seed)).decide(X)
                is_lost = (decision.label != y) & (cascade.estimators_[-1].predict(X) == y)
                excess = np.bincount(y, is_lost) / np.bincount(y)
                runs.append((excess.max() > cascade.max_risk, np.mean(decision.stage == 0)))
            broke, coverage = np.mean(runs, axis=0)
            add_row(name, cv_name, f"{broke:.1%}", f"{coverage:.0%}")


def four_gaussians(n_rows, seed):
    y = np.arange(n_rows) % 4
    return np.random.default_rng(seed).normal(size=(n_rows, 4)) + 3.5 * np.eye(4)[y], y


def chain(n_runs=1000, target=0.9):
    X, y = four_gaussians(40_000, seed=n_runs)
    n_certified, n_short = 0, np.zeros(3)
    for seed in range(n_runs):
        model = OneVsRestCascadeClassifier(
            GaussianNB(), order=[0, 1, 2, 3], target_recall=target, random_state=seed
        )
        if model.fit(*four_gaussians(600, seed)).guarantee_:
            recalls = np.bincount(y, model.predict(X) == y) / np.bincount(y)
            n_certified += 1
            n_short += recalls[:3] < target
    headers = "Runs certified", "Certified, but stage 1 fell short", "Stage 2", "Stage 3"
    with markdown_table(*headers) as add_row:
        add_row(*(f"{n / n_runs:.1%}" for n in (n_certified, *n_short)))


def speed(data, n_rows=20_000):
    X, y = data.X[:n_rows], data.y[:n_rows]
    stages = [("linear", LogisticRegression(max_iter=1000)), ("svm", SVC())]
    cascade = CascadeClassifier(stages, random_state=0).fit(X, y)
    leaving = np.mean(cascade.decide(data.X_test).stage == 0)
    with markdown_table("Model", "Leaving early", "Predict, s", "Accuracy") as add_row:
        for name, model, early in [
            ("Cascade", cascade, f"{leaving:.0%}"),
            ("Its SVM alone", cascade.estimators_[-1], ""),
            ("An SVM trained on all rows", SVC().fit(X, y), ""),
        ]:
            time = seconds(model.predict, data.X_test, repeats=2)
            add_row(name, early, time, f"{model.score(data.X_test, data.y_test):.1%}")


def draw_rows(is_rare, n_rows, n_rare, rng):
    rare = rng.choice(np.flatnonzero(is_rare), n_rare, replace=False)
    common = rng.choice(np.flatnonzero(~is_rare), n_rows - n_rare, replace=False)
    return rng.permutation([*rare, *common])


def rare_class(data, n_runs=5, rows_per_sneaker=40):
    is_sneaker, is_test_sneaker = data.y == SNEAKER, data.y_test == SNEAKER
    # The test rows are weighted so that sneakers are as rare as in training.
    fraction = is_test_sneaker.mean()
    weight = np.where(is_test_sneaker, 1, rows_per_sneaker - 1) / np.where(
        is_test_sneaker, fraction, 1 - fraction
    )
    sneakers = data.X_test[is_test_sneaker]
    columns = (
        "Leaving early",
        "Cascade's recall",
        "Rows that train the last stage",
        "Last stage's recall",
        "Its recall if trained on all rows",
    )
    with markdown_table("Sneakers", "`max_risk`", *columns) as add_row:
        for n_sneakers, max_risk in [
            (260, 0.02),
            (200, 0.02),
            (200, 0.05),
            (100, 0.02),
            (100, 0.05),
        ]:
            runs = []
            for seed in range(n_runs):
                rng = np.random.default_rng(seed)
                rows = draw_rows(is_sneaker, n_sneakers * rows_per_sneaker, n_sneakers, rng)
                X, y = data.X[rows], is_sneaker[rows]
                cascade = CascadeClassifier(max_risk=max_risk, random_state=seed).fit(X, y)
                forest = cascade.estimators_[-1]
                models = cascade, forest, clone(forest).fit(X, y)
                recall, *of_forests = (model.predict(sneakers).mean() for model in models)
                leaving = np.average(cascade.decide(data.X_test).stage == 0, weights=weight)
                # A bootstrap sample is as long as the forest's training set.
                learnt_from = len(forest.estimators_samples_[0]) / len(y)
                runs.append((leaving, recall, learnt_from, *of_forests))
            means = (f"{mean:.0%}" for mean in np.mean(runs, axis=0))
            add_row(n_sneakers, f"{max_risk:.2f}", *means)


def main():
    # The tables count the runs that could not be certified.
    warnings.filterwarnings("ignore", ".*cannot be certified")
    data = fashion_mnist(60_000)
    with threadpool_limits(1):
        rows_needed()
        guarantee()
        first_stages()
        chain()
        speed(data)
        rare_class(data)


if __name__ == "__main__":
    main()
