"""The one decision: every verdict of an audit with its reason, and the gate that follows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
import pandas as pd

from biasaudit.audits.core.coverage import covers_enough
from biasaudit.audits.core.result import Question, Result
from biasaudit.stats.changes import BETTER, NARROWED
from biasaudit.stats.multiplicity import adjust_p, adjust_together
from biasaudit.stats.sandwich import Estimate
from biasaudit.stats.verdicts import BEYOND, GAP, TOO_LITTLE, WITHIN, DecisionRule

SMALL = "small at most"
INCONCLUSIVE = "inconclusive"


class Reason(StrEnum):
    """Why a gap is, or cannot be, placed on one side of the size that matters."""

    LARGE = "shown to be large"
    SMALL = "shown to be small"
    UNSEEN = "too few items analysed"
    UNTESTED = "no interval"
    SPLIT = "sources differ"
    UNLIKE = "items unlike the baseline's"
    WIDE = "interval too wide"


@dataclass(frozen=True)
class Verdict:
    question: Question
    verdict: str  # GAP, SMALL or INCONCLUSIVE
    reason: Reason
    p_adjusted: float
    p_sources_differ: float = np.nan
    p_baseline: float = np.nan
    checks: Sequence[tuple[str, bool]] = ()  # each rerun, and whether the verdict survived it

    @property
    def margin_verdict(self) -> str | None:
        """What it gives the gate, if it is under one."""
        if self.question.gated is None:
            return None
        return {Reason.LARGE: BEYOND, Reason.SMALL: WITHIN}.get(self.reason, TOO_LITTLE)


@dataclass(frozen=True)
class Answer:
    """The summary, the first sentence, the figure's marks and the exit code are views of this."""

    verdicts: list[Verdict]
    changes: pd.DataFrame  # from the stratum that came before
    unmeasured: list[Result]  # they have a margin, and nothing to hold to it
    gate: str | None


def decide(results: Sequence[Result], rule: DecisionRule) -> Answer:
    """The chance of any false "gap" among the verdicts is the rule's alpha."""
    questions = [question for result in results for question in result.questions]

    def each(name: str) -> list[float]:
        return [question.figures.get(name, np.nan) for question in questions]

    corrected = zip(
        adjust_together(np.array(each("p")), [question.influence for question in questions]),
        adjust_p(each("p_sources_differ")),
        adjust_p(each("p_baseline")),
        strict=True,
    )
    verdicts = []
    for question, p_values in zip(questions, corrected, strict=True):
        verdict = _judge(question, rule, len(questions), *p_values)
        verdicts += [verdict, *_hidden_gaps(verdict)]
    changes = _changes(results, rule)
    unmeasured = [
        result
        for result in results
        if result.measure.margin and all(q.gated is None for q in result.questions)
    ]
    parts = {verdict.margin_verdict for verdict in verdicts}
    parts.update(changes.get("margin_verdict", []), [TOO_LITTLE] * len(unmeasured))
    gate = next((worst for worst in (BEYOND, TOO_LITTLE, WITHIN) if worst in parts), None)
    return Answer(verdicts, changes, unmeasured, gate)


def _judge(
    question: Question,
    rule: DecisionRule,
    tests: int,
    p: float,
    p_sources: float,
    p_baseline: float,
) -> Verdict:
    reason = _reason(question, rule, tests, sources_differ=p_sources < rule.alpha)
    verdict = SMALL if reason is Reason.SMALL else INCONCLUSIVE
    found = Verdict(question, GAP if p < rule.alpha else verdict, reason, p, p_sources, p_baseline)
    checks = [(check, _holds(found, rerun, rule, tests)) for check, rerun in question.reruns]
    return replace(found, checks=checks)


def _reason(question: Question, rule: DecisionRule, tests: int, *, sources_differ: bool) -> Reason:
    """Under a margin, a row also answers for the gaps in each source, and of each two groups."""
    gated = question.gated
    if len(_beyond(question)):
        return Reason.LARGE
    if not covers_enough(question.coverage):
        return Reason.UNSEEN
    reaches = [estimate.reach(_level(question, rule)) for estimate in question.family]
    if gated is not None:
        if question.estimate.p_beyond(question.worth) * tests * len(reaches) < rule.alpha:
            return Reason.LARGE
        if not gated.covered.all():
            return Reason.UNSEEN
        reaches += [0 if within else np.inf for within in gated.margin_verdict == WITHIN]
    elif sources_differ:
        return Reason.SPLIT
    if question.unlike:
        return Reason.UNLIKE
    if reaches and (max(reaches) < question.worth or not any(reaches)):
        return Reason.SMALL
    untested = np.isnan(question.figures["p"]) or (gated is not None and gated.p.isna().any())
    return Reason.UNTESTED if untested else Reason.WIDE


def _level(question: Question, rule: DecisionRule) -> float:
    """A margin gets two one-sided tests (Schuirmann, 1987), and so a narrower interval."""
    return rule.confidence if question.gated is None else 1 - 2 * rule.alpha


def _beyond(question: Question) -> pd.DataFrame:
    gated = question.gated
    if gated is None:
        return pd.DataFrame()
    return gated[gated.covered & (gated.margin_verdict == BEYOND)]


def _hidden_gaps(verdict: Verdict) -> Iterator[Verdict]:
    """A gap that fails the gate gets a row, even if pooling hides it or only people see it."""
    question = verdict.question
    if verdict.verdict == GAP or not question.family or (beyond := _beyond(question)).empty:
        return
    for row in beyond.sort_values("p").drop_duplicates("stratum").to_dict("records"):
        figures = {name: row[name] for name in "a b gap ci_low ci_high p".split()}
        if row["checked"]:
            question = replace(question, aside="people's labels")
        own = replace(question, source=str(row["stratum"]), column=row["measure"], figures=figures)
        yield Verdict(own, GAP, Reason.LARGE, row["p_adjusted"])


def _holds(verdict: Verdict, rerun: Estimate, rule: DecisionRule, tests: int) -> bool:
    """Whether a check leaves a verdict standing. A gap is held to the correction that it got."""
    question = verdict.question
    if verdict.verdict == SMALL:
        return rerun.reach(_level(question, rule)) < question.worth
    if verdict.verdict == INCONCLUSIVE:
        return not rerun.p * tests * len(question.family) < rule.alpha
    factor = verdict.p_adjusted / question.estimate.p if question.estimate.p > 0 else 1
    return bool(rerun.value * question.estimate.value > 0 and rerun.p * factor < rule.alpha)


def _changes(results: Sequence[Result], rule: DecisionRule) -> pd.DataFrame:
    """The measures share one error rate. A stratum with other items is never shown better."""
    tracked = [
        (result, result.leading, {question.column for question in result.questions})
        for result in results
        if result.design.tracks_changes and result.leading and not result.scores.one_question
        if {str(result.design.baseline)} < {question.source for question in result.questions}
    ]
    confidence = 1 - rule.alpha / max(sum(len(columns) for *_, columns in tracked), 1)
    tables = [pd.DataFrame()]
    for result, comparison, columns in tracked:
        leading = result.design.leading
        table = comparison.changes(
            result.design.baseline,
            highest_is_worst=result.scores.highest_is_worst,
            confidence=confidence,
        )
        table = table[table.measure.isin(columns)]
        unlike = table[leading.strata.name].isin(leading.unlike)
        for column in table.filter(like="verdict").columns:
            doubted = unlike & table[column].isin([BETTER, NARROWED, WITHIN])
            table = table.assign(**{column: table[column].mask(doubted, TOO_LITTLE)})
        labels = {"section": "changes", "analysis": leading.name}
        tables.append(table.assign(**labels, of_section=result.measure.name, confidence=confidence))
    return pd.concat(tables)
