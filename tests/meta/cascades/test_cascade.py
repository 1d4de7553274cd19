from types import SimpleNamespace

import numpy as np
import pytest
from cascade_stubs import Reader, Spy, opinions, readers, row_set
from member_stubs import blobs
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logit
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score, roc_auc_score
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GroupKFold,
    KFold,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_predict,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from sklearn_ensembles import CascadeClassifier

TWO_ROWS = np.full((2, 4), 0.5), ["fine", "fraud"]


def trained(n_stages):
    return [Reader(column).fit(*TWO_ROWS) for column in range(n_stages)]


def even_opinions(n_rows):
    X, y = opinions(2 * n_rows)
    rows = np.sort([np.flatnonzero(y == label)[: n_rows // 2] for label in (0, 1)], axis=None)
    return X[rows], y[rows]


def test_a_row_leaves_at_the_first_sure_stage_and_later_ones_never_see_it():
    X = np.array([[0.5, 0.5, 0.4], [0.95, 0.0, 0.0], [0.8, 0.25, 1.0], [0.0, 1.0, 1.0]])
    stages = trained(3)
    decision = CascadeClassifier.from_fitted(stages, [0.9, 0.75]).decide(X)

    assert decision.label.tolist() == ["fine", "fraud", "fine", "fine"]
    assert decision.stage.tolist() == [2, 0, 1, 0]
    assert_allclose(decision.probability, [0.6, 0.95, 0.75, 1])
    assert decision.settled.all()
    assert_array_equal(stages[1].asked_, [X[[0, 2]]])
    assert_array_equal(stages[2].asked_, [X[[0]]])


def test_with_dicts_only_the_named_classes_leave():
    X = np.array([[0.005, 1, 1, 1], [1, 0.05, 1, 1], [1, 1, 0.01, 1], [1, 1, 1, 1], [0.2] * 4])
    thresholds = [{"fine": 0.99}, {"fine": 0.9}, {"fine": 0.95}]
    cascade = CascadeClassifier.from_fitted(trained(4), thresholds)

    assert cascade.decide(X).stage.tolist() == [0, 1, 2, 3, 3]
    assert_allclose(cascade.predict_proba(X)[:, 1], [0.005, 0.05, 0.01, 1, 0.2])
    assert (cascade.thresholds_, cascade.guarantee_) == (thresholds, None)


def test_a_stage_that_no_row_reaches_is_not_called():
    stages = trained(2)
    CascadeClassifier.from_fitted(stages, 0.5).predict(np.full((3, 2), 0.9))

    assert stages[1].asked_ == []


@pytest.mark.parametrize("early", ["auto", 0.99])
def test_a_last_threshold_leaves_rows_unsettled_but_still_labelled(early):
    X, y = opinions(3000)
    cascade = CascadeClassifier(readers(), thresholds=[early, 0.9]).fit(X, y)
    decision = cascade.decide(X)

    assert_array_equal(~decision.settled, (decision.stage == 1) & (decision.probability < 0.9))
    assert not decision.settled.all()
    assert_array_equal(decision.label, cascade.predict_proba(X).argmax(axis=1))


def test_many_rows_give_an_exact_guarantee_on_rows_that_no_stage_learnt_from():
    X, y = opinions(2000)
    cascade = CascadeClassifier(readers()).fit(X, y)

    assert (cascade.guarantee_, cascade.rows_needed_) == ("exact", 149)
    for stage in cascade.estimators_:
        assert (len(stage.X_), len(stage.asked_[0])) == (1500, 500)
        assert not row_set(stage.X_) & row_set(stage.asked_[0])


@pytest.mark.parametrize("cv", ["auto", None, 5])
def test_few_rows_are_held_out_of_the_early_stages_only(cv):
    X, y = opinions(420)
    cascade = CascadeClassifier(readers(), cv=cv).fit(X, y)
    first, last = cascade.estimators_

    assert (cascade.guarantee_, len(last.X_), last.asked_) == ("exact", 420, [])
    assert not row_set(first.X_) & row_set(first.asked_[0])
    assert (cascade.decide(X).stage == 0).mean() > 0.2


@pytest.mark.filterwarnings("ignore:No row will leave")
def test_a_last_stage_that_saw_the_held_out_rows_cannot_excuse_mistakes():
    X, y = opinions(420, gaps=(0.5,))
    twins = [("first", Reader()), ("last", Reader())]  # so there is no excess, but many a miss
    cascade = CascadeClassifier(twins).fit(X, y)

    assert (cascade.decide(X).stage == 0).mean() < 0.1


def test_a_last_stage_that_keeps_most_rows_excuses_the_mistakes_that_it_shares():
    X, y = opinions(1000, gaps=(0.5,))
    cascade = CascadeClassifier([("first", Reader()), ("last", Reader())]).fit(X, y)

    assert not row_set(cascade.estimators_[1].X_) & row_set(cascade.estimators_[1].asked_[0])
    assert (cascade.decide(X).stage == 0).all()


@pytest.mark.parametrize(
    ("n_rows", "cv", "n_learnt"),
    [(840, "auto", 840), (860, "auto", 562), (2000, 3, 1333), (2000, 2, 1000)],
)
def test_the_last_stage_gives_up_at_most_35_percent_unless_cv_asks_for_more(n_rows, cv, n_learnt):
    cascade = CascadeClassifier(readers(), cv=cv).fit(*even_opinions(n_rows))

    assert len(cascade.estimators_[-1].X_) == n_learnt


def test_a_rare_class_keeps_the_recall_of_a_last_stage_trained_on_all_rows():
    X, y = make_classification(6000, n_informative=8, weights=[5 / 6], flip_y=0, random_state=0)
    rare, common = np.flatnonzero(y == 1), np.flatnonzero(y == 0)
    train, new = np.sort(np.r_[rare[:230], common[:1150]]), X[rare[230:]]
    cascade = CascadeClassifier([("linear", LogisticRegression()), ("svm", SVC())])
    recall, alone = (
        model.fit(X[train], y[train]).predict(new).mean() for model in (cascade, SVC())
    )

    assert recall > alone - cascade.max_risk
    assert (cascade.decide(X).stage == 0).mean() > 0.1


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model, X, y: model,
        lambda model, X, y: FrozenEstimator(make_pipeline(model).fit(X, y)),
        lambda model, X, y: CascadeClassifier([("only", model)]),
    ],
    ids=["bare", "frozen pipeline", "nested"],
)
def test_the_guarantee_is_for_the_labels_of_a_last_stage_with_its_own_threshold(wrap):
    (X, y), (new_X, new_y) = (opinions(8000, seed, gaps=(1.5, 2.0)) for seed in (0, 1))
    cautious = wrap(FixedThresholdClassifier(Reader(1), threshold=0.1), X, y)
    cascade = CascadeClassifier([("first", Reader(0)), ("last", cautious)]).fit(X, y)
    decision, alone = cascade.decide(new_X), new_X[:, 1] >= 0.1
    is_late = decision.stage == 1

    assert 0.1 < is_late.mean() < 0.9
    assert_array_equal(decision.label[is_late], alone[is_late])
    assert_allclose(decision.probability[is_late], abs(~alone - new_X[:, 1])[is_late])
    assert recall_score(new_y, decision.label) > recall_score(new_y, alone) - cascade.max_risk


def test_a_later_stage_trains_on_the_rows_that_an_earlier_ones_own_threshold_sends_it():
    X, y = opinions(2000)
    stages = [("first", FixedThresholdClassifier(Reader(), threshold=0.1)), ("last", GaussianNB())]
    cascade = CascadeClassifier(stages, thresholds=[{0: 0.5}], train_on="unsettled").fit(X, y)
    assert_array_equal(cascade.estimators_[1].class_count_, np.bincount(y[X[:, 0] >= 0.1]))


@pytest.mark.parametrize("refits_thresholds", [False, True])
def test_an_early_stage_does_not_clear_the_rows_that_would_be_reviewed(refits_thresholds):
    (X, y), (new_X, new_y) = (opinions(8000, seed, gaps=(1.5,)) for seed in (0, 1))
    cascade = CascadeClassifier([("first", Reader()), ("last", Reader())]).fit(X, y)
    assert (cascade.decide(new_X).stage == 0).all()  # both stages make the same mistakes

    cascade.set_params(thresholds=["auto", 0.9])
    decision = (cascade.fit_thresholds if refits_thresholds else cascade.fit)(X, y).decide(new_X)
    would_be_reviewed = abs(new_X[:, 0] - 0.5) < 0.4
    is_lost = decision.settled & (decision.label != new_y) & would_be_reviewed

    assert (np.bincount(new_y, is_lost) / np.bincount(new_y)).max() < cascade.max_risk
    assert (decision.stage == 0).mean() > 0.25


def test_the_guarantee_covers_the_labels_and_not_the_ranking():
    (X, y), (new_X, new_y) = (opinions(8000, seed, gaps=(1.5, 2.0)) for seed in (0, 1))
    # The last stage ranks better than the first, but seldom changes a confident label.
    for table in (X, new_X):
        table[:, 1] = expit(logit(table).sum(axis=1))
    X[:, 0], new_X[:, 0] = (expit(logit(table[:, 0]) / 4) for table in (X, new_X))
    cascade = CascadeClassifier(readers()).fit(X, y)
    models = cascade, cascade.estimators_[-1]
    recalls = [recall_score(new_y, model.predict(new_X), average=None) for model in models]
    auc, last_auc = (roc_auc_score(new_y, model.predict_proba(new_X)[:, 1]) for model in models)

    assert (recalls[0] > recalls[1] - cascade.max_risk).all()
    assert auc < last_auc - 0.03


@pytest.mark.parametrize("risk", ["miss", "error"])
def test_the_last_stage_learns_from_all_rows_if_the_risk_does_not_depend_on_it(risk):
    first, last = CascadeClassifier(readers(), risk=risk).fit(*opinions(8000)).estimators_

    assert (len(first.X_), len(last.X_)) == (6000, 8000)


def test_the_rows_held_out_follow_the_size_of_the_table_without_a_jump():
    sizes = np.arange(340, 1400, 40)
    cascades = [CascadeClassifier(readers()).fit(*even_opinions(size)) for size in sizes]
    held_out = [len(cascade.estimators_[0].asked_[0]) for cascade in cascades]

    assert_allclose(held_out, np.maximum(2 * 149, sizes / 4), atol=1)


@pytest.mark.parametrize(
    ("cv", "n_held_out"),
    [
        (KFold(3, shuffle=True, random_state=0), 666),
        (KFold(10, shuffle=True, random_state=0), 400),
        (ShuffleSplit(1, test_size=0.5, random_state=0), 1000),
        (RepeatedStratifiedKFold(n_splits=10, n_repeats=2, random_state=0), 400),
    ],
)
def test_the_last_splits_of_cv_certify_the_stages_that_are_kept(cv, n_held_out):
    cascade = CascadeClassifier(readers(), cv=cv).fit(*opinions(2000))

    assert cascade.guarantee_ == "exact"
    for stage in cascade.estimators_:
        assert (len(stage.X_), len(stage.asked_[0])) == (2000 - n_held_out, n_held_out)
        assert not row_set(stage.X_) & row_set(stage.asked_[0])


@pytest.mark.parametrize("cv", [5, KFold(5), StratifiedKFold(5)])
def test_unshuffled_folds_do_not_certify_on_the_easy_end_of_a_sorted_table(cv):
    X, y = opinions(8000)
    rows = np.argsort(abs(X[:, 0] - 0.5))
    cascade = CascadeClassifier(readers(), risk="miss", cv=cv).fit(X[rows], y[rows])
    n_learnt, decision = len(cascade.estimators_[0].X_), cascade.decide(X)

    assert n_learnt == pytest.approx(6400, rel=0.03)
    assert 0 < np.mean((decision.stage == 0) & (decision.label != y)) < 0.02


def test_splits_are_not_joined_until_one_class_is_left_to_learn_from():
    X, y = opinions(2000)
    X, y = X[y.argsort()], np.sort(y)
    with pytest.warns(UserWarning, match="class 0 has 0"):
        cascade = CascadeClassifier(readers(), cv=list(KFold(5).split(X))).fit(X, y)

    assert (cascade.decide(X).stage == 1).all()


def test_a_split_that_tests_only_rows_of_weight_zero_is_refused():
    cascade = CascadeClassifier(readers(), cv=[(np.arange(50), np.arange(50, 100))])
    with pytest.raises(ValueError, match="only rows of weight zero"):
        cascade.fit(*opinions(100), sample_weight=np.arange(100) < 50)


@pytest.mark.parametrize(("n_splits", "start"), [(3, 1500), (9, 1600)])
def test_a_time_splitter_certifies_on_the_latest_rows_and_keeps_its_gap(n_splits, start):
    X, y = opinions(2000)
    cascade = CascadeClassifier(readers(), cv=TimeSeriesSplit(n_splits, gap=50)).fit(X, y)

    for stage in cascade.estimators_:
        assert_array_equal(stage.X_, X[: start - 50])
        assert row_set(stage.asked_[0]) == row_set(X[start:])


def test_the_error_is_certified_on_classes_too_rare_to_stratify():
    X, y = opinions(2000, gaps=(9, 9))
    y[::20] = np.arange(100) + 2  # a class each, which no stage can get right
    stages = [("tree", DecisionTreeClassifier(max_depth=1)), ("last", GaussianNB())]
    with pytest.warns(UserWarning, match="wrong too often"):
        CascadeClassifier(stages, risk="error").fit(X, y)


@pytest.mark.parametrize("cv", ["auto", 3])
def test_if_nothing_is_certified_all_stages_learn_from_all_rows(cv):
    X, y = opinions(2000)
    X[:, 0] = 1 - y
    with pytest.warns(UserWarning, match="wrong too often"):
        cascade = CascadeClassifier(readers(), cv=cv).fit(X, y)

    assert [len(stage.X_) for stage in cascade.estimators_] == [2000, 2000]
    assert (cascade.decide(X).stage == 1).all()


@pytest.mark.parametrize("n_rows", [4, 100])
def test_too_few_rows_settle_nothing_and_the_user_is_told_how_many_it_takes(n_rows):
    X, y = blobs((0, 1), n_rows)
    Spy.fits.clear()
    with pytest.warns(UserWarning, match="'first'.* takes 149 validation rows of each class"):
        cascade = CascadeClassifier([("first", Spy()), ("last", Spy())]).fit(X, y)

    assert cascade.thresholds_ == [np.inf]
    assert (cascade.decide(X).stage == 1).all()
    assert list(map(len, Spy.fits)) == [n_rows, n_rows]


@pytest.mark.parametrize("risk", ["excess", "error", "miss"])
def test_an_overconfident_stage_settles_nothing_and_does_not_block_the_next(risk):
    X, y = opinions(8000, gaps=(1.0, 3.0, 4.0))
    X[:, 0] = X[:, 0].round()
    with pytest.warns(UserWarning, match="at 'stage0': .*wrong too often"):
        cascade = CascadeClassifier(readers(3), risk=risk).fit(X, y)

    assert cascade.thresholds_[0] == np.inf
    assert (cascade.decide(X).stage == 1).mean() > 0.5


def test_the_bound_holds_for_a_rare_class_too():
    X, y = opinions(60_000)
    X[:, 0] = X[:, 0] / (X[:, 0] + 20 * (1 - X[:, 0]))
    rows = np.flatnonzero((y == 0) | (np.arange(len(y)) % 20 == 0))
    decision = CascadeClassifier(readers(), risk="miss").fit(X[rows], y[rows]).decide(X)

    assert 0 < ((decision.stage == 0) & (decision.label == 0))[y == 1].mean() < 0.02


def test_copies_of_a_row_in_a_group_count_once():
    X, y = (np.repeat(part, 40, axis=0) for part in opinions(100))
    with pytest.warns(UserWarning, match=r"has \d\d, counting a group as one"):
        CascadeClassifier(readers()).fit(X, y, groups=np.arange(4000) // 40)


def test_held_out_rows_keep_groups_whole():
    X, y = (np.repeat(part, 2, axis=0) for part in opinions(2000))
    stage = CascadeClassifier(readers()).fit(X, y, groups=np.arange(4000) // 2).estimators_[0]

    assert not row_set(stage.X_) & row_set(stage.asked_[0])


@pytest.mark.parametrize("groups", [None, np.arange(9000) // 3], ids=["found", "given"])
def test_no_stage_learns_from_copies_of_the_held_out_rows_even_if_cv_parts_them(groups):
    X, y = (np.repeat(part, 3, axis=0) for part in opinions(3000))
    cv = list(KFold(6, shuffle=True, random_state=0).split(X))
    for stage in CascadeClassifier(readers(), cv=cv).fit(X, y, groups=groups).estimators_:
        assert len(stage.asked_[0]) == len(row_set(stage.asked_[0])) > 400
        assert not row_set(stage.X_) & row_set(stage.asked_[0])


def test_a_group_splitter_needs_groups():
    with pytest.raises(ValueError, match="groups"):
        CascadeClassifier(readers(), cv=GroupKFold(2)).fit(*opinions(100))


@pytest.mark.parametrize("n_rows", [500, 2000])
def test_rows_of_weight_zero_have_no_say_in_the_thresholds(n_rows):
    X, y = opinions(n_rows)
    weight = np.r_[np.zeros(n_rows), np.ones(n_rows)]
    padded = CascadeClassifier(readers()).fit(np.vstack([X, X]), np.r_[1 - y, y], weight)

    assert padded.thresholds_ == CascadeClassifier(readers()).fit(X, y).thresholds_


def test_thresholds_are_set_again_without_a_refit():
    cascade = CascadeClassifier(readers(), thresholds=[1.0, 0.8]).fit(*opinions(10))
    stages, new = list(cascade.estimators_), opinions(2000, seed=1)
    strict = cascade.fit_thresholds(*new).thresholds_
    loose = cascade.set_params(max_risk=0.05).fit_thresholds(*new).thresholds_

    assert 0.5 < loose[0] < strict[0] < 1
    assert (loose[1], cascade.guarantee_) == (0.8, "exact")
    assert cascade.set_thresholds(0.7).thresholds_ == [0.7]
    assert cascade.guarantee_ is None
    assert all(now is before for now, before in zip(cascade.estimators_, stages, strict=True))


def test_refused_thresholds_leave_the_old_ones():
    cascade = CascadeClassifier.from_fitted(trained(2), 0.9)
    with pytest.raises(ValueError, match="'auto' needs data"):
        cascade.set_thresholds("auto")
    with pytest.raises(ValueError, match="labels that the model was not trained on"):
        cascade.fit_thresholds(*opinions(10))

    assert (cascade.thresholds, cascade.thresholds_, cascade.guarantee_) == (0.9, [0.9], None)


def test_frozen_stages_are_certified_on_all_rows():
    X, y = opinions(400)
    stages = [(name, FrozenEstimator(stage.fit(X, y))) for name, stage in readers()]
    cascade = clone(CascadeClassifier(stages)).fit(X, y)

    assert cascade.guarantee_ == "exact"
    assert len(stages[0][1].asked_[0]) == 400


def test_frozen_stages_are_certified_on_the_test_rows_of_a_single_split():
    X, y = opinions(1000)
    stages = [(name, FrozenEstimator(stage.fit(X[:500], y[:500]))) for name, stage in readers()]
    CascadeClassifier(stages, cv=[(np.arange(500), np.arange(500, 1000))]).fit(X, y)

    assert row_set(stages[0][1].asked_[0]) == row_set(X[500:])


@pytest.mark.parametrize(
    ("frozen", "risk", "n_learnt", "n_held_out"),
    [(0, "excess", 1500, 500), (0, "miss", 2000, 2000), (1, "excess", 1500, 500)],
)
def test_beside_a_frozen_stage_another_gives_up_rows_if_the_risk_depends_on_it(
    frozen, risk, n_learnt, n_held_out
):
    stages = readers()
    stages[frozen] = "frozen", FrozenEstimator(Reader(frozen).fit(*opinions(10, seed=1)))
    fitted = CascadeClassifier(stages, risk=risk).fit(*opinions(2000)).estimators_

    assert (len(fitted[1 - frozen].X_), len(fitted[0].asked_[0])) == (n_learnt, n_held_out)


def test_later_stages_can_learn_from_the_rows_left_out_of_fold():
    X, y = blobs((0, 1), 300, spread=2)
    stages = [("first", GaussianNB()), ("last", Spy())]
    cascade = CascadeClassifier(stages, thresholds=0.9, train_on="unsettled").fit(X, y)
    certainty = cross_val_predict(GaussianNB(), X, y, method="predict_proba").max(axis=1)

    assert_array_equal(cascade.estimators_[1].X_, X[certainty < 0.9])


def test_a_class_that_is_all_settled_is_still_known_to_later_stages():
    X, y = blobs(n_rows=300, spread=2)
    X[y == 2] += 100
    stages = [("first", GaussianNB()), ("last", Spy())]
    last = CascadeClassifier(stages, thresholds=0.9, train_on="unsettled").fit(X, y).estimators_[1]

    assert np.bincount(last.y_)[2] == 100 > np.bincount(last.y_)[0]


def test_training_on_unsettled_rows_keeps_the_guarantee_exact():
    cascade = CascadeClassifier(readers(), train_on="unsettled").fit(*opinions(3000))
    first, last = cascade.estimators_

    assert cascade.guarantee_ == "exact"
    assert row_set(last.X_) < row_set(first.X_)
    assert not row_set(first.X_) & row_set(last.asked_[0])


def test_no_early_stage_or_fold_model_for_unsettled_rows_learns_from_the_held_out_ones():
    X, y = blobs((0, 1), 4000, spread=1.5)
    stages = [("first", Spy()), ("second", Spy()), ("last", GaussianNB())]
    Spy.fits.clear()
    cascade = CascadeClassifier(stages, risk="miss", train_on="unsettled").fit(X, y)
    first, second, _ = cascade.estimators_

    assert len(second.X_) < len(first.X_)
    assert not row_set(np.vstack(Spy.fits)) & row_set(first.asked_[0])


@pytest.mark.parametrize("seed", [3, 5, 7, 9])
def test_a_stage_trained_on_unsettled_rows_is_not_sent_rows_unlike_them(seed):
    stages = [("bayes", GaussianNB()), ("tree", DecisionTreeClassifier(random_state=0))]
    cascade = CascadeClassifier(stages, train_on="unsettled").fit(*blobs((0, 1), 1300, 1.5, seed))

    assert cascade.score(*blobs((0, 1), 3000, 1.5, seed=99)) > 0.87


@pytest.mark.parametrize(
    ("labels", "n_rows", "spread", "seed"), [((0, 1), 1300, 1.5, 37), ((0, 1, 2), 2000, 1.3, 4)]
)
def test_a_later_stage_copes_when_the_threshold_comes_out_strict(labels, n_rows, spread, seed):
    stages = [("bayes", GaussianNB()), ("tree", DecisionTreeClassifier(random_state=0))]
    rows, fresh = blobs(labels, n_rows, spread, seed), blobs(labels, 3000, spread, seed=99)
    on_all, on_unsettled = (
        CascadeClassifier(stages, train_on=train_on).fit(*rows).score(*fresh)
        for train_on in ("all", "unsettled")
    )

    assert on_unsettled > on_all - 0.025


def test_if_no_row_leaves_after_all_the_last_stage_learns_from_all():
    X, y = opinions(3000)
    X[2000:, 0] = 1 - y[2000:]
    X[2000:, 1] = y[2000:]
    cv = [(np.arange(2000), np.arange(2000, 3000))]
    with pytest.warns(UserWarning, match="No row will leave") as caught:
        cascade = CascadeClassifier(readers(), cv=cv, train_on="unsettled").fit(X, y)

    assert_array_equal(cascade.estimators_[1].X_, X[:2000])
    assert caught[0].filename == __file__


@pytest.mark.filterwarnings("error")
def test_a_stage_that_no_held_out_row_reaches_keeps_the_threshold_that_was_tested():
    first, second = CascadeClassifier(readers(3)).fit(*opinions(3000, gaps=(9, 9, 9))).thresholds_

    assert first == second < 1


def test_trained_stages_must_name_their_classes():
    bare = SimpleNamespace(fit=print, predict=print, predict_proba=print)
    with pytest.raises(ValueError, match="Stage 'net' has no classes_"):
        CascadeClassifier.from_fitted({"net": bare, "last": trained(1)[0]}, 0.9)


def test_a_last_stage_needs_no_probabilities():
    X, y = blobs(spread=2)
    stages = [("bayes", GaussianNB()), ("svm", LinearSVC())]
    cascade = CascadeClassifier(stages, thresholds=np.inf).fit(X, y)

    assert_array_equal(cascade.predict(X), LinearSVC().fit(X, y).predict(X))
    with pytest.raises(ValueError, match="predict_proba, which stage 'svm' lacks"):
        cascade.set_thresholds([0.9, 0.9])


@pytest.mark.parametrize(("dropped", "kept"), [("stage0", [0.8]), ("stage2", [0.9])])
def test_a_dropped_stage_takes_a_threshold_along(dropped, kept):
    cascade = CascadeClassifier(readers(3), thresholds=[0.9, 0.8]).set_params(**{dropped: "drop"})

    assert cascade.fit(*opinions(10, gaps=(1, 2, 3))).thresholds_ == kept


def test_a_single_stage_settles_all():
    X, y = opinions(10)

    assert CascadeClassifier(readers(1)).fit(X, y).decide(X).settled.all()


@pytest.mark.parametrize(
    ("thresholds", "message"),
    [
        ([0.9], "an entry for each of the 2 listed early stages"),
        ([0.9, 1.5], "has the entry 1.5"),
        ([0.9, {0: "high"}], "has the entry"),
        (["auto", 0.9], "all early stages together"),
        (["auto"] * 3, "not for the last"),
        ([0.9, {"0": 0.9}], r"names \['0'\], but the classes are \[0, 1\]"),
    ],
)
def test_bad_thresholds_are_refused(thresholds, message):
    with pytest.raises(ValueError, match=message):
        CascadeClassifier(readers(3), thresholds=thresholds).fit(*opinions(10))
