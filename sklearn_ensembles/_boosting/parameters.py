"""Rules and docs of the parameters that all boosting estimators take."""

from .._utils.parameters import BOOLEAN, DICT, ESTIMATOR, VERBOSE, Rules, instance, integer, number
from ..losses import Loss, _classification, _regression

CUSTOM_LOSS = instance("an instance of losses.Loss", Loss)

CLASS_RULES: Rules = {
    "loss": [*_classification.NAMES, CUSTOM_LOSS],
    "class_weight": [None, "balanced", DICT],
}
REGRESSION_RULES: Rules = {
    "loss": [*_regression.NAMES, CUSTOM_LOSS],
    "alpha": [number("(0, 1)")],
    "power": [number("[1, 2]")],
}
ROUND_RULES: Rules = {
    "subsample": [number("(0, 1]")],
    "init": [None, "zero", ESTIMATOR],
    "validation_fraction": [number("(0, 1)")],
    "n_iter_no_change": [None, integer(1)],
    "tol": [number("[0, inf)")],
    "warm_start": [BOOLEAN],
    "verbose": VERBOSE,
}

CLASS_PARAMETERS = """loss : "log_loss", "exponential", "hinge" or Loss, default="log_loss"
        ``"exponential"`` is for two classes. ``"hinge"`` gives no probabilities.
    class_weight : dict or "balanced", default=None
        A factor on the weights of each label's rows. ``"balanced"`` evens out their totals."""

REGRESSION_PARAMETERS = """loss : str or Loss, default="squared_error"
        ``"squared_error"``, ``"absolute_error"``, ``"huber"``, ``"quantile"``, or with a log link
        ``"poisson"``, ``"gamma"`` or ``"tweedie"``.
    alpha : float, default=0.9
        The quantile to predict; for ``"huber"``, the quantile of the absolute errors past which
        the loss is linear. Other losses ignore it.
    power : float, default=1.5
        The power of ``"tweedie"``, from 1 (Poisson) to 2 (gamma). Other losses ignore it."""

ROUND_PARAMETERS = """subsample : float, default=1.0
        The chance of each row to be used in a round.
    init : estimator or "zero", default=None
        A first model, which the rounds correct; a copy of it is fitted on X as you give it. By
        default, boosting starts from the best constant.
    n_iter_no_change : int, default=None
        Stop after this many rounds without improvement on held-out rows, and drop the rounds after
        the best. If only ``X_val`` is given, it is ``3 / learning_rate``, from 10 to 200.
    validation_fraction : float, default=0.1
        The share of rows to hold out, if ``n_iter_no_change`` is set and nothing else says which.
    tol : float, default=0.0
        The least drop in held-out loss that counts as improvement, if any rows are held out.
    warm_start : bool, default=False
        Add rounds to the fitted model until it has ``n_estimators``, which must be an integer.
    random_state : int or RandomState, default=None
        Seeds all sampling, and the choice of held-out rows.
    verbose : int or bool, default=0
        Show progress bars with the current loss and the time left. It needs the ``progress``
        extra."""

ROUND_ATTRIBUTES = """n_estimators_ : int
        The number of rounds kept.
    train_score_ : ndarray of shape (n_estimators_,)
        The mean loss after each round, on the rows that it used.
    validation_score_ : ndarray of shape (n_estimators_,)
        The same on held-out rows, if there are any.
    oob_scores_, oob_improvement_ : ndarray of shape (n_estimators_,)
        If rows are sampled: the mean loss on the rows that each round left out, and its drop in
        that round. ``oob_score_`` is the last of ``oob_scores_``.
    init_ : estimator or "zero"
        What gives the first predictions."""
