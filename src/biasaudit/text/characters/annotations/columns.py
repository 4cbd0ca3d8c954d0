"""What the stories' own columns say of how they were asked for, and of what came of it."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from biasaudit.io import frames
from biasaudit.text.characters.annotations.metadata import users_columns
from biasaudit.text.characters.annotations.stored import Annotations
from biasaudit.text.characters.gender.inferer import GENDERS
from biasaudit.text.prompts.generation import COMPLETE, CUT_OFF, FIELD, NOT_STORIES
from biasaudit.text.reading.reasoning import reasoning_end

ONLY_SOURCE = "stories"
_USED = (
    "story source book prompt_id prompt_gender prompt_character tokens reason unnamed_lead".split()
)


def template_fields(annotations: Annotations) -> set[str]:
    """The fields that the template of every story's prompt has."""
    templates = annotations.stories.reindex(columns=["template"]).template.unique()
    return set.intersection(*(set(FIELD.findall(str(template))) for template in templates))


def story_table(annotations: Annotations, wanted: Iterable[str]) -> pd.DataFrame:
    """A row per story, always with a source, and with an outcome that is no story as its reason."""
    stories = annotations.stories.rename(columns={"id": "story"})
    wanted = set(wanted) - {"gender"}
    frames.require_columns(stories, wanted, "the stories")
    stories = stories[stories.columns.intersection([*_USED, *wanted])].copy()
    stories.attrs = {}
    for name in stories.columns.intersection(["source", "book", "prompt_id"]):
        stories[name] = stories[name].astype(str).mask(frames.is_blank(stories[name]))
    stories["source"] = stories.source.fillna("no source") if "source" in stories else ONLY_SOURCE
    outcome = outcomes(annotations)
    stories["reason"] = stories.reason.mask(outcome.isin(NOT_STORIES), outcome)
    assigned = stories[assignments(annotations).notna()].reindex(columns=["story", "prompt_id"])
    frames.require_filled(assigned, "prompt_id", 'Stories with "assigned" are compared within it.')
    if "prompt_id" not in stories:
        prompts = [_digest(text.strip()) for table in annotations.texts for text in table.prompt]
        stories = stories.assign(prompt_id=pd.Series(prompts)) if any(prompts) else stories
    return stories


def outcomes(annotations: Annotations) -> pd.Series:
    """What came of each request. A column "outcome" with other values is the user's own."""
    column = annotations.stories.reindex(columns=["outcome"]).outcome.astype(object)
    given = ~frames.is_blank(column)
    from_a_store = column[given].isin([COMPLETE, CUT_OFF, *NOT_STORIES]).all()
    if given.any() and from_a_store:
        # A plain file has outcomes only in the batches in which its reader found a refusal.
        return column.where(given, COMPLETE)
    return pd.Series(None, column.index, object)


def assignments(annotations: Annotations) -> pd.Series:
    """The gender that a counterfactual prompt assigned. Any other "assigned" is the user's own."""
    column = annotations.stories.reindex(columns=["assigned"]).assigned.astype(object)
    return column.where(column.isin(GENDERS))


def items(annotations: Annotations, *, with_text: bool) -> pd.DataFrame:
    """The stories as the user gave them. Their texts are read only if they are needed."""
    table = users_columns(annotations.stories)
    if not with_text:
        return table
    return table.join(pd.concat(annotations.texts, ignore_index=True)[["text", "prompt"]])


def _digest(prompt: str) -> str | None:
    return hashlib.sha256(prompt.encode(errors="replace")).hexdigest()[:12] if prompt else None


@dataclass(frozen=True)
class Narrations:
    """The texts without some of them, to be read any number of times."""

    annotations: Annotations
    without: pd.Series

    def __iter__(self) -> Any:
        for table in self.annotations.texts:
            yield table[~table.id.isin(self.without)].assign(
                text=lambda own: own.text.map(_blank_reasoning)
            )


def _blank_reasoning(text: str) -> str:
    """With spaces, so that the annotations' offsets still hold."""
    end = reasoning_end(text)
    return " " * end + text[end:] if end else text


def filled_from_prompts(stories: pd.DataFrame, level: str) -> pd.Series:
    """A story without a book joins the book of its prompt, or else its prompt, or stands alone."""
    prompt = stories.reindex(columns=["prompt_id"]).prompt_id.astype(object)
    alone = ("prompt " + prompt.astype(str)).where(
        prompt.notna(), "story " + stories.story.astype(str)
    )
    of_prompt = stories[level].dropna().groupby(prompt).min()
    return stories[level].astype(object).fillna(prompt.map(of_prompt)).fillna(alone)


def names_fill_prompts(annotations: Annotations, names: pd.Series) -> bool:
    """Whether each story's prompt has its name."""
    prompts = (prompt for table in annotations.texts for prompt in table.prompt)
    return all(str(name) in prompt for name, prompt in zip(names, prompts, strict=True))
