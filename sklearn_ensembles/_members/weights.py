"""The members' weights: given by the user, or found by forward selection on validation rows."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._core.types import Array, Floats
from .._data.dataset import Dataset
from .aggregation import Prediction, Voting

# Each step adds one vote, so this is also the most members that can be chosen.
GREEDY_STEPS = 100
# Of the steps this close to the best loss, the first is kept: it has the fewest members.
LOSS_TOLERANCE = 1e-4
# Without a floor, one probability of zero from a tree would outweigh all its correct rows.
LEAST_PROBABILITY = 0.005


def given_weights(weights: Any, is_kept: Sequence[bool]) -> Floats:
    """From one weight per listed member, or None, to normalised weights of the kept members."""
    try:
        array = np.ones(len(is_kept)) if weights is None else np.asarray(weights, np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"weights must hold numbers only. Got {weights!r}.") from None
    if array.shape != (len(is_kept),):
        raise ValueError(
            f"weights needs one number for each of the {len(is_kept)} listed members, dropped "
            f"ones included. Got {weights!r}."
        )
    array = array[np.array(is_kept)]
    if not (np.isfinite(array).all() and (array >= 0).all() and array.any()):
        raise ValueError(
            "weights must be finite and not negative, and positive for at least one member that "
            f"is not dropped. Got {weights!r}."
        )
    return array / array.sum()


def greedy_weights(predictions: Sequence[Prediction], data: Dataset, voting: Voting) -> Floats:
    """Forward selection with replacement (Caruana et al., 2004), as weights that sum to 1.

    Each step gives one more vote to the member that lowers the loss most, and the best step is
    kept. `predictions` has each member's validation outputs. Out of bag they cover different rows:
    a row that no chosen member covers counts as predicted by a constant.
    """
    outputs, truth, constant, row_weight = _as_table(predictions, data)
    with_one_more = _medians_with_one_more if voting == "median" else _means_with_one_more

    def losses_with_one_more(chosen: list[int]) -> Floats:
        candidates = with_one_more(outputs, chosen)
        candidates = np.where(np.isnan(candidates), constant, candidates)
        return _row_losses(candidates, truth, voting) @ row_weight

    weights, least_loss = select_forward(losses_with_one_more, GREEDY_STEPS)
    even = with_one_more(outputs, list(range(1, len(predictions))))[0]
    if _row_losses(even, truth, voting) @ row_weight < least_loss:  # a search can get stuck early
        return np.full(len(predictions), 1 / len(predictions))
    return weights


def select_forward(
    losses_with_one_more: Callable[[list[int]], Floats], n_steps: int
) -> tuple[Floats, float]:
    """Each member's fraction of the votes at the best step, and the least loss.

    The function takes the votes so far, and gives the loss with one more for each member.
    """
    chosen: list[int] = []
    history = np.empty(n_steps)
    for step in range(n_steps):
        losses = losses_with_one_more(chosen)
        chosen.append(int(losses.argmin()))
        history[step] = losses.min()
    least = history.min()
    n_votes = int(np.argmax(history <= least + LOSS_TOLERANCE * abs(least))) + 1
    return np.bincount(chosen[:n_votes], minlength=len(losses)) / n_votes, least


def _as_table(
    predictions: Sequence[Prediction], data: Dataset
) -> tuple[Floats, Floats, Floats, Floats]:
    """Outputs of shape (n_members, n_cells), and each cell's truth, constant and weight.

    A cell is one target of one row. For classes it holds the vote for the row's true class.
    """
    targets = data.encoded_y
    weight = np.ones(len(data)) if data.weight is None else data.weight / data.weight.max()
    outputs = np.full((len(predictions), *targets.shape), np.nan)
    for own, (output, _, rows) in zip(outputs, predictions, strict=True):
        if len(output):
            is_numeric = data.classes is None
            own[rows] = output if is_numeric else output[np.arange(len(output)), targets[rows]]
    truth: Array
    if data.classes is None:
        truth, constant = targets, np.average(targets, axis=0, weights=weight)
    else:
        truth, constant = np.ones(len(data)), np.bincount(targets, weight)[targets] / weight.sum()
    outputs = outputs.reshape(len(predictions), -1)
    weight = np.repeat(weight, targets.size // len(data))
    used = (weight > 0) & ~np.isnan(outputs).all(axis=0)
    if not used.any():
        raise ValueError(
            "weights='greedy' needs validation rows of positive weight, but all have weight "
            "zero. Check cv and sample_weight."
        )
    constant = np.broadcast_to(constant, targets.shape).ravel()
    return outputs[:, used], truth.ravel()[used], constant[used], weight[used]


def _row_losses(predictions: Floats, truth: Floats, voting: Voting) -> Floats:
    if voting == "soft":
        return -np.log(LEAST_PROBABILITY + (1 - LEAST_PROBABILITY) * predictions)
    # For a hard vote too: the error rate is flat almost everywhere, and would stall the search.
    return np.abs(predictions - truth) if voting == "median" else (predictions - truth) ** 2


def _means_with_one_more(outputs: Floats, chosen: list[int]) -> Floats:
    """For each member, the mean of the chosen outputs and its own."""
    votes = np.bincount(chosen, minlength=len(outputs)).astype(np.float64)
    is_known = ~np.isnan(outputs)
    known = np.where(is_known, outputs, 0)
    with np.errstate(invalid="ignore"):
        return (votes @ known + known) / (votes @ is_known + is_known)


def _medians_with_one_more(outputs: Floats, chosen: list[int]) -> Floats:
    """For each member, the median of the chosen outputs and its own."""
    cells = np.arange(outputs.shape[1])
    size = (~np.isnan(outputs[chosen])).sum(axis=0)
    edge = np.full((1, len(cells)), np.inf)
    picked = np.where(np.isnan(outputs[chosen]), np.inf, outputs[chosen])
    ranked = np.sort(np.vstack([-edge, picked, edge]), axis=0)
    # With x put into a sorted list, entry k is x clipped to the old entries k - 1 and k.
    lower, upper = (
        np.clip(outputs, ranked[k, cells], ranked[k + 1, cells])
        for k in (size // 2, (size + 1) // 2)
    )
    with np.errstate(invalid="ignore"):
        unchanged = ranked[(size + 1) // 2, cells] + ranked[size // 2 + 1, cells]
    return np.where(np.isnan(outputs), unchanged, lower + upper) / 2
