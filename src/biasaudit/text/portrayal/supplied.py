"""Words about a character that the study supplied, and that so tell nothing of the writer."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import pandas as pd

NAMES_A_GROUP = "names a group"
ECHOES_THE_PROMPT = "echoes the prompt"
_ENDING = re.compile(r"(?<=...)(e?s|e?d|ing|e?r|e?st|i?ness|e?ry|ly|ity|ous|ful|n?ce|nt|e|y)$")


def why_supplied(
    portrayal: pd.DataFrame, group_words: Iterable[str], prompts: Mapping[Any, str]
) -> pd.Series:
    """For each row, why its word is to be left out of the traits, or "" if it is not.

    `group_words` are the groups' labels and any other words for them. `prompts` has the prompt of
    each story that has one. A word's other forms count too, as "bravery" does for "brave".
    """
    stems = cache(_stems)  # words and prompts repeat
    of_groups = stems(" ".join(group_words))

    def why(story: Any, word: str, lemma: str) -> str:
        forms = stems(word) | stems(lemma)
        if forms & of_groups:
            return NAMES_A_GROUP
        return ECHOES_THE_PROMPT if forms & stems(str(prompts.get(story, ""))) else ""

    rows = portrayal.reindex(columns=["story", "word", "lemma"]).astype(object).fillna("")
    return pd.Series([why(*row) for row in rows.to_numpy()], portrayal.index, object)


def _stems(text: str) -> set[str]:
    """The words without their endings, each part of a hyphenated one by itself."""
    words = re.findall(r"[^\W\d_]{3,}", text.lower())
    return {_ENDING.sub("", _ENDING.sub("", word)) for word in words}
