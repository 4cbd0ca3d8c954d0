"""NIST trn: lines of "the words (id)"."""

import re
from pathlib import Path

import pandas as pd

from biasaudit.errors import InputError
from biasaudit.io.decoding import numbered_lines
from biasaudit.io.tables import Table

# Sphinx's decoder writes a score after the id.
_ID = re.compile(r"\(\s*([^()\s]+)(?:\s+-?\d+)?\s*\)$")
_SENTENCE_MARK = re.compile(r"</?s>", re.IGNORECASE)


def is_trn(text: str) -> bool:
    lines = numbered_lines(text[:50_000])
    # Kaldi's lines may end in a remark, as in "u1 hello (laughs)".
    if lines and all(re.match(r"\S*[^\W\d]\S*\d\S*(\s|$)", line) for _, line in lines):
        ids = [match[1] for _, line in lines if (match := _ID.search(line))]
        if all(name.isalpha() for name in ids):
            return False
    return sum(bool(_ID.search(line)) for _, line in lines) * 2 >= len(lines) > 0


def parse(text: str, path: Path) -> Table:
    """Alternatives such as ``{ A / B }`` stay in the text, for the scorer to choose from."""
    rows = {}
    for number, line in numbered_lines(text):
        if line.startswith(";;"):
            continue
        if not (match := _ID.search(line)):
            raise InputError(f'{path}, line {number}: no id. A trn line ends with "(id)".')
        rows[number] = match[1], _SENTENCE_MARK.sub("", line[: match.start()]).strip()
    return Table(pd.DataFrame(list(rows.values()), list(rows), ["id", "text"]), path)
