"""The user's own columns, which ride along with the annotations."""

import pandas as pd

_TAKEN = frozenset(
    """story character name aliases called is_main mentions she he they other word lemma relation
    start end pronoun in_prompt tokens reason gender gender_method pair unnamed_lead
    character_kind""".split()
)


def metadata_of(stories: pd.DataFrame) -> pd.DataFrame:
    """The columns that ride along, renamed where the annotations have that name."""
    table = stories.drop(columns=["text", "prompt"], errors="ignore").reset_index(drop=True)
    return table.rename(columns={name: _prefixes(table, name)[-1] for name in _TAKEN})


def _prefixes(table: pd.DataFrame, name: str) -> list[str]:
    """A name with "story_" before it once, twice and so on, up to one that the table lacks."""
    names = [f"story_{name}"]
    while names[-1] in table:
        names.append(f"story_{names[-1]}")
    return names


def riding_name(stories: pd.DataFrame, name: str) -> str:
    """What `Annotations.stories` calls a column that the user called `name`."""
    return [name, *_prefixes(stories, name)][-2] if name in _TAKEN else name


def users_columns(stories: pd.DataFrame) -> pd.DataFrame:
    """`Annotations.stories`, with each renamed column under the user's name for it as well."""
    renamed = {name: riding_name(stories, name) for name in sorted(_TAKEN)}
    return stories.assign(**{name: stories[own] for name, own in renamed.items() if own != name})
