"""Substitutions, deletions and insertions, each as a rate of its own."""

from biasaudit.audits.core.measure import Measure
from biasaudit.audits.core.scores import Scores
from biasaudit.audits.speech.study import SpeechStudy
from biasaudit.speech.scoring import KINDS


def measure(study: SpeechStudy) -> Measure | None:
    if not set(KINDS) <= set(study.rates.totals):
        return None
    scored = study.rates.scored
    token = study.metric.token
    return Measure(
        "error_kinds",
        Scores(scored[KINDS], scored.words, design=study.exploring),
        title="Kinds of error",
        unit="%",
        methods=f"Each kind of error was also compared, over the reference {token}s.",
        role="exploratory",
        parts={kind: f"{kind} as a share of the reference {token}s" for kind in KINDS},
    )
