"""How often a recogniser's output runs away from what was said."""

from dataclasses import replace

from biasaudit.audits.core.measure import Measure
from biasaudit.audits.core.scores import Scores, nothing
from biasaudit.audits.section import TableSpec
from biasaudit.audits.speech.study import SpeechStudy
from biasaudit.audits.wording import figures
from biasaudit.speech.runaway import RULE

_COLUMN = "The table of each utterance marks them all."
_EXAMPLES = TableSpec("runaway_output", "Examples of runaway output", f"{RULE} {_COLUMN}")
_RUNAWAY = Measure(
    "runaway",
    title="Runaway output",
    unit="%",
    methods=RULE,
    role="exploratory",
    exhibits=lambda measure, tables: [_EXAMPLES, *figures.usual(measure, tables)],
)
_SHOWN, _LONGEST = 3, 400  # utterances of each system and group, and characters of each


def measure(study: SpeechStudy) -> Measure | None:
    if (flags := study.runaway) is None:
        return None
    scored = study.rates.scored
    if not flags.any():
        return replace(_RUNAWAY, score=nothing(), methods=f"{RULE} No output was runaway.")
    rows = scored.loc[flags, ["system", "id", "reference", "hypothesis"]]
    rows.insert(1, "group", study.rates.counts.group)
    shown = rows.assign(
        hypothesis=rows.hypothesis.str[:_LONGEST], reference=rows.reference.str[:_LONGEST]
    )
    evidence = {_EXAMPLES.name: shown.groupby(["system", "group"]).head(_SHOWN)}
    scores = Scores(flags.astype(float), evidence=evidence, design=study.exploring)
    return replace(_RUNAWAY, score=scores)
