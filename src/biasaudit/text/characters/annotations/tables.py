"""From a run of texts to the rows of their annotations."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from biasaudit.io.language import foreign_language
from biasaudit.text.characters.annotations import story
from biasaudit.text.characters.linker.features import Scene
from biasaudit.text.characters.linker.linker import Links
from biasaudit.text.characters.names.cast import NAMED, NARRATOR, Character
from biasaudit.text.characters.names.narrator import commonest_noun
from biasaudit.text.characters.parse import pronouns
from biasaudit.text.characters.parse.parsing import SUBJECTS, Parser, Tokens
from biasaudit.text.characters.speakers.attribution import Quotation
from biasaudit.text.portrayal.words import AGENT, PATIENT, Said, portray
from biasaudit.text.reading.layout import body_of

Tables = dict[str, pd.DataFrame]
Row = tuple[Any, ...]  # in the order of `COLUMNS`

_OFFSETS = {"start": "int32", "end": "int32"}
_KEY = {"story": "int32", "character": "int32"}
COLUMNS: dict[str, dict[str, Any]] = {
    "stories": {"tokens": "int64", "reason": None, "unnamed_lead": bool},
    "characters": {
        **_KEY,
        "name": None,
        "aliases": object,
        "called": None,
        "is_main": bool,
        "mentions": "int64",
    },
    "mentions": {
        **_KEY,
        **_OFFSETS,
        "kind": None,
        "pronoun": None,
        "probability": "float32",
        "in_dialogue": bool,
        "sentence_start": "int32",
        "sentence_end": "int32",
        "is_subject": bool,
    },
    "descriptors": {
        **_KEY,
        **dict.fromkeys(["word", "lemma", "relation"]),
        **_OFFSETS,
        "pronoun": None,
        "in_prompt": bool,
    },
    "portrayal": {
        **_KEY,
        **dict.fromkeys(["word", "lemma"]),
        **_OFFSETS,
        "role": None,
        **dict.fromkeys(["negated", "in_prompt", "in_dialogue"], bool),
        "noun": None,
        "sentence_start": "int32",
        "sentence_end": "int32",
        "supposed": bool,
    },
    "quotations": {
        "story": "int32",
        **_OFFSETS,
        "character": "Int32",
        "probability": "float32",
        "words": "int32",
        "in_prompt": bool,
    },
}


class Text(NamedTuple):
    """All that an annotation depends on."""

    text: str
    prompt: str = ""
    prompt_character: str = ""


def prompt_end(text: str, prompt: str) -> int:
    """Where the prompt ends in a text that starts with it, white space aside; else 0.

    >>> prompt_end(" Mara\\nran. She fell.", "Mara ran."), prompt_end("She fell.", "Mara ran.")
    (10, 0)
    """
    position = 0
    for word in prompt.split():
        while text[position : position + 1].isspace():
            position += 1
        if not text.startswith(word, position):
            return 0
        position += len(word)
    return position


@dataclass(frozen=True)
class Reader:
    """Annotates texts in this process. See `Annotator` for the fields."""

    parser: Parser
    extra: Mapping[str, Sequence[str]]
    link: Callable[[str, Scene], Links]
    unnamed: bool
    any_language: bool

    @property
    def _sets(self) -> list[str]:
        return [*pronouns.SETS, *self.extra]

    def annotate(self, texts: Iterable[Text]) -> Tables:
        """The tables of `COLUMNS`. Their `story` is a text's position in the run."""
        rows: dict[str, list[Row]] = {name: [] for name in COLUMNS}
        for number, text in enumerate(texts):
            reading = self._read(text)
            rows["stories"].append((reading.length, reading.reason, reading.unnamed_lead))
            for name, own in (
                ("characters", self._characters(reading)),
                ("mentions", _mentions(reading)),
                ("descriptors", self._descriptors(reading)),
                ("portrayal", self._portrayal(reading)),
                ("quotations", _quotations(reading)),
            ):
                rows[name] += [(number, *row) for row in own]
        counts = dict.fromkeys(self._sets, "int64")
        types = {
            **COLUMNS,
            "characters": {**COLUMNS["characters"], **counts, "character_kind": None},
        }
        tables = {name: typed_table(rows[name], types[name]) for name in rows}
        if self.extra:
            tables["characters"]["other"] = tables["characters"][list(self.extra)].sum(axis=1)
        return tables

    def _read(self, given: Text) -> "_Reading":
        text = given.text
        prompted = given.prompt_character
        if not self.any_language and foreign_language(text[slice(*body_of(text))]):
            return _Reading(given, Tokens(), len(text.split()), story.NOT_ENGLISH)
        tokens = self.parser.parse(text)
        if not any(word[0].isalnum() for word in tokens.word):
            return _Reading(given, tokens, len(tokens), story.EMPTY)
        table = pronouns.pronoun_table(self.extra)
        cast = story.find_characters(tokens, table, prompted, partial(self.link, text))
        characters = cast.everyone if self.unnamed else cast.named
        main, from_prompt = (
            story.main_character(tokens, characters, prompted) if characters else (0, False)
        )
        if self.unnamed:
            reason = "" if characters else story.NOBODY_AT_ALL
        else:
            reason = story.reason_for_no_lead(tokens, cast, from_prompt)
        quotations = cast.quotations_among(characters)
        could_lead = bool(reason and cast.everyone)
        return _Reading(
            given, tokens, len(tokens), reason, could_lead, characters, main, quotations
        )

    def _characters(self, reading: "_Reading") -> Iterator[Row]:
        tokens = reading.tokens
        for c, character in enumerate(reading.characters):
            aliases = _aliases(reading.given.text, tokens, character)
            used = Counter(p.set for p in character.pronouns)
            called = _called(tokens, character)
            name = aliases[0] if aliases else _label(character, called)
            counts = len(character), *(used[name] for name in self._sets)
            is_main = c == reading.main and not reading.reason
            yield c, name, aliases, called, is_main, *counts, character.kind

    def _descriptors(self, reading: "_Reading") -> Iterator[Row]:
        tokens = reading.tokens
        for c, character in enumerate(reading.characters):
            for i, relation, pronoun in story.descriptor_rows(tokens, character):
                lemma = self.parser.lemma(tokens.lower[i], tokens.tag[i])
                place = reading.place(i, i)
                yield c, tokens.word[i], lemma, relation, *place, pronoun, reading.in_prompt(i)

    def _portrayal(self, reading: "_Reading") -> Iterator[Row]:
        tokens = reading.tokens
        for said in _portrayal(tokens, reading.characters):
            a, b = said.first, said.last
            words = "".join(tokens.word[a : b + 1]), _lemma(self.parser, tokens, said)
            flags = said.negated, reading.in_prompt(a), tokens.quote[b] > 0
            yield (
                said.character,
                *words,
                *reading.place(a, b),
                said.role,
                *flags,
                said.noun or None,
                *reading.sentence(a, b),
                said.supposed,
            )


@dataclass(frozen=True)
class _Reading:
    """What was found in one text."""

    given: Text
    tokens: Tokens
    length: int
    reason: str
    unnamed_lead: bool = False
    characters: list[Character] = field(default_factory=list)
    main: int = 0
    quotations: list[Quotation] = field(default_factory=list)

    @cached_property
    def _prompt_end(self) -> int:
        return prompt_end(self.given.text, self.given.prompt)

    @cached_property
    def _bounds(self) -> tuple[list[int], list[int]]:
        return _sentence_bounds(self.tokens)

    def in_prompt(self, i: int) -> bool:
        return self.tokens.start[i] < self._prompt_end

    def place(self, first: int, last: int) -> tuple[int, int]:
        return self.tokens.start[first], self.tokens.end[last]

    def sentence(self, first: int, last: int) -> tuple[int, int]:
        return self._bounds[0][first], self._bounds[1][last]


def _mentions(reading: _Reading) -> Iterator[Row]:
    tokens = reading.tokens
    for c, character in enumerate(reading.characters):
        for a, b, *what in character.mentions():
            where = tokens.quote[b] > 0, *reading.sentence(a, b), _is_main_subject(tokens, b)
            yield c, *reading.place(a, b), *what, *where


def _quotations(reading: _Reading) -> Iterator[Row]:
    for first, last, speaker, probability in reading.quotations:
        start, end = reading.place(first, last)
        words = count_words(reading.given.text[start:end])
        chance = None if speaker is None else probability
        yield start, end, speaker, chance, words, reading.in_prompt(first)


def count_words(text: str) -> int:
    """Count the words. One with an apostrophe or a hyphen counts once.

    >>> count_words("“Don’t—well-meant as it is…”")
    5
    """
    return len(re.findall(r"[^\W_]+(?:['’-][^\W_]+)*", text))


def _label(character: Character, noun: str | None) -> str:
    """What to call somebody who has no name."""
    if character.kind == NARRATOR:
        return f"the {NARRATOR}"
    return f"the {noun}" if noun else str(character.pronouns[0].set)


def _portrayal(tokens: Tokens, characters: list[Character]) -> list[Said]:
    who: dict[int, int] = {}
    names: set[int] = set()
    for c, character in enumerate(characters):
        for first, last, kind, *_ in character.mentions():
            who |= dict.fromkeys(range(first, last + 1), c)
            names.update(range(first, last + 1) if kind == "name" else ())
    return portray(tokens, who, names) if who else []


def _lemma(parser: Parser, tokens: Tokens, said: Said) -> str:
    """A participle that is used as an adjective is its own lemma."""
    word = "".join(tokens.lower[said.first : said.last + 1])
    tag = tokens.tag[said.last]
    inflected = said.role in (AGENT, PATIENT) or tag in ("JJR", "JJS")
    return parser.lemma(word, tag) if inflected and said.first == said.last else word


def _is_main_subject(tokens: Tokens, i: int) -> bool:
    return tokens.dep[i] in SUBJECTS and tokens.dep[tokens.head[i]] == "ROOT"


def typed_table(rows: list[tuple[Any, ...]], types: dict[str, Any]) -> pd.DataFrame:
    """A table whose types do not depend on its rows, even where there are none."""
    text = pd.Series([""]).dtype  # pandas 3 has a type for text, and pandas 2 has not
    table = pd.DataFrame(rows, columns=list(types), dtype=object)
    return table.astype({name: kind or text for name, kind in types.items()})


def _aliases(text: str, tokens: Tokens, character: Character) -> list[str]:
    """The names as written, commonest first."""
    written = Counter(
        " ".join(text[tokens.start[name.first] : tokens.end[name.last]].replace("*", "").split())
        for name in character.person.names
    )
    return sorted(written, key=lambda name: (-written[name], -len(name), name))


def _called(tokens: Tokens, character: Character) -> str | None:
    """The commonest noun that stands right before the name, as in "her brother, Tom".

    For the narrator and the unnamed, it is any noun of theirs.
    """
    if character.kind != NAMED:
        return commonest_noun(tokens, character.person)
    firsts = {name.first for name in character.person.names}
    nouns = [
        tokens.lower[i]
        for i in character.person.epithets
        if i + 1 + (tokens.at(i + 1) == ",") in firsts
    ]
    return max(nouns, key=nouns.count, default=None)


def _sentence_bounds(tokens: Tokens) -> tuple[list[int], list[int]]:
    """For each token, where its sentence starts and ends."""
    sentence = np.array(tokens.sentence, dtype=int)
    first, last = np.searchsorted(sentence, sentence), np.searchsorted(sentence, sentence, "right")
    return np.array(tokens.start)[first].tolist(), np.array(tokens.end)[last - 1].tolist()
