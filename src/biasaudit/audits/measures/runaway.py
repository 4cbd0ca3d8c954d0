"""How often a recogniser's output runs away from what was said."""

from dataclasses import replace

import pandas as pd

from biasaudit.audits.evaluate import evaluate
from biasaudit.audits.measure import Measure, Scores, Wording
from biasaudit.audits.section import Section, Settings, Tables, TableSpec
from biasaudit.audits.speech_study import SpeechStudy
from biasaudit.speech.runaway import RULE, runs_away

MEASURE = Measure("runaway", title="Runaway output", unit="%", methods=RULE)
_SHOWN, _LONGEST = 3, 400  # utterances of each system and group, and characters of each


def section(study: SpeechStudy) -> Section:
    if study.word_pairs is None:
        return Section("runaway")
    scored = study.rates.scored
    flags = pd.Series(runs_away(study.word_pairs), scored.index, name="runaway")
    if not flags.any():
        return Section("runaway", methods=f"{RULE} No output was runaway.")
    wording = Wording({"runaway": "share of utterances with runaway output"}, headline=False)
    scores = Scores(flags.astype(float), wording=wording)
    rows = scored.loc[flags, ["system", "id", "reference", "hypothesis"]]
    rows.insert(1, "group", study.rates.counts.group)
    shown = rows.assign(
        hypothesis=rows.hypothesis.str[:_LONGEST], reference=rows.reference.str[:_LONGEST]
    )
    found = evaluate(replace(MEASURE, score=scores), scored, study.exploring)
    return found.with_tables(runaway_output=shown.groupby(["system", "group"]).head(_SHOWN))


def present(section: Section, tables: Tables, settings: Settings) -> Section:
    examples = TableSpec("runaway_output", "Examples of runaway output", RULE)
    return replace(section, captions=[examples, *section.captions]) if section.title else section
