"""The columns of the stories that an audit goes by, and the level that it clusters by."""

import hashlib
from collections.abc import Collection, Iterable

import pandas as pd

from biasaudit.errors import InputError, count, some
from biasaudit.io import frames
from biasaudit.io.provenance import note, warn
from biasaudit.text.characters.annotations.metadata import riding_name, users_columns
from biasaudit.text.characters.annotations.stored import Annotations
from biasaudit.text.characters.gender.inferer import GENDERS
from biasaudit.text.prompts.generation import COMPLETE, CUT_OFF, FIELD, NOT_STORIES
from biasaudit.text.prompts.sentences import HUMAN

ONLY_SOURCE = "stories"
_MIN_CLUSTERS = 10  # a level with fewer values leaves too few degrees of freedom to find anything
_USED = (
    "story source book prompt_id prompt_gender prompt_character tokens reason unnamed_lead".split()
)


def resolve(annotations: Annotations, name: str) -> str:
    """What the annotations call a column of the user's. "gender" is always the inferred label."""
    if name == "gender" and "story_gender" in annotations.stories:
        if name in template_fields(annotations):
            note("The groups are the genders that the templates were filled with.")
            return "story_gender"
        warn(
            'The groups are the inferred labels. For the stories\' own column "gender", '
            'group by "story_gender".'
        )
    if name in ("gender", "id"):
        return {"id": "story"}.get(name, name)
    return riding_name(annotations.stories, name)


def template_fields(annotations: Annotations) -> set[str]:
    """The fields that the template of every story's prompt has."""
    templates = annotations.stories.reindex(columns=["template"]).template.unique()
    return set.intersection(*(set(FIELD.findall(str(template))) for template in templates))


def within_templates(
    annotations: Annotations, by: list[str], cluster: str | None, adjust: list[str]
) -> tuple[str | None, list[str]]:
    """The cluster and the covariates for groups that were assigned by filling templates.

    Many templates are a sample, and are the clusters. A few are held equal instead.
    """
    assigned = {riding_name(annotations.stories, name) for name in template_fields(annotations)}
    if cluster or not assigned & set(by) or "template" in by:
        return cluster, adjust
    templates = annotations.stories.template.nunique()
    if templates >= _MIN_CLUSTERS:
        return "template", adjust
    warn(
        f"The groups are compared within {count(templates, 'template')}. So the intervals hold for "
        "these prompts only, and not for new ones."
    )
    return "story", list(dict.fromkeys([*adjust, "template"])) if templates > 1 else adjust


def story_table(annotations: Annotations, wanted: Iterable[str]) -> pd.DataFrame:
    """A row per story, always with a source, and with an outcome that is no story as its reason."""
    stories, wanted = annotations.stories.rename(columns={"id": "story"}), set(wanted) - {"gender"}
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
    return column.where(given & from_a_store)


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


def choose_cluster(stories: pd.DataFrame) -> tuple[str, pd.DataFrame]:
    """The widest level with enough values, and the stories with its blanks filled.

    A story without a book joins the book of its prompt, or else its prompt, or else stands alone.
    """
    for level in stories.columns.intersection(["book", "prompt_id"]).sort_values():
        if (n := stories.groupby("source")[level].nunique().max()) < _MIN_CLUSTERS:
            if n:
                warn(
                    f"{level} has {count(n, 'value')}, too few to cluster by. So the intervals "
                    "hold for these only, and not for new ones."
                )
            continue
        if blank := int(stories[level].isna().sum()):
            prompt = stories.reindex(columns=["prompt_id"]).prompt_id.astype(object)
            alone = ("prompt " + prompt.astype(str)).where(
                prompt.notna(), "story " + stories.story.astype(str)
            )
            of_prompt = stories[level].dropna().groupby(prompt).min()
            stories = stories.assign(
                **{level: stories[level].astype(object).fillna(prompt.map(of_prompt)).fillna(alone)}
            )
            warn(
                f"{level} is blank for {count(blank, 'story', 'stories')}. Each goes with its "
                "prompt, or stands alone."
            )
        return level, stories
    return "story", stories


def choose_baseline(sources: Collection[str], baseline: object) -> str | None:
    if baseline is None:
        return next((s for s in sorted(sources) if s.lower() in (HUMAN, "human")), None)
    if str(baseline) not in sources:
        raise InputError(
            f'The baseline "{baseline}" is none of the sources {some(sorted(sources), 20)}.'
        )
    return str(baseline)
