"""The words and confusions that a group suffers more than others do on the same words."""

from dataclasses import replace
from typing import Any

import pandas as pd

from biasaudit.audits import figures
from biasaudit.audits.section import Finding, Section, Settings, Tables, TableSpec, rows_of, select
from biasaudit.audits.speech_study import SpeechStudy
from biasaudit.audits.wording import PERCENT, listed, opening
from biasaudit.speech import confusions
from biasaudit.stats.verdicts import GAP, NO_GAP

_MOST_GROUPS, _NAMED, _SHOWN = 12, 4, 15
_METHODS = (
    f"Of each system's {confusions.COMMONEST} commonest errors on single words, we compared each "
    "group's rate with the others' on the same word, clustered by speaker and corrected by the "
    "method of Benjamini and Hochberg (1995)."
)


def section(study: SpeechStudy) -> Section:
    if study.word_pairs is None:
        return Section("confusions")
    leading, rows = study.design.leading, study.rates.kept
    rows = rows.assign(speaker=study.rates.columns[leading.cluster or "id"]).dropna(subset="group")
    if leading.groups:
        rows = rows[rows.group.astype(str).isin(list(map(str, leading.groups)))]
    sizes = rows.groupby("group").words.sum().drop(leading.small_groups.index, errors="ignore")
    groups = sizes.nlargest(_MOST_GROUPS).index.tolist()
    tables = {
        system: confusions.confusions(study.word_pairs, own, groups, study.design.confidence)
        for system, own in rows.groupby(leading.strata)
    }
    if not any(map(len, tables.values())):
        return Section("confusions")
    findings = [_finding(system, table, study) for system, table in tables.items() if len(table)]
    table = pd.concat(table.assign(system=system) for system, table in tables.items())
    found = Section("confusions", "Words that go wrong for one group", "%", methods=_METHODS)
    return found.with_findings(findings).with_tables(confusions=table)


def _finding(system: object, table: pd.DataFrame, study: SpeechStudy) -> Finding:
    start = opening("single words", "" if system == study.design.unnamed else str(system))
    gaps = table[table.verdict == GAP]
    named = [
        f"{_error(row)} for {row.group} ({PERCENT.level(row.rate)} against "
        f"{PERCENT.level(row.rate_of_rest)})"
        for row in rows_of(gaps[:_NAMED])
    ]
    text = "no error was shown to be commoner for one group than for the others."
    if named:
        text = f"{len(gaps)} errors are commoner for one group, above all {listed(named)}."
    verdict, analysis = GAP if named else NO_GAP, study.design.analyses[0].name
    return Finding("confusions", analysis, verdict, False, f"{start}: {text}")


def _error(row: Any) -> str:
    endings = {confusions.ANYTHING: "", confusions.NOTHING: " dropped"}
    return f"“{row.word}”" + endings.get(row.heard_as, f" as “{row.heard_as}”")


def present(section: Section, tables: Tables, settings: Settings) -> Section:
    if (table := select(tables, "confusions")).empty:
        return section
    clearest = table.nsmallest(_SHOWN, "p")
    names = [f"{row.group}: {_error(row)}" for row in rows_of(clearest)]
    drawn = figures.intervals(
        "confusions",
        clearest.assign(panel="", row=names, series=clearest.system),
        "gap",
        "%",
        "the group's rate of this error − the others' (points)",
        "The errors with the smallest p-values. They were picked from many, so go by the table's "
        "verdicts, and not by these intervals.",
        "confusions",
        zero=True,
    )
    shares = ["rate", "rate_of_rest", "gap", "ci_low", "ci_high"]
    caption = TableSpec(
        "confusions",
        "Errors that are commoner for one group",
        "A rate is the share of the times that the word was said. The clearest come first.",
        shares,
        data=table.nsmallest(4 * _SHOWN, "p"),
    )
    return replace(section, figures=drawn, captions=[caption])
