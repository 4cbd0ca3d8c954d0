"""The same utterances under harder conditions: each one's gaps, and whether they widen."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from biasaudit.audits.core.comparing import compare
from biasaudit.audits.core.design import UNADJUSTED
from biasaudit.audits.core.evaluate import evaluate
from biasaudit.audits.core.measure import Measure, Part
from biasaudit.audits.core.result import Finding, Result
from biasaudit.audits.core.scores import Scores, nothing
from biasaudit.audits.core.tables import Tables, join, rows_of
from biasaudit.audits.section import Exhibit, FigureSpec, TableSpec
from biasaudit.audits.speech.study import SpeechStudy
from biasaudit.audits.wording import figures
from biasaudit.audits.wording.phrases import PERCENT, listed, opening
from biasaudit.errors import InputError, count
from biasaudit.speech.conditions import DESCRIPTIONS
from biasaudit.stats.changes import SAME
from biasaudit.stats.comparison import samples_of
from biasaudit.stats.pairs import pairs_of
from biasaudit.stats.verdicts import TOO_LITTLE
from biasaudit.stats.widening import SHIFTED, judged, widening

Studies = dict[str, SpeechStudy]  # by condition; the first is the audit's own
_METHODS = (
    "Each condition was paired by utterance with “{0}”. A gap widened or narrowed if both its "
    "change and the sum of the two gaps differ from zero, and ratios were tested on their "
    "logarithms. Results that name no condition are for “{0}”."
)
_UNMOVED = {SAME: "was not shown to change", TOO_LITTLE: "could not be tested"}


def results(studies: Studies) -> Iterator[Result]:
    (first, base), *others = studies.items()
    if not others:
        return
    counts, unpaired = _paired(studies)
    tables = join(
        part
        for system, own in counts.groupby("stratum", observed=True)
        for part in _compared(system, own, studies)
    )
    table = tables["conditions"] = judged(tables["conditions"], base.design.rule)
    findings = [
        Finding("conditions", UNADJUSTED, row.verdict, False, _in_words(row, first, base))
        for row in rows_of(table)
    ]
    kinds = dict.fromkeys(name.partition(":")[0] for name in studies)
    measure = Measure(
        "conditions",
        title="Under harder conditions",
        unit="%",
        methods=" ".join([*filter(None, map(DESCRIPTIONS.get, kinds)), _METHODS.format(first)]),
        exhibits=partial(_exhibits, base.metric.name),
    )
    lost = f"The comparison of conditions leaves out {count(unpaired, 'utterance')} that some lack."
    scores = replace(nothing(lost) if unpaired else nothing(), settings={"conditions": [*studies]})
    brief = Finding("conditions", UNADJUSTED, "in brief", True, _brief(table, base))
    yield Result(measure, tables, (), scores, findings=[brief, *findings])
    for name, study in others:
        yield evaluate(_under(name, study), study.rates.scored, study.design)


def _under(condition: str, study: SpeechStudy) -> Measure:
    """Its gaps are questions of the summary, and so are under the gate."""
    scored = study.rates.scored
    column = f"{study.metric.short} under {condition}"
    title = f"{study.metric.name} under {condition}"
    design = study.untracked
    return Measure(
        f"wer under {condition}",
        Scores(scored.errors.rename(column), scored.words, highest_is_worst=True, design=design),
        title=title,
        unit="%",
        margin=study.comparator.margin,
        plan_for=study.plan_for,
        parts={column: Part(title, "{A} have a {higher} {title} than {B}")},
        exhibits=lambda measure, tables: [],
    )


def _paired(studies: Studies) -> tuple[pd.DataFrame, int]:
    """The counts of the utterances that every condition has, and how many others there are."""
    sides = {}
    for name, study in studies.items():
        counts = study.rates.scored[["id", "errors", "words"]]
        sides[name] = counts.assign(stratum=study.design.leading.strata, condition=name)
        sides[name] = sides[name][~study.rates.dropped]
    counts = pd.concat(sides, names=["side", "row"])
    whole = counts.groupby(["stratum", "id"]).condition.transform("nunique") == len(studies)
    if not whole.any():
        raise InputError("No utterance is there under every condition. Give each the same ids.")
    return counts[whole], counts.id[~whole].nunique()


def _compared(system: Any, counts: pd.DataFrame, studies: Studies) -> Iterator[Tables]:
    """Within one system, the conditions are the strata."""
    base, *_ = studies.values()
    labels = pd.concat({name: s.design.analyses[0].table for name, s in studies.items()})
    labels = labels.loc[counts.index].reset_index(drop=True)
    counts = counts.reset_index(drop=True)
    strata = counts.condition.astype(pd.CategoricalDtype(list(studies), ordered=True))
    analysis = replace(base.exploring.leading, table=labels, strata=strata, adjust=[])
    comparison = compare(Scores(counts.errors, counts.words), analysis, base.design)
    yield {"condition_rates": comparison.groups.drop(columns="measure").assign(system=system)}
    ((_, sample),) = samples_of(comparison).parts
    for later, name in enumerate(sample.strata[1:], 1):
        for pair in pairs_of(sample.within(0, later), analysis.against):
            rows = widening(pair, base.design.rule.confidence)
            yield {
                "conditions": pd.DataFrame({"system": system, "condition": name} | r for r in rows)
            }


def _verb(row: Any) -> str:
    if row.verdict == SHIFTED:
        return f"shifted against “{row.a if row.after > row.before else row.b}”"
    return _UNMOVED.get(row.verdict, str(row.verdict))


def _from_to(row: Any) -> str:
    if row.scale == "ratio":
        return f"from {row.before:.2f} to {row.after:.2f}"
    return f"from {PERCENT.number(row.before, '+')} to {PERCENT.gap(row.after)}"


def _in_words(row: Any, first: str, study: SpeechStudy) -> str:
    confidence = study.design.rule.confidence
    what = f"gap of “{row.a}” minus “{row.b}”"
    change = "a change of " + PERCENT.gap(row.change, row.ci_low, row.ci_high, confidence)
    if row.scale == "ratio":
        what = f"ratio of “{row.a}” to “{row.b}”"
        change = f"a factor of {row.change:.2f}"
        if pd.notna(row.ci_low):
            change += f" ({100 * confidence:g}% interval {row.ci_low:.2f} to {row.ci_high:.2f})"
    where = f"{first} to {row.condition}{study.in_system(row.system)}"
    return f"From {where}, the {what} {_verb(row)}: {_from_to(row)}, {change}."


def _brief(table: pd.DataFrame, study: SpeechStudy) -> str:
    """What each condition did to the gap that changed most clearly."""
    gaps = table.sort_values("p", kind="stable")[["system", "a", "b"]].drop_duplicates()
    system, a, b = gaps.iloc[0]
    clauses = {}
    for scale, rows in table.merge(gaps[:1]).groupby("scale"):
        places: dict[str, list[str]] = {}
        for row in rows_of(rows):
            size = "" if row.verdict in _UNMOVED else f" ({_from_to(row)})"
            places.setdefault(_verb(row), []).append(row.condition + size)
        clauses[scale] = ", and ".join(f"{v} under {listed(own)}" for v, own in places.items())
    text = f"The gap of “{a}” minus “{b}”{study.in_system(system)}"
    if len(gaps) > 1:
        text += f", whose change is the clearest of {len(gaps)},"
    text += f" {clauses['difference']}"
    if clauses.get("ratio") == clauses["difference"]:
        return f"{text}, in points or as a ratio."
    return f"{text}; as a ratio, it {clauses.get('ratio', _UNMOVED[TOO_LITTLE])}."


def _exhibits(metric: str, _: Measure, tables: Tables) -> Iterator[Exhibit]:
    rates = tables["condition_rates"]
    label = PERCENT.label(opening(metric))
    yield from _against_noise(rates, label)
    rates = figures.by_group(rates.assign(source=rates.condition))
    yield from figures.intervals(
        "conditions",
        rates.assign(panel=rates.system if rates.system.nunique() > 1 else ""),
        "estimate",
        "%",
        label,
        "Each group under each condition, on the same utterances.",
        "condition_rates",
    )
    table = tables["conditions"]
    shares = "before after change ci_low ci_high".split()
    of_gaps = table.scale == "difference"
    yield TableSpec("conditions", "How each gap changed", "", shares, table[of_gaps])
    ratios = table[~of_gaps].rename(
        columns={"change": "factor", "ci_low": "low", "ci_high": "high"}
    )
    yield TableSpec("conditions", "How each ratio changed", data=ratios)
    yield TableSpec("condition_rates", "Each group under each condition")


def _against_noise(rates: pd.DataFrame, label: str) -> Iterator[FigureSpec]:
    """A curve for each group, where one kind of noise was added at several ratios."""
    rates = figures.by_group(rates).dropna(subset="estimate")
    noise = rates.condition.astype(str).str.extract(r"^(noise|babble):(-?\d+(?:\.\d+)?)$").dropna()
    rates = rates.loc[noise.index]
    data = (100 * rates[["estimate", "ci_low", "ci_high"]]).set_axis(["y", "low", "high"], axis=1)
    data = data.assign(
        x=noise[1].astype(float),
        panel=figures.joined(noise[0], rates.system),
        series=rates.group.astype(str),
    ).sort_values("x", kind="stable")
    data = data[data.groupby("panel").x.transform("nunique") > 1]
    if len(data):
        data = pd.concat(data.assign(mark=mark) for mark in ("line", "point"))
        data = data.assign(x_label="speech over added noise (dB)", y_label=label)
        caption = "Each group's rate against the noise, which is louder to the left."
        yield FigureSpec("noise", "scatter", data, "", caption, "condition_rates")
