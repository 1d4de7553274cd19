"""The class that users extend."""

from abc import ABC, abstractmethod

from .._core.types import Floats


class Loss(ABC):
    """A differentiable loss. Pass an instance as the ``loss`` of a boosting estimator.

    The trees add up to a *raw* score per row. In every method ``y`` and ``raw`` have the same
    shape: ``(n_rows,)``, or ``(n_rows, n_outputs)`` for several outputs or more than two classes.
    A classifier's ``y`` holds 0 and 1: for the second class, or one column per class. The
    estimator applies the sample weights.

    Attributes
    ----------
    max_step : float or None
        The most that one leaf may change a raw score, before the learning rate. ``None`` means
        no limit for a regressor and 10 for a classifier. Set it if the link is exponential.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_ensembles import GradientBoostingRegressor
    >>> from sklearn_ensembles.losses import Loss
    >>> class LogCosh(Loss):
    ...     def loss(self, y, raw):
    ...         return np.logaddexp(raw - y, y - raw) - np.log(2)
    ...     def gradient(self, y, raw):
    ...         return np.tanh(raw - y)
    >>> X = np.linspace(0, 1, 200).reshape(-1, 1)
    >>> model = GradientBoostingRegressor(loss=LogCosh(), n_estimators=50).fit(X, 3 * X[:, 0])
    >>> model.predict([[0.5]]).round(1)
    array([1.5])
    """

    max_step: float | None = None

    @abstractmethod
    def loss(self, y: Floats, raw: Floats) -> Floats:
        """The loss of each row, or of each row and output."""

    @abstractmethod
    def gradient(self, y: Floats, raw: Floats) -> Floats:
        """The derivative of the loss with respect to each raw score."""

    def hessian(self, y: Floats, raw: Floats) -> Floats | None:
        """The second derivative, which must not be negative.

        Without one, trees fit the gradient by least squares and a line search sets their leaves.
        """
        return None

    def inverse_link(self, raw: Floats) -> Floats | None:
        """Raw scores as predictions or probabilities.

        Without one, a regressor predicts the raw score, and a classifier its logistic function
        or softmax.
        """
        return None

    def link(self, prediction: Floats) -> Floats | None:
        """The inverse of ``inverse_link``. It is needed only to start from an ``init`` model."""
        return None

    def baseline(self, y: Floats, sample_weight: Floats | None) -> Floats | float | None:
        """The best constant raw score per output. Without one, a line search finds it."""
        return None
