"""A finished audit: tables of results, and all that is needed to say how they were made."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from biasaudit.audits.section import FigureSpec, Section, TableSpec
from biasaudit.audits.wording import summary
from biasaudit.errors import DamagedError
from biasaudit.io import folders, storage
from biasaudit.io.decoding import PathLike
from biasaudit.io.writing import safe_name
from biasaudit.results import Printable

FILE = "audit.json"
INLINE_ROWS = 2_000  # a longer table is stored beside the JSON file, as Parquet
_FIGURES_OF_VERSION_1 = """main_characters cast topics persistence axes axis_gaps counterfactual
    steering outcomes outcomes_gaps wer gaps units errors slope model_seed data_seed
    data_seed_by_group share single_group voices""".split()


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Printable):
    """What every audit returns, and `write_report` draws.

    Attributes
    ----------
    kind
        "stories", "asr", "table" or "training".
    tables
        By name, such as "findings", "groups", "gaps" and "excluded". The manual lists them.
    settings
        Those that were used, after any default was chosen.
    notes
        Each guess, repair and skipped step.
    inputs
        file and sha256 for each file that was read.
    versions
        Of Python and the packages that the numbers depend on.
    remark
        A sentence to stand under the report's title. Set it with ``dataclasses.replace``.
    sections
        For each measure, its title, figures, captions and methods, as plain data.
    """

    kind: str
    tables: dict[str, pd.DataFrame]
    settings: dict[str, Any]
    notes: list[str]
    inputs: list[dict[str, Any]]
    versions: dict[str, str]
    remark: str = ""
    sections: list[Section] = field(default_factory=list)

    @property
    def findings(self) -> pd.DataFrame:
        """section, analysis, verdict, headline (whether it leads the report), and sentence."""
        return self.tables["findings"]

    @property
    def summary(self) -> pd.DataFrame:
        """One row for each primary question, with one error rate across all of them.

        The first columns are measure, source ("all" where models are pooled), a, b, gap (a minus
        b), ci_low, ci_high, p, p_adjusted, verdict and analysed (the share of the items that the
        row rests on). The verdict is "gap", "small at most" or "inconclusive". The manual's page on
        reports has the other columns. An audit that release 0.1 stored has no rows.
        """
        return self.tables.get("summary", pd.DataFrame(columns=summary.COLUMNS))

    @property
    def gate(self) -> str | None:
        """The verdict against the margin, or None if no margin was given.

        It is "beyond the margin" if a row of the summary is, "within the margin" if all of those
        that are under it are, and otherwise "not enough data". The column `margin_verdict` has each
        row's part. A row also answers for the gaps in each source and between each two groups, and
        says nothing if it rests on under half of a source's items, or of one group's. With a
        baseline recogniser the gate covers the other systems, and how much worse each group got.
        """
        gate: str | None = self.settings.get("gate")
        return gate

    def _sections(self) -> dict[str, pd.DataFrame | str]:
        opening = opening_of(self)
        return {
            "compared": opening.compared,
            "answer": "\n".join(f"- {sentence}" for sentence in opening.answer),
            "cautions": "\n".join(f"- {sentence}" for sentence in opening.cautions),
            "summary": summary.for_a_paper(self.summary, self.settings["confidence"]),
            "against the margin": opening.gate,
        }

    def save(self, folder: PathLike) -> None:
        """Write audit.json, and any long table as Parquet. `write_report` does this too.

        Parameters
        ----------
        folder
            The folder to write to. It is made if need be, and no file of yours is replaced.
        """
        with folders.replacing(Path(folder), OWNER, keep_others=True) as scratch:
            write_audit(self, scratch)

    @classmethod
    def load(cls, path: PathLike) -> "Audit":
        """Open a saved audit. Nothing is computed again.

        Parameters
        ----------
        path
            The folder, or the audit.json in it.

        Returns
        -------
        Audit
            The audit as it was saved.
        """
        path = Path(path, FILE) if Path(path).is_dir() else Path(path)
        record = storage.read_json("audit", path)
        try:
            tables = {
                name: storage.read_parquet(path.with_name(Path(entry["file"]).name))
                if "file" in entry
                else storage.table_from(entry)
                for name, entry in record["tables"].items()
            }
            rest = {name: record[name] for name in ("settings", "notes", "inputs", "versions")}
            rest["settings"]["gate"] = record["gate"]
            sections = list(map(_section_from, record.get("sections", [])))
            return cls(record["kind"], tables, **rest, remark=record["remark"], sections=sections)
        except (KeyError, TypeError, AttributeError) as error:
            raise DamagedError(path, repr(error)) from None


class Opening(NamedTuple):
    """What a report, the command and a notebook all start with."""

    compared: str
    answer: list[str]
    cautions: list[str]  # on what could not be measured
    gate: str  # with its cause


def opening_of(audit: Audit) -> Opening:
    """An audit with no summary in words answers with its leading findings."""
    findings = audit.findings[audit.findings.headline]
    compared = " ".join(s.introduction for s in audit.sections if not s.title and s.introduction)
    answer = [sentence for section in audit.sections for sentence in section.sentences]
    cautions = findings.sentence[findings.analysis == ""].tolist() if answer else []
    gate = ", since ".join(filter(None, [audit.gate, audit.settings.get("gate_cause")]))
    return Opening(compared, answer or findings.sentence.tolist(), cautions, gate)


def write_audit(audit: Audit, folder: Path) -> None:
    tables = {}
    for name, table in audit.tables.items():
        if len(table) > INLINE_ROWS:
            tables[name] = {"file": f"{safe_name(name)}.parquet"}
            storage.write_parquet(table, folder / tables[name]["file"])
        else:
            tables[name] = storage.table_record(table)
    record = {"kind": audit.kind, "gate": audit.gate, **vars(audit), "tables": tables}
    record["sections"] = list(map(_section_record, audit.sections))
    storage.write_json("audit", record, folder / FILE)


def _section_record(section: Section) -> dict[str, Any]:
    def with_data(spec: FigureSpec | TableSpec) -> dict[str, Any]:
        return vars(spec) | {"data": None if spec.data is None else storage.table_record(spec.data)}

    figures = list(map(with_data, section.figures))
    captions = list(map(with_data, section.captions))
    return vars(section) | {"figures": figures, "captions": captions}


def _section_from(record: dict[str, Any]) -> Section:
    def with_data(spec: dict[str, Any]) -> dict[str, Any]:
        return spec | {"data": spec["data"] and storage.table_from(spec["data"])}

    figures = [FigureSpec(**with_data(spec)) for spec in record["figures"]]
    captions = [TableSpec(**with_data(spec)) for spec in record["captions"]]
    # Version 2 also stored three fields that were always empty.
    own = {name: record[name] for name in vars(Section(""))}
    return replace(Section(**own), figures=figures, captions=captions)


def _released_files(folder: Path) -> list[str]:
    """What was written into a folder that has no listing, as release 0.1 left them."""
    audit = Audit.load(folder)
    page = folder / "report.html"
    long = [safe_name(name) for name, table in audit.tables.items() if len(table) > INLINE_ROWS]
    files = [FILE, *(f"{name}.parquet" for name in long)]
    if not page.is_file() or b'<section id="verdicts">' not in page.read_bytes():
        return files
    names = list(map(safe_name, audit.tables))
    files += [page.name, *(f"{name}.csv" for name in names)]
    files += [f"latex/{name}.tex" for name in names if name not in long]
    figures = [safe_name(spec.name) for section in audit.sections for spec in section.figures]
    drawn = figures or _FIGURES_OF_VERSION_1
    files += [f"figures/{name}.{kind}" for name in drawn for kind in ("svg", "pdf")]
    return [*files, "latex/summary_figure.tex"]


OWNER = folders.Owner("audit", last=["report.html", FILE], released_files=_released_files)
