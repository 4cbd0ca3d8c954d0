"""The marks that all figures are made of. Series differ in shape as well as in colour."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

# Okabe and Ito's palette, which people with any kind of colour vision can tell apart.
_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#000000", "#CC79A7", "#E69F00", "#56B4E9"]
_SHAPES = "os^DvP*X"
HATCHES = ["", "////", "....", "xxxx", "\\\\\\\\"]
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
    "text.parse_math": False,  # a label with dollar signs is just text
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "biasaudit",
    "pdf.fonttype": 42,
}
_WIDTH = 6.6


def colour(series: int) -> str:
    return _COLOURS[series % len(_COLOURS)]


def shape(series: int) -> str:
    return _SHAPES[series % len(_SHAPES)]


def short(label: object, width: int = 30) -> str:
    """A label on at most two lines, without control characters, which SVG cannot hold."""
    text = "".join(c if c.isprintable() else " " for c in str(label))
    return (
        "\n".join(textwrap.wrap(text, width, max_lines=2, placeholder="…", break_on_hyphens=False))
        or " "
    )


def canvas(
    height: float, rows: int = 1, columns: int = 1, **options: Any
) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(_WIDTH, height), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False, **options).flat)


def height_for(rows: int, series: int = 1) -> float:
    return 1.0 + rows * max(0.34, 0.13 * series + 0.1)


def legend(
    figure: Figure, series: Sequence[Any], handles: Sequence[Any] = (), title: str | None = None
) -> None:
    handles = handles or [
        Line2D([], [], color=colour(i), marker=shape(i), linestyle="") for i in range(len(series))
    ]
    labels = [short(name, 24) for name in series]
    figure.legend(
        handles, labels, title=title, loc="outside upper center", ncols=min(len(series), 4)
    )


def name_rows(axes: Axes, rows: Sequence[Any]) -> None:
    axes.set_yticks(range(len(rows)), [short(row, 34) for row in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")


def offset(series: int, of: int) -> float:
    return (series - (of - 1) / 2) * min(0.26, 0.75 / of)


def intervals(
    axes: Axes,
    table: pd.DataFrame,
    value: str,
    rows: Sequence[Any],
    series: Sequence[Any],
    factor: float = 1,
) -> None:
    """A mark and its interval for each row of a table with the columns row and series."""
    place = {row: i for i, row in enumerate(rows)}
    for i, name in enumerate(series):
        own = table[(table.series == name) & table.row.isin(rows)]
        y = own.row.map(place).to_numpy(float) + offset(i, len(series))
        axes.hlines(y, own.ci_low * factor, own.ci_high * factor, color=colour(i), linewidth=1.2)
        axes.plot(own[value] * factor, y, shape(i), color=colour(i), markersize=4.5)
    name_rows(axes, rows)
    axes.locator_params(axis="x", nbins=4)


def panels(
    table: pd.DataFrame, value: str, label: str, factor: float = 1, *, zero: bool = False
) -> Figure:
    """Intervals side by side, from a table with the columns panel, row and series."""
    names, rows, series = (table[column].unique().tolist() for column in ("panel", "row", "series"))
    down = -(-len(names) // 3)
    figure, grid = canvas(
        down * height_for(len(rows), len(series)), down, min(len(names), 3), sharey=True
    )
    for axes, name in zip(grid, names, strict=False):
        intervals(axes, table[table.panel == name], value, rows, series, factor)
        axes.set_title(short(name, 22 if len(names) > 1 else 60))
        if zero:
            axes.axvline(0, color="#555555", linewidth=0.8)
    for axes in grid[len(names) :]:
        axes.remove()
    figure.supxlabel(label, fontsize=9)
    if len(series) > 1 or series[0]:
        legend(figure, series)
    return figure


def boxes(table: pd.DataFrame, label: str) -> Figure:
    """Box plots of wer, with the mean marked, from a table with the columns row and series."""
    rows, series = (table[column].unique().tolist() for column in ("row", "series"))
    figure, (axes,) = canvas(height_for(len(rows), 2 * len(series)))
    for (row, name), rates in table.dropna(subset="wer").groupby(["row", "series"]).wer:
        i = series.index(name)
        y, line = rows.index(row) + 1.3 * offset(i, len(series)), {"color": colour(i)}
        styles: dict[str, Any] = dict.fromkeys(
            ["boxprops", "whiskerprops", "capprops", "medianprops"], line
        )
        flier = {"marker": ".", "markersize": 3, "markeredgecolor": colour(i)}
        width = min(0.26, 0.6 / len(series))
        axes.boxplot(
            100 * rates,
            positions=[y],
            widths=width,
            orientation="horizontal",
            manage_ticks=False,
            flierprops=flier,
            **styles,
        )
        axes.plot(100 * np.mean(rates), y, shape(i), color=colour(i), markersize=5)
    name_rows(axes, rows)
    axes.set_xlabel(label)
    if len(series) > 1:
        legend(figure, series)
    return figure


def stacks(table: pd.DataFrame, label: str) -> Figure:
    """Stacked bars: a bar for each row of the table, and a part for each column."""
    figure, (axes,) = canvas(height_for(len(table)))
    left, handles = np.zeros(len(table)), []
    for i, name in enumerate(table.columns):
        style: dict[str, Any] = {
            "color": colour(i),
            "hatch": HATCHES[i % len(HATCHES)],
            "edgecolor": "white",
            "linewidth": 0,
        }
        handles.append(axes.barh(range(len(table)), table[name], 0.7, left, **style))
        left += table[name].to_numpy(float)
    name_rows(axes, table.index.tolist())
    axes.set_xlabel(label)
    legend(figure, table.columns.tolist(), handles)
    return figure


def shade_margin(figure: Figure, margin: float | None, factor: float = 1) -> None:
    for axes in figure.axes if margin else []:
        axes.axvspan(-factor * (margin or 0), factor * (margin or 0), color="#e8e8e8", zorder=0)
