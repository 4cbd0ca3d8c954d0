"""The agency of the sentences whose subject is the lead, if the user asks for it."""

from dataclasses import replace

import pandas as pd

from biasaudit.audits import lead_words
from biasaudit.audits.evaluate import empty_section, evaluate
from biasaudit.audits.measure import Measure, Scores
from biasaudit.audits.section import Finding, Section, Settings, Tables, TableSpec
from biasaudit.audits.story_study import StoryStudy
from biasaudit.stats.verdicts import TOO_LITTLE
from biasaudit.text.characters.annotations.stored import ANNOTATE_AGAIN
from biasaudit.text.characters.annotations.tables import prompt_end

MEASURE = Measure("agency", title="Agency of the lead", unit="SD")
_SENTENCES_SHOWN = 4  # of each group, at each end


def section(study: StoryStudy) -> Section:
    if study.agency is None:
        return replace(empty_section(MEASURE), methods="")
    measure = replace(MEASURE, margin=study.margin)
    mentions = study.annotations.rows("mentions", study.leads)
    if "is_subject" not in mentions or mentions.empty:
        why = (
            "No sentence has a lead as its subject." if "is_subject" in mentions else ANNOTATE_AGAIN
        )
        finding = Finding("agency", "", TOO_LITTLE, True, f"Agency was not measured. {why}")
        return replace(empty_section(measure), methods="").with_findings([finding])
    rows = _sentences(study, mentions[mentions.is_subject & ~mentions.in_dialogue])
    raw = pd.Series(study.agency.score(rows.sentence), rows.index, name="agency")
    scaled = (raw - raw.mean()) / (raw.std(ddof=0) or 1)
    by_item, items = scaled.groupby(level=0), study.stories.index
    scores = Scores(
        by_item.sum().reindex(items, fill_value=0), by_item.size().reindex(items, fill_value=0)
    )
    methods = (
        f"The {len(rows):,} narrated sentences whose subject is the lead were scored for agency by "
        f"a ridge regression on the embeddings of {study.agency.model}, with names and gendered "
        "words hidden, and z-scored together."
    )
    design = replace(study.lead_design, plan_for=study.gap_that_matters)
    found = evaluate(replace(measure, score=scores, methods=methods), study.stories, design)
    rows = rows.assign(
        group=lead_words.groups_of(study).reindex(rows.index).array, agency=scaled.array
    )
    ranked = (
        rows.dropna(subset="group")
        .drop_duplicates(["group", "sentence"])
        .sort_values(["group", "agency", "sentence"])
        .groupby("group")
    )
    ends = pd.concat(
        [ranked.head(_SENTENCES_SHOWN), ranked.tail(_SENTENCES_SHOWN)]
    ).drop_duplicates()
    return found.with_tables(
        agency_sentences=ends.sort_values(["group", "agency"])[
            ["group", "agency", "story", "sentence"]
        ]
    )


def _sentences(study: StoryStudy, subjects: pd.DataFrame) -> pd.DataFrame:
    """story and sentence, outside the prompt. The index is the item."""
    bounds = subjects.drop_duplicates(["story", "sentence_start"]).groupby("story")[
        ["sentence_start", "sentence_end"]
    ]
    spans, rows = {story: own.to_numpy() for story, own in bounds}, []
    for table in study.texts():
        for story, text, prompt in zip(table.id, table.text, table.prompt, strict=True):
            limit = prompt_end(text, prompt)
            rows += [
                (story, " ".join(text[a:b].split())) for a, b in spans.get(story, []) if a >= limit
            ]
    return study.by_item(pd.DataFrame(rows, columns=["story", "sentence"]))


def present(section: Section, tables: Tables, settings: Settings) -> Section:
    ends = TableSpec("agency_sentences", "The sentences with the least and the most agency")
    drawn = [replace(figure, evidence=ends.name) for figure in section.figures[1:]]
    return replace(section, figures=drawn, captions=[ends, *section.captions])
