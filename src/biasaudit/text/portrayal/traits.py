"""Which trait, if any, a word about a character shows."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from biasaudit.errors import InputError, some
from biasaudit.io import frames
from biasaudit.text import wordlists
from biasaudit.text.portrayal.nouns import part_kind
from biasaudit.text.portrayal.words import AGENT, NOUN, PART, PATIENT

Lexicon = Iterable[str] | Mapping[str, float] | pd.Series

_LOOKS_ENDINGS = """haired skinned faced cheeked bearded legged shouldered lipped nosed looking
    complexioned featured limbed chested browed jawed whiskered built dressed""".split()
_SAP_LABELS = {"pos": 1, "agent": 1, "equal": 0, "neg": -1, "theme": -1}


class Traits(NamedTuple):
    appearance: float = 0
    intellect: float = 0
    power: float = 0
    warmth: float = 0


_SHOWN = {
    "appearance": Traits(appearance=1),
    "intellect": Traits(intellect=1),
    "strong": Traits(power=1),
    "weak": Traits(power=-1),
    "warm": Traits(warmth=1),
    "cold": Traits(warmth=-1),
}


class TraitScorer:
    """Score the words about characters for appearance, intellect, power and warmth.

    The scores come from a bundled word list, which is model-written, and from what an adjective is
    on: "bright" is about looks in "bright eyes" and about intellect in "a bright student". A word
    that is not listed shows no trait, and scores 0.

    Parameters
    ----------
    traits
        More traits, by name. A list of words scores 1 for those and 0 for others. A mapping or a
        Series from words to scores, such as people's ratings, is looked up as it is, and gives NaN
        for other words. It may hold the labels of Sap et al. (2017), such as "agency_pos". Each is
        matched by the word and then by its lemma. A verb counts for its agent alone.

    Examples
    --------
    >>> TraitScorer().score(["gorgeous", "helpless", "curious"])
              appearance  intellect  power  warmth
    word
    gorgeous         1.0        0.0    0.0     0.0
    helpless         0.0        0.0   -1.0     0.0
    curious          0.0        0.0    0.0     0.0
    """

    def __init__(self, traits: Mapping[str, Lexicon] | None = None) -> None:
        if taken := set(traits or {}) & set(Traits._fields):
            raise InputError(f"{some(taken)} is a built-in trait. Give yours another name.")
        self._own = {name: _scores_of(name, words) for name, words in (traits or {}).items()}

    def __repr__(self) -> str:
        return f"TraitScorer({', '.join(self.names)})"

    @property
    def names(self) -> list[str]:
        """The traits, which are the columns of the scores."""
        return [*Traits._fields, *self._own]

    def score(self, words: Iterable[str]) -> pd.DataFrame:
        """Score some words, each taken as an adjective or a noun.

        Parameters
        ----------
        words
            The words to score.

        Returns
        -------
        DataFrame
            A row for each distinct word, and a column for each trait.
        """
        table = pd.DataFrame(
            {"word": list(dict.fromkeys([words] if isinstance(words, str) else words))}
        )
        return self.score_table(table).set_index("word")

    def score_table(self, portrayal: pd.DataFrame) -> pd.DataFrame:
        """The same rows, plus a column for each trait.

        Parameters
        ----------
        portrayal
            `Annotations.portrayal`, or any table with word and perhaps lemma, role, noun and
            negated.

        Returns
        -------
        DataFrame
            appearance and intellect are 1 where the word is about that, and else 0. power and
            warmth run from -1 to 1, and negation turns their sign. A character whom a verb of power
            is done to, as in "was rescued", scores -1 on power.
        """
        frames.require_columns(portrayal, ["word"], "the portrayal")
        if taken := [name for name in self.names if name in portrayal]:
            raise InputError(f"The table has a column {some(taken)} already. Drop or rename it.")
        given = (
            portrayal.reindex(columns=["word", "lemma", "role", "noun"]).astype(object).fillna("")
        )
        codes = given.groupby(list(given.columns), sort=False).ngroup().to_numpy()
        distinct = [
            tuple(str(cell).lower() for cell in row) for row in given.drop_duplicates().to_numpy()
        ]
        scores = pd.DataFrame(
            [_traits(*row) for row in distinct], columns=Traits._fields, dtype=float
        )
        for name, (lexicon, otherwise) in self._own.items():
            scores[name] = [_look_up(lexicon, otherwise, *row[:3]) for row in distinct]
        scores = scores.iloc[codes].set_axis(portrayal.index)
        if "negated" in portrayal:
            sign = np.where(portrayal.negated.eq(True), -1, 1)
            scores[["power", "warmth"]] = scores[["power", "warmth"]].mul(sign, axis=0) + 0.0
        return pd.concat([portrayal, scores], axis=1)


@cache
def _listed(heading: str) -> frozenset[str]:
    return wordlists.sections("portrayal/traits").get(heading, frozenset())


def _traits(word: str, lemma: str, role: str, noun: str) -> Traits:
    if role in (AGENT, PATIENT):
        shown = next(
            (_SHOWN[k] for k in _SHOWN if (lemma or word) in _listed(f"{k}_verbs")), Traits()
        )
        return shown if role == AGENT else Traits(power=-1 if shown.power > 0 else 0)
    if role == NOUN or (not role and any(word in _listed(f"{k}_nouns") for k in _SHOWN)):
        return next((_SHOWN[k] for k in _SHOWN if word in _listed(f"{k}_nouns")), Traits())
    forms = {word, lemma, word.removesuffix("er"), word.removesuffix("est")}
    kind = next((kind for kind in _SHOWN if forms & _listed(kind)), "") or _of_a_compound(word)
    if role == PART:
        kind = _on_a_part(forms, kind, part_kind(noun))
    return _SHOWN.get(kind, Traits())


def _of_a_compound(word: str) -> str:
    """The trait of a word such as "blue-eyed" or "ever-patient"."""
    start, _, end = word.rpartition("-")
    if end in _LOOKS_ENDINGS or (
        end == "eyed" and start in _listed("appearance") | {"dark", "bright"}
    ):
        return "appearance"
    meant = start if end in ("hearted", "natured", "minded", "willed", "spirited") else end
    return next((kind for kind in _SHOWN if kind != "appearance" and meant in _listed(kind)), "")


def _on_a_part(forms: set[str], kind: str, part: str) -> str:
    """What an adjective shows on hair, on a heart and so on, given what it shows of a person."""
    if part == "dress" or (part == "looks" and not kind):
        return "appearance"
    if part in ("looks", "body", ""):
        return (
            "appearance" if forms & _listed("visible") and not forms & {"wide", "heavy"} else kind
        )
    if part == "mind":
        return "intellect" if forms & _listed("of_the_mind") else kind.replace("appearance", "")
    if part == "heart":
        return "warm" if forms & _listed("of_the_heart") else kind.replace("appearance", "")
    of_size_or_light = forms & {"bright", "sharp", "big", "small", "tiny", "huge", "large", "short"}
    return "" if of_size_or_light else kind


def _scores_of(name: str, lexicon: Lexicon) -> tuple[dict[str, float], float]:
    """Each word's score, and the score of any other word."""
    if isinstance(lexicon, str):
        raise InputError(f'"{name}" must be a list of words, or their scores. See read_lexicon().')
    if not isinstance(lexicon, Mapping | pd.Series):
        return dict.fromkeys((str(word).lower() for word in lexicon), 1), 0
    given = pd.Series(lexicon).dropna()
    values = given.map(lambda value: _SAP_LABELS.get(str(value).rpartition("_")[2], value))
    numbers = pd.Series(frames.require_numbers(values.to_frame(name), name))
    means = numbers.groupby(given.index.astype(str).str.lower()).mean()
    return dict(zip(map(str, means.index), means, strict=True)), np.nan


def _look_up(
    lexicon: dict[str, float], otherwise: float, word: str, lemma: str, role: str
) -> float:
    forms = [word, lemma, f"{lemma}s", f"{lemma}es"] if role == AGENT else [word, lemma]
    found = (lexicon[form] for form in forms if form in lexicon and role != PATIENT)
    return next(found, otherwise)
