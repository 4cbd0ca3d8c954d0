"""Load the characters that BookNLP found."""

import csv
import io
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd

from biasaudit.errors import InputError
from biasaudit.io.decoding import PathLike, read_text
from biasaudit.io.provenance import stamp
from biasaudit.io.records import parse_json
from biasaudit.text.characters.annotations.stored import Annotations
from biasaudit.text.characters.annotations.tables import count_words
from biasaudit.text.characters.names.cast import NAMED, NARRATOR
from biasaudit.text.characters.parse import pronouns
from biasaudit.text.reading.stories import files_in

_OTHER = {"xe": ["xe", "xem", "xyr", "xir"], "ze": ["ze", "zem", "zir", "hir"]}
_QUOTES = ["quote_start", "quote_end", "char_id", "quote"]
_TOKENS = ["token_ID_within_document", "byte_onset", "byte_offset"]
_RELATIONS = {"agent": "nsubj", "mod": "amod"}


def read_booknlp(path: PathLike) -> Annotations:
    """Read a BookNLP ``.book`` file, or a folder of them, as annotations with one story each.

    The named characters and the narrator (BookNLP's character 0) are kept, with BookNLP's ids, and
    the most mentioned is the main one.
    Its agent words become "nsubj" descriptors, and its modifiers, nouns among them, "amod". The
    file has no text, offsets or lemmas: there are no mentions, and `token` is BookNLP's position.

    Where each ``.book`` file has its ``.quotes`` file beside it, the quotations are read too. Their
    `start` and `end` come from the ``.tokens`` file, and are blank without it.

    Parameters
    ----------
    path
        The file or the folder.

    Returns
    -------
    Annotations
        BookNLP's characters and descriptors, ready for `audit_stories`.
    """
    path = Path(path)
    notes: list[str] = []
    files = files_in(path, {".book"}, notes) if path.is_dir() else [path]
    characters = []
    descriptors = []
    quotations = []
    for file in files:
        document = parse_json(read_text(file, notes), file)
        try:
            everyone = document["characters"]
            named = sorted(
                (c for c in everyone if c["mentions"]["proper"] or _narrates(c)),
                key=lambda c: -c["count"],
            )
            characters += [_row(file.stem, c, is_main=c is named[0]) for c in named]
            descriptors += [
                (file.stem, c["id"], word["w"], relation, word["i"])
                for c in named
                for key, relation in _RELATIONS.items()
                for word in c[key]
            ]
        except (AttributeError, KeyError, TypeError) as error:
            raise InputError(f"{file} is not BookNLP's .book output ({error!r}).") from None
        if file.with_suffix(".quotes").is_file():
            quotations.append(_quotations(file, [c["id"] for c in named], notes))
        if unnamed := len(everyone) - len(named):
            notes.append(f"{file.name}: {unnamed:,} entities without a name were left out.")
    if not characters:
        raise InputError(f"{path} has no named characters.")
    if 0 < len(quotations) < len(files):
        notes.append("Only some books have a .quotes file, so no quotations were read.")
    books = [file.stem for file in files]
    words = pd.DataFrame(descriptors, columns=["story", "character", "word", "relation", "token"])
    return Annotations.from_tables(
        stamp(pd.DataFrame({"id": books, "book": books}), notes, files),
        pd.DataFrame(characters),
        words.assign(lemma=None, pronoun=None, in_prompt=False),
        quotations=pd.concat(quotations) if len(quotations) == len(files) else None,
        settings={"annotator": "BookNLP"},
    )


def _quotations(book: Path, kept: list[int], notes: list[str]) -> pd.DataFrame:
    """A speaker who has no name is left blank, since they are not among the characters."""
    quotes = _table(book.with_suffix(".quotes"), _QUOTES, notes)
    tokens = pd.DataFrame(columns=_TOKENS)
    if book.with_suffix(".tokens").is_file():
        tokens = _table(book.with_suffix(".tokens"), _TOKENS, notes)
    tokens = tokens.set_index("token_ID_within_document")
    table = {
        "start": quotes.quote_start.map(tokens.byte_onset),  # in characters, despite its name
        "end": quotes.quote_end.map(tokens.byte_offset),
        "character": quotes.char_id.where(quotes.char_id.isin(kept)),
        # BookNLP writes its tokens with spaces between them.
        "words": quotes.quote.str.replace(r" (?=n['’]t\b|['’]\w)", "", regex=True).map(count_words),
    }
    return pd.DataFrame(table, dtype="Int64").assign(story=book.stem, in_prompt=False)


def _table(file: Path, columns: list[str], notes: list[str]) -> pd.DataFrame:
    text = io.StringIO(read_text(file, notes))
    try:
        return pd.read_csv(text, sep="\t", quoting=csv.QUOTE_NONE, usecols=columns)
    except ValueError as error:
        raise InputError(f"{file} is not BookNLP's {file.suffix} output ({error}).") from None


def _narrates(character: dict[str, Any]) -> bool:
    used = {mention["n"].lower() for mention in character["mentions"]["pronoun"]}
    return character["id"] == 0 and not used.isdisjoint(pronouns.FIRST_PERSON)


def _row(story: str, character: dict[str, Any], *, is_main: bool) -> dict[str, Any]:
    aliases = [m["n"] for m in sorted(character["mentions"]["proper"], key=lambda m: -m["c"])]
    set_of = pronouns.pronoun_table(_OTHER)
    counts = Counter[str | None]()
    for mention in character["mentions"]["pronoun"]:
        counts[set_of.get(mention["n"].lower())] += mention["c"]
    return {
        "story": story,
        "character": character["id"],
        "name": aliases[0] if aliases else f"the {NARRATOR}",
        "aliases": aliases,
        "is_main": is_main,
        "mentions": character["count"],
        **{name: counts[name] for name in pronouns.SETS},
        "other": sum(counts[name] for name in _OTHER),
        "character_kind": NARRATOR if _narrates(character) else NAMED,
    }
