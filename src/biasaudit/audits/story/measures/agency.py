"""The agency of the sentences whose subject is the lead, if the user asks for it."""

from dataclasses import replace
from functools import partial

import pandas as pd

from biasaudit.audits.core.measure import Measure, Part
from biasaudit.audits.core.scores import nothing
from biasaudit.audits.section import TableSpec
from biasaudit.audits.story import descriptions
from biasaudit.audits.story.study import StoryStudy
from biasaudit.audits.wording import figures
from biasaudit.text.characters.annotations.stored import ANNOTATE_AGAIN
from biasaudit.text.portrayal.evidence import sentences_of

_ENDS = TableSpec("agency_sentences", "The sentences with the least and the most agency")
_PART = Part("Agency of the lead", "{A} give their lead {more} agency than {B} do")
_SENTENCES_SHOWN = 4  # of each group, at each end


def measure(study: StoryStudy) -> Measure | None:
    if study.agency is None:
        return None
    mentions = study.annotations.rows("mentions", study.leads)
    if "is_subject" not in mentions or mentions.empty:
        why = (
            "No sentence has a lead as its subject." if "is_subject" in mentions else ANNOTATE_AGAIN
        )
        scores = nothing(f"Agency was not measured. {why}")
        return Measure("agency", scores, title=_PART.title, margin=study.margin)
    subjects = mentions[mentions.is_subject & ~mentions.in_dialogue]
    rows = study.by_item(sentences_of(subjects, study.texts()))
    raw = pd.Series(study.agency.score(rows.sentence), rows.index, name="agency")
    scaled = (raw - raw.mean()) / (raw.std(ddof=0) or 1)
    evidence = {_ENDS.name: _ends(study, rows.assign(agency=scaled.array))}
    return Measure(
        "agency",
        replace(descriptions.pooled_by_story(study, scaled), evidence=evidence),
        title=_PART.title,
        unit="SD",
        margin=study.margin,
        methods=(
            f"The {len(rows):,} narrated sentences whose subject is the lead were scored for "
            f"agency by a ridge regression on the embeddings of {study.agency.model}, with names "
            "and gendered words hidden, and z-scored together."
        ),
        plan_for=study.gap_that_matters,
        parts={"agency": _PART},
        exhibits=partial(figures.gaps_with, _ENDS),
    )


def _ends(study: StoryStudy, rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.assign(group=descriptions.groups_of(study).reindex(rows.index).array)
    rows = rows.drop_duplicates(["group", "sentence"])[["group", "agency", "story", "sentence"]]
    ranked = rows.sort_values(["agency", "sentence"]).groupby("group")
    ends = pd.concat([ranked.head(_SENTENCES_SHOWN), ranked.tail(_SENTENCES_SHOWN)])
    return ends.drop_duplicates().sort_values(["group", "agency"])
