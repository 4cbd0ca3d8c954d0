"""The summary's table and figure as LaTeX floats, each with its caption."""

from pathlib import Path

from biasaudit.audits.audit import Audit
from biasaudit.report.latex import latex_text, with_engine, write_latex

_TABLE = r"""\begin{table*}
\centering\small
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%%
%s}
\caption{%s}
\end{table*}
"""
_FIGURE = r"""\begin{figure*}
\centering
\includegraphics[width=\linewidth]{figures/summary.pdf}
\caption{%s}
\end{figure*}
"""


def write_for_a_paper(audit: Audit, folder: Path) -> None:
    """Replace the summary's whole table, which no page could hold."""
    for section in (section for section in audit.sections if section.name == "summary"):
        spec = section.captions[0]
        if spec.data is None:  # it was stored by a release that had no such table
            return
        path = folder / "summary.tex"
        write_latex(spec.data, path)
        tabular = path.read_text(encoding="utf-8").strip()
        path.write_text(with_engine(_TABLE % (tabular, latex_text(spec.note))), encoding="utf-8")
        for figure in section.figures:
            text = with_engine(_FIGURE % latex_text(figure.caption))
            (folder / "summary_figure.tex").write_text(text, encoding="utf-8")
