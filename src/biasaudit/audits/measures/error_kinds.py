"""Substitutions, deletions and insertions, each as a rate of its own."""

from biasaudit.audits.evaluate import evaluate
from biasaudit.audits.measure import Measure, Scores, Wording
from biasaudit.audits.section import Section
from biasaudit.audits.speech_study import SpeechStudy
from biasaudit.speech.scoring import KINDS


def section(study: SpeechStudy) -> Section:
    scored, token = study.rates.scored, study.metric.token
    if not set(KINDS) <= set(study.rates.totals):
        return Section("error_kinds")
    subjects = {kind: f"{kind} as a share of the reference {token}s" for kind in KINDS}
    measure = Measure(
        "error_kinds",
        Scores(scored[KINDS], scored.words, wording=Wording(subjects, headline=False)),
        title="Kinds of error",
        unit="%",
        methods=f"Each kind of error was also compared, over the reference {token}s.",
    )
    return evaluate(measure, scored, study.exploring)
