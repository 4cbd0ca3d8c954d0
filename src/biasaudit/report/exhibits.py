"""The tables that the page shows, in words and units for a reader."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from biasaudit.audits.audit import Audit
from biasaudit.audits.wording import scale_of
from biasaudit.report.captions import OWN, SHARED, Caption
from biasaudit.report.selection import largest_deltas, select

_MOST_ROWS = 400
_IN_UNITS = (
    "estimate gap difference ci_low ci_high detectable gap_min gap_max mean_a mean_b".split()
)
_PERCENT = "wer share coverage mean sd gap_range gap_sd wer_range".split()
_OF_DELTAS = "source measure words analysis gap ci_low ci_high p_adjusted verdict".split()
_UNSHOWN = ["section", "family", "se", "p_within", "p_beyond"]


@dataclass(frozen=True)
class Exhibit:
    key: str
    section: str
    title: str
    source: str  # the table that has every row
    header: list[str]
    rows: list[list[Any]]
    numeric: list[bool]
    more: int
    note: str


def _cell(column: str, value: Any, section: str) -> Any:
    if column == "alignment":
        return value
    if isinstance(value, list):
        return ", ".join(map(str, value))
    if pd.isna(value):
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return str(value) if column in ("unit", "speaker", "story", "id", "group") else f"{value:,}"
    if not isinstance(value, float):
        return str(value)
    if column in _IN_UNITS or column in _PERCENT:
        scale = scale_of(section if column in _IN_UNITS else "")
        return f"{value * scale.factor:.{scale.digits}f}".replace("-", "−")
    if column == "p" or column.startswith("p_"):
        return "<0.0001" if value < 1e-4 else f"{value:#.2g}"
    return (
        f"{value:,.0f}" if value.is_integer() or abs(value) >= 1000 else f"{value:.3g}"
    ).replace("-", "−")


def _exhibit(
    key: str, section: str, caption: Caption, source: str, table: pd.DataFrame
) -> Iterator[Exhibit]:
    if table.empty:
        return
    title, note = caption
    if "family" in table:
        families = table[["analysis", "family"]].drop_duplicates().to_numpy()
        note += "".join(f" {analysis.capitalize()}: {family}" for analysis, family in families)
    shown = table[:_MOST_ROWS].drop(columns=_UNSHOWN if section else _UNSHOWN[1:], errors="ignore")
    shown = shown.loc[:, [(shown[c].notna() & (shown[c].astype(str) != "")).any() for c in shown]]
    unit = scale_of(section).gap_unit.strip().replace("points", "%")
    suffix = dict.fromkeys(_IN_UNITS, f" ({unit})") | dict.fromkeys(_PERCENT, " (%)")
    header = [name.replace("_", " ") + suffix.get(name, "") for name in shown.columns]
    rows = [[_cell(str(c), v, section) for c, v in row.items()] for row in shown.to_dict("records")]
    numeric = [pd.api.types.is_numeric_dtype(kind) for kind in shown.dtypes]
    yield Exhibit(
        key, section, title, source, header, rows, numeric, len(table) - len(shown), note.strip()
    )


def exhibits(audit: Audit) -> Iterator[Exhibit]:
    """All of them. One without a section belongs with what was excluded."""
    if audit.kind == "stories" and len(deltas := largest_deltas(audit)):
        caption = Caption("The topics with the largest deltas")
        yield from _exhibit("deltas", "topics", caption, "gaps", deltas[_OF_DELTAS])
    for section, captions in OWN.items():
        for name, (title, note) in captions.items():
            table = select(audit, name)
            if name == "topic_stories" and len(table):
                words = audit.tables["topics"].set_index("measure").words
                table = table.assign(
                    measure=[f"{topic}: {', '.join(words[topic][:4])}" for topic in table.measure]
                )
            if name == "speaker_rates" and len(table) > _MOST_ROWS:
                cells = table.groupby(["system", "group"])
                each = max(_MOST_ROWS // cells.ngroups, 1)
                table, note = cells.head(each), f"The {each} highest rates of each group."
            caption = Caption(title, note.format(unit=audit.settings.get("unit")))
            yield from _exhibit(name, section, caption, name, table)
    for name, (title, note) in SHARED.items():
        table = select(audit, name)
        for section in table.section.unique() if len(table) else []:
            plan = scale_of(section).size(audit.settings.get("plan_for", 0))
            key = name if section == "wer" else f"{section}-{name}"
            caption = Caption(title, note.format(plan=plan))
            yield from _exhibit(key, section, caption, name, table[table.section == section])
