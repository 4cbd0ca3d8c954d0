"""From a run of texts to the rows of their annotations."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from biasaudit.text.characters import pronouns, story
from biasaudit.text.characters.parsing import SUBJECTS, Parser, Tokens
from biasaudit.text.portrayal.words import AGENT, PATIENT, Said, portray

Tables = dict[str, pd.DataFrame]

_OFFSETS = {"start": "int32", "end": "int32"}
_KEY = {"story": "int32", "character": "int32"}
COLUMNS: dict[str, dict[str, Any]] = {
    "stories": {"tokens": "int64", "reason": None},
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


def annotate_texts(
    texts: Iterable[Text], parser: Parser, extra: Mapping[str, Sequence[str]]
) -> Tables:
    """The tables of `COLUMNS`. Their `story` is a text's position in the run."""
    pronoun_set, sets = pronouns.pronoun_table(extra), [*pronouns.SETS, *extra]
    rows: dict[str, list[tuple[Any, ...]]] = {name: [] for name in COLUMNS}
    for number, (text, prompt, prompted) in enumerate(texts):
        tokens = parser.parse(text)
        characters = story.find_characters(tokens, pronoun_set, prompted)
        main, from_prompt = story.main_character(characters, prompted) if characters else (0, False)
        lead = characters[main] if characters else None
        rows["stories"].append((len(tokens), story.reason_for_no_lead(tokens, lead, from_prompt)))
        starts, ends = _sentence_bounds(tokens)
        limit = prompt_end(text, prompt)
        for c, character in enumerate(characters):
            aliases = _aliases(text, tokens, character)
            used = Counter(p[1] for p in character.pronouns)
            who = (aliases[0], aliases, _called(tokens, character), c == main)
            counts = (len(character), *(used[name] for name in sets))
            rows["characters"].append((number, c, *who, *counts))
            for a, b, *what in story.mention_rows(tokens, character):
                place, context = (tokens.start[a], tokens.end[b]), (starts[a], ends[b])
                is_subject = _is_main_subject(tokens, b)
                rows["mentions"].append(
                    (number, c, *place, *what, tokens.quote[b] > 0, *context, is_subject)
                )
            for i, relation, pronoun in story.descriptor_rows(tokens, character):
                word, place = tokens.word[i], (tokens.start[i], tokens.end[i])
                lemma = parser.lemma(tokens.lower[i], tokens.tag[i])
                rows["descriptors"].append(
                    (number, c, word, lemma, relation, *place, pronoun, place[0] < limit)
                )
        for said in _portrayal(tokens, characters):
            a, b = said.first, said.last
            word, place = "".join(tokens.word[a : b + 1]), (tokens.start[a], tokens.end[b])
            lemma = _lemma(parser, tokens, said)
            flags = said.negated, place[0] < limit, tokens.quote[b] > 0
            around = said.noun or None, starts[a], ends[b]
            rows["portrayal"].append(
                (number, said.character, word, lemma, *place, said.role, *flags, *around)
            )
    types = {**COLUMNS, "characters": COLUMNS["characters"] | dict.fromkeys(sets, "int64")}
    tables = {name: typed_table(rows[name], types[name]) for name in rows}
    if extra:
        tables["characters"]["other"] = tables["characters"][list(extra)].sum(axis=1)
    return tables


def _portrayal(tokens: Tokens, characters: list[story.Character]) -> list[Said]:
    who, names = dict[int, int](), set[int]()
    for c, character in enumerate(characters):
        for first, last, kind, *_ in story.mention_rows(tokens, character):
            who |= dict.fromkeys(range(first, last + 1), c)
            names.update(range(first, last + 1) if kind == "name" else ())
    return portray(tokens, who, names) if who else []


def _lemma(parser: Parser, tokens: Tokens, said: Said) -> str:
    """A participle that is used as an adjective is its own lemma."""
    word, tag = "".join(tokens.lower[said.first : said.last + 1]), tokens.tag[said.last]
    inflected = said.role in (AGENT, PATIENT) or tag in ("JJR", "JJS")
    return parser.lemma(word, tag) if inflected and said.first == said.last else word


def _is_main_subject(tokens: Tokens, i: int) -> bool:
    return tokens.dep[i] in SUBJECTS and tokens.dep[tokens.head[i]] == "ROOT"


def typed_table(rows: list[tuple[Any, ...]], types: dict[str, Any]) -> pd.DataFrame:
    """A table whose types do not depend on its rows, even where there are none."""
    text = pd.Series([""]).dtype  # pandas 3 has a type for text, and pandas 2 has not
    table = pd.DataFrame(rows, columns=list(types), dtype=object)
    return table.astype({name: kind or text for name, kind in types.items()})


def _aliases(text: str, tokens: Tokens, character: story.Character) -> list[str]:
    """The names as written, commonest first."""
    written = Counter(
        " ".join(text[tokens.start[name.first] : tokens.end[name.last]].replace("*", "").split())
        for name in character.person.names
    )
    return sorted(written, key=lambda name: (-written[name], -len(name), name))


def _called(tokens: Tokens, character: story.Character) -> str | None:
    """The commonest noun that stands right before the name, as in "her brother, Tom"."""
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
