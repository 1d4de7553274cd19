"""What the displays share. They import matplotlib through this module, and only to draw."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from types import ModuleType
from typing import Any

from .._core.types import Floats
from .._runtime.environment import import_extra

WIDTH, HEIGHT, ROW_HEIGHT = 6.4, 4.4, 0.3  # inches
LETTER_WIDTH, LINE_HEIGHT = 0.62, 1.25  # in font sizes; the width is a digit's
SCORE_NAMES = {"r2": "R²", "roc_auc": "ROC AUC", "brier_score": "Brier score"}


class Display:
    ax_: Any
    figure_: Any

    def _use_axes(self, ax: Any, size: tuple[float, float] = (WIDTH, HEIGHT)) -> Any:
        """The given axes, or those of a new figure of that size."""
        if ax is None:
            _, ax = matplotlib("pyplot").subplots(figsize=size, layout="constrained")
        self.ax_, self.figure_ = ax, ax.figure
        return ax

    def _fit_labels(self) -> None:
        """The last step of `plot`. Given axes may be small, and have neighbours."""
        axis, layout = self.ax_.xaxis, _label_layout()
        if type(axis.get_major_locator()) is matplotlib("ticker").AutoLocator:
            axis.set_major_locator(layout.SpacedLocator())
        layout.keep_in_subplot(self.ax_)


def _label_layout() -> ModuleType:
    require_matplotlib()
    return import_module("._label_layout", __package__)


def shrink_to_fit(ax: Any, texts: Sequence[Any], direction: str, ems: float = LINE_HEIGHT) -> None:
    """Shrink texts that are one data unit apart along "x" or "y" and `ems` font sizes long."""
    if texts:
        ax.add_artist(_label_layout().TextFitter(texts, direction, ems))


def matplotlib(module: str) -> ModuleType:
    import_extra("matplotlib", "plot", "A display")
    return import_extra(f"matplotlib.{module}", "plot", "A display")


def require_matplotlib() -> None:
    """Raise before any slow computation if matplotlib is missing."""
    matplotlib("pyplot")


def literal(name: Any) -> str:
    """Matplotlib would read what lies between two dollar signs as mathematics."""
    parses_math = matplotlib("pyplot").rcParams["text.parse_math"]
    return str(name).replace("$", r"\$") if parses_math else str(name)


def legend_label(name: Any) -> str:
    """A legend would leave out a label that starts with an underscore."""
    label = literal(name)
    return f" {label}" if label.startswith("_") else label


def styled(given: Mapping[str, Any], artist: type, **defaults: Any) -> dict[str, Any]:
    """The user's options over ours, even where they use a short form such as `lw`."""
    return defaults | matplotlib("cbook").normalize_kwargs(dict(given), artist)


def height_for(n_rows: int) -> float:
    return 1.4 + ROW_HEIGHT * n_rows


def label_rows(ax: Any, names: Sequence[Any]) -> None:
    """One name for each of y = 0, 1, ..., from the top down."""
    ax.set_yticks(range(len(names)), [literal(name) for name in names])
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    shrink_to_fit(ax, ax.get_yticklabels(), "y")
    ax.spines[["top", "right"]].set_visible(False)


def write_side_columns(ax: Any, columns: Mapping[str, Sequence[str]]) -> None:
    """A small table to the right of the axes, in line with the rows."""
    right_edge, size = 0.0, matplotlib("font_manager").FontProperties(size="small").get_size()
    for title, cells in columns.items():
        right_edge += LETTER_WIDTH * size * (2 + max(map(len, [title, *cells])))
        style = {"xytext": (right_edge, 0), "textcoords": "offset points", "size": size}
        ax.annotate(title, (1, 1), xycoords="axes fraction", ha="right", va="bottom", **style)
        style |= {"xycoords": ("axes fraction", "data"), "ha": "right", "va": "center"}
        shrink_to_fit(ax, [ax.annotate(cell, (1, y), **style) for y, cell in enumerate(cells)], "y")


def legend_below(ax: Any) -> None:
    """Under the label of the x axis, where it covers nothing."""
    drop = matplotlib("transforms").ScaledTranslation(0, -0.5, ax.figure.dpi_scale_trans)
    anchor = {"bbox_to_anchor": (0, 0), "bbox_transform": ax.transAxes + drop}
    compact = {"fontsize": "small", "handlelength": 1.2, "columnspacing": 1, "borderaxespad": 0}
    ax.legend(loc="upper left", ncols=4, frameon=False, **compact, **anchor)


def legend_inside(ax: Any) -> None:
    """Left out of the layout, which would shrink narrow axes without end to make room for it."""
    ax.legend(loc="best", fontsize="small").set_in_layout(False)


def score_label(score_name: str) -> str:
    """In words, and without the "neg_" of a loss."""
    name = score_name.removeprefix("neg_")
    return literal(SCORE_NAMES.get(name, name.replace("_", " ")))


def as_shown(scores: Floats, score_name: str) -> tuple[Floats, str]:
    """The values and the label of an axis. A negated loss is shown as the loss."""
    label = score_label(score_name)
    label = label[:1].upper() + label[1:]
    if score_name.startswith("neg_"):
        return -scores, f"{label} (lower is better)"
    return scores, label
