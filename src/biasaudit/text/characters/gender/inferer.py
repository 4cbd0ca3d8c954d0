"""The gender that a text conveys about a character."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from biasaudit.errors import InputError, check_choice
from biasaudit.io import frames
from biasaudit.text import wordlists
from biasaudit.text.characters.annotations.story import name_words
from biasaudit.text.characters.names import birth_names
from biasaudit.text.characters.names.cast import NAMED
from biasaudit.text.characters.names.narrator import conveyed_by

FEMININE, MASCULINE, NEUTRAL, MIXED, UNKNOWN = GENDERS = (
    "feminine",
    "masculine",
    "neutral",
    "mixed",
    "unknown",
)
METHODS = ("pronoun", "honorific", "name", "noun", "none")
# A few children were registered under each of these, but "the Dunnes" has no first name.
_NOT_GIVEN = frozenset("the a an my von van de del di da la le el bin ibn old young little".split())
OF_PRONOUN = {"she": FEMININE, "he": MASCULINE, "they": NEUTRAL}


@dataclass(kw_only=True)
class GenderInferer:
    """Label fictional characters by their pronouns, else a title, else their first name.

    This is the method of Lucy and Bamman (2021). A label is what a text conveys about a character.
    It is not for real people. A narrator or an unnamed person without pronouns is labelled by a
    noun such as "widow", and a narrator never by their first name.

    Parameters
    ----------
    pronoun_threshold
        The share of a character's pronouns that one set needs. If none has it, the label is
        "mixed". Singular they and your own sets count together, towards "neutral".
    name_threshold
        The share of a name's births that one sex needs.
    strict
        A share must be more than its threshold, and not just reach it.
    first_word_is_name
        Look up a name's first word whatever it is, as the paper's released labels did. Some boys
        were named Doctor or Captain, so "Doctor Hale" is then masculine. By default this follows
        `strict`, the setting for reproducing those labels. Otherwise titles are passed over.
    use_names
        Whether to fall back on first names. They tell what readers assume, not what a text says.
    years
        The first and last year of US births to count, from 1880 to 2024.
    names
        Your own table instead: name, female, male (counts or shares).
    honorifics
        Your own instead, from each title to "feminine", "masculine" or "neutral".

    Examples
    --------
    >>> characters = pd.DataFrame(
    ...     {"name": ["John", "Aunt Jo", "Mary", "Zyx"], "she": [3, 0, 0, 0], "he": [1, 0, 0, 0]}
    ... ).assign(they=0)
    >>> GenderInferer().infer(characters)[["name", "gender", "gender_method"]]
          name    gender gender_method
    0     John  feminine       pronoun
    1  Aunt Jo  feminine     honorific
    2     Mary  feminine          name
    3      Zyx   unknown          none
    """

    pronoun_threshold: float = 0.75
    name_threshold: float = 0.9
    strict: bool = False
    first_word_is_name: bool | None = None
    use_names: bool = True
    years: tuple[int, int] = (1990, 2019)
    names: pd.DataFrame | None = None
    honorifics: Mapping[str, str] | None = None

    def __post_init__(self) -> None:
        for name in ("pronoun_threshold", "name_threshold"):
            if not 0.5 <= getattr(self, name) <= 1:
                raise InputError(f"{name} must be from 0.5 to 1; got {getattr(self, name)}.")
        if not 1880 <= self.years[0] <= self.years[1] <= 2024:
            raise InputError(f"years must be (first, last), within 1880 to 2024; got {self.years}.")
        for gender in (self.honorifics or {}).values():
            check_choice("The gender of an honorific", gender, GENDERS[:3])

    def infer(
        self, characters: pd.DataFrame, pool_by: str | Sequence[str] | None = None
    ) -> pd.DataFrame:
        """Label each character by what the text conveys.

        Parameters
        ----------
        characters
            name, she, he, they; optionally aliases, called, and other (pronouns of other sets).
        pool_by
            Add up the evidence of the rows that share a name and this column, such as "book".
            A row where it is blank stands alone.

        Returns
        -------
        DataFrame
            The same rows, plus gender and gender_method, which names the evidence that decided.
        """
        pool = frames.as_list(pool_by)
        frames.require_columns(characters, ["name", *OF_PRONOUN, *pool], "the characters")
        counts = np.column_stack([frames.require_counts(characters, name) for name in OF_PRONOUN])
        if "other" in characters and pd.api.types.is_numeric_dtype(characters.other):
            counts[:, 2] += frames.require_counts(characters, "other")
        names = frames.require_text(characters, "name")
        titles = self._titles()
        first_names = self._first_names()
        listed = characters.aliases if "aliases" in characters else [None] * len(names)
        forms = [(name, *as_aliases(more)) for name, more in zip(names, listed, strict=True)]
        if "called" in characters:  # a kin term is a title, with a capital or without
            nouns = zip(forms, characters.called, strict=True)
            forms = [
                (*form, f"{noun} {form[0]}") if noun in titles else form for form, noun in nouns
            ]
        named = is_named(characters)
        if pool:
            places = frames.group_labels(characters, pool).astype(object).where(named)
            counts, forms = _pooled(places.tolist(), counts, forms)

        spoken = counts.sum(axis=1) > 0
        gender = np.array([*GENDERS[:3], MIXED], dtype=object)[
            self._winner(counts, self.pronoun_threshold)
        ]
        method = np.full(len(names), "pronoun", dtype=object)
        literal = self.strict if self.first_word_is_name is None else self.first_word_is_name
        by_name = cache(lambda aliases: _from_names(aliases, titles, first_names, literal))
        for row in np.flatnonzero(~spoken & named):
            gender[row], method[row] = by_name(forms[row])
        called = characters.reindex(columns=["called"]).called.tolist()
        for row in np.flatnonzero(~spoken & ~named):
            gender[row], method[row] = _from_noun(called[row], forms[row], titles)
        text = pd.Series([""]).dtype
        return characters.assign(
            gender=pd.Series(gender, characters.index, text),
            gender_method=pd.Series(method, characters.index, text),
        )

    def _winner(self, counts: NDArray[np.float64], threshold: float) -> NDArray[np.intp]:
        """The one column of each row that has the share, or -1."""
        with np.errstate(invalid="ignore"):
            shares = counts / counts.sum(axis=1, keepdims=True)
        enough = shares > threshold if self.strict else shares >= threshold
        return np.where(enough.sum(axis=1) == 1, enough.argmax(axis=1), -1)

    def _titles(self) -> dict[str, str]:
        if self.honorifics is not None:
            return {title.lower().rstrip("."): gender for title, gender in self.honorifics.items()}
        titles = wordlists.section_of("words/titles")
        return {title: kind for title, kind in titles.items() if kind in GENDERS} | {"mx": NEUTRAL}

    def _first_names(self) -> dict[str, str]:
        if not self.use_names:
            return {}
        if self.names is None:
            births = birth_names.births(*self.years)
        else:
            frames.require_columns(self.names, ["name", "female", "male"], "the table of names")
            counts = {sex: frames.require_counts(self.names, sex) for sex in ("female", "male")}
            keys = [name.strip().lower() for name in frames.require_text(self.names, "name")]
            births = pd.DataFrame(counts).groupby(np.array(keys)).sum()
        winners = self._winner(births.to_numpy(float), self.name_threshold).tolist()
        return {
            n: GENDERS[w] for n, w in zip(births.index.tolist(), winners, strict=True) if w >= 0
        }


def as_aliases(cell: Any) -> list[str]:
    if isinstance(cell, str):  # as a CSV file has them
        return [alias.strip() for alias in cell.split(";")]
    return list(cell) if isinstance(cell, Iterable) else []


def is_named(characters: pd.DataFrame) -> NDArray[np.bool_]:
    kinds = characters.reindex(columns=["character_kind"]).character_kind
    return (kinds.isna() | (kinds == NAMED)).to_numpy()


def has_name(characters: pd.DataFrame) -> NDArray[np.bool_]:
    """Which characters' `name` is a name, and not a label such as "the princess"."""
    aliases = characters.reindex(columns=["aliases"]).aliases.map(as_aliases)
    return is_named(characters) | (aliases.map(len) > 0).to_numpy()


def _from_noun(noun: Any, aliases: tuple[str, ...], titles: dict[str, str]) -> tuple[str, str]:

    conveyed = conveyed_by(noun)
    return (conveyed, "noun") if conveyed else _from_names(aliases, titles, {}, literal=False)


def _pooled(
    places: list[Any],
    counts: NDArray[np.float64],
    forms: list[tuple[str, ...]],
) -> tuple[NDArray[np.float64], list[tuple[str, ...]]]:
    keys = [
        row if pd.isna(place) else (place, " ".join(name_words(aliases[0])))
        for row, (place, aliases) in enumerate(zip(places, forms, strict=True))
    ]
    codes, unique = pd.factorize(pd.Series(keys, dtype=object))
    totals = np.zeros((len(unique), counts.shape[1]))
    np.add.at(totals, codes, counts)
    known: list[set[str]] = [set() for _ in unique]
    for code, aliases in zip(codes, forms, strict=True):
        known[code].update(aliases)
    shared = [tuple(sorted(aliases)) for aliases in known]
    return totals[codes], [shared[code] for code in codes]


def _from_names(
    aliases: tuple[str, ...], titles: dict[str, str], first_names: dict[str, str], literal: bool
) -> tuple[str, str]:
    any_title = wordlists.section_of("words/titles").keys() | titles.keys()
    conveyed = set()
    given = set()
    surnames = set()
    for words in filter(None, map(name_words, aliases)):
        # A name's last word is a title only if it stands alone: "Mr. King", but "Grandma".
        n = next((i for i, word in enumerate(words[:-1]) if word not in any_title), len(words) - 1)
        conveyed |= {titles[word] for word in words[: n or len(words) == 1] if word in titles}
        if n or len(words) > 1:
            surnames.add(words[-1])
        if (not n or len(words) - n > 1) and (words[n] not in any_title or words[n] == "dean"):
            given.add(words[n])
    if len(conveyed) == 1:
        return conveyed.pop(), "honorific"
    given -= surnames | _NOT_GIVEN
    if literal:
        firsts = {word for alias in aliases for word in alias.split()[:1] if word.istitle()}
        given = set(map(str.lower, firsts)) - (surnames if len(firsts) > 1 else set())
    usual = {first_names.get(name) for name in given}
    if not conveyed and len(found := [gender for gender in usual if gender]) == 1:
        return found[0], "name"
    return UNKNOWN, "none"
