"""Bounds a cascade's risk by an exact binomial test, and finds the thresholds that pass it."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import bdtr

from ..._core.types import Array, Bools, Floats, Ints
from .thresholds import StageOutput

# From strict to loose. The steps shrink near 1, where the probabilities of good models crowd.
GRID = np.r_[1, 1 - np.geomspace(1e-15, 0.02, 600, endpoint=False), np.arange(980, -1, -1) / 1000]
# The error among the few rows at a strict threshold cannot be bounded, so its tests start
# further down, in this many places. A pilot sample of the rows finds those places.
N_STARTS = 3
PILOT_FRACTION = 0.1


class Evidence(NamedTuple):
    """The stages' predictions for independent validation rows, in random order."""

    truth: Ints  # (n_rows,)
    predicted: Ints  # (n_stages, n_rows)
    certainty: Floats  # (n_stages, n_rows), the probability of the predicted class

    @classmethod
    def of(cls, truth: Ints, outputs: list[StageOutput]) -> Self:
        """From each stage's output, or from none if the stages were not run."""
        predicted = np.array([own.codes for own in outputs])
        return cls(truth, predicted, np.array([own.certainty for own in outputs]))

    @classmethod
    def of_cascade(
        cls, truth: Ints, outputs: list[StageOutput], thresholds: list[Any], classes: Array
    ) -> Self:
        """A row that the last stage leaves for review counts as one that it gets right.

        Otherwise an early stage could clear such rows by mistake at no excess risk.
        """
        evidence = cls.of(truth, outputs)
        if len(outputs) == len(thresholds) > 0:
            for_review = ~outputs[-1].reaches(thresholds[-1], classes)
            evidence.predicted[-1, for_review] = truth[for_review]
        return evidence


class Counts(NamedTuple):
    """For each threshold of the grid."""

    settled: Ints  # (n_stages, n_thresholds)
    mistakes: Ints  # (n_thresholds, n_classes), by true class


@dataclass(frozen=True)
class RiskBound:
    risk: str
    max_risk: float
    confidence: float
    n_early_stages: int
    n_classes: int

    @property
    def is_per_class(self) -> bool:
        return self.risk != "error"

    @property
    def rows_needed(self) -> int:
        """To certify a stage that makes no mistakes: of each class, or in all for "error"."""
        if self.is_per_class:
            return rows_needed(self.max_risk, self._alpha)
        return math.ceil(rows_needed(self.max_risk, self._alpha / N_STARTS) / (1 - PILOT_FRACTION))

    def is_enough(self, truth: Ints) -> bool:
        """Whether validation rows of these classes could certify anything."""
        counts = np.bincount(truth, minlength=self.n_classes)
        return int(counts.min() if self.is_per_class else counts.sum()) >= self.rows_needed

    def certify(self, evidence: Evidence) -> list[float]:
        """A threshold for each early stage: infinity for one that may decide no row."""
        best, most_saved = np.full(self.n_early_stages, np.inf), 0
        for subset in self._subsets if self.is_enough(evidence.truth) else []:
            place, counts = self._loosest_place(evidence, subset)
            if place is None:
                continue
            saved = counts.settled[:, place] @ np.arange(self.n_early_stages, 0, -1)  # later calls
            if saved > most_saved:
                # The subset was tested whole, so a stage that no validation row reached stays in.
                is_in_subset = np.isin(np.arange(self.n_early_stages), subset)
                best, most_saved = np.where(is_in_subset, GRID[place], np.inf), int(saved)
        return best.tolist()

    def with_margin(self) -> Self:
        """A stricter bound, whose thresholds are seldom looser than this bound's on other rows."""
        return replace(self.for_any_last_stage(), max_risk=self.max_risk / 2)

    def for_any_last_stage(self) -> Self:
        """A bound that implies this one for any last stage, since each excess error is a miss."""
        return replace(self, risk="miss") if self.risk == "excess" else self

    def explain(self, stages: list[str], truth: Ints, classes: Array) -> str:
        """The warning that says why these stages decide no rows."""
        counts = np.bincount(truth, minlength=self.n_classes)
        if self.is_per_class:
            unit = "of each class"
            found = f"class {classes.tolist()[counts.argmin()]!r} has {counts.min():,}"
        else:
            unit, found = "that the stage decides", f"there are {len(truth):,} in all"
        fault = "The stage's most confident predictions were wrong too often, or none was confident"
        if self.n_early_stages > 1:
            fault += ", or the other stages save more calls without it"
        return (
            f"No row will leave the cascade at {', '.join(map(repr, stages))}: its threshold "
            f"cannot be certified for risk={self.risk!r}, max_risk={self.max_risk} and "
            f"confidence={self.confidence}. Certifying takes {self.rows_needed:,} validation rows "
            f"{unit} if the stage makes no mistake, and more otherwise; {found}, counting a group "
            f"as one row. {fault + '. ' if self.is_enough(truth) else ''}"
            "Pass more rows, raise max_risk, or set thresholds yourself."
        )

    @property
    def _subsets(self) -> list[tuple[int, ...]]:
        """The sets of stages that are tried, so that one overconfident stage cannot block all."""
        stages = tuple(range(self.n_early_stages))
        all_but_one = [stages[:stage] + stages[stage + 1 :] for stage in stages]
        alone = [(stage,) for stage in stages]
        return [subset for subset in dict.fromkeys([stages, *all_but_one, *alone]) if subset]

    @property
    def _alpha(self) -> float:
        """The significance level of each subset's tests, with a Bonferroni correction."""
        return (1 - self.confidence) / max(len(self._subsets), 1)

    def _loosest_place(
        self, evidence: Evidence, subset: tuple[int, ...]
    ) -> tuple[int | None, Counts]:
        levels = np.zeros(len(GRID))
        if self.is_per_class:
            counts = self._count(evidence, subset, slice(None))
            n_rows = np.bincount(evidence.truth, minlength=self.n_classes)
            p_values = p_value(counts.mistakes, n_rows, self.max_risk).max(axis=1)
            levels[0] = self._alpha
        else:
            n_pilot = int(len(evidence.truth) * PILOT_FRACTION)
            counts = self._count(evidence, subset, slice(n_pilot, None))
            p_values = p_value(counts.mistakes.sum(1), counts.settled.sum(0), self.max_risk)
            in_pilot = self._count(evidence, subset, slice(n_pilot)).settled.sum(axis=0)
            np.add.at(levels, self._starts(in_pilot), self._alpha / N_STARTS)
        return last_passed(p_values, levels), counts

    def _starts(self, in_pilot: Ints) -> Ints:
        """Spread between the first place where enough rows should leave and that where all do."""
        n_pilot = max(in_pilot[-1], 1)
        # Half as many again as the least, since the pilot sample gives only an estimate.
        fewest = min(1.5 * self.rows_needed * PILOT_FRACTION, n_pilot)
        wanted = np.geomspace(fewest, n_pilot, N_STARTS, endpoint=False)
        return np.searchsorted(in_pilot, wanted.round()).clip(max=len(GRID) - 1)

    def _count(self, evidence: Evidence, subset: tuple[int, ...], rows: slice) -> Counts:
        """A stage decides a row at the thresholds that it reaches and no earlier stage does."""
        truth = evidence.truth[rows]
        is_mistake: Bools = evidence.predicted[:, rows] != truth
        if self.risk == "excess":
            is_mistake &= ~is_mistake[-1]
        settled = np.zeros((self.n_early_stages, len(GRID) + 1), np.int64)
        mistakes = np.zeros((len(GRID) + 1, self.n_classes), np.int64)
        end = np.full(len(truth), len(GRID))
        for stage in subset:
            start = np.minimum(np.searchsorted(-GRID, -evidence.certainty[stage, rows]), end)
            wrong = is_mistake[stage]
            for places, change in ((start, 1), (end, -1)):
                np.add.at(settled[stage], places, change)
                np.add.at(mistakes, (places[wrong], truth[wrong]), change)
            end = start
        return Counts(settled.cumsum(axis=1)[:, :-1], mistakes.cumsum(axis=0)[:-1])


def last_passed(p_values: Floats, levels: Floats) -> int | None:
    """Test in order. A test that passes hands its level on, and one that fails loses it.

    The chance that any false claim passes is at most the sum of `levels` (Wiens, 2003).
    """
    passed, level = None, 0.0
    for place, (p, own) in enumerate(zip(p_values.tolist(), levels.tolist(), strict=True)):
        level += own
        if level and p <= level:
            passed = place
        else:
            level = 0.0
    return passed


def p_value(n_mistakes: Any, n_rows: Any, max_rate: float) -> Floats:
    """The chance of so few mistakes if they were made at `max_rate`."""
    return bdtr(n_mistakes, n_rows, max_rate)


def rows_needed(max_rate: float, level: float) -> int:
    """The fewest rows that pass the test at this level, when none of them is a mistake."""
    return math.ceil(math.log(level) / math.log1p(-max_rate))


def mistakes_allowed(n_rows: int, max_rate: float, level: float) -> int:
    """The most mistakes that pass the test at this level, or -1 if the rows are too few."""
    return int((p_value(np.arange(n_rows), n_rows, max_rate) <= level).sum()) - 1
