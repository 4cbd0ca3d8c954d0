"""A finished audit: tables of results, and all that is needed to say how they were made."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from biasaudit.audits.wording import COUNTERFACTUAL
from biasaudit.errors import InputError
from biasaudit.io import storage
from biasaudit.io.decoding import PathLike
from biasaudit.io.writing import safe_name, staged
from biasaudit.results import Printable
from biasaudit.stats.verdicts import BEYOND, TOO_LITTLE, WITHIN

FILE = "audit.json"
INLINE_ROWS = 2_000  # a longer table is stored beside the JSON file, as Parquet


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Printable):
    """What `audit_stories`, `audit_asr` and `audit_training` return, and `write_report` draws.

    Attributes
    ----------
    kind
        "stories", "asr" or "training".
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
    """

    kind: str
    tables: dict[str, pd.DataFrame]
    settings: dict[str, Any]
    notes: list[str]
    inputs: list[dict[str, Any]]
    versions: dict[str, str]
    remark: str = ""

    @property
    def findings(self) -> pd.DataFrame:
        """section, analysis, verdict, headline (whether it leads the report), and sentence."""
        return self.tables["findings"]

    @property
    def gate(self) -> str | None:
        """The verdict against the margin, or None if no margin was given.

        It covers the gaps of the leading analysis, and those of counterfactual prompts. It is
        "beyond the margin" if any of them is, "within the margin" if all of them are and every
        source has some, and otherwise "not enough data".
        """
        if not (margins := self.settings.get("margins")):
            return None
        gaps = self.tables.get("gaps", pd.DataFrame()).reindex(
            columns=["section", "analysis", "source", "margin_verdict"]
        )
        gaps = gaps[
            gaps.section.isin(list(margins))
            & gaps.analysis.isin([self.settings["leading"], COUNTERFACTUAL])
        ]
        if (gaps.margin_verdict == BEYOND).any():
            return BEYOND
        sources = len(self.tables["sources"]) if "sources" in self.tables else 1
        complete = len(gaps[["section", "source"]].drop_duplicates()) == len(margins) * sources
        return WITHIN if complete and (gaps.margin_verdict == WITHIN).all() else TOO_LITTLE

    def _sections(self) -> dict[str, pd.DataFrame | str]:
        leading = self.findings.sentence[self.findings.headline]
        return {
            "findings": "\n".join(f"- {sentence}" for sentence in leading),
            "against the margin": self.gate or "",
            "tables": ", ".join(self.tables),
        }

    def save(self, folder: PathLike) -> None:
        """Write audit.json, and any long table as Parquet. `write_report` does this too."""
        with staged(Path(folder)) as scratch:
            tables = {}
            for name, table in self.tables.items():
                if len(table) > INLINE_ROWS:
                    tables[name] = {"file": f"{safe_name(name)}.parquet"}
                    storage.write_parquet(table, scratch / tables[name]["file"])
                else:
                    tables[name] = storage.table_record(table)
            record = {"kind": self.kind, "gate": self.gate, **vars(self), "tables": tables}
            storage.write_json("audit", record, scratch / FILE)

    @classmethod
    def load(cls, path: PathLike) -> "Audit":
        """Open a saved audit, given its folder or its audit.json. Nothing is computed again."""
        path = Path(path, FILE) if Path(path).is_dir() else Path(path)
        record = storage.read_json("audit", path)
        try:
            tables = {
                name: storage.read_parquet(path.with_name(Path(entry["file"]).name))
                if "file" in entry
                else storage.table_from(entry)
                for name, entry in record["tables"].items()
            }
            rest = (record[name] for name in ("settings", "notes", "inputs", "versions", "remark"))
            return cls(record["kind"], tables, *rest)
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(
                f"{path} is damaged ({error!r}). Restore it, or make it again."
            ) from None
