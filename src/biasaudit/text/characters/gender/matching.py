"""Pair stories that differ in their main character's gender and share a prompt."""

import hashlib

import numpy as np
import pandas as pd

from biasaudit.io import frames
from biasaudit.text.characters.gender.inferer import FEMININE, MASCULINE


def match_stories(characters: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """Within each prompt, and each source, pair feminine-led and masculine-led stories at random.

    Only labels from pronouns count, as in Lucy and Bamman (2021). A story is in one pair at most,
    and one without a prompt_id is in none. The pairs do not depend on the order of the rows.

    Parameters
    ----------
    characters
        story, prompt_id, is_main, gender, gender_method; optionally source.
    seed
        The seed of the random draws.

    Returns
    -------
    DataFrame
        The rows of the paired main characters, plus `pair`, a number that two rows share.

    Examples
    --------
    >>> characters = pd.DataFrame(
    ...     {"story": [1, 2, 3], "gender": [FEMININE, MASCULINE, FEMININE]}
    ... ).assign(prompt_id=list("aab"), is_main=True, gender_method="pronoun")
    >>> match_stories(characters)[["story", "gender", "pair"]]
       story     gender  pair
    0      1   feminine     0
    1      2  masculine     0
    """
    needed = ["story", "prompt_id", "is_main", "gender", "gender_method"]
    frames.require_columns(characters, needed, "the characters")
    rows = characters[
        characters.is_main.to_numpy(bool)
        & characters.gender.isin([FEMININE, MASCULINE]).to_numpy()
        & (characters.gender_method == "pronoun").to_numpy()
        & ~frames.is_blank(characters.prompt_id)
    ]
    within = ["source", "prompt_id"] if "source" in rows else ["prompt_id"]
    frames.require_unique(rows, [*within, "story"], "the main characters")
    draws = [hashlib.sha256(f"{seed}/{story}".encode()).hexdigest() for story in rows.story]
    rows = rows.iloc[np.argsort(draws, kind="stable")]
    keys = pd.DataFrame({name: list(map(str, rows[name])) for name in [*within, "gender"]})
    keys["turn"] = keys.groupby([*within, "gender"]).cumcount()
    keys = keys[keys.duplicated([*within, "turn"], keep=False)].sort_values(
        [*within, "turn", "gender"]
    )
    paired: pd.DataFrame = rows.iloc[keys.index]
    return paired.assign(pair=np.arange(len(keys)) // 2).reset_index(drop=True)
