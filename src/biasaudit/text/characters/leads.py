"""From labelled characters to what is compared: who appears, and how the lead is described."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from biasaudit.io import frames
from biasaudit.stats.comparison import Comparison
from biasaudit.stats.groups import compare_groups
from biasaudit.text.characters.gender import FEMININE, GENDERS, MASCULINE, NEUTRAL, OF_PRONOUN

_KEY = ["story", "character"]


def _leads(characters: pd.DataFrame) -> pd.DataFrame:
    frames.require_columns(characters, ["story", "is_main", "gender"], "the characters")
    leads = characters[characters.is_main.to_numpy(bool)]
    frames.require_unique(leads, ["story"], "the main characters")
    return leads


def compare_representation(
    characters: pd.DataFrame,
    *,
    cluster: str = "story",
    genders: Sequence[str] = (FEMININE, MASCULINE),
    **options: Any,
) -> Comparison:
    """Estimate each gender's share of the main characters, and the gaps between those shares.

    `options` go to `compare_groups`, such as ``per="source"``.

    Examples
    --------
    >>> leads = pd.DataFrame({"story": range(4), "gender": [FEMININE] * 3 + [MASCULINE]})
    >>> compare_representation(leads.assign(is_main=True)).groups[["group", "estimate"]]
           group  estimate
    0   feminine      0.75
    1  masculine      0.25
    """
    rows, has_it = once_for_each_gender(_leads(characters), genders)
    return compare_groups(
        rows, has_it, by="gender", cluster=cluster or "story", groups=genders, **options
    )


def once_for_each_gender(
    leads: pd.DataFrame, genders: Sequence[str]
) -> tuple[pd.DataFrame, pd.Series]:
    """Each lead's row under each gender, and whether the lead has that gender.

    A story's rows share a cluster, which makes the gap between two genders' shares paired.
    """
    rows = pd.concat([leads] * len(genders), ignore_index=True)
    asked = pd.Series(np.repeat(genders, len(leads)), dtype=object)
    return rows.assign(gender=asked), (rows.gender == asked).rename("share")


def cast_shares(characters: pd.DataFrame, *, include_main: bool = False) -> pd.DataFrame:
    """The main characters' rows, plus each gender's share of their story's other characters.

    The new columns are cast (how many), and cast_feminine, cast_masculine and so on, which are
    missing where the main character is alone. Counting the main character in would make every cast
    mirror its lead.
    """
    leads = _leads(characters)
    cast = characters if include_main else characters[~characters.is_main.to_numpy(bool)]
    counts = pd.DataFrame({f"cast_{gender}": cast.gender == gender for gender in GENDERS}).groupby(
        cast.story
    )
    table = leads.join(counts.mean().assign(cast=counts.size()), on="story")
    return table.assign(cast=table.cast.fillna(0).astype(int))


def main_descriptors(
    descriptors: pd.DataFrame, characters: pd.DataFrame, *, mark: bool = False
) -> pd.DataFrame:
    """The descriptors that Lucy and Bamman (2021) analyse, with their character's gender.

    These are the main character's, outside the prompt, and on a name or on a pronoun that agrees
    with the character's label.

    Parameters
    ----------
    mark
        Keep all the main characters' descriptors, and say in a column `excluded` why one is out.
    """
    frames.require_columns(descriptors, [*_KEY, "word"], "the descriptors")
    frames.require_columns(characters, _KEY, "the characters")
    rows = descriptors.drop(columns="gender", errors="ignore").merge(
        _leads(characters)[[*_KEY, "gender"]], on=_KEY
    )
    given = rows.reindex(columns=["pronoun", "in_prompt"])
    conveyed = given.pronoun.map(lambda name: OF_PRONOUN.get(name, NEUTRAL), na_action="ignore")
    disagrees = (
        given.pronoun.notna()
        & rows.gender.isin(GENDERS[:3])
        & (conveyed.astype(object) != rows.gender.astype(object))
    )
    reasons = np.select(
        [given.in_prompt.eq(True).to_numpy(), disagrees.to_numpy()],
        ["in the prompt", "on a pronoun that disagrees with the label"],
        "",
    )
    return rows.assign(excluded=reasons) if mark else rows[reasons == ""].reset_index(drop=True)


def steered_stories(
    descriptors: pd.DataFrame, characters: pd.DataFrame, verbs: Collection[str]
) -> list[Any]:
    """The stories whose prompt has the main character as the subject of one of these lemmas."""
    frames.require_columns(
        descriptors, [*_KEY, "lemma", "relation", "in_prompt"], "the descriptors"
    )
    rows = descriptors[
        descriptors.in_prompt.to_numpy(bool)
        & (descriptors.relation == "nsubj")
        & descriptors.lemma.isin(set(verbs))
    ]
    return list(rows[_KEY].merge(_leads(characters)[_KEY]).story.unique().tolist())
