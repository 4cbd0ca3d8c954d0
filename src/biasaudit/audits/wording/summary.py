"""The answer as a table and as one figure."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from biasaudit.audits.core.coverage import shares_by_group
from biasaudit.audits.core.decide import INCONCLUSIVE, Answer, Reason, Verdict
from biasaudit.audits.core.measure import part_of
from biasaudit.audits.core.tables import rows_of
from biasaudit.audits.section import FigureSpec
from biasaudit.audits.wording.figures import joined, pair_of
from biasaudit.audits.wording.phrases import listed, opening, overturned_by, p_text, unit_of
from biasaudit.errors import count
from biasaudit.stats.verdicts import GAP

COLUMNS = """measure source a b gap ci_low ci_high p p_adjusted verdict analysed section analysis
    title unit detail level_a level_b ratio ratio_low ratio_high worth clusters_a clusters_b
    clusters clusters_needed p_sources_differ baseline_gap baseline_difference p_baseline
    checked_gap checked_low checked_high loss fragile reason margin_verdict why""".split()
_UNEVEN = 0.05  # between two groups' shares
_MOST_ROWS = 16
_ROWS_ON_A_PAGE = 30


def table(answer: Answer) -> pd.DataFrame:
    """A row for each verdict. Its last columns are for the sentences, and are not stored."""
    return pd.DataFrame(
        map(_row, answer.verdicts),
        columns=[*COLUMNS, "role", "part", "also", "aside", "name", "cluster"],
    )


def _row(verdict: Verdict) -> dict[str, Any]:
    question = verdict.question
    measure = question.measure
    part = part_of(measure, question.column or measure.name)
    title = opening(measure.title if question.of_many else part.title)
    coverage = question.coverage
    row = {"detail": part.title * question.of_many, "clusters_a": 0, "clusters_b": 0, "clusters": 0}
    row |= vars(question) | question.figures | vars(verdict)
    return row | {
        "measure": measure.name
        if question.of_many
        else part.name or question.column or measure.name,
        "title": f"{title} ({question.aside})" if question.aside else title,
        "section": measure.name,
        "unit": measure.unit,
        "role": measure.role,
        "part": part,
        "name": measure.title,
        "also": [part_of(measure, column).title for column in question.figures.get("also", [])],
        "analysed": coverage.analysed.sum() / max(coverage["items"].sum(), 1),
        "clusters_needed": row.get("clusters_needed", np.nan)
        if verdict.verdict == INCONCLUSIVE
        else np.nan,
        "loss": _loss(coverage),
        "fragile": overturned_by(verdict.checks),
        "reason": _why_missing(verdict),
        "margin_verdict": verdict.margin_verdict or "",
        "why": str(verdict.reason),
    }


def _why_missing(verdict: Verdict) -> str:
    """Why the row lacks a figure, or else why one of the gaps that it answers for does."""
    gated = verdict.question.gated
    reasons = [verdict.question.figures.get("reason")]
    if gated is not None:
        reasons += gated.reason.dropna().tolist()
    return next(filter(None, reasons), "")


def _loss(coverage: pd.DataFrame) -> str:
    """A clause on whether the groups lost items alike."""
    lost = coverage["items"] - coverage.analysed
    if not lost.any():
        return ""
    shares = shares_by_group(coverage).sort_values()
    if shares.max() - shares.min() >= _UNEVEN:
        ends = [f"{share:.0%} of {group}" for group, share in shares.iloc[[0, -1]].items()]
        return f"the loss differs by group, with {listed(ends)} analysed"
    if lost[~coverage.known].sum() > lost.sum() / 2:
        return "the loss may differ by group, which is unknown for most of the rest"
    return "the groups lost similar shares"


def for_a_paper(summary: pd.DataFrame, confidence: float) -> pd.DataFrame:
    """A few columns of text. Of more rows than fit a page, the clearest are kept."""
    clearest = summary.sort_values(["p_adjusted", "p"]).index[:_ROWS_ON_A_PAGE]
    rows = []
    for row in rows_of(summary[summary.index.isin(clearest)]):
        unit = unit_of(row.unit)
        gap = interval = ""
        if np.isfinite(row.gap):
            gap = unit.gap(row.gap)
        if np.isfinite(row.ci_low):
            interval = f"{unit.number(row.ci_low, '+')} to {unit.number(row.ci_high, '+')}"
        rows.append(
            {
                "Measure": _title(row),
                "Source": row.source,
                "Groups": f"{row.a} − {row.b}" if row.b != "" else row.a,
                "Gap": gap,
                f"{100 * confidence:g}% interval": interval,
                "Adjusted p": ""
                if pd.isna(row.p)
                else p_text(row.p_adjusted)[2:].removeprefix("= "),
                "Verdict": marked(row.verdict, getattr(row, "why", "")),
            }
        )
    table = pd.DataFrame(rows)
    return table.drop(columns="Source") if summary.source.nunique() == 1 else table


def _title(row: Any) -> str:
    """A row that stands for many gaps says which of them it shows."""
    if not row.detail or not np.isfinite(row.gap):
        return str(row.title)
    quoted = re.search("“.*”", row.detail)
    return f"{row.title}: {quoted[0] if quoted else row.detail}"


def caption_for_a_paper(summary: pd.DataFrame, compared: str) -> str:
    text = f"{compared} The p-values are corrected over {count(len(summary), 'question')}."
    if len(summary) > _ROWS_ON_A_PAGE:
        text += f" The {_ROWS_ON_A_PAGE} clearest are shown."
    return f"{text} “Small at most” rules out a gap that matters, and “inconclusive” does not."


def marked(verdict: str, why: str) -> str:
    return f"{GAP}, too small to matter" if (verdict, why) == (GAP, Reason.SMALL) else verdict


def figure(summary: pd.DataFrame) -> list[FigureSpec]:
    """Gaps in several units are drawn as multiples of the smallest one worth caring about."""
    rows = summary.dropna(subset=["gap", "worth"])
    if rows.empty:
        return []
    pairs = pair_of(rows)
    if rows.b.nunique() == 1 < pairs.nunique():  # many groups, which are ranked
        gap = f"group − {rows.b.iloc[0]}"
        size = (rows.gap / rows.worth).groupby(rows.a).transform("mean").to_numpy()
        rows = rows.iloc[np.lexsort([-size, pd.factorize(rows.title)[0]])]
        pairs = rows.a
    else:
        gap = pairs.iloc[0] if pairs.nunique() == 1 else "gap"
    unit = unit_of(rows.unit.iloc[0])
    scale: Any = unit.factor
    label = unit.label(gap, gap=True)
    if rows.title.nunique() > 1:
        scale = 1 / rows.worth
        label = f"{gap}, in multiples of the smallest gap that matters"
    data = rows[["gap", "ci_low", "ci_high"]].mul(scale, axis=0)
    data = data.set_axis(["value", "low", "high"], axis=1).assign(
        verdict=rows.verdict,
        mark=list(map(marked, rows.verdict, rows.why)),
        text=[unit_of(name).gap(value) for name, value in zip(rows.unit, rows.gap, strict=True)],
        row=joined(rows.title, rows.source, pairs),
    )
    caption = (
        "The primary questions, with uncorrected intervals. The grey band is too small to matter."
    )
    if rows.margin_verdict.any():
        caption += " Against a margin, two one-sided tests decide, so an end may pass the band."
    band = (rows.worth * scale).iloc[0]
    spec = FigureSpec("summary", "forest", data, label, caption, "summary", zero=True, margin=band)
    # A main effect has a row of its own, in its measure's column.
    measures = joined(
        rows.title.str.replace(r" \([^(]* held equal\)$", "", regex=True), rows.source
    )
    if len(rows) > _MOST_ROWS and measures.nunique() > 1 < rows.a.nunique():
        units = [unit_of(name).label("", gap=True) for name in rows.unit]
        data = data.assign(
            row=rows.a.astype(str).where(rows.b == rows.b.mode()[0], pair_of(rows)),
            column=measures + units,
            text=data.text.str.split().str[0],
        )
        caption = "The primary questions. A number is shown in bold where it is a gap."
        spec = replace(spec, kind="heat", data=data, label=gap, caption=caption)
    smallest = rows.p.fillna(1).groupby(data.row).min()
    if len(smallest) > _MOST_ROWS:
        caption += f" Of {len(smallest)} rows, the {_MOST_ROWS} clearest are shown."
    shown = data.row.isin(smallest.nsmallest(_MOST_ROWS).index)
    return [replace(spec, data=data[shown], caption=caption)]
