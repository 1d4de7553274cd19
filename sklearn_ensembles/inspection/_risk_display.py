"""A cascade's risk against the fraction of rows that its early stages decide."""

from typing import Any, Self

import numpy as np

from .._core.types import Bools, Floats
from .._data.rows import count_rows
from .._data.targets import match_classes, read_y
from .._estimator import members_of
from .._meta.cascades.cascade import CascadeClassifier
from .._meta.cascades.risk import Evidence
from .._meta.cascades.thresholds import NEVER, StageOutput
from ._plotting import Display, legend_inside, legend_label, matplotlib, require_matplotlib, styled

N_THRESHOLDS = 200
RISK_LABELS = {
    "excess": "Extra error rate of the worst class",
    "error": "Error rate of the rows decided early",
    "miss": "Miss rate of the worst class",
}


class RiskCoverageDisplay(Display):
    """A cascade's risk against the fraction of rows that it decides early, for each threshold.

    Make one with ``from_estimator``.

    Parameters
    ----------
    coverage, risks, thresholds : ndarray of shape (n_points,)
        For each threshold, the fraction of rows that are decided before the last stage, and the
        risk.
    risk : {"excess", "error", "miss"}, default="error"
        The definition of the risk, as in ``CascadeClassifier``.
    chosen : (float, float), default=None
        The coverage and the risk at the cascade's own thresholds.
    max_risk : float, default=None
        The bound on the risk that the cascade's thresholds were chosen for.
    name : str, default=None
        The label in the legend.

    Attributes
    ----------
    line_, point_, bound_line_ : matplotlib Line2D
        The curve, ``chosen`` and ``max_risk``. The last two may be None.
    ax_, figure_ : matplotlib Axes and Figure
        The axes and the figure of the plot.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_ensembles import CascadeClassifier
    >>> from sklearn_ensembles.inspection import RiskCoverageDisplay
    >>> X, y = load_iris(return_X_y=True)
    >>> cascade = CascadeClassifier(thresholds=0.9).fit(X[::2], y[::2])
    >>> float(RiskCoverageDisplay.from_estimator(cascade, X[1::2], y[1::2]).coverage[-1])
    1.0
    """

    def __init__(
        self,
        coverage: Floats,
        risks: Floats,
        thresholds: Floats,
        *,
        risk: str = "error",
        chosen: tuple[float, float] | None = None,
        max_risk: float | None = None,
        name: str | None = None,
    ) -> None:
        self.coverage, self.risks, self.thresholds = coverage, risks, thresholds
        self.risk, self.chosen, self.max_risk, self.name = _read_risk(risk), chosen, max_risk, name

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        risk: str | None = None,
        name: str | None = None,
        ax: Any = None,
        **line_options: Any,
    ) -> Self:
        """Compute the coverage and the risk for a range of thresholds, and draw the curve.

        At each point, all early stages use the same threshold. A stage whose own threshold is
        infinite decides no rows, unless that is true of every early stage. The risks are measured
        on X and carry no guarantee: only ``fit`` and ``fit_thresholds`` certify a threshold.

        Parameters
        ----------
        estimator : CascadeClassifier
            A fitted cascade with at least two stages.
        X, y : array-like or data frame
            A test set, in the format of ``fit``. Every stage predicts all of its rows.
        risk : {"excess", "error", "miss"}, default=None
            By default, the cascade's ``risk``. ``"excess"`` and ``"miss"`` are defined per class,
            and the curve shows the highest over the classes.
        name : str, default=None
            The label in the legend.
        ax : matplotlib Axes, default=None
            Where to draw. By default, in a new figure.
        **line_options
            Passed to matplotlib's ``plot``.

        Returns
        -------
        RiskCoverageDisplay
        """
        require_matplotlib()
        outputs = _outputs_of_stages(estimator, X)
        risk, classes = _read_risk(estimator.risk if risk is None else risk), estimator.classes_
        truth = match_classes(read_y(y, len(outputs[0].codes), "y", False), classes, "y")
        evidence = Evidence.of_cascade(truth, outputs, estimator.thresholds_, classes)

        early = list(zip(outputs[:-1], estimator.thresholds_, strict=False))
        is_idle = np.array([threshold == NEVER for _, threshold in early])
        certainty = np.where((is_idle & ~is_idle.all())[:, None], -1, evidence.certainty[:-1])
        # A row's most confident stage determines when it is decided, so coverage rises evenly.
        steps = np.linspace(1, 0, N_THRESHOLDS)
        thresholds = np.unique(np.quantile(certainty.max(axis=0), steps, method="lower"))[::-1]
        coverage, risks = np.transpose(
            [_outcome(certainty >= t, evidence, risk) for t in thresholds]
        )

        would_settle = [output.reaches(threshold, classes) for output, threshold in early]
        chosen = _outcome(np.array(would_settle), evidence, risk)
        is_bounded = estimator.guarantee_ is not None and risk == estimator.risk
        max_risk = estimator.max_risk if is_bounded else None
        display = cls(
            coverage, risks, thresholds, risk=risk, chosen=chosen, max_risk=max_risk, name=name
        )
        return display.plot(ax, **line_options)

    def plot(self, ax: Any = None, *, name: str | None = None, **line_options: Any) -> Self:
        """Add the curve to ``ax``, or to a new figure. See ``from_estimator`` for the arguments."""
        ax, name = self._use_axes(ax), self.name if name is None else name
        label = "One threshold for all early stages" if name is None else legend_label(name)
        options = styled(line_options, matplotlib("lines").Line2D, label=label)
        (self.line_,) = ax.plot(self.coverage, self.risks, **options)
        self.point_ = self.bound_line_ = None
        colour = self.line_.get_color()
        if self.chosen is not None:
            label = "The cascade's thresholds:\n{:.1%} decided, risk {:.2%}".format(*self.chosen)
            (self.point_,) = ax.plot(*self.chosen, "o", color=colour, label=label, clip_on=False)
        if self.max_risk is not None:
            label = f"max_risk={self.max_risk:g}"
            self.bound_line_ = ax.axhline(self.max_risk, color=colour, linestyle=":", label=label)
        ax.set(xlim=(0, 1), xlabel="Rows decided early", ylabel=RISK_LABELS[self.risk])
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_formatter(matplotlib("ticker").PercentFormatter(1))
        legend_inside(ax)
        self._fit_labels()
        return self


def _read_risk(risk: str) -> str:
    if risk not in list(RISK_LABELS):
        raise ValueError(f"risk must be 'excess', 'error' or 'miss'. Got {risk!r}.")
    return risk


def _outputs_of_stages(cascade: Any, X: Any) -> list[StageOutput]:
    if not isinstance(cascade, CascadeClassifier):
        raise ValueError(
            f"estimator must be a CascadeClassifier, not {type(cascade).__name__}. If it is a "
            "pipeline or a search, pass the cascade inside it."
        )
    X = cascade._check_X(X)
    if len(cascade.estimators_) < 2 or count_rows(X) == 0:
        raise ValueError("The curve needs a cascade of at least two stages, and at least one row.")
    return [StageOutput.of(member, X, cascade.classes_) for member in members_of(cascade)]


def _outcome(would_settle: Bools, evidence: Evidence, risk: str) -> tuple[float, float]:
    """The coverage and the risk, given which rows each early stage is sure of."""
    truth, settled = evidence.truth, would_settle.any(axis=0)
    predicted = evidence.predicted[would_settle.argmax(axis=0), np.arange(len(truth))]
    is_mistake = settled & (predicted != truth)
    if risk == "error":
        return float(settled.mean()), int(is_mistake.sum()) / max(1, int(settled.sum()))
    if risk == "excess":
        is_mistake &= evidence.predicted[-1] == truth
    by_class = np.bincount(truth, is_mistake) / np.bincount(truth).clip(1)
    return float(settled.mean()), float(by_class.max())
