"""The tables of an audit in the making."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import pandas as pd

from biasaudit.audits.audit import INLINE_ROWS, Audit
from biasaudit.audits.findings import describe
from biasaudit.io import storage
from biasaudit.io.provenance import inputs_of, notes_of, versions, warn
from biasaudit.stats.comparison import Comparison
from biasaudit.stats.verdicts import GAP, TOO_LITTLE

_FEW_CODES = 12
_LEADING = ["section", "analysis", "source", "system", "measure"]


class Ledger:
    """Collects rows under table names. `stratum` is the column that gaps are estimated within."""

    def __init__(self, kind: str, stratum: str) -> None:
        self.kind, self.stratum = kind, stratum
        self.settings: dict[str, Any] = {}
        self.notes: list[str] = []
        self._parts = defaultdict[str, list[pd.DataFrame]](list)

    def add(self, name: str, table: pd.DataFrame, **labels: Any) -> None:
        if len(table):
            part = table.assign(**labels)
            part.attrs = {}
            self._parts[name].append(part)

    def say(
        self,
        section: str,
        verdict: str,
        sentence: str,
        analysis: str = "",
        *,
        headline: bool = True,
    ) -> None:
        """Add a finding that is not one row of the gaps."""
        row = {"section": section, "analysis": analysis, "verdict": verdict, "headline": headline}
        self.add("findings", pd.DataFrame([row | {"sentence": sentence}]))

    def too_small(self, section: str, why: str) -> None:
        self.say(section, TOO_LITTLE, f"{section.capitalize()}: too small. {why}")

    def record(self, comparison: Comparison, **labels: Any) -> None:
        """Add a comparison's estimates, and what it left out."""
        self.add("groups", comparison.groups, **labels)
        self.add("gaps", comparison.gaps, **labels, family=comparison.family)
        self.add(
            "excluded", comparison.excluded, **{k: v for k, v in labels.items() if k != "measure"}
        )
        if comparison.groups.group.nunique() > 2:
            self.add("overall", comparison.overall, **labels)

    def record_differences(
        self, comparison: Comparison, baseline: Any = None, **labels: Any
    ) -> None:
        """Add the gaps between gaps. A baseline is the second of each of its pairs."""
        table = comparison.gap_differences()
        turned = (table["first"] == baseline).to_numpy()
        reverse = table.assign(
            first=table.second,
            second=table["first"],
            difference=-table.difference,
            ci_low=-table.ci_high,
            ci_high=-table.ci_low,
        )
        self.add("differences", pd.concat([reverse[turned], table[~turned]]), **labels)

    def record_variant(
        self, first: pd.DataFrame, again: pd.DataFrame, check: str, variant: str, **labels: Any
    ) -> None:
        """Add whether each of the first gaps keeps its verdict, and a gap its sign, in a rerun."""
        keys = [name for name in (self.stratum, "measure", "a", "b") if name in first]
        first = first[first.verdict != TOO_LITTLE]
        verdicts = first.columns.intersection(["verdict", "margin_verdict"]).tolist()
        rows = first[keys].merge(again[[*keys, "gap", "p_adjusted", *verdicts]], "left", keys)
        same_sign = rows.gap.to_numpy(float) * first.gap.to_numpy() > 0
        same = (rows[verdicts].to_numpy() == first[verdicts].to_numpy()).all(axis=1)
        survives = same & (same_sign | (rows.verdict != GAP))
        self.add("sensitivity", rows, check=check, variant=variant, survives=survives, **labels)

    def record_drop_one(
        self, comparison: Comparison, cluster: str, *, only_gaps: bool = False, **labels: Any
    ) -> None:
        rows = comparison.drop_one_cluster(only_gaps=only_gaps)
        rows = rows[rows.n_tried > 0].astype({"survives": bool, "most_influential": str})
        self.add("drop_one", rows, **labels, check=f"the removal of one {cluster}")

    def record_covariates(self, table: pd.DataFrame, names: list[str]) -> None:
        """Keep which covariates enter as straight lines, and doubt those that look like codes."""
        linear = [name for name in names if pd.api.types.is_numeric_dtype(table[name])]
        self.settings["adjust_linearly"] = linear
        for name in linear:
            if 2 < table[name].nunique() <= _FEW_CODES and name not in ("words", "tokens"):
                warn(
                    f'"{name}" was adjusted for as a number. If its values are codes, make '
                    "them text (--as-labels)."
                )

    def table(self, name: str) -> pd.DataFrame:
        table = pd.concat(self._parts[name], ignore_index=True)
        leading = [column for column in _LEADING if column in table]
        return table[[*leading, *table.columns.drop(leading)]]

    def finish(self, sources: Iterable[pd.DataFrame]) -> Audit:
        """The audit, with its findings in words and the records of the tables that it came from."""
        sources = list(sources)
        tables = {name: self.table(name) for name in self._parts}
        tables = {
            "findings": describe(tables.pop("findings", None), tables, self.settings, self.stratum),
            **tables,
        }
        # As they will be after saving and loading, so that both are drawn alike.
        tables = {
            name: storage.table_from(storage.table_record(table))
            if len(table) <= INLINE_ROWS
            else table
            for name, table in tables.items()
        }
        notes = [*(note for source in sources for note in notes_of(source)), *self.notes]
        inputs = [entry for source in sources for entry in inputs_of(source)]
        return Audit(
            self.kind,
            tables,
            storage.plain(self.settings),
            list(dict.fromkeys(notes)),
            inputs,
            versions(),
        )
