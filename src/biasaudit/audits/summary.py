"""The audit's answer: the primary questions of all its measures, with one error rate."""

import math
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from biasaudit.audits.questions import Question
from biasaudit.audits.wording import INCONCLUSIVE, SMALL, listed
from biasaudit.stats.multiplicity import adjust_p, adjust_together
from biasaudit.stats.power import growth_needed
from biasaudit.stats.sandwich import Estimate, Floats
from biasaudit.stats.verdicts import GAP

COLUMNS = """measure source a b gap ci_low ci_high p p_adjusted verdict analysed section analysis
    title unit detail level_a level_b ratio ratio_low ratio_high worth clusters_a clusters_b
    clusters clusters_needed p_sources_differ baseline_gap baseline_difference p_baseline
    checked_gap checked_low checked_high loss fragile reason""".split()
ENOUGH = 0.5  # of the items, and of each group's
_UNEVEN = 0.05  # between two groups' shares


def summarise(questions: list[Question], confidence: float) -> pd.DataFrame:
    """A row for each question. The chance of any false "gap" among them is 1 - confidence."""
    p = np.array([question.p for question in questions], dtype=float)
    adjusted = adjust_together(p, _correlation(questions))
    table = pd.DataFrame([_row(question, confidence) for question in questions], columns=COLUMNS)
    table["p_adjusted"] = adjusted
    table["p_sources_differ"] = adjust_p([question.p_sources for question in questions])
    table["p_baseline"] = adjust_p([question.baseline[1].p for question in questions])
    # A mean over models that differ, or over a minority of the items, rules out no large gap.
    narrow = np.array([q.widest < q.worth and covers_enough(q.coverage) for q in questions], bool)
    small = narrow & ~(table.p_sources_differ < 1 - confidence)
    table["verdict"] = np.select([adjusted < 1 - confidence, small], [GAP, SMALL], INCONCLUSIVE)
    table["fragile"] = [
        _fragility(question, verdict, p_adjusted, confidence)
        for question, verdict, p_adjusted in zip(questions, table.verdict, adjusted, strict=True)
    ]
    needed = _clusters_needed(questions, (1 - confidence) / max(np.isfinite(p).sum(), 1))
    return table.assign(clusters_needed=np.where(table.verdict == INCONCLUSIVE, needed, np.nan))


def covers_enough(coverage: pd.DataFrame) -> bool:
    """Whether rows of the table "analysed" have half of the items, and half of each group's."""
    groups = _by_group(coverage)
    return bool(
        coverage.analysed.sum() >= ENOUGH * coverage["items"].sum() and (groups >= ENOUGH).all()
    )


def _by_group(coverage: pd.DataFrame) -> pd.Series:
    """The share analysed of each group. Among many groups, the tiny ones are left out."""
    sums = coverage[coverage.known].groupby("group", sort=False)[["analysed", "items"]].sum()
    if len(sums) > 2:
        sums = sums[sums["items"] >= 10]
    return sums.analysed / sums["items"]


def _row(question: Question, confidence: float) -> dict[str, Any]:
    names = "measure source a b p section analysis title unit detail worth reason".split()
    row = {name: getattr(question, name) for name in names}
    row["gap"], row["checked_gap"] = question.estimate.value, question.checked.value
    row["ci_low"], row["ci_high"] = question.estimate.interval(confidence)
    row["checked_low"], row["checked_high"] = question.checked.interval(confidence)
    row["level_a"], row["level_b"] = question.levels
    row["ratio"], row["ratio_low"], row["ratio_high"] = question.ratio
    row["clusters_a"], row["clusters_b"], row["clusters"] = question.clusters
    row["baseline_gap"], row["baseline_difference"] = (part.value for part in question.baseline)
    row["analysed"] = question.coverage.analysed.sum() / max(question.coverage["items"].sum(), 1)
    row["loss"] = _loss(question.coverage)
    return row


def _loss(coverage: pd.DataFrame) -> str:
    """A clause on whether the groups lost items alike."""
    lost = coverage["items"] - coverage.analysed
    if not lost.any():
        return ""
    shares = _by_group(coverage)
    if shares.max() - shares.min() >= _UNEVEN:
        ends = [
            f"{share:.0%} of {group}" for group, share in shares.sort_values().iloc[[0, -1]].items()
        ]
        return f"the loss differs by group, with {listed(ends)} analysed"
    if lost[~coverage.known].sum() > lost.sum() / 2:
        return "the loss may differ by group, which is unknown for most of the rest"
    return "the groups lost about as much"


def _correlation(questions: list[Question]) -> Floats:
    """Of the estimates, from each cluster's influence. A question without one is independent."""
    known = {i: q.influence for i, q in enumerate(questions) if q.influence is not None}
    correlation = np.eye(len(questions))
    if known:
        influence = pd.concat(known, axis=1, sort=False).fillna(0).to_numpy()
        influence = influence / np.linalg.norm(influence, axis=0)
        correlation[np.ix_(list(known), list(known))] = influence.T @ influence
    return correlation


def _fragility(question: Question, verdict: str, p_adjusted: float, confidence: float) -> str:
    """The checks that overturn a verdict. Each rerun is held to the correction that it got."""

    def holds(rerun: Estimate) -> bool:
        if verdict == SMALL:
            return bool(np.abs(rerun.interval(confidence)).max() < question.worth)
        factor = p_adjusted / question.estimate.p if question.estimate.p > 0 else 1
        return rerun.value * question.estimate.value > 0 and rerun.p * factor < 1 - confidence

    if verdict == INCONCLUSIVE:
        return ""
    tried = Counter(check for check, _ in question.reruns)
    failed = Counter(check for check, rerun in question.reruns if not holds(rerun))
    return listed(
        [
            f"{check} ({n} of {tried[check]})" if tried[check] > 3 else check
            for check, n in failed.items()
        ]
    )


def _clusters_needed(questions: list[Question], alpha: float) -> Floats:
    """How many would find a gap worth caring about four times in five, if the data are as these."""
    se = np.array([q.estimate.se / q.worth for q in questions], dtype=float)
    df = np.array([q.estimate.df for q in questions], dtype=float)
    growth = growth_needed(se, df, 1, alpha, 0.8)
    have = np.array([q.clusters[2] for q in questions])
    return np.where((growth > 1) & ~np.isnan(se), np.ceil(growth * have), math.nan)
