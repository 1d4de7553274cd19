"""Draws the README's chart from the figures that compare.py has measured."""

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, StrMethodFormatter
from measuring import OURS

OUR_COLOUR, PEER_COLOUR = "#0b62c4", "#4b5563"
BAR_NAMES = {OURS: "Our boosting", "CatBoost": "CatBoost at rate 0.3"}
STYLE = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "svg.fonttype": "none",  # text stays text, which keeps the file small
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "svg.hashsalt": OURS,  # the same figures give the same file
}


def colour_of(name):
    return OUR_COLOUR if name.startswith(("Our", OURS)) else PEER_COLOUR


def draw_defaults(axes, n_tables, results):
    times, losses = zip(*results.values(), strict=True)
    axes.set(xscale="log", xlim=(min(times) / 2, max(times) * 2.5))
    axes.scatter(times, losses, c=[colour_of(name) for name in results], zorder=3)
    span = max(losses) - min(losses)
    axes.set_ylim(min(losses) - 0.2 * span, max(losses) + 0.12 * span)
    axes.locator_params(axis="y", nbins=6, steps=[1, 2, 5])
    axes.axhline(1, color="#d1d5db", linewidth=0.8)
    for name, (time, loss) in results.items():
        # A label goes below its point if another point or CatBoost's line is above it.
        is_below = loss < 1 or any(loss < other < loss + 0.15 * span for other in losses)
        axes.annotate(
            name.replace("automatic ", "automatic\n"),
            (time, loss),
            xytext=(0, -6 if is_below else 5),
            textcoords="offset points",
            ha="center",
            va="top" if is_below else "bottom",
            color=colour_of(name),
        )
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.set_title(f"Default settings\nGeometric mean of {n_tables} public tables")
    axes.set_xlabel("Fit time, s (log scale)")
    axes.set_ylabel("Test loss relative to CatBoost (lower is better)")


def draw_tall_table(axes, results):
    names = sorted(results, key=results.get, reverse=True)
    for position, name in enumerate(names):
        time, loss = results[name]
        axes.barh(position, time, height=0.35, color=colour_of(name))
        label = f"{BAR_NAMES.get(name, name)}: {time:.1f} s, loss {loss:.3f}"
        axes.text(0, position + 0.24, f" {label}", color=colour_of(name))
    axes.set_ylim(-0.4, len(names) - 0.3)
    axes.yaxis.set_major_locator(NullLocator())
    axes.set_title("100 trees of 63 leaves at rate 0.1\n1,000,000 x 28 generated table")
    axes.set_xlabel("Fit time, s")


def draw_chart(path, n_tables, with_defaults, on_tall_table):
    """Both results map a model's name to its fit time and its loss."""
    with mpl.rc_context(STYLE):
        figure = Figure(figsize=(7.3, 3.7), facecolor="white", layout="constrained")
        left, right = figure.subplots(1, 2, width_ratios=[4, 3], gridspec_kw={"wspace": 0.06})
        draw_defaults(left, n_tables, with_defaults)
        draw_tall_table(right, on_tall_table)
        figure.savefig(path, metadata={"Date": None})
