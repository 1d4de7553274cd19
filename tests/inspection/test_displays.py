import copy
import io
import sys
from functools import partial
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from estimators import both_kinds, quick, target_for
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from sklearn_ensembles import (
    BaggingClassifier,
    BaggingRegressor,
    CascadeClassifier,
    MetaclassStackingClassifier,
    OneVsRestCascadeClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn_ensembles.inspection import (
    CascadeFlowDisplay,
    ImportanceDisplay,
    MemberReportDisplay,
    MetaclassConfusionDisplay,
    RiskCoverageDisplay,
    StagedScoreDisplay,
    member_report,
    oob_permutation_importance,
)

# As mathematics the first would not parse, and a legend would drop the second.
NAMES = [r"$\oops$", "_hidden", "a<b & $5"]
MEMBERS = list(
    zip(NAMES, [GaussianNB(), LogisticRegression(), KNeighborsClassifier()], strict=True)
)


@pytest.fixture(autouse=True)
def no_windows():
    plt.close("all")
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="module")
def rows():
    """Training rows and test rows, with awkward names for the columns and the classes."""
    X, codes = make_classification(
        900, 3, n_informative=3, n_redundant=0, n_classes=3, random_state=1
    )
    X, y = pd.DataFrame(X, columns=NAMES), np.array(NAMES)[codes]
    return (X[:600], y[:600]), (X[600:], y[600:])


@pytest.fixture(scope="module")
def cascade(rows):
    return CascadeClassifier(MEMBERS, thresholds=[0.8, 0.7, 0.7]).fit(*rows[0])


def drawn_texts(display):
    file = io.StringIO()
    with plt.rc_context({"svg.fonttype": "none"}):
        display.figure_.savefig(file, format="svg")
    texts = ElementTree.fromstring(file.getvalue()).findall(".//{*}text")
    return {"".join(text.itertext()).strip() for text in texts}


def widths(bars):
    return np.array([bar.get_width() for bar in bars])


def tick_names(ax):
    return [label.get_text().replace(r"\$", "$") for label in ax.get_yticklabels()]


@pytest.mark.parametrize(
    ("display_class", "model", "options"),
    [
        (StagedScoreDisplay, VotingClassifier(MEMBERS), {"name": NAMES[0]}),
        (ImportanceDisplay, GaussianNB(), {}),
        (MemberReportDisplay, VotingClassifier(MEMBERS), {}),
        (CascadeFlowDisplay, CascadeClassifier(MEMBERS, thresholds=0.9), {}),
        (RiskCoverageDisplay, CascadeClassifier(MEMBERS, thresholds=0.9), {"name": NAMES[0]}),
        (MetaclassConfusionDisplay, GaussianNB(), {"metaclasses": {"$x$": NAMES[:2]}}),
    ],
)
def test_every_display_keeps_the_conventions(rows, ax, monkeypatch, display_class, model, options):
    model = clone(model).fit(*rows[0])
    display = display_class.from_estimator(model, *rows[1], ax=ax, **options)
    assert (display.ax_, display.figure_, plt.get_fignums()) == (ax, ax.figure, [])
    if "name" in options:
        for name in NAMES[1:]:
            display.plot(ax, name=name)
    assert drawn_texts(display) >= {*NAMES, *options.get("metaclasses", ())}

    assert display.plot() is display
    assert display.figure_ is plt.gcf() is display.ax_.figure
    assert display.ax_.has_data()

    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ModuleNotFoundError, match="'plot' extra"):
        display_class.from_estimator(model, *rows[1], **options)


@both_kinds
@pytest.mark.parametrize("family", ["GradientBoosting", "RandomForest", "AdaBoost"])
def test_a_staged_score_is_that_of_a_smaller_model(coarse, ax, family, kind):
    X, y = coarse[0], target_for(kind, coarse[1])
    model = quick(family, kind)
    if "calibrate" in model.get_params():
        model.set_params(calibrate=False)
    smaller = [clone(model).set_params(n_estimators=n).fit(X[:400], y[:400]) for n in (1, 4, 10)]
    model = smaller[-1]
    for scoring in ("accuracy", "neg_brier_score") if kind == "Classifier" else (None,):
        display = StagedScoreDisplay.from_estimator(
            model, X[400:], y[400:], scoring=scoring, max_points=3, ax=ax
        )
        assert display.sizes.tolist() == [1, 4, 10]
        score = get_scorer(scoring) if scoring else type(model).score
        expected = [score(own, X[400:], y[400:]) for own in smaller]
        assert_allclose(display.scores, expected)
        is_loss = scoring == "neg_brier_score"
        assert_allclose(display.line_.get_ydata(), np.negative(expected) if is_loss else expected)
        assert ("lower is better" in ax.get_ylabel()) == is_loss


@pytest.mark.parametrize(
    ("model", "scoring"),
    [
        (BaggingClassifier(GaussianNB(), max_samples=20, voting="hard"), "accuracy"),
        (BaggingClassifier(LogisticRegression(), max_samples=30), "roc_auc"),
        (BaggingRegressor(Ridge(), max_samples=20, voting="median"), "r2"),
    ],
)
def test_a_staged_bag_is_a_smaller_bag(coarse, ax, model, scoring):
    X, y = coarse[0], coarse[1] > 1
    bags = [clone(model).set_params(n_estimators=n, random_state=0).fit(X, y) for n in (1, 2, 3, 4)]
    display = StagedScoreDisplay.from_estimator(bags[-1], X, y, scoring=scoring, ax=ax)
    assert_allclose(display.scores, [get_scorer(scoring)(bag, X, y) for bag in bags])


def test_the_curve_ends_at_the_models_own_score(rows, ax):
    vote = VotingClassifier(MEMBERS, voting="soft", weights=[0, 1, 3])
    for model, n_stages in ((vote, 2), (quick("RandomForest", "Classifier"), 10)):
        display = StagedScoreDisplay.from_estimator(
            model.fit(*rows[0]), *rows[1], scoring="neg_log_loss", ax=ax, lw=5
        )
        assert (display.sizes[-1], display.line_.get_linewidth()) == (n_stages, 5)
        assert display.scores[-1] == pytest.approx(get_scorer("neg_log_loss")(model, *rows[1]))


@pytest.mark.parametrize("method", ["gain", "permutation", "oob"])
def test_the_largest_importances_are_drawn_under_their_names(rows, ax, method):
    forest = quick("RandomForest", "Classifier").fit(*rows[0])
    by_brier = partial(permutation_importance, scoring="neg_brier_score")
    measure = oob_permutation_importance if method == "oob" else by_brier
    expected = forest.feature_importances_
    if method != "gain":
        expected = measure(forest, *rows[0], random_state=0).importances_mean
    display = ImportanceDisplay.from_estimator(
        forest, *rows[0], method=method, max_features=2, random_state=0, ax=ax
    )
    top = pd.Series(expected, NAMES).nlargest(2)
    assert_allclose(widths(display.bars_), top)
    assert (tick_names(ax), ax.yaxis_inverted()) == (top.index.tolist(), True)


@pytest.mark.parametrize("layout", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array, list])
def test_permutation_importance_takes_any_layout_and_leaves_it_unchanged(rng, ax, layout):
    X = rng.integers(1, 9, (200, 4)) * (rng.random((200, 4)) < [0.4, 0.4, 0, 0.4])
    y, weight = X[:, 0] - 2 * X[:, 3], rng.random(200)
    model, given = quick("DecisionTree", "Regressor").fit(X, y), layout(X)
    options = {"sample_weight": weight, "random_state": 0}
    expected = permutation_importance(model, X, y, **options)
    display = ImportanceDisplay.from_estimator(model, given, y, ax=ax, **options)
    assert_allclose(display.importances, expected.importances_mean)
    assert_allclose(display.spread, expected.importances_std)
    assert_array_equal(sparse.coo_array(given).toarray(), X)


def test_permutation_importance_keeps_the_types_of_a_polars_frame(rng, ax):
    X = pd.DataFrame({"x": rng.choice([0, 1, np.inf], 90), "word": rng.choice(["a", "b"], 90)})
    y = (X["x"] > 1) + 2.0 * (X["word"] == "a")
    model = quick("DecisionTree", "Regressor").fit(X, y)
    expected = permutation_importance(model, X, y, random_state=0).importances_mean
    for given in (X, pl.DataFrame(X.to_dict("list"))):
        display = ImportanceDisplay.from_estimator(model, given, y, random_state=0, ax=ax)
        assert_allclose(display.importances, expected)
    with pytest.raises(ValueError, match="needs a 2-D X"):
        ImportanceDisplay.from_estimator(model, X["x"], y)


def test_members_get_a_row_each_and_many_share_their_kinds(rows, ax):
    bag = BaggingClassifier(MEMBERS[::2], n_estimators=8, weights=[3, 1], random_state=0)
    report = member_report(bag.fit(*rows[0]), *rows[1], "neg_brier_score")
    display = MemberReportDisplay.from_estimator(bag, *rows[1], scoring="neg_brier_score", ax=ax)
    scores, heights = display.points_.get_data()
    assert_allclose([*scores, display.ensemble_line_.get_xdata()[0]], -report["score"])
    assert_array_equal(np.array(tick_names(ax))[heights.round().astype(int)], report["kind"][:-1])
    assert {"8", "0.75", "0.25"} <= {text.get_text() for text in ax.texts}
    assert tick_names(display.plot(by="member").ax_) == report["member"][:-1].tolist()


def test_members_are_compared_by_their_brier_score_by_default(rows, ax):
    vote = VotingClassifier(MEMBERS, voting="soft").fit(*rows[0])
    display = MemberReportDisplay.from_estimator(vote, *rows[1], ax=ax)
    expected = member_report(vote, *rows[1], "neg_brier_score")["score"]
    assert_allclose(display.points_.get_xdata(), -expected[:-1])
    assert ax.get_xlabel() == "Brier score (lower is better)"
    assert MemberReportDisplay(member_report(vote, *rows[1], "accuracy")).score_name == "accuracy"


def test_the_flow_accounts_for_every_row(rows, cascade, ax):
    (X, y), decision = rows[1], cascade.decide(rows[1][0])
    bars = CascadeFlowDisplay.from_estimator(cascade, X, y, ax=ax).bars_
    is_right = decision.label == y
    for fate, has_it in [
        ("Right", decision.settled & is_right),
        ("Wrong", decision.settled & ~is_right),
        ("Unsettled", ~decision.settled),
    ]:
        counts = np.bincount(decision.stage[has_it], minlength=3)
        assert_allclose(widths(bars[fate]) * len(y), [*counts, counts.sum()], atol=1e-9)
    passed_on = [np.mean(decision.stage > stage) for stage in range(3)]
    assert_allclose(widths(bars["Passed on"]), [*passed_on, 0], atol=1e-9)
    assert_allclose([bar.get_x() + bar.get_width() for bar in bars["Unsettled"]], 1)


@pytest.mark.parametrize(
    ("risk", "first"), [("excess", 0.8), ("error", np.inf), ("miss", {NAMES[0]: 0.6})]
)
def test_the_risk_curve_is_what_the_cascade_does_at_each_threshold(rows, cascade, ax, risk, first):
    (X, y), cascade = rows[1], copy.deepcopy(cascade).set_thresholds([first, 0.7])

    def outcome():
        decision = cascade.decide(X)
        is_early = decision.stage < 2
        is_mistake = is_early & (decision.label != y)
        if risk == "error":
            return is_early.mean(), is_mistake[is_early].mean()
        if risk == "excess":
            is_mistake &= cascade.estimators_[-1].predict(X) == y
        return is_early.mean(), max(is_mistake[y == label].mean() for label in NAMES)

    display = RiskCoverageDisplay.from_estimator(cascade, X, y, risk=risk, ax=ax)
    assert_allclose(display.point_.get_xydata()[0], outcome())
    assert display.bound_line_ is None
    for point in (50, 150):
        threshold = display.thresholds[point] - 1e-12
        cascade.set_thresholds([np.inf if first == np.inf else threshold, threshold])
        assert_allclose(display.line_.get_xydata()[point], outcome())


def test_the_bound_is_drawn_only_for_the_risk_that_was_certified(rows, ax):
    cascade = CascadeClassifier(MEMBERS[1:], max_risk=0.3, random_state=0).fit(*rows[0])
    own = RiskCoverageDisplay.from_estimator(cascade, *rows[1], ax=ax)
    other = RiskCoverageDisplay.from_estimator(cascade, *rows[1], risk="error", ax=ax)
    assert (own.bound_line_.get_ydata()[0], other.bound_line_) == (0.3, None)


def test_the_confusion_is_ordered_and_boxed_by_metaclass(rows, ax):
    groups = {"late": [NAMES[2]], "early": NAMES[:2]}
    model = MetaclassStackingClassifier(GaussianNB(), metaclasses=groups, routing="hard")
    (X, y), order = rows[1], [NAMES[2], *NAMES[:2]]
    display = MetaclassConfusionDisplay.from_estimator(model.fit(*rows[0]), X, y, ax=ax)
    expected = pd.crosstab(y, model.predict(X), normalize="index").loc[order, order]
    assert_allclose(display.im_.get_array(), expected)
    assert tick_names(ax) == order
    assert [(box.get_x(), box.get_width()) for box in display.boxes_] == [(-0.5, 1), (0.5, 2)]
    cells = {text.get_position(): text.get_text() for text in ax.texts}
    assert cells[2, 0] == f"{expected.iloc[0, 2]:.0%}"


def test_many_classes_get_a_colour_bar_in_place_of_values(ax):
    y = np.arange(21)
    display = MetaclassConfusionDisplay.from_predictions(
        y, y, metaclasses={"odd": y[1::2], "even": y[::2]}, normalize=None, sample_weight=y, ax=ax
    )
    assert_array_equal(display.confusion_matrix.diagonal(), [*y[1::2], *y[::2]])
    assert ([text.get_text() for text in ax.texts], len(ax.figure.axes)) == (["odd", "even"], 2)


@pytest.mark.parametrize(
    ("display_class", "model", "options", "message"),
    [
        (StagedScoreDisplay, StackingClassifier(MEMBERS[:1], cv=2), {}, "not StackingClassifier"),
        (StagedScoreDisplay, VotingClassifier(MEMBERS), {"scoring": ["f1"]}, "one scorer"),
        (StagedScoreDisplay, VotingClassifier(MEMBERS), {"max_points": 1}, "max_points must"),
        (ImportanceDisplay, GaussianNB(), {"method": "gain"}, "no feature_importances_"),
        (ImportanceDisplay, GaussianNB(), {"method": "best"}, "method must be"),
        (ImportanceDisplay, GaussianNB(), {"method": "oob", "scoring": "f1"}, "scoring is for"),
        (MemberReportDisplay, VotingClassifier(MEMBERS), {"by": "name"}, "by must be"),
        (RiskCoverageDisplay, OneVsRestCascadeClassifier(GaussianNB()), {}, "must be a Cascade"),
        (RiskCoverageDisplay, CascadeClassifier(MEMBERS[:1], thresholds=[0.9]), {}, "two stages"),
        (RiskCoverageDisplay, CascadeClassifier(MEMBERS, thresholds=1), {"risk": 1}, "risk must"),
        (MetaclassConfusionDisplay, GaussianNB(), {}, "Pass metaclasses"),
        (MetaclassConfusionDisplay, GaussianNB(), {"metaclasses": {"a": [7]}}, r"names \[7\]"),
    ],
)
def test_what_cannot_be_drawn_is_refused(rows, display_class, model, options, message):
    with pytest.raises(ValueError, match=message):
        display_class.from_estimator(clone(model).fit(*rows[0]), *rows[1], **options)
    assert not plt.get_fignums()
