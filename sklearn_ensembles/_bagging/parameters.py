"""The parameters and attributes that the bagging classifier and regressor share."""

from .._members.ensemble import NAMED_LIST, SHARED_RULES
from .._utils.parameters import BOOLEAN, COLLECTION, ESTIMATOR, Rules, integer, share

RULES: Rules = {
    "estimator": [None, ESTIMATOR, NAMED_LIST],
    "n_estimators": [integer(1)],
    "max_samples": [None, integer(1), share("(0, inf)")],
    "max_features": [integer(1), share("(0, 1]")],
    "bootstrap": [BOOLEAN],
    "bootstrap_features": [BOOLEAN],
    "oob_score": [BOOLEAN],
    "warm_start": [BOOLEAN],
    "weights": [None, "greedy", COLLECTION],
    **SHARED_RULES,
}

PARAMETERS = """estimator : estimator or list of (str, estimator), default=None
        What to bag: one kind of member or several. ``None`` is a decision tree. A kind in a
        ``FrozenEstimator`` is not refitted, and ``"drop"`` is left out.
    n_estimators : int, default=10
        The number of members of each kind.
    max_samples : int or float, default=None
        The rows to draw for each member, as a count or a share. ``None`` is as many as there
        are. With ``bootstrap`` it may be more.
    max_features : int or float, default=1.0
        The columns to draw for each member, as a count or a share.
    bootstrap : bool, default=True
        Whether rows are drawn with replacement.
    bootstrap_features : bool, default=False
        Whether columns are drawn with replacement.
    oob_score : bool, default=False
        Whether to predict and score each row with the members that did not see it.
    warm_start : bool, default=False
        Whether ``fit`` keeps the members that it has, and adds to them up to ``n_estimators``.
    weights : array-like or "greedy", default=None
        One per listed kind. ``"greedy"`` chooses one per member, by forward selection on
        out-of-bag loss. A member of weight zero is not asked in ``predict``.
    {n_jobs}
    {memory}
    random_state : int or RandomState, default=None
        Seeds the draws and every member. ``memory`` finds a member again only if this is set.
    {verbose}"""

ATTRIBUTES = """estimator_ : estimator or list of (str, estimator)
        What was bagged.
    estimators_ : list of estimators
        The fitted members: the first of each kind, then the second of each, and so on.
    named_estimators_ : Bunch
        The same by name, as in ``"knn_0"``.
    estimators_samples_ : list of ndarray
        The rows drawn for each member.
    estimators_features_ : list of ndarray
        The columns drawn for each member.
    weights_ : ndarray of shape (n_members,)
        Each member's share of the vote.
    oob_score_ : float
        With ``oob_score``: the accuracy or R² on the rows that were ever out of bag.
    oob_scores_ : ndarray of shape (n_estimators,)
        With ``oob_score``: that score with 1, 2, ... members of each kind.
    {features}"""
