"""Write text and tables as LaTeX in which nothing of the user's is a command."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from biasaudit.io.labels import without_controls

_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "#$%&_{}"}
    | {"\\": r"\textbackslash ", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "−": "$-$"}
    | {"[": "{[}", "*": "{*}"}  # these two are active at the start of a row
)
_BEYOND_PDFLATEX = re.compile("[^\0-~À-ÏÑ-Ýß-ïñ-ý‘’“”–—…°±]")
_ENGINE = "% Some letters here need LuaLaTeX or XeLaTeX, and a font that has them (see fontspec).\n"
_ROWS_ON_A_PAGE = 40


def latex_text(text: object) -> str:
    """Text as LaTeX that prints it, without control characters or marks of direction."""
    return without_controls(str(text)).translate(_LATEX)


def with_engine(latex: str) -> str:
    """LaTeX after a comment that names the engine it needs, if pdfLaTeX will not do."""
    return _ENGINE + latex if _BEYOND_PDFLATEX.search(latex) else latex


def write_latex(table: pd.DataFrame, path: Path) -> None:
    """Write a booktabs table in which all text is inert. A long one runs over pages."""
    sides = "".join("r" if pd.api.types.is_numeric_dtype(kind) else "l" for kind in table.dtypes)
    style = table.astype(object).map(_as_text).rename(columns=str).style.hide()
    style.format(latex_text).format_index(latex_text, axis=1)
    environment = "longtable" if len(table) > _ROWS_ON_A_PAGE else None
    latex = style.to_latex(column_format=sides, hrules=True, environment=environment)
    path.write_text(with_engine(latex), encoding="utf-8", errors="replace")


def _as_text(value: Any) -> str:
    if pd.api.types.is_list_like(value):
        return ", ".join(map(str, value))
    if pd.isna(value):
        return ""
    return f"{value:.4g}".replace("-", "−") if isinstance(value, float) else str(value)
