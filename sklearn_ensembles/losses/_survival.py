"""Cox's proportional hazards: the loss, the baseline hazard and the concordance."""

from typing import NamedTuple, Self

import numpy as np

from .._core.boosting.cox import PartialLikelihood, count_concordant
from .._core.types import Bools, Floats, Ints, sum_by
from ._links import HazardLink
from ._objective import Objective, Rows


class Periods(NamedTuple):
    """A period starts at each distinct event time. Period 0 is before the first."""

    start: Floats
    of_row: Ints
    is_event: Bools
    weight: Floats

    @classmethod
    def of(cls, is_event: Bools, time: Floats, weight: Floats | None) -> Self:
        distinct, place = np.unique_inverse(time)
        has_event = np.bincount(place[is_event], minlength=len(distinct)) > 0
        weight = np.ones(len(time)) if weight is None else weight
        return cls(distinct[has_event], has_event.cumsum()[place], is_event, weight)

    @classmethod
    def of_rows(cls, rows: Rows) -> Self:
        return cls.of(rows.side_columns["event"], rows.side_columns["time"], rows.weight)


class Cox(Objective):
    """The raw score is the logarithm of the relative risk."""

    link = HazardLink()
    side_columns = ("event", "time")
    fits_link = True
    max_step = 3.0
    _likelihood: PartialLikelihood

    def for_rows(self, rows: Rows) -> Self:
        own = super().for_rows(rows)
        own._likelihood = PartialLikelihood(*Periods.of_rows(rows)[1:])
        return own

    def evaluate(
        self, rows: Rows, losses: Floats, gradient_pairs: Floats | None, n_threads: int
    ) -> None:
        pairs = None if gradient_pairs is None else gradient_pairs[0]
        self._likelihood.evaluate(rows.raw[0], losses, pairs, n_threads)

    def baseline(self, y: Floats, weight: Floats | None) -> Floats:
        return np.zeros(1)

    def fitted_link(self, rows: Rows) -> HazardLink:
        """After Kalbfleisch and Prentice, with tied events at their mean risk.

        Equal risks give the Kaplan-Meier curve. Breslow's hazard is too low where many times tie.
        """
        start, period, is_event, weight = Periods.of_rows(rows)
        top = rows.raw.max()
        risk = weight * np.exp(np.maximum(rows.raw[0] - top, -600))
        events, of_events, of_censored = (
            sum_by(period, own)[1:]
            for own in (weight * is_event, risk * is_event, risk * ~is_event)
        )
        later = np.append((of_events + of_censored)[:0:-1].cumsum()[::-1], 0)
        with np.errstate(divide="ignore"):  # infinite if no row outlasts the last event
            steps = np.log1p(of_events / (later + of_censored)) * events / of_events
        return HazardLink(start, np.log(steps.cumsum()) - top)

    def check_targets(self, y: Floats, name: str) -> None:
        if not y.any():
            raise ValueError(
                f"{name} has no events among the rows of positive weight. Its first column must "
                "be true where the event happened, and false where the row is censored."
            )


def concordance(is_event: Bools, time: Floats, risk: Floats, weight: Floats | None) -> float:
    """Harrell's concordance index. A pair's weight is the product of its rows' weights."""
    _, period, _, weight = Periods.of(is_event, time, weight)
    order, rank = np.lexsort([is_event, -period]), np.unique_inverse(risk)[1]
    concordant, comparable = count_concordant(
        period[order], is_event[order].view(np.uint8), rank[order], weight[order]
    )
    if comparable == 0:
        raise ValueError(
            "The concordance needs an event that happens while another row is still at risk, but "
            "y has no such event. Score more rows."
        )
    return concordant / comparable
