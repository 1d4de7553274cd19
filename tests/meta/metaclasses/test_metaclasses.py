import numpy as np
import pytest
from cascade_stubs import Spy, row_set
from member_stubs import NeuralNetClassifier, blobs
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

from sklearn_ensembles import MetaclassStackingClassifier as Metaclasses

GROUPS = {"pets": ["cat", "dog"], "vehicles": ["car", "van"]}
every_routing = pytest.mark.parametrize("routing", ["hard", "soft", "blend"])


def things(n_rows=400, seed=0):
    """Pets differ from vehicles in the first column, and among themselves in the second."""
    codes = np.arange(n_rows) % 4
    centres = np.array([[0, 0], [0, 1], [3, 1], [3, 0]])
    noise = np.random.default_rng(seed).normal(size=(n_rows, 2))
    return centres[codes] + noise, np.array(["cat", "dog", "car", "van"])[codes]


def trained_parts(make=GaussianNB):
    """Each has labels of its own. The specialists learn from other rows than the router."""
    X, y = things(60, seed=1)
    router = make().fit(X, np.where(np.isin(y, GROUPS["pets"]), 7, 3))
    X, y = things(100, seed=2)
    specialists = {
        "pets": make().fit(X, np.select([y == "dog", y == "cat"], [1, 2], 0)),
        "vehicles": make().fit(X, np.where(np.isin(y, GROUPS["vehicles"]), y, "other")),
    }
    maps = {"router": {7: "pets", 3: "vehicles"}, "pets": [None, "dog", "cat"]}
    return router, specialists, make().fit(X, y), maps


def from_parts(router, specialists, fallback, maps, **parameters):
    parameters = {"metaclasses": GROUPS, "output_maps": maps, **parameters}
    return Metaclasses.from_fitted(router, specialists, fallback, **parameters)


@pytest.mark.parametrize("make", [GaussianNB, LinearSVC])
def test_trained_models_reproduce_hard_routing_row_for_row(make):
    router, specialists, fallback, _ = parts = trained_parts(make)
    X, _ = things(150)
    expected = []
    for row in X[:, None]:
        name = "pets" if router.predict(row)[0] == 7 else "vehicles"
        answer = specialists[name].predict(row)[0]
        label = ["other", "dog", "cat"][answer] if name == "pets" else answer
        is_mine = label != "other"
        answered = (label, name) if is_mine else (fallback.predict(row)[0], "fallback")
        expected.append((name, *answered))

    model = from_parts(*parts)
    route = model.route(X)

    assert list(zip(route.metaclass, route.label, route.answered_by, strict=True)) == expected
    assert_array_equal(model.predict(X), route.label)
    assert_array_equal(route.fell_back, route.answered_by == "fallback")
    assert 0 < route.fell_back.sum() < 75


def test_in_hard_routing_each_model_sees_only_the_rows_sent_to_it():
    X, y = things()
    model = Metaclasses(Spy(), metaclasses=GROUPS, routing="hard").fit(X, y)
    route = model.route(X)

    for name, specialist in model.specialists_.items():
        assert_array_equal(specialist.asked_, [X[route.metaclass == name]])
        assert np.bincount(specialist.y_).tolist() == [100, 100, 200]
    assert_array_equal(model.fallback_.asked_, [X[route.fell_back]])


def test_soft_routing_multiplies_and_gives_not_mine_to_the_catch_all():
    X, y = things()
    model = Metaclasses(GaussianNB(), metaclasses=GROUPS, routing="soft").fit(X, y)
    router, pets, vehicles, flat = (member.predict_proba(X) for member in model.estimators_)
    pets, vehicles = router[:, :1] * pets, router[:, 1:] * vehicles
    claimed = np.column_stack([vehicles[:, 0], pets[:, 0], pets[:, 1], vehicles[:, 1]])

    assert_allclose(model.predict_proba(X), claimed + (pets + vehicles)[:, 2:] * flat)


def test_a_blend_mixes_soft_routing_with_the_catch_all():
    X, y = things()
    model = Metaclasses(GaussianNB(), metaclasses=GROUPS).fit(X, y)
    model.share_ = 0.3
    blend, flat = model.predict_proba(X), model.fallback_.predict_proba(X)

    assert_allclose(blend, 0.3 * model.set_params(routing="soft").predict_proba(X) + 0.7 * flat)


@pytest.mark.parametrize(("useless", "share"), [("router", 0), ("fallback", 1)])
def test_the_share_goes_to_whichever_side_is_better(useless, share):
    X, y = things()
    model = Metaclasses(GaussianNB(), metaclasses=GROUPS, **{useless: DummyClassifier()}).fit(X, y)

    assert model.share_ == pytest.approx(share, abs=0.1)
    assert model.route(X).fell_back.mean() == pytest.approx(1 - share, abs=0.05)


def test_too_few_rows_leave_a_blend_to_the_catch_all():
    X, y = things(12)
    model = Metaclasses(GaussianNB()).fit(X, y)

    assert model.share_ == 0
    assert_allclose(model.predict_proba(X), GaussianNB().fit(X, y).predict_proba(X))


@pytest.mark.parametrize(("n_rows", "sizes"), [(400, [320] * 5), (4000, [3000])])
def test_auto_cv_holds_out_once_if_rows_are_many_and_keeps_groups_whole(n_rows, sizes):
    X, y = (np.repeat(part, 2, axis=0) for part in things(n_rows // 2))
    Spy.fits.clear()
    Metaclasses(GaussianNB(), fallback=Spy()).fit(X, y, groups=np.arange(n_rows) // 2)

    assert list(map(len, Spy.fits)) == [*sizes, n_rows]
    assert all(len(row_set(rows)) == len(rows) / 2 for rows in Spy.fits)


@pytest.mark.parametrize("metaclasses", ["auto", 2])
def test_classes_that_get_confused_are_grouped(metaclasses):
    model = Metaclasses(GaussianNB(), metaclasses=metaclasses).fit(*things())

    assert model.metaclasses_ == {"group_0": ["car", "van"], "group_1": ["cat", "dog"]}


@every_routing
@pytest.mark.parametrize(
    ("labels", "metaclasses", "expected"),
    [
        ((False, True), "auto", {"group_0": [False], "group_1": [True]}),
        ((1, 2), 1, {"group_0": [1, 2]}),
        ((1, 2, 5), {"pair": [5, 1]}, {"pair": [1, 5], "2": [2]}),
        ((1, 2), {"a": [1, 3], "b": [2], "c": [4]}, {"a": [1], "b": [2]}),
    ],
)
def test_lone_classes_and_two_classes_work(routing, labels, metaclasses, expected):
    X, y = blobs(labels)
    model = Metaclasses(GaussianNB(), metaclasses=metaclasses, routing=routing).fit(X, y)

    assert model.metaclasses_ == expected
    assert_array_equal(model.predict(X), y, strict=True)


def test_a_networks_output_layer_is_sized_for_each_role():
    model = Metaclasses(NeuralNetClassifier(9), n_outputs_parameter="n_outputs")

    assert [member.n_outputs for member in model.fit(*things()).estimators_] == [2, 3, 3, 4]
    assert model.score(*things(seed=1)) > 0.6


def test_roles_are_given_and_tuned_one_by_one():
    model = Metaclasses(GaussianNB(), metaclasses=GROUPS, specialists={"pets": LinearSVC()})
    model = clone(model.set_params(pets__C=3, router=LogisticRegression())).fit(*things())

    assert list(map(type, model.estimators_)) == [LogisticRegression, LinearSVC, *[GaussianNB] * 2]
    assert model.specialists_["pets"].C == 3


def test_class_weights_mean_the_users_labels():
    estimator = LogisticRegression(class_weight={"dog": 5})
    model = Metaclasses(estimator, metaclasses=GROUPS, routing="hard").fit(*things())

    assert [member.class_weight for member in model.estimators_] == [
        {0: 3, 1: 1},
        {0: 1, 1: 5, 2: 1},
        {0: 1, 1: 1, 2: 3},
        {"dog": 5},
    ]
    model.set_params(router=LogisticRegression(class_weight={"vehicles": 2})).fit(*things())
    assert model.router_.class_weight == {0: 1, 1: 2}


def test_several_outputs_may_stand_for_the_same_metaclass():
    _, specialists, flat, maps = trained_parts()
    maps["router"] = ["vehicles", "pets", "pets", "vehicles"]
    X, _ = things()
    route = from_parts(flat, specialists, flat, maps).route(X)

    assert_array_equal(route.metaclass == "pets", flat.predict_proba(X)[:, 1:3].sum(axis=1) > 0.5)


def test_fitting_trained_models_learns_only_the_share_even_if_y_lacks_a_class():
    router, specialists, _, maps = trained_parts()
    X, y = things()
    model = from_parts(router, specialists, DummyClassifier().fit(X, y), maps, routing="blend")
    refitted = clone(model).fit(X[y != "van"], y[y != "van"])

    assert model.share_ == 0.5 < refitted.share_
    assert refitted.router_.estimator is router
    assert_array_equal(refitted.classes_, model.classes_)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"router": None}, r"'router' stand for \[3, 7\]"),
        ({"router": {7: "pets"}}, "needs the model's classes as keys"),
        ({"pets": None}, r"must stand for \['cat', 'dog'\]"),
        ({"pets": ["dog", "cat"]}, "needs 3 entries"),
        ({"fallback": ["car", "cat", "dog", None]}, "The outputs of 'fallback'"),
        ({"plants": []}, r"output_maps names \['plants'\]"),
    ],
)
def test_bad_output_maps_are_refused(change, message):
    *models, maps = trained_parts()
    with pytest.raises(ValueError, match=message):
        from_parts(*models, maps | change)


def test_from_fitted_needs_every_specialist():
    router, specialists, fallback, maps = trained_parts()
    with pytest.raises(ValueError, match=r"specialists lacks \['vehicles'\]"):
        from_parts(router, {"pets": specialists["pets"]}, fallback, maps)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"metaclasses": 5}, "y has 4 classes"),
        ({"metaclasses": {"a": ["cat"], "b": ["cat"]}}, "has 'cat' twice"),
        ({"metaclasses": {"a": ["cat", "dgo"]}}, r"names \['dgo'\]"),
        ({"metaclasses": {"a": "cat"}}, "a list of labels for 'a'"),
        ({"metaclasses": {"router": ["cat"]}}, "has the name 'router'"),
        ({"metaclasses": {"cat": ["dog"]}}, "leaves out 'cat' and uses its name"),
        ({"specialists": {"plants": GaussianNB()}}, r"specialists names \['plants'\]"),
        ({"specialists": {"pets": "drop"}}, "specialists has 'drop' for 'pets'"),
        ({"n_outputs_parameter": "width"}, "n_outputs_parameter='width' cannot be set"),
    ],
)
def test_bad_parameters_are_refused(parameters, message):
    with pytest.raises(ValueError, match=message):
        Metaclasses(GaussianNB(), **parameters).fit(*things())


def test_a_lone_class_that_is_named_like_a_role_is_pointed_out():
    with pytest.raises(ValueError, match="leaves out 'fallback', which is also the name of a role"):
        Metaclasses(GaussianNB(), metaclasses={"ab": ["a", "b"]}).fit(
            *blobs(("a", "b", "fallback"))
        )


def test_a_bad_routing_that_is_set_after_the_fit_is_refused():
    X, y = things()
    model = Metaclasses(GaussianNB()).fit(X, y).set_params(routing="Hard")
    with pytest.raises(ValueError, match="'routing' parameter"):
        model.predict(X)
