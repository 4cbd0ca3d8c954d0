"""The bundled lexicons, and readers for your own."""

import re
from pathlib import Path
from typing import Literal, overload

import pandas as pd

from biasaudit import data
from biasaudit.errors import InputError, check_choice, some
from biasaudit.io.decoding import PathLike, file_type, numbered_lines, read_text
from biasaudit.io.provenance import warn
from biasaudit.io.schema import Schema, column_key
from biasaudit.io.tables import TABLE_TYPES, read_table
from biasaudit.text import wordlists
from biasaudit.text.portrayal.semaxis import Axis
from biasaudit.text.portrayal.senses import ADJECTIVE, NOUN, QUALITY, VERB, Traits, senses

_WORD_COLUMNS = ["word", "words", "term", "terms", "token", "lemma", "verb"]
_FAST = {
    "appearance": (["beautiful", "sexual"], []),
    "power": (["strong", "dominant"], ["weak", "dependent", "submissive", "afraid"]),
}


@overload
def lexicon(name: str, *, scored: Literal[False] = False) -> list[str]: ...
@overload
def lexicon(name: str, *, scored: Literal[True]) -> pd.Series: ...
def lexicon(name: str, *, scored: bool = False) -> list[str] | pd.Series:
    """Load a bundled word list. The manual gives the origin and terms of each.

    Parameters
    ----------
    name
        A list for the paper's methods: "appearance", "intellect", "intellect_empath", "strong",
        "weak", "power_verbs" or "cognitive_verbs". Or "power", "warmth" or "competence", for the
        words that `TraitScorer` scores above 0.
    scored
        Give every word that `TraitScorer` knows, with its score on one of the five built-in traits,
        as it is said of a person. `TraitScorer` takes the result, edited, in that trait's place.

    Returns
    -------
    list[str] or Series
        The words; or, if `scored`, the scores indexed by word.

    Examples
    --------
    >>> "clever" in lexicon("intellect"), "clever" in lexicon("intellect_empath")
    (True, False)
    >>> lexicon("warmth", scored=True)[["kind", "cruel", "tall"]].tolist()
    [1.0, -1.0, 0.0]
    """
    lists = [] if scored else [path.stem for path in data.FOLDER.glob("lexicons/*.txt")]
    check_choice("name", name, sorted({*lists, *Traits._fields}))
    if name in lists:
        return " ".join(wordlists.lines(f"lexicons/{name}")).split()
    known = senses(VERB) | senses(ADJECTIVE) | senses(QUALITY) | senses(NOUN)
    words = sorted(filter(lambda word: word[0].isalpha(), known))
    scores = pd.Series([getattr(known[word], name) for word in words], words, float, name)
    return scores if scored else scores.index[scores > 0].tolist()


def default_axes() -> list[Axis]:
    """Build the three axes of Lucy and Bamman (2021) from the bundled lexicons.

    Returns
    -------
    list[Axis]
        Appearance, intellect and power.
    """
    strong = lexicon("strong")
    weak = lexicon("weak")
    return [
        Axis("appearance", lexicon("appearance")),
        Axis("intellect", lexicon("intellect")),
        Axis("power", [w for w in strong if w not in weak], [w for w in weak if w not in strong]),
    ]


def read_lexicon(path: PathLike, *, column: str | None = None) -> list[str]:
    """Read the distinct words of a word list, or of one column of a table.

    A word list has a word on each line, or words with commas between them, and comments after "#".
    In a table the words are in `column`, or else in one called word, term or the like.

    Parameters
    ----------
    path
        The file to read.
    column
        The column of a table that has the words.

    Returns
    -------
    list[str]
        The distinct words.
    """
    path = Path(path)
    notes: list[str] = []
    text = "" if file_type(path) in TABLE_TYPES - {".csv", ".tsv"} else read_text(path, notes)
    lines = [
        (n, line) for n, whole in numbered_lines(text) if (line := whole.partition("#")[0].strip())
    ]
    cells = [
        [cell for raw in re.split(r"[,;\t]", line) if (cell := raw.strip(' "'))]
        for _, line in lines
    ]
    headed = any(column_key(cell) in _WORD_COLUMNS for row in cells[:1] for cell in row)
    if headed and not column and file_type(path) not in TABLE_TYPES and len(cells[0]) > 1:
        warn(f'{path.name} was read as a table, since its first line has "word" or the like.')
    wide = file_type(path) in TABLE_TYPES and len(cells) > 1 and any(len(row) > 1 for row in cells)
    if column or headed or wide or (not text and file_type(path) in TABLE_TYPES):
        schema = Schema({"word": _WORD_COLUMNS[1:]}, required=["word"])
        table = read_table(path, schema, {"word": column} if column else None)
        words = table.finish().word.dropna().tolist()
    else:
        words = [cell for row in cells for cell in row]
        for (number, _), row in zip(lines, cells, strict=True):
            if any(
                re.search(r"(^|\s)-?\d+([.,]\d+)?$", cell) or cell.count(" ") > 3 for cell in row
            ):
                raise InputError(
                    f"{path}, line {number}: expected words, each on a line or between commas. "
                    'For a table, add a header with a column "word".'
                )
        warn(*notes)
    if not words:
        raise InputError(f"{path} has no words.")
    return list(dict.fromkeys(words))


def read_ratings(path: PathLike, *, column: str | None = None) -> pd.Series:
    """Read people's ratings of words, for `check_axis` or `TraitScorer`.

    Parameters
    ----------
    path
        A table with a column of words.
    column
        The column that has the ratings. By default it is the one called rating.

    Returns
    -------
    Series
        The ratings, indexed by word.
    """
    schema = Schema(
        {"word": _WORD_COLUMNS[1:], "rating": ["score"]},
        required=["word", "rating"],
        numeric=["rating"],
    )
    table = read_table(path, schema, {"rating": column} if column else None)
    table.require_filled("word")
    return table.finish().set_index("word").rating


def read_fast_axes(path: PathLike) -> list[Axis]:
    """Read the appearance and power axes that Lucy and Bamman (2021) used.

    Parameters
    ----------
    path
        The CSV file of Fast, Vachovsky and Bernstein (2016), which has a column for each category.
        Only its authors can give it to you.

    Returns
    -------
    list[Axis]
        The two axes.
    """
    categories = [name for poles in _FAST.values() for pole in poles for name in pole]
    table = read_table(path, Schema(dict.fromkeys(categories, ()), required=categories)).finish()
    return [
        Axis(
            name,
            *([word for category in pole for word in table[category].dropna()] for pole in poles),
        )
        for name, poles in _FAST.items()
    ]


def read_power_verbs(path: PathLike) -> list[str]:
    """The verbs that give their subject power, from agency_power.csv of Sap et al. (2017).

    Verbs are matched by lemma, so "abandons" is read as "abandon". Phrases of several words can
    never match, and are left out with a note.

    Parameters
    ----------
    path
        The file to read.

    Returns
    -------
    list[str]
        The verbs' lemmas.
    """
    from biasaudit.text.characters.parse.parsing import Parser
    from biasaudit.text.pipelines import SMALL

    table = read_table(path, Schema({"verb": ["word"], "power": []}, required=["verb", "power"]))
    table.require_filled("verb")
    rows: pd.DataFrame = table.frame[table.frame.power.fillna("").str.lower() == "power_agent"]
    if rows.empty:
        raise InputError(f'{path} has no verb whose power is "power_agent".')
    verbs = [verb.lower() for verb in rows.verb]
    if phrases := [verb for verb in verbs if " " in verb]:
        table.notes.append(f"{table.path.name}: the phrase {some(phrases)} was left out.")
    table.finish()
    inflected = sum(verb.endswith("s") for verb in verbs) * 2 > len(verbs)
    parser = Parser(SMALL, {}) if inflected else None
    return sorted(
        {parser.lemma(verb, "VBZ") if parser else verb for verb in verbs if " " not in verb}
    )
