"""The words and confusions that a group suffers more than others do on the same words."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from biasaudit.audits.core.measure import Measure
from biasaudit.audits.core.result import Finding, Result
from biasaudit.audits.core.tables import Tables, rows_of
from biasaudit.audits.section import Exhibit, TableSpec
from biasaudit.audits.speech.study import SpeechStudy
from biasaudit.audits.wording import figures
from biasaudit.audits.wording.methods import works
from biasaudit.audits.wording.phrases import PERCENT, listed, opening
from biasaudit.speech import confusions
from biasaudit.speech.wer import ONLY_SYSTEM
from biasaudit.stats.verdicts import GAP, NO_GAP

_MOST_GROUPS = 12
_NAMED = 4
_SHOWN = 15
_METHODS = (
    f"Of each system's {confusions.COMMONEST} commonest errors on single words, we compared each "
    "group's rate with the others' on the same word, clustered by speaker and corrected by the "
    "method of Benjamini and Hochberg (1995)."
)


def results(study: SpeechStudy) -> Iterator[Result]:
    """These are many tests of words, and no comparison of scores."""
    if study.word_pairs is None:
        return
    leading = study.design.leading
    rows = study.rates.kept.loc[leading.compared.index]
    rows = rows.assign(speaker=study.rates.columns[leading.cluster or "id"])
    groups = rows.groupby("group").words.sum().nlargest(_MOST_GROUPS).index.tolist()
    table = pd.concat(
        confusions.confusions(study.word_pairs, own, groups, study.design.rule.confidence).assign(
            system=system
        )
        for system, own in rows.groupby(leading.strata)
    )
    if len(table):
        measure = Measure(
            "confusions",
            title="Words that go wrong for one group",
            unit="%",
            methods=_METHODS,
            references=works("Benjamini"),
            exhibits=_exhibits,
        )
        findings = [_finding(system, own, study) for system, own in table.groupby("system")]
        yield Result(measure, {"confusions": table}, findings=findings)


def _finding(system: object, table: pd.DataFrame, study: SpeechStudy) -> Finding:
    start = opening("single words", "" if system == ONLY_SYSTEM else str(system))
    gaps = table[table.verdict == GAP]
    named = [
        f"{_error(row)} for {row.group} ({PERCENT.level(row.rate)} against "
        f"{PERCENT.level(row.rate_of_rest)})"
        for row in rows_of(gaps[:_NAMED])
    ]
    text = "no error was shown to be commoner for one group than for the others."
    if named:
        text = f"{len(gaps)} errors are commoner for one group, above all {listed(named)}."
    verdict = GAP if named else NO_GAP
    return Finding("confusions", study.design.analyses[0].name, verdict, False, f"{start}: {text}")


def _error(row: Any) -> str:
    endings = {confusions.ANYTHING: "", confusions.NOTHING: " dropped"}
    return f"“{row.word}”" + endings.get(row.heard_as, f" as “{row.heard_as}”")


def _exhibits(_: Measure, tables: Tables) -> Iterator[Exhibit]:
    table = tables["confusions"]
    clearest = table.nsmallest(_SHOWN, "p")
    names = [f"{row.group}: {_error(row)}" for row in rows_of(clearest)]
    yield from figures.intervals(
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
    yield TableSpec(
        "confusions",
        "Errors that are commoner for one group",
        "A rate is the share of the times that the word was said. The clearest come first.",
        shares,
        data=table.nsmallest(4 * _SHOWN, "p"),
    )
