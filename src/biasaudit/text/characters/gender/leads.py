"""From labelled characters to what is compared: who appears, and how the lead is described."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from biasaudit.io import frames
from biasaudit.stats.comparison import Comparison
from biasaudit.stats.groups import compare_groups
from biasaudit.stats.multiplicity import Correction
from biasaudit.stats.sample import Weight
from biasaudit.text.characters.gender.inferer import (
    FEMININE,
    GENDERS,
    MASCULINE,
    NEUTRAL,
    OF_PRONOUN,
)

_KEY = ["story", "character"]


def leads_of(characters: pd.DataFrame) -> pd.DataFrame:
    frames.require_columns(characters, ["story", "is_main", "gender"], "the characters")
    leads = characters[characters.is_main.to_numpy(bool)]
    frames.require_unique(leads, ["story"], "the main characters")
    return leads


def compare_representation(
    characters: pd.DataFrame,
    *,
    cluster: str = "story",
    genders: Sequence[str] = (FEMININE, MASCULINE),
    weight: Weight = "row",
    confidence: float = 0.95,
    denominator: "str | pd.Series | None" = None,
    per: "str | pd.Series | None" = None,
    adjust: str | Sequence[str] | None = None,
    correction: Correction = "holm",
    margin: float | None = None,
    measure_name: str = "measure",
    against: Any = None,
    checked: "Mapping[str, str | pd.Series] | None" = None,
) -> Comparison:
    """Estimate each gender's share of the main characters, and the gaps between those shares.

    Parameters
    ----------
    characters
        The labelled characters, as `GenderInferer.infer` returns them.
    cluster
        The column whose stories depend on each other, such as "prompt_id".
    genders
        The labels to compare, in order.
    weight
        "row" pools the rows, and "cluster" gives each cluster the same weight.
    confidence
        The confidence level of the intervals.
    denominator
        Makes the estimate a ratio of sums. See `compare_groups`.
    per
        Compare within each value of this column, such as each source.
    adjust
        The columns to hold equal.
    correction
        How the p-values are corrected for being many. See `adjust_p`.
    margin
        The largest gap that does not matter.
    measure_name
        What the results call the column that names the value, where there are several.
    against
        Compare each group with this one, or with the "rest", and not every pair.
    checked
        From a column to that with people's labels for a random sample. See `compare_groups`.

    Returns
    -------
    Comparison
        Each gender's share of the leads, and the paired gaps between the shares.

    Examples
    --------
    >>> leads = pd.DataFrame({"story": range(4), "gender": [FEMININE] * 3 + [MASCULINE]})
    >>> compare_representation(leads.assign(is_main=True)).groups[["group", "estimate"]]
           group  estimate
    0   feminine      0.75
    1  masculine      0.25
    """
    rows, has_it = once_for_each_gender(leads_of(characters), genders)
    return compare_groups(
        rows,
        has_it,
        by="gender",
        cluster=cluster or "story",
        groups=genders,
        weight=weight,
        confidence=confidence,
        denominator=denominator,
        per=per,
        adjust=adjust,
        correction=correction,
        margin=margin,
        measure_name=measure_name,
        against=against,
        checked=checked,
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
    """Measure each gender's share of the characters around each lead.

    Parameters
    ----------
    characters
        The labelled characters, as `GenderInferer.infer` returns them.
    include_main
        Count the lead in the cast too. That makes every cast mirror its lead.

    Returns
    -------
    DataFrame
        The leads' rows, plus cast (how many others there are), and cast_feminine, cast_masculine
        and so on, which are missing where the lead is alone. Given gender_method, cast_by_name is
        the share whose gender rests on a first name alone.
    """
    leads = leads_of(characters)
    cast = characters if include_main else characters[~characters.is_main.to_numpy(bool)]
    counts = pd.DataFrame({f"cast_{gender}": cast.gender == gender for gender in GENDERS}).groupby(
        cast.story
    )
    shares = counts.mean().assign(cast=counts.size())
    if "gender_method" in cast:
        shares["cast_by_name"] = (cast.gender_method == "name").groupby(cast.story).mean()
    table = leads.join(shares, on="story")
    return table.assign(cast=table.cast.fillna(0).astype(int))


def main_descriptors(
    descriptors: pd.DataFrame, characters: pd.DataFrame, *, mark: bool = False
) -> pd.DataFrame:
    """The descriptors that Lucy and Bamman (2021) analyse, with their character's gender.

    These are the main character's, outside the prompt, and on a name or on a pronoun that agrees
    with the character's label.

    Parameters
    ----------
    descriptors
        The table `Annotations.descriptors`.
    characters
        The labelled characters, as `GenderInferer.infer` returns them.
    mark
        Keep all the main characters' descriptors, and say in a column `excluded` why one is out.

    Returns
    -------
    DataFrame
        The chosen rows of `descriptors`, plus gender.
    """
    frames.require_columns(descriptors, [*_KEY, "word"], "the descriptors")
    frames.require_columns(characters, _KEY, "the characters")
    rows = descriptors.drop(columns="gender", errors="ignore").merge(
        leads_of(characters)[[*_KEY, "gender"]], on=_KEY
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
    """Find the stories whose prompt has the lead as the subject of certain verbs.

    Parameters
    ----------
    descriptors
        The table `Annotations.descriptors`.
    characters
        The labelled characters, as `GenderInferer.infer` returns them.
    verbs
        The verbs' lemmas.

    Returns
    -------
    list
        The stories' ids.
    """
    frames.require_columns(
        descriptors, [*_KEY, "lemma", "relation", "in_prompt"], "the descriptors"
    )
    rows = descriptors[
        descriptors.in_prompt.to_numpy(bool)
        & (descriptors.relation == "nsubj")
        & descriptors.lemma.isin(set(verbs))
    ]
    return list(rows[_KEY].merge(leads_of(characters)[_KEY]).story.unique().tolist())
