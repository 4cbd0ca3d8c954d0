"""One function for each kind of figure. `wording.figures` says what data each one takes."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import setp
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from biasaudit.audits.section import FigureSpec
from biasaudit.report import marks

_ACROSS = 3  # panels
_BOX_PARTS = {"low": "whislo", "median": "med", "high": "whishi", "outliers": "fliers"}
_VERDICTS = {  # colour, shape and filling
    "gap": (marks.colour(1), "D", marks.colour(1)),
    "gap, too small to matter": (marks.colour(0), "D", "white"),
    "small at most": (marks.colour(0), "s", marks.colour(0)),
    "inconclusive": (marks.GREY, "o", "white"),
}


def draw(spec: FigureSpec) -> Figure:
    kinds = {
        "intervals": intervals,
        "boxes": boxes,
        "bars": bars,
        "scatter": scatter,
        "forest": forest,
        "heat": heat,
    }
    return kinds[spec.kind](spec)


def _distinct(table: pd.DataFrame, column: str) -> list[Any]:
    return list(table[column].unique())


def intervals(spec: FigureSpec) -> Figure:
    """Panels of marks with their intervals: side by side with shared rows, or stacked."""
    data = spec.data
    names = _distinct(data, "panel")
    series = _distinct(data, "series")
    rows = [_distinct(data[data.panel == name] if spec.stacked else data, "row") for name in names]
    if spec.stacked:
        heights = [marks.height_for(len(own), len(series)) - 0.6 for own in rows]
        figure, grid = marks.canvas(
            sum(heights) + 0.8, len(names), height_ratios=heights, sharex=True
        )
    else:
        down = math.ceil(len(names) / _ACROSS)
        height = down * marks.height_for(len(rows[0]), len(series))
        figure, grid = marks.canvas(height, down, min(len(names), _ACROSS), sharey=True)
    for plot, name, own_rows in zip(grid, names, rows, strict=False):
        _marks(plot, data[data.panel == name], own_rows, series)
        plot.set_title(marks.short(name, 60 if spec.stacked or len(names) == 1 else 22))
        _guides(plot, spec)
    for plot in grid[len(names) :]:
        plot.remove()
    figure.supxlabel(marks.short(spec.label, 90), fontsize=9)
    if series != [""]:
        marks.legend(figure, series)
    return figure


def _marks(plot: Axes, table: pd.DataFrame, rows: list[str], series: list[str]) -> None:
    jitter = np.random.default_rng(0)
    for i, name in enumerate(series):
        own = table[table.series == name]
        colour = marks.colour(i)
        shape = marks.shape(i)
        y = own.row.map(rows.index).to_numpy(float) + marks.offset(i, len(series))
        dot = own["dot"]
        if dot.any():
            spread = y[dot] + jitter.uniform(-0.09, 0.09, dot.sum())
            plot.plot(own.value[dot], spread, shape, color=colour, alpha=0.25, markersize=2)
        plot.hlines(y, own.low, own.high, color=colour, linewidth=1.2)
        for shown, filling in ((own.low.notna(), "full"), (own.low.isna() & ~dot, "none")):
            plot.plot(
                own.value[shown], y[shown], shape, color=colour, fillstyle=filling, markersize=4.5
            )
    marks.name_rows(plot, rows)
    plot.locator_params(axis="x", nbins=4)


def _guides(plot: Axes, spec: FigureSpec) -> None:
    if spec.zero:
        plot.axvline(0, color=marks.GREY, linewidth=0.8)
    if spec.margin:
        plot.axvspan(-spec.margin, spec.margin, color=marks.PALE, zorder=0)


def forest(spec: FigureSpec) -> Figure:
    """An interval for each row, marked by its verdict, with its text at the right."""
    data = spec.data
    y = np.arange(len(data))
    figure, (plot,) = marks.canvas(1.1 + 0.29 * len(data))
    marked = data.get("mark", data.verdict)
    verdicts = [verdict for verdict in _VERDICTS if (marked == verdict).any()]
    handles = []
    for verdict in verdicts:
        own = (marked == verdict).to_numpy()
        colour, shape, filling = _VERDICTS[verdict]
        plot.hlines(y[own], data.low[own], data.high[own], color=colour, linewidth=1.4)
        handles += plot.plot(
            data.value[own], y[own], shape, color=colour, markerfacecolor=filling, markersize=6
        )
    _guides(plot, spec)
    marks.name_rows(plot, data.row.tolist())
    texts = plot.secondary_yaxis("right")
    texts.set_ticks(y, [marks.short(text) for text in data.text])
    texts.tick_params(length=0)
    texts.spines["right"].set_visible(False)
    figure.supxlabel(marks.short(spec.label, 90), fontsize=9)
    marks.legend(figure, verdicts, handles)
    return figure


def heat(spec: FigureSpec) -> Figure:
    """A table of numbers, coloured by their size. Only a gap gets its full colour."""
    data = spec.data
    rows = _distinct(data, "row")
    columns = _distinct(data, "column")
    figure, (plot,) = marks.canvas(1.9 + 0.23 * len(rows))
    limit = max(
        data.value[data.verdict == "gap"].abs().max(), 2 * (spec.margin or 0), key=np.nan_to_num
    )
    for cell in data.to_dict("records"):
        x = columns.index(cell["column"])
        y = rows.index(cell["row"])
        is_gap = cell["verdict"] == "gap"
        strength = 0.25 + 0.5 * min(abs(cell["value"]) / limit, 1) if is_gap else 0
        colour = marks.colour(int(cell["value"] > 0)), strength
        plot.bar(x, 0.92, 0.96, y - 0.46, facecolor=colour, edgecolor=marks.PALE)
        style: dict[str, Any] = {"weight": "bold"} if is_gap else {"color": marks.GREY}
        size = 7 if len(columns) > 6 else 9
        plot.text(x, y, cell["text"], ha="center", va="center", fontsize=size, **style)
    marks.name_rows(plot, rows)
    slant: dict[str, Any] = {}
    if len(columns) > 7:
        slant = {"rotation": 90}
    elif len(columns) > 4:
        slant = {"rotation": 40, "ha": "left", "rotation_mode": "anchor"}
    plot.set_xticks(
        range(len(columns)), [marks.short(name, 26) for name in columns], fontsize=8, **slant
    )
    plot.set_xlim(-0.5, len(columns) - 0.5)
    plot.tick_params(length=0, labeltop=True, labelbottom=False)
    plot.grid(False)
    plot.spines[:].set_visible(False)
    figure.supxlabel(marks.short(spec.label, 90), fontsize=9)
    return figure


def boxes(spec: FigureSpec) -> Figure:
    """Box plots, with the mean marked."""
    rows = _distinct(spec.data, "row")
    series = _distinct(spec.data, "series")
    figure, (plot,) = marks.canvas(marks.height_for(len(rows), 2 * len(series)))
    records: Any = spec.data.rename(columns=_BOX_PARTS).to_dict("records")
    for box in records:
        i = series.index(box["series"])
        y = rows.index(box["row"]) + 1.3 * marks.offset(i, len(series))
        parts: Any = plot.bxp(
            [box],
            [y],
            widths=min(0.26, 0.6 / len(series)),
            orientation="horizontal",
            manage_ticks=False,
        )
        setp(parts["fliers"], marker=".", markersize=3)
        for lines in parts.values():
            setp(lines, color=marks.colour(i), markeredgecolor=marks.colour(i))
        plot.plot(box["mean"], y, marks.shape(i), color=marks.colour(i), markersize=5)
    marks.name_rows(plot, rows)
    plot.set_xlabel(marks.short(spec.label, 70))
    if len(series) > 1:
        marks.legend(figure, series)
    return figure


def bars(spec: FigureSpec) -> Figure:
    """Stacked bars: a bar for each row of the data, and a part for each further column."""
    table = spec.data.set_index("row")
    figure, (plot,) = marks.canvas(marks.height_for(len(table)))
    left = np.zeros(len(table))
    handles = []
    for i, name in enumerate(table.columns):
        drawn: Any = plot.barh(range(len(table)), table[name], 0.7, left, color=marks.colour(i))
        setp(drawn, hatch=marks.hatch(i), edgecolor="white", linewidth=0)
        handles.append(drawn)
        left += table[name].to_numpy(float)
    marks.name_rows(plot, table.index.tolist())
    plot.set_xlabel(marks.short(spec.label, 70))
    marks.legend(figure, table.columns.tolist(), handles)
    return figure


def scatter(spec: FigureSpec) -> Figure:
    """Panels of points, which may be hollow or have intervals, and perhaps a line."""
    names = _distinct(spec.data, "panel")
    series = _distinct(spec.data[spec.data.mark != "line"], "series")
    figure, grid = marks.canvas(3.3, 1, len(names))
    for plot, name in zip(grid, names, strict=True):
        table = spec.data[spec.data.panel == name]
        for (label, mark), own in table.groupby(["series", "mark"], sort=False):
            if mark == "line":
                plot.plot(own.x, own.y, color="black")
                continue
            i = series.index(label)
            filling = "none" if mark == "hollow" else "full"
            plot.vlines(own.x, own.low, own.high, color=marks.colour(i), linewidth=0.8, alpha=0.6)
            plot.plot(
                own.x, own.y, marks.shape(i), color=marks.colour(i), fillstyle=filling, markersize=4
            )
        if spec.zero:
            plot.axhline(0, color=marks.GREY, linewidth=0.8)
        first = table.iloc[0]
        plot.set(
            title=marks.short(name, 45),
            xlabel=marks.short(first.x_label, 70),
            ylabel=marks.short(first.y_label, 45),
        )
    marks.legend(figure, series)
    return figure
