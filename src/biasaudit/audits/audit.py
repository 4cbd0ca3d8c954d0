"""A finished audit: tables of results, and all that is needed to say how they were made."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from biasaudit.audits import released
from biasaudit.audits.section import FigureSpec, Section, TableSpec
from biasaudit.audits.summary import COLUMNS, covers_enough
from biasaudit.audits.wording import COUNTERFACTUAL, p_text
from biasaudit.errors import InputError
from biasaudit.io import folders, storage
from biasaudit.io.decoding import PathLike
from biasaudit.io.writing import safe_name
from biasaudit.results import PRINTED_ROWS, Printable
from biasaudit.stats.verdicts import BEYOND, TOO_LITTLE, WITHIN

FILE = "audit.json"
INLINE_ROWS = 2_000  # a longer table is stored beside the JSON file, as Parquet
_PLACE = ["section", "analysis", "source", "system"]
_PRINTED = "title source a b gap ci_low ci_high p_adjusted verdict analysed".split()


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
        return self.tables.get("summary", pd.DataFrame(columns=COLUMNS))

    @property
    def gate(self) -> str | None:
        """The verdict against the margin, or None if no margin was given.

        It covers the gaps of the leading analysis, and those of counterfactual prompts. It is
        "beyond the margin" if any of them is, "within the margin" if all of them are and every
        source has some, and otherwise "not enough data". A measure says nothing of a source if it
        rests on under half of its items, or of one group's. With a baseline recogniser it
        covers the other systems' gaps, and how much worse each group got.
        """
        if not (margins := self.settings.get("margins")):
            return None
        gaps = self.tables.get("gaps", pd.DataFrame()).reindex(columns=[*_PLACE, "margin_verdict"])
        gaps = gaps[
            gaps.section.isin(list(margins))
            & gaps.analysis.isin([self.settings["leading"], COUNTERFACTUAL])
        ]
        if "changes" in self.tables:
            changes = self.tables["changes"].query("of == 'group'").assign(section="wer")
            changes = changes.reindex(columns=gaps.columns) if "wer" in margins else gaps[:0]
            candidates = gaps[gaps.system != self.settings["baseline"]]
            gaps = pd.concat([candidates, changes], ignore_index=True)
        gaps = gaps.assign(margin_verdict=gaps.margin_verdict.mask(self._rests_on_too_little(gaps)))
        if (gaps.margin_verdict == BEYOND).any():
            return BEYOND
        sources = self.settings.get("sources", len(self.tables.get("sources", [0])))
        complete = len(gaps[["section", "source"]].drop_duplicates()) == len(margins) * sources
        return WITHIN if complete and (gaps.margin_verdict == WITHIN).all() else TOO_LITTLE

    def _rests_on_too_little(self, gaps: pd.DataFrame) -> "pd.Series[bool]":
        if "analysed" not in self.tables:
            return pd.Series(False, gaps.index)
        analysed = self.tables["analysed"]
        places = analysed.reindex(columns=_PLACE).astype(object).fillna("").apply(tuple, axis=1)
        enough = {place: covers_enough(rows) for place, rows in analysed.groupby(places)}
        own = gaps[_PLACE].astype(object).fillna("").itertuples(index=False)
        return pd.Series([not enough.get(tuple(place), True) for place in own], gaps.index, bool)

    def _sections(self) -> dict[str, pd.DataFrame | str]:
        opening = opening_of(self)
        return {
            "compared": opening.compared,
            "answer": "\n".join(f"- {sentence}" for sentence in opening.answer),
            "cautions": "\n".join(f"- {sentence}" for sentence in opening.cautions),
            "summary": _in_brief(self.summary),
            "against the margin": self.gate or "",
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
            sections = list(map(_section_from, record.get("sections", [])))
            return cls(record["kind"], tables, **rest, remark=record["remark"], sections=sections)
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(
                f"{path} is damaged ({error!r}). Restore it, or make it again."
            ) from None


def _in_brief(summary: pd.DataFrame) -> pd.DataFrame:
    """The summary's main columns, as text that fits a terminal."""
    if len(summary) > PRINTED_ROWS:  # only some are printed, so the clearest go first
        summary = summary.sort_values(["p_adjusted", "p"])
    table = summary[_PRINTED].rename(columns={"title": "measure"})
    if table.source.nunique() == 1:
        table = table.drop(columns="source")
    forms = dict.fromkeys(["gap", "ci_low", "ci_high"], "{:.3g}".format) | {
        "p_adjusted": lambda p: p_text(p).removeprefix("p ").removeprefix("= "),
        "analysed": "{:.0%}".format,
    }
    for name, form in forms.items():
        table[name] = ["" if pd.isna(value) else form(value) for value in table[name]]
    return table


def sections_of(audit: Audit) -> list[Section]:
    """An audit's sections. Those of one that was stored without any are made from its tables."""
    return audit.sections or released.sections(audit.kind, audit.tables, audit.settings)


class Opening(NamedTuple):
    """What a report, the command and a notebook all start with."""

    compared: str
    answer: list[str]
    cautions: list[str]  # on what could not be measured


def opening_of(audit: Audit) -> Opening:
    """An audit with no summary in words answers with its leading findings."""
    sections, findings = sections_of(audit), audit.findings[audit.findings.headline]
    compared = " ".join(s.introduction for s in sections if not s.title and s.introduction)
    answer = [sentence for section in sections for sentence in section.sentences]
    if not answer:
        return Opening(compared, findings.sentence.tolist(), [])
    return Opening(compared, answer, findings.sentence[findings.analysis == ""].tolist())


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


def as_stored(section: Section) -> Section:
    """A section as it will be after saving and loading, so that both are drawn alike."""
    return _section_from(storage.plain(_section_record(section)))


def _section_record(section: Section) -> dict[str, Any]:
    def with_data(spec: FigureSpec | TableSpec) -> dict[str, Any]:
        return vars(spec) | {"data": None if spec.data is None else storage.table_record(spec.data)}

    figures, captions = map(with_data, section.figures), map(with_data, section.captions)
    return vars(section) | {"figures": list(figures), "captions": list(captions)}


def _section_from(record: dict[str, Any]) -> Section:
    def with_data(spec: dict[str, Any]) -> dict[str, Any]:
        return spec | {"data": spec["data"] and storage.table_from(spec["data"])}

    figures = [FigureSpec(**with_data(spec)) for spec in record["figures"]]
    captions = [TableSpec(**with_data(spec)) for spec in record["captions"]]
    return replace(Section(**record), figures=figures, captions=captions)


def _released_files(folder: Path) -> list[str]:
    """What release 0.1 wrote into a folder. Its only record is audit.json."""
    audit, page = Audit.load(folder), folder / "report.html"
    long = [safe_name(name) for name, table in audit.tables.items() if len(table) > INLINE_ROWS]
    files = [FILE, *(f"{name}.parquet" for name in long)]
    if not page.is_file() or b'<section id="verdicts">' not in page.read_bytes():
        return files
    names = list(map(safe_name, audit.tables))
    figures = [figure.name for section in sections_of(audit) for figure in section.figures]
    files += [page.name, *(f"{name}.csv" for name in names)]
    files += [f"latex/{name}.tex" for name in names if name not in long]
    return files + [f"figures/{name}.{kind}" for name in figures for kind in ("svg", "pdf")]


OWNER = folders.Owner("audit", last=["report.html", FILE], released_files=_released_files)
