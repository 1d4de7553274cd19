"""What becomes of a fitted cascade when its list of stages is changed."""

import pytest
from cascade_stubs import Reader, opinions, readers
from numpy.testing import assert_array_equal

from sklearn_ensembles import CascadeClassifier

X, Y = opinions(1000, gaps=(2, 3, 4))


def fitted(**parameters):
    return CascadeClassifier(readers(3), thresholds=[0.99, 0.8], **parameters).fit(X, Y)


def test_like_any_parameter_a_drop_does_not_change_the_fitted_cascade():
    assert_array_equal(fitted().set_params(stage0="drop").decide(X).stage, fitted().decide(X).stage)


@pytest.mark.parametrize("dropped", ["stage0", "stage1", "stage2"])
@pytest.mark.parametrize(
    "renew",
    [lambda cascade: cascade.set_thresholds([0.99, 0.8]), lambda own: own.fit_thresholds(X, Y)],
    ids=["set", "fit"],
)
def test_new_thresholds_take_a_dropped_stage_out_without_a_refit(dropped, renew):
    cascade = fitted()
    stages = dict(cascade.named_estimators_)
    renew(cascade.set_params(**{dropped: "drop"}))
    expected = renew(fitted().set_params(**{dropped: "drop"}).fit(X, Y))

    assert cascade.named_estimators_ == stages | {dropped: "drop"}
    assert cascade.thresholds_ == expected.thresholds_
    assert_array_equal(cascade.predict_proba(X), expected.predict_proba(X))


def test_new_thresholds_are_refused_where_the_stages_need_a_refit():
    revived = fitted().set_params(stage0="drop").fit(X, Y).set_params(stage0=Reader())
    for cascade in (revived, fitted(train_on="unsettled").set_params(stage0="drop")):
        before = cascade.predict_proba(X)
        with pytest.raises(ValueError, match="Fit the cascade again"):
            cascade.set_thresholds(0.5)
        assert_array_equal(cascade.predict_proba(X), before)
