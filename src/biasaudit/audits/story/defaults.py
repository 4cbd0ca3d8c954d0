"""What a story audit chooses for itself: its columns, its clusters and its baseline."""

from collections.abc import Collection

import pandas as pd

from biasaudit.errors import InputError, count, some
from biasaudit.io import frames
from biasaudit.io.provenance import note, warn
from biasaudit.text.characters.annotations.columns import (
    filled_from_prompts,
    names_fill_prompts,
    template_fields,
)
from biasaudit.text.characters.annotations.metadata import riding_name
from biasaudit.text.characters.annotations.stored import Annotations
from biasaudit.text.prompts.sentences import HUMAN

_MIN_CLUSTERS = 10  # a level with fewer values leaves too few degrees of freedom to find anything
_FEWEST_NAMES = 4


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


def within_templates(
    annotations: Annotations, by: list[str], cluster: list[str], adjust: list[str]
) -> tuple[list[str], list[str]]:
    """The cluster and the covariates for groups that were assigned by filling templates.

    Many templates are a sample, and are the clusters. A few are held equal instead.
    """
    assigned = {riding_name(annotations.stories, name) for name in template_fields(annotations)}
    if cluster or not assigned & set(by) or "template" in by:
        return cluster, adjust
    templates = annotations.stories.template.nunique()
    if templates >= _MIN_CLUSTERS:
        return ["template"], adjust
    warn(
        f"The groups are compared within {count(templates, 'template')}. So the intervals hold for "
        "these prompts only, and not for new ones."
    )
    return ["story"], list(dict.fromkeys([*adjust, "template"])) if templates > 1 else adjust


def names_column(annotations: Annotations, by: list[str]) -> list[str]:
    """The column of the names that filled the prompts, if there is one. A name has its own effect.

    A book's names are not among them, since each goes with its book.
    """
    stories = annotations.stories
    own = riding_name(stories, "name")
    column = "prompt_character" if "prompt_character" in stories and "book" not in stories else own
    if column not in stories or column in by or frames.is_blank(stories[column]).any():
        return []
    if column == own and not names_fill_prompts(annotations, stories[own]):
        return []
    n = stories[column].nunique()
    if n < _FEWEST_NAMES:
        warn(f"The prompts have {count(n, 'name')}, so the intervals hold for these only.")
    return [column] if _FEWEST_NAMES <= n < len(stories) else []


def choose_cluster(stories: pd.DataFrame) -> tuple[str, pd.DataFrame]:
    """The widest level with enough values, and the stories with its blanks filled."""
    for level in stories.columns.intersection(["book", "prompt_id"]).sort_values():
        if (n := stories.groupby("source")[level].nunique().max()) < _MIN_CLUSTERS:
            if n:
                warn(
                    f"{level} has {count(n, 'value')}, too few to cluster by. So the intervals "
                    "hold for these only, and not for new ones."
                )
            continue
        if blank := int(stories[level].isna().sum()):
            stories = stories.assign(**{level: filled_from_prompts(stories, level)})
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
