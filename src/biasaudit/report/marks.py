"""The marks that all figures are made of. Series differ in shape as well as in colour."""

import re
import textwrap
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from biasaudit.io.labels import without_controls

# Okabe and Ito's palette, which people with any kind of colour vision can tell apart.
_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#000000", "#CC79A7", "#E69F00", "#56B4E9"]
_SHAPES = "os^DvP*X"
_HATCHES = ["", "////", "....", "xxxx", "\\\\\\\\"]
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
GREY = "#555555"
PALE = "#e8e8e8"
_WIDTH = 6.6  # inches: a figure fits on a page
_TALLEST = 9.0
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")


def colour(series: int) -> str:
    return _COLOURS[series % len(_COLOURS)]


def shape(series: int) -> str:
    return _SHAPES[series % len(_SHAPES)]


def hatch(series: int) -> str:
    return _HATCHES[series % len(_HATCHES)]


def short(label: object, width: int = 30, lines: int = 2) -> str:
    """A label on a few lines, without control characters, which SVG cannot hold.

    One that is too long loses its middle, since names often differ only at the end.
    """
    text = without_controls(str(label))
    if len(text) > (room := width * lines):
        text = f"{text[: room // 2 - 1]}…{text[-room // 2 :]}"
    return "\n".join(map(in_written_order, textwrap.wrap(text, width))) or " "


def in_written_order(text: str) -> str:
    """Text in which no label turns its neighbours round: "a − b" has a on the left in Arabic."""
    text = re.sub("[\u202a-\u202e\u2066-\u2069]", "", text)
    if not _RIGHT_TO_LEFT.search(text):
        return text
    return re.sub("^|(?= [−&] )", "\N{LEFT-TO-RIGHT MARK}", text)


def canvas(
    height: float, rows: int = 1, columns: int = 1, **options: Any
) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(_WIDTH, min(height, _TALLEST)), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False, **options).flat)


def height_for(rows: int, series: int = 1) -> float:
    return 1.0 + rows * max(0.34, 0.13 * series + 0.1)


def legend(figure: Figure, series: Sequence[Any], handles: Sequence[Any] = ()) -> None:
    handles = handles or [
        Line2D([], [], color=colour(i), marker=shape(i), linestyle="") for i in range(len(series))
    ]
    labels = [short(name, 44, 3) for name in series]
    widest = max(len(line) for label in labels for line in label.splitlines())
    columns = min(len(series), max(100 // (widest + 8), 1))
    figure.legend(handles, labels, loc="outside upper center", ncols=columns)
    more = sum(label.count("\n") + 1 for label in labels) / columns - 1
    figure.set_figheight(min(figure.get_figheight() + 0.18 * more, _TALLEST))


def name_rows(plot: Axes, rows: Sequence[Any]) -> None:
    plot.set_yticks(range(len(rows)), [short(row, 40) for row in rows])
    plot.set_ylim(len(rows) - 0.5, -0.5)
    plot.tick_params(axis="y", length=0)
    plot.grid(axis="x")


def offset(series: int, of: int) -> float:
    return (series - (of - 1) / 2) * min(0.26, 0.75 / of)
