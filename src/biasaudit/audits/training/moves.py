"""Did a change to the training move the gap? The question, and its verdict in words."""

from typing import Any

import numpy as np

from biasaudit.audits.core.coverage import coverage_of
from biasaudit.audits.core.decide import INCONCLUSIVE, SMALL, Verdict
from biasaudit.audits.core.measure import Measure
from biasaudit.audits.core.result import Finding, Question
from biasaudit.audits.settings import Settings
from biasaudit.audits.speech.measures.wer import scores_of
from biasaudit.audits.speech.study import SpeechStudy
from biasaudit.audits.wording.phrases import EFFECT, NO_EFFECT, PERCENT, p_text, slope_verdict
from biasaudit.speech.experiments import Move
from biasaudit.stats.pooling import POOLED
from biasaudit.stats.verdicts import TOO_LITTLE


def question(measure: Measure, study: SpeechStudy, move: Move, **about: Any) -> Question:
    """`about` has the sides a and b, the `cause`, whether it was `reseeded`, and a `remark`."""
    moved = move.estimate
    low, high = moved.interval(study.design.rule.confidence)
    figures = {"gap": moved.value, "ci_low": low, "ci_high": high, "move": move, **about}
    return Question(
        measure=measure,
        analysis="",
        source=POOLED,
        figures=figures | {"p": np.nan if move.reason else moved.p, "reason": move.reason},
        coverage=coverage_of(scores_of(study), study.design.leading),
        worth=study.plan_for,
        estimate=moved,
        family=[] if move.reason else [moved],
    )


def finding(decided: Verdict, settings: Settings, questions: int) -> Finding:
    asked = decided.question
    about = asked.figures
    confidence = settings["confidence"]
    p = np.fmax(decided.p_adjusted, asked.estimate.p)
    verdict = slope_verdict(p, confidence)
    if about["reason"] and verdict == EFFECT:
        verdict = TOO_LITTLE
    did, do = "did more than reseeding does", "do more than reseeding does"
    if not about["reseeded"]:
        did, do = "had an effect", "have an effect"
    answer = {
        EFFECT: f"{did} ({p_text(p)})",
        NO_EFFECT: f"was not shown to {do} ({p_text(p)})",
        TOO_LITTLE: f"cannot be judged ({about['reason']})",
    }[verdict]
    moved = PERCENT.gap(about["gap"], about["ci_low"], about["ci_high"], confidence)
    sentences = [
        f"{about['cause']} {answer}: going from {about['b']} to {about['a']} moved the gap "
        f"({settings['groups'][0]} minus {other(settings)}) by {moved}."
    ]
    if decided.verdict == SMALL:
        sentences.append(f"Any effect is small at most (under {PERCENT.size(asked.worth)}).")
    if decided.verdict == INCONCLUSIVE and not about["reason"]:
        sentences.append(_to_decide(about["move"], asked.worth, (1 - confidence) / questions))
    sentences.append(about["remark"])
    return Finding(asked.measure.name, "", verdict, True, " ".join(sentences).strip())


def _to_decide(move: Move, worth: float, alpha: float) -> str:
    seeds = np.arange(move.seeds, 1_000)
    findable = move.detectable(seeds, alpha)
    enough = seeds[1:][findable[1:] <= worth]
    needed = f"{enough[0]} seeds" if len(enough) else "more test speech, whatever the seeds"
    return (
        "With the noise of its seeds and speakers, the study had a power of 80% for "
        f"{PERCENT.size(findable[0])}; for {PERCENT.size(worth)} it would take {needed}."
    )


def other(settings: Settings) -> str:
    """What the first group's gap is against."""
    groups = settings["groups"]
    return str(groups[1]) if len(groups) == 2 else "the rest"
