"""Write an audit's report, tables and figures into a folder."""

from collections.abc import Iterable
from pathlib import Path

from matplotlib.figure import Figure

from biasaudit.audits.audit import INLINE_ROWS, OWNER, Audit, write_audit
from biasaudit.errors import InputError
from biasaudit.io import folders
from biasaudit.io.decoding import PathLike
from biasaudit.io.writing import safe_name, write_csv
from biasaudit.report import page
from biasaudit.report.figures import draw_figures, styled
from biasaudit.report.latex import write_latex
from biasaudit.report.paper import write_for_a_paper
from biasaudit.report.tables import is_marked


def write_report(audit: Audit, folder: PathLike) -> Path:
    """Write report.html, audit.json, the tables as CSV and LaTeX, and the figures as SVG and PDF.

    The report takes the place of an earlier one in the folder, as a whole. No other file is ever
    replaced or removed: one that is in the way raises an `InputError`.

    Parameters
    ----------
    audit
        A new audit, or one that was loaded.
    folder
        Where to write. It is made if it does not exist.

    Returns
    -------
    Path
        Of report.html, which needs no other file and no network.
    """
    if not isinstance(audit, Audit):
        raise InputError(f"write_report takes an Audit; got {type(audit).__name__}.")
    folder = Path(folder)
    require_room(folder, audit.tables)
    with folders.replacing(folder, OWNER) as scratch:
        write_audit(audit, scratch)
        _write_tables(audit, scratch)
        text = page.render(audit, _write_figures(audit, scratch / "figures"))
        (scratch / "report.html").write_text(text, encoding="utf-8", errors="replace")
    return folder / "report.html"


def require_room(folder: Path, tables: Iterable[str]) -> None:
    """Raise if a report with these tables would meet files of the user's."""
    folders.require_free(
        folder, OWNER, [*OWNER.last, *(f"{safe_name(name)}.csv" for name in tables)]
    )


def _write_tables(audit: Audit, folder: Path) -> None:
    (folder / "latex").mkdir()
    for name, table in audit.tables.items():
        write_csv(table, folder / f"{safe_name(name)}.csv")
        if len(table) <= INLINE_ROWS and not table[:1].map(is_marked).any(axis=None):
            write_latex(table, folder / f"latex/{safe_name(name)}.tex")
    write_for_a_paper(audit, folder / "latex")


def _write_figures(audit: Audit, folder: Path) -> dict[str, bytes]:
    """Write each figure twice, and return each as SVG."""
    folder.mkdir()
    images = {}
    with styled(audit):
        for name, figure in draw_figures(audit).items():
            svg = folder / f"{safe_name(name)}.svg"
            _fix_layout(figure)
            figure.savefig(svg, metadata={"Date": None, "Creator": None})
            figure.savefig(svg.with_suffix(".pdf"), metadata={"CreationDate": None})
            images[name] = svg.read_bytes()
    return images


def _fix_layout(figure: Figure) -> None:
    """Lay a figure out once. The solver's last digits vary, and would change the file's bytes."""
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    for plot in figure.axes:
        left, bottom, width, height = (round(x, 4) for x in plot.get_position().bounds)
        plot.set_position((left, bottom, width, height))
