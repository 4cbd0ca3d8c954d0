"""Write an audit's report, tables and figures into a folder."""

import io
from pathlib import Path

import pandas as pd

from biasaudit.audits.audit import FILE, INLINE_ROWS, Audit
from biasaudit.errors import InputError
from biasaudit.io import storage
from biasaudit.io.decoding import PathLike
from biasaudit.io.provenance import checksum
from biasaudit.io.writing import safe_name, staged, write_csv
from biasaudit.report import page
from biasaudit.report.figures import FIGURES, draw_figures, styled

_LONG_TABLE = 40  # rows: more than fit on a page


def write_report(audit: Audit, folder: PathLike) -> Path:
    """Write report.html, audit.json, the tables as CSV and LaTeX, and the figures as SVG and PDF.

    Nothing is replaced until everything is written. Tables and figures of an earlier audit in the
    folder are then removed; other files stay.

    Returns
    -------
    Path
        Of report.html, which needs no other file and no network.
    """
    if not isinstance(audit, Audit):
        raise InputError(
            "write_report takes what audit_stories or audit_asr returns; got "
            f"{type(audit).__name__}."
        )
    folder, images = Path(folder), {}
    for name in audit.tables:
        target = folder / f"{safe_name(name)}.csv"
        if target.is_file() and checksum(target) in {entry["sha256"] for entry in audit.inputs}:
            raise InputError(
                f"The report would replace its own input, {target}. Name another folder."
            )
    earlier = _files_of_earlier_audit(folder)
    with staged(folder) as scratch:
        for part in ("latex", "figures"):
            (scratch / part).mkdir()
        audit.save(scratch)
        for name, table in audit.tables.items():
            write_csv(table, scratch / f"{safe_name(name)}.csv")
            if len(table) <= INLINE_ROWS and name != "alignments":
                (scratch / "latex" / f"{safe_name(name)}.tex").write_text(
                    _latex(table), encoding="utf-8"
                )
        with styled():
            for name, figure in draw_figures(audit).items():
                figure.savefig(
                    svg := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None}
                )
                figure.set_layout_engine("none")  # it is laid out now
                figure.savefig(scratch / "figures" / f"{name}.pdf", metadata={"CreationDate": None})
                images[name] = svg.getvalue()
                (scratch / "figures" / f"{name}.svg").write_bytes(images[name])
        (scratch / "report.html").write_text(
            page.render(audit, images), encoding="utf-8", errors="replace"
        )
        stale = [path for path in earlier if not (scratch / path).exists()]
    for path in stale:
        (folder / path).unlink(missing_ok=True)
    return folder / "report.html"


def _files_of_earlier_audit(folder: Path) -> list[str]:
    try:
        record = storage.read_json("audit", folder / FILE)
        tables, figures = list(map(safe_name, record["tables"])), FIGURES[record["kind"]]
    except (InputError, KeyError, TypeError):
        return []
    return [
        *(
            pattern.format(name)
            for name in tables
            for pattern in ("{}.csv", "{}.parquet", "latex/{}.tex")
        ),
        *(f"figures/{name}.{kind}" for name in figures for kind in ("svg", "pdf")),
    ]


_LATEX = str.maketrans(
    {c: f"\\{c}" for c in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "−": "$-$"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "*": "{*}", "\n": " "}
)


def _latex(table: pd.DataFrame) -> str:
    """A booktabs table. pandas' own export leaves "<" and a row's opening "[" active."""

    def cell(value: object) -> str:
        text = (
            ", ".join(map(str, value))
            if isinstance(value, list)
            else ""
            if storage.plain(value) is None
            else value
        )
        return (
            f"{text:.4g}".replace("-", "−") if isinstance(text, float) else str(text)
        ).translate(_LATEX)

    kind = "longtable" if len(table) > _LONG_TABLE else "tabular"
    sides = "".join("r" if pd.api.types.is_numeric_dtype(dtype) else "l" for dtype in table.dtypes)
    header, *rows = (
        " & ".join(map(cell, row)) + r" \\"
        for row in [tuple(table.columns), *table.itertuples(index=False)]
    )
    lines = [
        rf"\begin{{{kind}}}{{{sides}}}",
        r"\toprule",
        header,
        r"\midrule",
        *rows,
        r"\bottomrule",
        rf"\end{{{kind}}}",
    ]
    return "\n".join(lines) + "\n"
