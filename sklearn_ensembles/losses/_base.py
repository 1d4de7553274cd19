"""The class that users extend."""

from abc import ABC, abstractmethod

from .._core.types import Floats


class Loss(ABC):
    """The base class of custom losses. Pass an instance as the ``loss`` of a boosting estimator.

    A subclass must define ``loss`` and ``gradient``. The other methods are optional.

    ``raw`` holds the raw scores: the sum of the trees, before any link function. In every method,
    ``y`` and ``raw`` have the same shape. It is ``(n_rows,)``, or ``(n_rows, n_outputs)`` for
    several outputs or more than two classes. For a binary classifier, ``y`` is 1 for the second
    class and 0 for the first. For more classes, it is one-hot encoded. Do not apply the sample
    weights: the estimator does that.

    Attributes
    ----------
    max_step : float or None
        The maximum absolute leaf value, before the learning rate. ``None`` means no limit for a
        regressor, and 10 for a classifier. Set it if ``inverse_link`` is exponential.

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
        """The second derivative of the loss, which must not be negative.

        If you do not define it, the trees fit the gradient by least squares, and a line search sets
        their leaf values.
        """
        return None

    def inverse_link(self, raw: Floats) -> Floats | None:
        """Convert raw scores to predictions or probabilities.

        If you do not define it, a regressor predicts the raw score, and a classifier applies the
        logistic function or the softmax.
        """
        return None

    def link(self, prediction: Floats) -> Floats | None:
        """Convert predictions to raw scores. Only an ``init`` model needs this method."""
        return None

    def baseline(self, y: Floats, sample_weight: Floats | None) -> Floats | float | None:
        """The best constant raw score of each output. By default, a line search finds it."""
        return None
