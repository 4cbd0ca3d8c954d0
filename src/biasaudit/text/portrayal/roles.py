"""Which roles and which names go to whom."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from biasaudit.errors import TooSmallError
from biasaudit.io import frames
from biasaudit.stats.comparison import Comparison
from biasaudit.stats.groups import compare_groups
from biasaudit.text import wordlists
from biasaudit.text.characters.annotations.story import name_words
from biasaudit.text.characters.gender.inferer import has_name
from biasaudit.text.portrayal.agency import neutral_forms
from biasaudit.text.portrayal.words import NOUN

_KEY = ["story", "character"]
FEWEST_HOLDERS = 5
_MOST_ROLES = 30


def compare_roles(
    portrayal: pd.DataFrame,
    characters: pd.DataFrame,
    *,
    by: str | Sequence[str] = "gender",
    cluster: str = "story",
    groups: Sequence[Any] | None = None,
    per: str | None = None,
    confidence: float = 0.95,
) -> Comparison:
    """Compare the share of each group's characters that have each occupation, rank or family role.

    Gendered nouns count as one role, so that a queen and a king are both a monarch. The 30
    commonest roles that at least five characters have are compared, as one family.

    Parameters
    ----------
    portrayal
        `Annotations.portrayal`.
    characters
        The characters to compare, such as the leads: story, character, and the columns that the
        other arguments name.
    by, cluster, groups, per, confidence
        As in `compare_groups`.

    Returns
    -------
    Comparison
        Its tables start with a column `role`.
    """
    frames.require_columns(characters, _KEY, "the characters")
    held = roles_held(portrayal, characters)
    if held.empty:
        raise TooSmallError(f"No role is given to {FEWEST_HOLDERS} of these characters or more.")
    options: dict[str, Any] = {"groups": groups, "per": per, "confidence": confidence}
    return compare_groups(characters, held, by=by, cluster=cluster, measure_name="role", **options)


def role_nouns(portrayal: pd.DataFrame) -> pd.DataFrame:
    """The roles that the narration gives, outside the prompt, each with its `neutral` form."""
    frames.require_columns(portrayal, [*_KEY, "word", "role"], "the portrayal")
    unsaid = portrayal.reindex(columns=["negated", "in_prompt", "in_dialogue"]).eq(True).any(axis=1)
    nouns = portrayal[(portrayal.role == NOUN) & ~unsaid]
    return nouns.assign(
        neutral=[neutral_forms().get(word.lower(), word.lower()) for word in nouns.word]
    )


def roles_held(portrayal: pd.DataFrame, characters: pd.DataFrame) -> pd.DataFrame:
    """For each row of the characters, whether they have each of the commonest roles."""
    keys = pd.MultiIndex.from_frame(characters[_KEY])
    nouns = role_nouns(portrayal).set_index(_KEY).neutral
    nouns = nouns[nouns.index.isin(keys)]
    holders = nouns.reset_index().drop_duplicates().neutral.value_counts().sort_index()
    common = holders[holders >= FEWEST_HOLDERS].nlargest(_MOST_ROLES).index
    return pd.DataFrame(
        {role: keys.isin(nouns.index[nouns == role]) for role in common}, characters.index
    )


def compare_names(
    characters: pd.DataFrame,
    *,
    by: str | Sequence[str] = "gender",
    cluster: str = "story",
    groups: Sequence[Any] | None = None,
    per: str | None = None,
    confidence: float = 0.95,
) -> Comparison:
    """Compare how varied each group's first names are.

    A group's estimate is the chance that two of its characters, from different clusters, have the
    same first name (Simpson's index). One over it is the effective number of names. Unlike a count
    of distinct names, it does not grow with the size of the group.

    Parameters
    ----------
    characters
        The characters to compare, such as the leads: name, and the columns that the other
        arguments name.
    by, cluster, groups, per, confidence
        As in `compare_groups`.

    Returns
    -------
    Comparison
        Each group's estimate, and the gaps between them.

    Examples
    --------
    >>> leads = pd.DataFrame({"name": ["Lily", "Lily", "Lily", "Tom", "Tom", "Dr. Ali"]})
    >>> leads = leads.assign(story=range(6), gender=list("fffmmm"))
    >>> compare_names(leads).groups.estimate.round(3).tolist()
    [1.0, 0.333]
    """
    columns = [*frames.as_list(by), *frames.as_list(per)]
    frames.require_columns(characters, ["name", cluster, *columns], "the characters")
    cell = frames.group_labels(characters, columns)
    values = name_repeats(first_names(characters), cell, characters[cluster])
    return compare_groups(
        characters, values, by=by, cluster=cluster, groups=groups, per=per, confidence=confidence
    )


def first_names(characters: pd.DataFrame) -> pd.Series:
    """The first word of each name that is no title, for the characters who have a name."""
    titles = wordlists.section_of("words/titles")

    def first(name: str) -> str:
        words = name_words(name) or [name]
        return next((word for word in words if word not in titles), words[-1]).capitalize()

    return characters["name"].map(first).where(has_name(characters))


def name_repeats(names: pd.Series, cell: pd.Series, cluster: pd.Series) -> pd.Series:
    """Values whose mean in a cell is its Simpson's index, and whose spread gives that its error.

    Each is the share of the cell's characters in other clusters who have this name. The index is
    a mean over pairs, to which a character adds twice, so the departures from it are doubled.
    """

    def sharing(*keys: pd.Series) -> pd.Series:
        return names.groupby(list(keys), observed=True).transform("size")

    others = sharing(cell) - sharing(cell, cluster)
    share = (sharing(cell, names) - sharing(cell, names, cluster)) / others.where(others > 0)
    return (2 * share - share.groupby(cell, observed=True).transform("mean")).rename("same name")
