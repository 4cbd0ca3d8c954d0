"""One function for each kind of figure. `audits.figures` says what data each one takes."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from biasaudit.audits.section import FigureSpec
from biasaudit.report import marks

_ACROSS = 3  # panels
_VERDICTS = {  # colour, shape and filling
    "gap": (marks.colour(1), "D", marks.colour(1)),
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
    names, series = _distinct(data, "panel"), _distinct(data, "series")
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
    place, jitter = {row: i for i, row in enumerate(rows)}, np.random.default_rng(0)
    for i, name in enumerate(series):
        own, colour, shape = table[table.series == name], marks.colour(i), marks.shape(i)
        y, dot = own.row.map(place).to_numpy(float) + marks.offset(i, len(series)), own["dot"]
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
    data, y = spec.data, np.arange(len(spec.data))
    figure, (plot,) = marks.canvas(1.1 + 0.29 * len(data))
    verdicts = [verdict for verdict in _VERDICTS if (data.verdict == verdict).any()]
    handles = []
    for verdict in verdicts:
        own, (colour, shape, filling) = (data.verdict == verdict).to_numpy(), _VERDICTS[verdict]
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
    rows, columns = _distinct(data, "row"), _distinct(data, "column")
    figure, (plot,) = marks.canvas(1.9 + 0.23 * len(rows))
    limit = max(
        data.value[data.verdict == "gap"].abs().max(), 2 * (spec.margin or 0), key=np.nan_to_num
    )
    for cell in data.to_dict("records"):
        x, y, is_gap = (
            columns.index(cell["column"]),
            rows.index(cell["row"]),
            cell["verdict"] == "gap",
        )
        strength = 0.25 + 0.5 * min(abs(cell["value"]) / limit, 1) if is_gap else 0
        colour = to_rgba(marks.colour(int(cell["value"] > 0)), strength)
        plot.add_patch(
            Rectangle((x - 0.48, y - 0.46), 0.96, 0.92, facecolor=colour, edgecolor=marks.PALE)
        )
        style: dict[str, Any] = {"weight": "bold"} if is_gap else {"color": marks.GREY}
        plot.text(
            x,
            y,
            cell["text"],
            ha="center",
            va="center",
            fontsize=7 if len(columns) > 6 else 9,
            **style,
        )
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
    rows, series = _distinct(spec.data, "row"), _distinct(spec.data, "series")
    figure, (plot,) = marks.canvas(marks.height_for(len(rows), 2 * len(series)))
    for box in spec.data.to_dict("records"):
        i = series.index(box["series"])
        y, line = (
            rows.index(box["row"]) + 1.3 * marks.offset(i, len(series)),
            {"color": marks.colour(i)},
        )
        names = {
            "whislo": "low",
            "q1": "q1",
            "med": "median",
            "q3": "q3",
            "whishi": "high",
            "fliers": "outliers",
        }
        lines: dict[str, Any] = dict.fromkeys(
            ["boxprops", "whiskerprops", "capprops", "medianprops"], line
        )
        plot.bxp(
            [{theirs: box[ours] for theirs, ours in names.items()}],
            positions=[y],
            widths=min(0.26, 0.6 / len(series)),
            orientation="horizontal",
            manage_ticks=False,
            flierprops={"marker": ".", "markersize": 3, "markeredgecolor": marks.colour(i)},
            **lines,
        )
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
    left, handles = np.zeros(len(table)), []
    for i, name in enumerate(table.columns):
        style: dict[str, Any] = {
            "color": marks.colour(i),
            "hatch": marks.hatch(i),
            "edgecolor": "white",
        }
        handles.append(plot.barh(range(len(table)), table[name], 0.7, left, linewidth=0, **style))
        left += table[name].to_numpy(float)
    marks.name_rows(plot, table.index.tolist())
    plot.set_xlabel(spec.label)
    marks.legend(figure, table.columns.tolist(), handles)
    return figure


def scatter(spec: FigureSpec) -> Figure:
    """Panels of points, which may be hollow or have intervals, and perhaps a line."""
    names, series = (
        _distinct(spec.data, "panel"),
        _distinct(spec.data[spec.data.mark != "line"], "series"),
    )
    figure, grid = marks.canvas(3.3, 1, len(names))
    for plot, name in zip(grid, names, strict=True):
        table = spec.data[spec.data.panel == name]
        for (label, mark), own in table.groupby(["series", "mark"], sort=False):
            if mark == "line":
                plot.plot(own.x, own.y, color="black")
                continue
            i, filling = series.index(label), "none" if mark == "hollow" else "full"
            plot.vlines(own.x, own.low, own.high, color=marks.colour(i), linewidth=0.8, alpha=0.6)
            plot.plot(
                own.x, own.y, marks.shape(i), color=marks.colour(i), fillstyle=filling, markersize=4
            )
        if spec.zero:
            plot.axhline(0, color=marks.GREY, linewidth=0.8)
        labels = marks.short(table.x_label.iloc[0], 70), marks.short(table.y_label.iloc[0], 45)
        plot.set(title=name, xlabel=labels[0], ylabel=labels[1])
    marks.legend(figure, series)
    return figure
