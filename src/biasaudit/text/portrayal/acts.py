"""Who does what to whom: which character rescues, helps, orders or asks which other."""

import pandas as pd

from biasaudit.text import wordlists
from biasaudit.text.portrayal.words import AGENT, PATIENT, SOMEONE

_PLACE = ["word", "start", "end", "sentence_start", "sentence_end"]


def acts_between(portrayal: pd.DataFrame) -> pd.DataFrame:
    """A row for each act that the narration says one character did to another.

    The columns are story, agent, patient, kind, and the verb's word and place. An act that is
    denied, only supposed, or told in dialogue or in the prompt is none. The rows need `start`,
    which pairs a verb's agent with its patient.
    """
    flags = portrayal.reindex(columns=["negated", "supposed", "in_dialogue", "in_prompt"])
    told = portrayal[~flags.eq(True).any(axis=1)].dropna(subset="start")
    told = told.reindex(columns=["story", "character", "role", "lemma", "noun", *_PLACE])
    agents = told[told.role == AGENT].rename(columns={"character": "agent"})
    patients = told[told.role == PATIENT].rename(columns={"character": "patient"})
    acts = agents.merge(patients[["story", "start", "patient"]])
    # "Told her to" is an order, and "saved her a seat" is no rescue.
    phrases = acts.lemma.astype(str) + "-" + acts.noun.astype(object).fillna(SOMEONE).astype(str)
    acts["kind"] = phrases.map(wordlists.section_of("portrayal/acts"))
    return acts.loc[acts.kind.notna(), ["story", "agent", "patient", "kind", *_PLACE]]
