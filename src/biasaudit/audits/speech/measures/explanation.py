"""The raw gap beside the adjusted one, and how much of it each covariate accounts for."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from biasaudit.audits.core.comparing import compare
from biasaudit.audits.core.design import ADJUSTED, Analysis
from biasaudit.audits.core.measure import Measure
from biasaudit.audits.core.result import Finding, Result
from biasaudit.audits.core.scores import nothing
from biasaudit.audits.core.tables import Tables, join, rows_of
from biasaudit.audits.section import Exhibit, TableSpec
from biasaudit.audits.speech.measures import wer
from biasaudit.audits.speech.study import SpeechStudy
from biasaudit.audits.wording import figures
from biasaudit.audits.wording.phrases import PERCENT, listed
from biasaudit.io import frames
from biasaudit.io.provenance import warn
from biasaudit.stats.explanation import TOGETHER, Explanation

RAW = "raw gap"
LEFT = "adjusted gap"
_MOST_GAPS = 8  # of each system: the clearest
_LITTLE_OVERLAP = 0.5
_NO_CAUSE = "These are associations, and show no cause."
_METHODS = (
    "The raw gap minus the adjusted one was split among the covariates as by Gelbach (2016), with "
    "numbers as straight lines. The parts' intervals come from the jackknife over clusters, and "
    f"their shares' from Fieller's method. {_NO_CAUSE}"
)
_GELBACH = (
    "Gelbach, J. B. (2016). When do covariates matter? And which ones, and how much? Journal of "
    "Labor Economics 34(2)."
)


def results(study: SpeechStudy, covariates: pd.DataFrame) -> Iterator[Result]:
    """`covariates` has a row for each scored utterance."""
    if covariates.empty:
        return
    leading = study.exploring.leading
    covariates = covariates.loc[:, ~covariates.columns.duplicated()]
    names = covariates.columns.tolist()
    table = leading.table.assign(**covariates).loc[leading.compared.index]
    usable = table[names].select_dtypes("number").notna().all(axis=1)
    analysis = replace(leading, table=table[usable], adjust=names)
    tables = join(_explained(study, analysis))
    if not tables:
        text = f"No gap can be explained by {listed(names)}: too few utterances have them all, or "
        yield Result(_MEASURE, scores=nothing(text + "they cannot be told apart from the group."))
        return
    gaps = [rows for _, rows in tables["explanation"].groupby(["system", "a", "b"], sort=False)]
    findings = [
        Finding("explanation", ADJUSTED, "association", rows is gaps[0], _in_words(rows, study))
        for rows in gaps
    ]
    effects = tables.get("covariate_effects", pd.DataFrame(columns=["system"]))
    for _, rows in effects.groupby("system", sort=False):
        findings.append(
            Finding("explanation", ADJUSTED, "association", False, _effects(rows, study))
        )
    cautions = list(_on_overlap(tables["explanation"]))
    warn(*cautions)
    if not usable.all():
        lacking = listed(name for name in names if table[name][~usable].isna().any())
        cautions.append(
            f"The explanation leaves out {(~usable).sum():,} of {len(table):,} transcripts, for "
            f"want of {lacking}."
        )
    scores = replace(nothing(*cautions), settings={"explain": names})
    yield Result(_MEASURE, tables, scores=scores, findings=findings)


def _explained(study: SpeechStudy, analysis: Analysis) -> Iterator[Tables]:
    """The clearest gaps first. Both the raw and the adjusted one are of the same utterances."""
    raw, adjusted = (
        compare(wer.scores_of(study), replace(analysis, adjust=adjust), study.design).gaps
        for adjust in ([], analysis.adjust)
    )
    known = raw[raw.se.notna() & adjusted.se.notna()].sort_values("p", kind="stable")
    for place, gap in known.groupby("system").head(_MOST_GAPS).iterrows():
        explanation = _explanation(study, analysis, gap)
        ends = pd.concat([raw.loc[[place]], adjusted.loc[[place]]], ignore_index=True)
        ends = ends[["gap", "ci_low", "ci_high"]].assign(part=[RAW, LEFT])
        parts = explanation.parts().rename(columns={"covariate": "part", "accounts_for": "gap"})
        rows = pd.concat([ends[:1], parts, ends[1:]])[parts.columns]
        labels = pd.DataFrame([gap[["system", "a", "b"]]])
        yield {
            "explanation": labels.merge(rows, how="cross"),
            "covariate_effects": labels.merge(explanation.effects(), how="cross"),
        }


def _explanation(study: SpeechStudy, analysis: Analysis, gap: Any) -> Explanation:
    table = analysis.table[analysis.strata[analysis.table.index] == gap.system]
    labels = analysis.labels[table.index]
    others = [name for name in labels.unique() if name not in (gap.a, gap.b)]
    order = [gap.a, gap.b, *others] if gap.b in analysis.names else [gap.a]
    group = pd.Index(order).get_indexer(labels)
    group[group < 0] = 1  # the rest
    clusters = table[analysis.clusters] if analysis.clusters else table.index.to_frame()
    counts = study.rates.scored.loc[table.index, ["errors", "words"]].astype(float)
    if study.design.weight == "cluster":
        sizes = counts.words.groupby([clusters.iloc[:, 0], group]).transform("sum")
        counts = counts.div(sizes.where(sizes > 0, float("inf")), axis=0)
    covariates = table[analysis.adjust].apply(_as_covariate)
    errors, words = counts.to_numpy().T
    return Explanation(errors, words, group, clusters, covariates, study.design.rule.confidence)


def _as_covariate(column: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(column):
        return column.astype(float)
    return column.astype(str).mask(frames.is_blank(column), "(blank)")


def _in_words(rows: pd.DataFrame, study: SpeechStudy) -> str:
    confidence = study.design.rule.confidence
    raw, *parts, together, left = rows_of(rows)

    def size(row: Any) -> str:
        return PERCENT.gap(row.gap, row.ci_low, row.ci_high, confidence)

    def share(row: Any) -> str:
        if pd.isna(row.share):
            return size(row)
        shares = f"{row.share:.0%} of it ({row.share_low:.0%} to {row.share_high:.0%})"
        return shares.replace("-", "−")

    clear = [row for row in parts if row.ci_low * row.ci_high > 0]
    text = (
        f"none alone was shown to account for any, and together they account for {share(together)}"
    )
    if len(parts) == 1 or clear:
        text = listed(f"{row.part} accounts for {share(row)}" for row in clear or parts)
    if len(parts) > 1:
        text += ", before any correction for trying several"
    return (
        f"The gap of “{raw.a}” minus “{raw.b}”{study.in_system(raw.system)} is {size(raw)} raw, "
        f"and {size(left)} with {listed(row.part for row in parts)} held equal; {text}. {_NO_CAUSE}"
    )


def _effects(rows: pd.DataFrame, study: SpeechStudy) -> str:
    confidence = study.design.rule.confidence
    effects = [
        PERCENT.gap(row.effect, row.ci_low, row.ci_high, confidence)
        + (
            f" for {row.covariate} “{row.label}”"
            if row.label
            else f" for one SD of {row.covariate}"
        )
        for row in rows_of(rows.drop_duplicates(["covariate", "label"]))
    ]
    where = study.in_system(rows.system.iloc[0])
    return f"Within the groups{where}, the error rate differs by {listed(effects, 10)}."


def _on_overlap(table: pd.DataFrame) -> Iterator[str]:
    apart = table[table.overlap < _LITTLE_OVERLAP]
    for part, rows in apart.groupby("part", sort=False):
        row = rows_of(rows.nsmallest(1, "overlap"))[0]
        yield (
            f"The groups hardly overlap on {part}: only {row.overlap:.0%} of “{row.a}” can be "
            f"matched in “{row.b}”. Holding it equal means little, since it may only stand for the "
            "group."
        )


def _exhibits(_: Measure, tables: Tables) -> Iterator[Exhibit]:
    if (table := tables.get("explanation")) is None:
        return
    pair = figures.joined(figures.pair_of(table), table.system)
    shown = table[
        pair.isin(pair.unique()[:3]) & ((table.part != TOGETHER) | (table.part.nunique() > 4))
    ]
    yield from figures.intervals(
        "explanation",
        shown.assign(panel=pair, row=shown.part, series=""),
        "gap",
        "%",
        "the gap, or a covariate's part of it (points)",
        f"The covariates' parts and the adjusted gap add up to the raw gap. {_NO_CAUSE}",
        "explanation",
        zero=True,
    )
    yield TableSpec(
        "explanation",
        "The parts of each gap",
        "A share is missing where the raw gap could be zero. Overlap is the share of one group's "
        "utterances that could be matched in the other. These intervals are not corrected for "
        "being many.",
        ["share", "share_low", "share_high", "overlap"],
    )
    yield TableSpec(
        "covariate_effects",
        "Each covariate's own effect",
        "The change in the error rate within the groups, with the other covariates equal: for one "
        "standard deviation (sd) of a number, or for a label against the first.",
        ["effect"],
    )


_MEASURE = Measure(
    "explanation",
    title="What accounts for the gap",
    unit="%",
    methods=_METHODS,
    references=[_GELBACH],
    exhibits=_exhibits,
)
