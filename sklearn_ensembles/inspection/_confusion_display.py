"""The confusion matrix, with the classes of each metaclass together."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.metrics import confusion_matrix
from sklearn.utils.validation import check_is_fitted

from .._core.types import Array
from .._data.rows import count_rows
from .._data.targets import match_classes, read_y
from .._members.member import unite_classes
from .._meta.metaclasses.grouping import check_metaclasses, read_metaclasses
from ._plotting import (
    LETTER_WIDTH,
    LINE_HEIGHT,
    Display,
    literal,
    matplotlib,
    require_matplotlib,
    shrink_to_fit,
)

MOST_CLASSES_WITH_VALUES = 20
MOST_INCHES = 14


class MetaclassConfusionDisplay(Display):
    """The confusion matrix, with a box around each metaclass.

    An error inside a box confuses two classes of one metaclass, which is a specialist's job to
    prevent. An error outside the boxes confuses two metaclasses.

    Make one with ``from_estimator`` or ``from_predictions``.

    Parameters
    ----------
    confusion_matrix : ndarray of shape (n_classes, n_classes)
        Counts or fractions, with a row per true class, in the order of ``metaclasses``.
    metaclasses : dict
        The labels of each metaclass, by name.

    Attributes
    ----------
    im_ : matplotlib AxesImage
        The matrix. Colour follows the square root, so that rare errors show.
    boxes_ : list of matplotlib Rectangle
        One per metaclass.
    ax_, figure_ : matplotlib Axes and Figure
        The axes and the figure of the plot.

    Examples
    --------
    >>> from sklearn_ensembles.inspection import MetaclassConfusionDisplay
    >>> truth, predicted = ["cat", "dog", "car"], ["dog", "dog", "car"]
    >>> MetaclassConfusionDisplay.from_predictions(
    ...     truth, predicted, metaclasses={"pets": ["cat", "dog"]}, normalize=None
    ... ).confusion_matrix
    array([[0, 1, 0],
           [0, 1, 0],
           [0, 0, 1]])
    """

    def __init__(self, confusion_matrix: Array, metaclasses: Mapping[str, list[Any]]) -> None:
        self.confusion_matrix, self.metaclasses = np.asarray(confusion_matrix), metaclasses

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        metaclasses: Mapping[str, Any] | None = None,
        normalize: str | None = "true",
        sample_weight: Any = None,
        ax: Any = None,
        **plot_options: Any,
    ) -> Self:
        """Compute the confusion matrix of a classifier and draw it.

        Parameters
        ----------
        estimator : classifier
            A fitted classifier.
        X, y : array-like or data frame
            A test set, in the format of ``fit``.
        metaclasses : dict, default=None
            The labels of each metaclass, by name. A class that is not listed forms a metaclass of
            its own. By default, the classifier's ``metaclasses_``.
        normalize : {"true", "pred", "all"} or None, default="true"
            Divide the counts by the total of each true class, of each predicted class, or of the
            whole matrix. ``None`` shows the counts.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row.
        ax : matplotlib Axes, default=None
            Where to draw. By default, in a new figure.
        **plot_options
            Passed to ``plot``.

        Returns
        -------
        MetaclassConfusionDisplay
        """
        require_matplotlib()
        check_is_fitted(estimator)
        if metaclasses is None and not hasattr(estimator, "metaclasses_"):
            raise ValueError(
                f"{type(estimator).__name__} has no metaclasses_. Pass metaclasses, a dict from "
                "each metaclass's name to its labels."
            )
        groups = estimator.metaclasses_ if metaclasses is None else metaclasses
        classes = np.asarray(estimator.classes_)
        display = cls._count(y, estimator.predict(X), classes, groups, normalize, sample_weight)
        return display.plot(ax, **plot_options)

    @classmethod
    def from_predictions(
        cls,
        y_true: Any,
        y_pred: Any,
        *,
        metaclasses: Mapping[str, Any],
        normalize: str | None = "true",
        sample_weight: Any = None,
        ax: Any = None,
        **plot_options: Any,
    ) -> Self:
        """Draw the confusion matrix of given predictions, such as out-of-fold predictions.

        ``y_true`` and ``y_pred`` are the true and the predicted labels. The other arguments are
        the same as in ``from_estimator``.
        """
        require_matplotlib()
        n_rows = count_rows(y_true)
        seen = [read_y(y_true, n_rows, "y_true", False), read_y(y_pred, n_rows, "y_pred", False)]
        classes = unite_classes(seen)
        display = cls._count(y_true, y_pred, classes, metaclasses, normalize, sample_weight)
        return display.plot(ax, **plot_options)

    def plot(
        self,
        ax: Any = None,
        *,
        include_values: bool | None = None,
        cmap: Any = "Blues",
        colorbar: bool | None = None,
    ) -> Self:
        """Draw the matrix.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. By default, in a new figure.
        include_values : bool, default=None
            Whether to write the nonzero values in their cells. By default, they are written for up
            to 20 classes.
        cmap : str or matplotlib Colormap, default="Blues"
            The colours.
        colorbar : bool, default=None
            Whether to add a colour bar. By default, there is one if the values are not written.

        Returns
        -------
        self
        """
        matrix = self.confusion_matrix
        labels = [literal(label) for own in self.metaclasses.values() for label in own]
        if include_values is None:
            include_values = len(labels) <= MOST_CLASSES_WITH_VALUES
        side = min(2 + (0.4 if include_values else 0.18) * len(labels), MOST_INCHES)
        ax = self._use_axes(ax, (side + 1.2, side))
        self.im_ = ax.imshow(matrix, cmap=cmap, norm=matplotlib("colors").PowerNorm(0.5, vmin=0))
        letters = max(map(len, labels))
        is_long = letters > 3
        slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_long else {}
        size = {"fontsize": "x-small"} if len(labels) > 50 else {}
        ax.set_xticks(range(len(labels)), labels, **slant, **size)
        ax.set_yticks(range(len(labels)), labels, **size)
        ems = LINE_HEIGHT * 2**0.5 if is_long else LETTER_WIDTH * (letters + 1)
        shrink_to_fit(ax, ax.get_xticklabels(), "x", ems)
        shrink_to_fit(ax, ax.get_yticklabels(), "y")
        ax.set(xlabel="Predicted label", ylabel="True label")
        ax.grid(False)
        self._draw_boxes()
        if include_values:
            self._write_values()
        if colorbar or (colorbar is None and not include_values):
            self.figure_.colorbar(self.im_, ax=ax, shrink=0.6)
        self._fit_labels()
        return self

    @classmethod
    def _count(
        cls, y: Any, predicted: Any, classes: Array, groups: Any, normalize: Any, weight: Any
    ) -> Self:
        if not isinstance(groups, Mapping):
            raise ValueError(f"metaclasses must be a dict from names to labels. Got {groups!r}.")
        check_metaclasses(groups, ())
        groups = read_metaclasses(groups, classes, ())
        position = {label: code for code, label in enumerate(classes.tolist())}
        order = [position[label] for own in groups.values() for label in own]
        codes = [
            match_classes(read_y(labels, count_rows(predicted), name, False), classes, name)
            for name, labels in (("y", y), ("The predictions", predicted))
        ]
        matrix = confusion_matrix(*codes, labels=order, sample_weight=weight, normalize=normalize)
        return cls(matrix, groups)

    def _draw_boxes(self) -> None:
        self.boxes_, start, names = [], -0.5, []
        for name, labels in self.metaclasses.items():
            size = len(labels)
            box = matplotlib("patches").Rectangle(
                (start, start), size, size, fill=False, color="C1", linewidth=2, clip_on=False
            )
            self.boxes_.append(self.ax_.add_patch(box))
            text = self.ax_.annotate(
                literal(name),
                (1, start + size / 2),
                xycoords=("axes fraction", "data"),
                xytext=(6, 0),
                textcoords="offset points",
                va="center",
            )
            names.append(text)
            start += size
            if start < len(self.confusion_matrix) - 1:
                for draw in (self.ax_.axhline, self.ax_.axvline):
                    draw(start, color="grey", linewidth=0.5, zorder=0.5)
        least = min(map(len, self.metaclasses.values()))
        shrink_to_fit(self.ax_, names, "y", LINE_HEIGHT / least)

    def _write_values(self) -> None:
        matrix = self.confusion_matrix
        are_fractions = matrix.dtype.kind == "f" and matrix.max() <= 1
        style, texts = {"ha": "center", "va": "center", "size": "small"}, []
        for row, column in zip(*matrix.nonzero(), strict=True):
            value = matrix[row, column]
            if are_fractions:
                text = f"{value:.0%}" if value > 0.005 else "<1%"
            else:
                text = f"{value:.0f}" if value >= 100 else f"{value:.3g}"
            red, green, blue, _ = self.im_.cmap(self.im_.norm(value))
            colour = "black" if 0.3 * red + 0.6 * green + 0.1 * blue > 0.5 else "white"
            texts.append(self.ax_.text(column, row, text, color=colour, **style))
        letters = max((len(text.get_text()) for text in texts), default=0)
        shrink_to_fit(self.ax_, texts, "x", LETTER_WIDTH * (letters + 1))
