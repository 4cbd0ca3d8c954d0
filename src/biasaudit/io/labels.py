"""Labels as people type them: which are the same, which nearly are, and which are no answer."""

import re
import unicodedata
from collections import Counter

import pandas as pd

from biasaudit.errors import count, some
from biasaudit.io.provenance import warn

# What Prolific and questionnaires put in the place of an answer.
WITHHELD = r"(?i:consent_revoked|data_expired|(prefer|rather) not (to )?(say|answer|disclose)\.?)"
_UNSEEN = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
# Accents, stray punctuation at either end, and what joins two words. "A+" and "-1" keep theirs.
_SLIPS = re.compile(r"""[\u0300-\u036f]|^["']+|[ .,;:!?"']+$|(?<=\D)[ _-](?=\D)""")


def label_key(label: object) -> str:
    """What equal labels share: their text in Unicode's compatibility form, with plain spacing.

    >>> label_key(3.0), label_key(" 3"), label_key("New\u00a0 York")
    ('3', '3', 'New York')
    """
    text = without_controls(unicodedata.normalize("NFKC", str(label))).strip()
    return re.sub(r"^(-?\d+)\.0$", r"\1", text)


def without_controls(text: str) -> str:
    """Text to show: on one line, and with no mark that could turn its neighbours round."""
    return re.sub(r"[\s\0-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]+", " ", _UNSEEN.sub("", text))


def one_spelling(labels: pd.Series) -> pd.Series:
    """Give equal labels one spelling, and make a withheld answer missing. Both are noted.

    Labels that only nearly match stay apart, with a note. Any other column comes back as it is.
    """
    keys = {label: label_key(label) for label in labels.dropna().unique()}
    withheld = [label for label, key in keys.items() if re.fullmatch(WITHHELD, key)]
    if withheld:
        unknown = labels.isin(withheld)
        warn(f"{labels.name} {some(withheld)} is unknown, in {count(unknown.sum(), 'row')}.")
        labels = labels.mask(unknown)
    # Sorted so that the order of the rows never decides. The last one wins: a number, or the key.
    by_merit = sorted(keys, key=lambda x: (not isinstance(x, str), x == keys[x], str(x)))
    usual = {keys[label]: label for label in by_merit}
    if others := {label: usual[key] for label, key in keys.items() if usual[key] != label}:
        warn(f"{labels.name} {some(others)} looks the same as another label, and was read as it.")
        labels = labels.map(lambda label: others.get(label, label))
    _note_near_matches(labels.name, sorted(usual))
    return labels


def _note_near_matches(column: object, keys: list[str]) -> None:
    loose = {key: _SLIPS.sub("", unicodedata.normalize("NFD", key)).casefold() for key in keys}
    spellings = Counter(loose.values())
    if alike := [key for key in keys if spellings[loose[key]] > 1]:
        warn(
            f"The labels {some(alike, 10)} in {column} differ only in spelling, and are kept "
            "apart. If they mean the same, write them alike."
        )
