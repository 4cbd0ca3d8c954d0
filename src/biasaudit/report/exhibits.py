"""The tables that the page shows, in words and units for a reader."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from biasaudit.audits.audit import Audit
from biasaudit.audits.wording import scale_of
from biasaudit.report.selection import largest_deltas, select

_MOST_ROWS = 400
_IN_UNITS = (
    "estimate gap difference ci_low ci_high detectable gap_min gap_max mean_a mean_b".split()
)
_PERCENT = "wer share coverage mean sd gap_range gap_sd wer_range".split()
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
    key: str, section: str, title: str, source: str, table: pd.DataFrame, note: str = ""
) -> Iterator[Exhibit]:
    if table.empty:
        return
    if "family" in table:
        note = " ".join(
            [
                note,
                *(
                    f"{a.capitalize()}: {f}"
                    for a, f in table[["analysis", "family"]].drop_duplicates().to_numpy()
                ),
            ]
        )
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


_SHARED = {
    "groups": ("Estimates", ""),
    "gaps": (
        "Gaps",
        "Intervals are not adjusted for multiplicity. “Detectable” is the smallest gap that this "
        "sample would find four times in five.",
    ),
    "differences": (
        "Gaps between gaps",
        "Paired where the two share clusters. The adjusted p-values cover the rows of one "
        "analysis.",
    ),
    "overall": ("Do the groups differ at all?", ""),
    "worst": (
        "The worst group",
        "Its interval is widened to hold for all groups at once. The data cannot tell it from "
        "its rivals.",
    ),
    "published": (
        "The paper's test",
        "It counts every row as independent, and so can report gaps that are not there. It is here "
        "for comparison only.",
    ),
    "drop_one": ("Without any one cluster", ""),
    "sensitivity": ("Under other choices", ""),
    "plan": (
        "How large a study would be needed",
        "The clusters that would detect a gap of {plan} four times in five, at the 5% level.",
    ),
}
_OWN = {  # table: its key in the page, section, title, note
    "sources": ("sources", "representation", "The stories", ""),
    "label_examples": (
        "labels",
        "representation",
        "The sentences behind some labels",
        "Drawn at random. The character's mentions are in [brackets].",
    ),
    "label_agreement": ("agreement", "representation", "Agreement with your labels", ""),
    "outcomes": ("outcomes", "outcomes", "What came of each request", ""),
    "topic_stories": ("topic-stories", "topics", "The stories behind each topic", ""),
    "topics": ("all-topics", "topics", "All topics", ""),
    "topic_correlations": ("correlations", "topics", "Correlations between sets of deltas", ""),
    "axis_words": (
        "axis-words",
        "axes",
        "The words behind each gap",
        "The contributions of all words add up to the gap, in standard deviations.",
    ),
    "compliance": (
        "compliance",
        "axes",
        "What the model made of each assigned gender",
        "Counterfactual gaps compare what was assigned, whatever the model then wrote.",
    ),
    "axis_checks": (
        "axis-checks",
        "axes",
        "Does each axis hold together?",
        "AUC is the chance that a word of the axis, when left out, is placed on its own side. "
        "0.5 is chance.",
    ),
    "coverage": ("coverage", "axes", "Coverage of the lexicons", ""),
    "speaker_rates": (
        "speakers",
        "wer",
        "The speakers",
        "The highest rates of each group come first.",
    ),
    "alignments": (
        "alignments",
        "wer",
        "Aligned errors of the speakers who fare worst",
        "Struck-out words were said and not recognised. Underlined words were recognised and not "
        "said.",
    ),
    "systems": ("systems", "wer", "All utterances", ""),
    "runs": ("runs", "rebalancing", "The runs", ""),
    "composition": ("composition", "rebalancing", "The training sets", ""),
    "mean_rates": (
        "mean-rates",
        "rebalancing",
        "Mean rates, as the paper gives them",
        "Each {unit} has the same weight.",
    ),
    "spreads": ("spreads", "rebalancing", "What reseeding does", ""),
    "published_runs": (
        "published-runs",
        "rebalancing",
        "The paper's tests between runs",
        "They count every {unit} as independent, and are here for comparison only.",
    ),
    "voices": ("voices", "voice cover", "The voices", ""),
    "excluded": ("excluded", "", "Left out", ""),
    "flagged": ("flagged", "", "Kept, but worth a look", ""),
}


def exhibits(audit: Audit) -> Iterator[Exhibit]:
    """All of them. One without a section belongs with what was excluded."""
    if audit.kind == "stories" and len(deltas := largest_deltas(audit)):
        table = deltas[
            [
                "source",
                "measure",
                "words",
                "analysis",
                "gap",
                "ci_low",
                "ci_high",
                "p_adjusted",
                "verdict",
            ]
        ]
        yield from _exhibit("deltas", "topics", "The topics with the largest deltas", "gaps", table)
    for name, (key, section, title, note) in _OWN.items():
        table = select(audit, name)
        if name == "topic_stories" and len(table):
            words = audit.tables["topics"].set_index("measure").words
            table = table.assign(
                measure=[f"{topic}: {', '.join(words[topic][:4])}" for topic in table.measure]
            )
        if name == "speaker_rates" and len(table) > _MOST_ROWS:
            each = max(_MOST_ROWS // table.groupby(["system", "group"]).ngroups, 1)
            table, note = (
                table.groupby(["system", "group"]).head(each),
                f"The {each} highest rates of each group.",
            )
        yield from _exhibit(
            key, section, title, name, table, note.format(unit=audit.settings.get("unit"))
        )
    for name, (title, note) in _SHARED.items():
        table = select(audit, name)
        for section in table.section.unique() if len(table) else []:
            plan = scale_of(section).size(audit.settings.get("plan_for", 0))
            key = name if section == "wer" else f"{section}-{name}"
            own = table[table.section == section]
            yield from _exhibit(key, section, title, name, own, note.format(plan=plan))
