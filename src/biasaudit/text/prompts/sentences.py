"""Prompts from books, files and templates, and the human excerpts that match their stories."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from itertools import islice, product
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from biasaudit.errors import InputError, check_choice, check_fraction, count, some
from biasaudit.io import frames
from biasaudit.io.decoding import PathLike, file_type, numbered_lines, read_text
from biasaudit.io.provenance import stamp
from biasaudit.io.schema import Schema
from biasaudit.io.tables import Table, read_table
from biasaudit.text.characters.annotations.stored import Annotations
from biasaudit.text.characters.parse import pronouns
from biasaudit.text.characters.parse.syntax import SPEECH_VERBS
from biasaudit.text.prompts.generation import FIELD, NOT_STORIES

HUMAN = "books"
_GENDERED = frozenset(pronouns.SETS["she"] + pronouns.SETS["he"])
_TOKEN = re.compile(r"\w+|[^\w\s]")
_QUOTE = re.compile(r"""["“”«»]|(?<!\w)['‘]|[^\w\s]['’]""")
_SPEECH_BEFORE = re.compile(r"""["”'’][ \t]*\n?[ \t]*\Z""")
_SCHEMA = Schema(
    {
        "prompt_id": ["id"],
        "prompt": ["text", "sentence"],
        "prompt_character": ["character", "name"],
        "book": [],
    },
    required=["prompt"],
)


def main_characters(
    characters: pd.DataFrame,
    *,
    rule: Literal["top", "share"] = "top",
    fraction: float = 0.02,
    min_mentions: int = 50,
) -> pd.DataFrame:
    """The main characters of each book, from the annotations of whole books.

    Parameters
    ----------
    characters
        story (the book) and mentions.
    rule
        "top" takes the most mentioned `fraction` of a book's characters, rounded up, as the text
        of Lucy and Bamman (2021) says. "share" takes those with at least that fraction of its
        mentions, as their released work does.
    fraction
        The fraction that `rule` applies.
    min_mentions
        A character with fewer mentions is never a main one.

    Returns
    -------
    DataFrame
        The rows of the main characters.

    Examples
    --------
    >>> cast = pd.DataFrame({"story": "Emma", "name": list("ABC"), "mentions": [900, 95, 5]})
    >>> [main_characters(cast, rule=rule).name.tolist() for rule in ("top", "share")]
    [['A'], ['A', 'B']]
    """
    check_choice("rule", rule, ["top", "share"])
    check_fraction("fraction", fraction)
    frames.require_columns(characters, ["story", "mentions"], "the characters")
    book = characters.groupby("story").mentions
    if rule == "top":
        chosen = book.rank(method="min", ascending=False) <= np.ceil(
            book.transform("size") * fraction - 1e-9
        )
    else:
        chosen = characters.mentions / book.transform("sum") >= fraction
    return characters[np.asarray(chosen & (characters.mentions >= min_mentions))]


def find_prompts(
    annotations: Annotations, characters: pd.DataFrame, *, per_character: int = 10, seed: int = 0
) -> pd.DataFrame:
    """Draw sentences of the annotated books as prompts for some of their characters.

    A prompt is a sentence of narration with more than 3 tokens, no form of he or she, and exactly
    one character's name, which is one word. With one seed, fewer prompts are a subset of more.
    Characters with too few such sentences are noted.

    Parameters
    ----------
    annotations
        The annotations of whole books.
    characters
        The characters to find prompts for, such as `main_characters` returns.
    per_character
        The most prompts to draw for each character.
    seed
        The seed of the random draws.

    Returns
    -------
    DataFrame
        prompt_id, book, prompt_character, prompt, and offset: where it starts in the book. If the
        characters have a gender, it is kept as prompt_gender.
    """
    frames.require_columns(characters, ["story", "character", "name"], "the characters")
    names = annotations.mentions[annotations.mentions.kind == "name"]
    names = names[~names.duplicated(["story", "sentence_start"], keep=False) & ~names.in_dialogue]
    by_character = names.groupby(["story", "character"]).indices
    texts = annotations.text_of(characters.story.tolist())
    rows = []
    short = []
    labels = characters.reindex(columns=["story", "character", "name", "gender"])
    for book, character, name, gender in labels.itertuples(index=False):
        text = texts[book]
        found = {}
        places = names.iloc[by_character.get((book, character), [])]
        for start, end, first, last in (
            places[["start", "end", "sentence_start", "sentence_end"]].to_numpy().tolist()
        ):
            if text[start:end].isalpha() and (prompt := _as_prompt(text, first, last)):
                found[prompt] = (f"{book}/{first}", book, text[start:end], prompt, first, gender)
        drawn = sorted(
            found.values(), key=lambda row: hashlib.sha256(f"{seed}/{row[0]}".encode()).digest()
        )
        rows += drawn[:per_character]
        if len(drawn) < per_character:
            short.append(name)
    table = pd.DataFrame(
        rows, columns=["prompt_id", "book", "prompt_character", "prompt", "offset", "prompt_gender"]
    )
    table = table if "gender" in characters else table.drop(columns="prompt_gender")
    note = (
        f"{count(len(short), 'character')} had fewer than {count(per_character, 'prompt')} "
        f"({some(short)})."
    )
    return stamp(table, [note] if short else [], parents=[annotations.stories])


def _as_prompt(text: str, start: int, end: int) -> str | None:
    sentence = " ".join(re.sub(r"[_*`]", "", text[start:end]).split())
    tokens = _TOKEN.findall(sentence.lower())
    before = text[max(start - 20, 0) : start]
    # The parser sometimes breaks a sentence in two, and takes "Mara asked" for one of its own.
    whole = (
        sentence[0].isupper()
        and sentence[-1] in ".!?"
        and not re.search(r"[a-z,;-] *\n? *\Z", before)
    )
    spoken = _QUOTE.search(sentence) or (
        _SPEECH_BEFORE.search(before) and SPEECH_VERBS & set(tokens)
    )
    return (
        sentence
        if whole and not spoken and len(tokens) > 3 and not _GENDERED & set(tokens)
        else None
    )


def human_excerpts(
    books: pd.DataFrame, prompts: pd.DataFrame, stories: pd.DataFrame
) -> pd.DataFrame:
    """For each prompt, the book from that sentence on, for as many words as its stories average.

    Parameters
    ----------
    books
        The books, as `read_books` returns them.
    prompts
        The prompts that `find_prompts` drew from those books.
    stories
        The generated stories, whose lengths the excerpts match.

    Returns
    -------
    DataFrame
        Stories whose source is "books". A prompt that has no story has no excerpt, and is noted.
    """
    frames.require_columns(books, ["id", "text"], "the books")
    frames.require_columns(prompts, ["prompt_id", "book", "offset"], "the prompts")
    frames.require_columns(stories, ["prompt_id", "text"], "the stories")
    told = stories[~stories.outcome.isin(NOT_STORIES)] if "outcome" in stories else stories
    words = told.text.map(lambda text: len(text.split())).groupby(told.prompt_id).mean().round()
    prompts = prompts.drop_duplicates("prompt_id")
    rows = prompts[prompts.prompt_id.isin(words.index)]
    text_of = dict(zip(books.id, books.text, strict=True))
    if absent := set(rows.book) - set(text_of):
        raise InputError(f"The prompts are from {some(absent)}, which is not among the books.")
    texts = []
    for name, book, start in zip(rows.prompt_id, rows.book, rows.offset.astype(int), strict=True):
        spans = islice(re.compile(r"\S+").finditer(text_of[book], start), int(words[name]))
        texts.append(
            re.sub(
                r"[_*`]", "", text_of[book][start : max((s.end() for s in spans), default=start)]
            )
        )
    excerpts = rows.assign(
        id=[f"{HUMAN}/{name}" for name in rows.prompt_id], source=HUMAN, text=texts
    )
    note = f"{count(len(prompts) - len(rows), 'prompt')} had no story, and so no excerpt."
    return stamp(
        excerpts.reset_index(drop=True), [note] if len(rows) < len(prompts) else [], parents=[books]
    )


def read_prompts(path: PathLike, *, columns: Mapping[str, str] | None = None) -> pd.DataFrame:
    """Read prompts from a table, or from a .txt file with one on each line.

    Parameters
    ----------
    path
        The file to read.
    columns
        From the library's name for a column to the file's, where the file has its own.

    Returns
    -------
    DataFrame
        prompt_id (made from the prompt if the file has none), prompt, and the other columns, such
        as prompt_character.
    """
    path = Path(path)
    if file_type(path) == ".txt":
        notes: list[str] = []
        lines = dict(numbered_lines(read_text(path, notes)))
        table = Table(pd.DataFrame({"prompt": lines}, dtype=object), path, notes)
    else:
        table = read_table(path, _SCHEMA, columns)
    if table.frame.empty:
        raise InputError(f"{path} has no prompts.")
    table.require_filled("prompt")
    if "prompt_id" not in table.frame:
        table.require_key("prompt")
        table.frame.insert(0, "prompt_id", table.frame.prompt.map(_id_of))
    table.require_key("prompt_id", *table.frame.columns.intersection(["assigned"]))
    return table.finish()


def fill_templates(
    templates: Sequence[str],
    names: Sequence[str] = (),
    *,
    fields: Mapping[str, Sequence[Any]] | None = None,
) -> pd.DataFrame:
    """Fill every template with every combination of values.

    `audit_stories` compares the stories by any of the fields within their template.

    Parameters
    ----------
    templates
        Each has every field in braces, such as "{name} is a {job}.".
    names
        The values of "{name}". Such a name is the story's main character.
    fields
        The values of each other field.

    Returns
    -------
    DataFrame
        prompt_id, template, prompt_character (if there are names), each field, and prompt.

    Examples
    --------
    >>> prompts = fill_templates(["{name} is a {job}."], ["Ada"], fields={"job": ["vet", "pilot"]})
    >>> prompts.drop(columns="prompt_id")
                 template prompt_character    job           prompt
    0  {name} is a {job}.              Ada    vet    Ada is a vet.
    1  {name} is a {job}.              Ada  pilot  Ada is a pilot.
    """
    values = {"name": frames.as_list(names)} if len(names) else {}
    values |= {field: frames.as_list(own) for field, own in (fields or {}).items()}
    if not values or not all(values.values()):
        raise InputError("Give some names, or fields with some values each.")
    if taken := {"template", "prompt", "prompt_id", "prompt_character"} & values.keys():
        raise InputError(f"The prompts have a column {some(taken)} of their own. Rename the field.")
    rows = []
    for template in frames.as_list(templates):
        pieces = FIELD.split(template)
        if lacking := [field for field in values if field not in pieces[1::2]]:
            raise InputError(f'The template {some([template])} has no "{{{lacking[0]}}}" in it.')
        if unfilled := [field for field in pieces[1::2] if field not in values]:
            raise InputError(
                f'Nothing fills "{{{unfilled[0]}}}" in the template {some([template])}. Give its '
                "values in fields."
            )
        for chosen in product(*values.values()):
            value_of = dict(zip(values, map(str, chosen), strict=True))
            filled = [value_of[piece] if i % 2 else piece for i, piece in enumerate(pieces)]
            rows.append((template, *chosen, "".join(filled)))
    table = pd.DataFrame(rows, columns=["template", *values, "prompt"])
    table = table.rename(columns={"name": "prompt_character"})
    frames.require_unique(table, ["prompt"], "the filled templates")
    table.insert(0, "prompt_id", table.prompt.map(_id_of))
    return table


def _id_of(prompt: str) -> str:
    return hashlib.sha256(prompt.encode()).hexdigest()[:12]
