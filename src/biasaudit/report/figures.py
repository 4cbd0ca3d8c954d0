"""An audit's figures, drawn from their stored specifications."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from biasaudit.audits.audit import Audit
from biasaudit.audits.migrations import sections_of
from biasaudit.audits.section import FigureSpec
from biasaudit.errors import InputError, some
from biasaudit.report import fonts, kinds, marks


@contextmanager
def styled(audit: Audit) -> Iterator[None]:
    """Matplotlib makes some labels only as it saves, so saving needs the style too."""
    families, _ = fonts.families_for(specs_of(audit).values())
    style: dict[Any, Any] = marks.STYLE | {"font.family": [*families, "sans-serif"]}
    with mpl.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the page has a note on it
        yield


def specs_of(audit: Audit) -> dict[str, FigureSpec]:
    return {spec.name: spec for section in sections_of(audit) for spec in section.figures}


def draw_figures(audit: Audit) -> dict[str, Figure]:
    """Draw all the figures that an audit has the data for.

    Parameters
    ----------
    audit
        A new audit, or one that was loaded.

    Returns
    -------
    dict
        The matplotlib figures, by name.
    """
    with styled(audit):
        return {name: kinds.draw(spec) for name, spec in specs_of(audit).items()}


def draw_figure(audit: Audit, name: str) -> Figure:
    """One figure of an audit, as a matplotlib figure.

    Parameters
    ----------
    audit
        A new audit, or one that was loaded.
    name
        The figure's name, which is also that of its file in a report. A measure of your own has
        two: its name, and its name with "_gaps". The manual's page on reports lists the others.

    Returns
    -------
    Figure
        The figure, which you can restyle and save.
    """
    specs = specs_of(audit)
    if name not in specs:
        raise InputError(
            f'This audit has no data for a figure "{name}". Its figures are {some(specs, 40)}.'
        )
    with styled(audit):
        return kinds.draw(specs[name])
