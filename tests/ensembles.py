"""The ensembles of any estimators, made of our trees, for tests that must hold for all of them."""

import pytest

import sklearn_ensembles as se

OF_BOTH_KINDS = ["Bagging", "Voting", "Stacking", "ModelBoosting"]
OF_CLASSES = [*OF_BOTH_KINDS, "MetaclassStacking", "Cascade", "OneVsRestCascade"]


def ensemble(family, kind, member=None, **parameters):
    """Small and seeded. Its members are shallow trees, unless another is given."""
    if member is None:
        tree_kind = "Regressor" if family == "ModelBoosting" else kind
        member = getattr(se, f"DecisionTree{tree_kind}")(max_depth=4)
    is_listed = family in ("Voting", "Stacking", "Cascade")
    model = getattr(se, family + kind)([("a", member), ("b", member)] if is_listed else member)
    settings = {"n_estimators": 5, "learning_rate": 0.5, "cv": 2, "random_state": 0}
    if family == "Cascade":
        settings["thresholds"] = 0.9
    if (family, kind) == ("Voting", "Classifier"):
        settings["voting"] = "soft"
    known = {name: value for name, value in settings.items() if name in model.get_params(False)}
    return model.set_params(**known | parameters)


ENSEMBLES = [(family, "Classifier") for family in OF_CLASSES] + [
    (family, "Regressor") for family in OF_BOTH_KINDS
]
every_ensemble = pytest.mark.parametrize(("family", "kind"), ENSEMBLES)
# For code that a family's classifier and regressor share.
each_family_once = pytest.mark.parametrize(
    ("family", "kind"),
    [
        (family, "Regressor" if family in ("Voting", "Stacking") else "Classifier")
        for family in OF_CLASSES
    ],
)
every_classifier = pytest.mark.parametrize("family", OF_CLASSES)
every_regressor = pytest.mark.parametrize("family", OF_BOTH_KINDS)
