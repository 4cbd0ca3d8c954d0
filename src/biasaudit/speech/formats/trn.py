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
    return sum(bool(_ID.search(line)) for _, line in lines) * 2 >= len(lines) > 0


def parse(text: str, path: Path) -> Table:
    """Alternatives such as ``{ A / B }`` stay in the text, for the scorer to choose from."""
    rows = {}
    for number, line in numbered_lines(text):
        if line.startswith(";;"):
            continue
        if not (found := _ID.search(line)):
            raise InputError(f'{path}, line {number}: no id. A trn line ends with "(id)".')
        rows[number] = found[1], _SENTENCE_MARK.sub("", line[: found.start()]).strip()
    return Table(pd.DataFrame(list(rows.values()), list(rows), ["id", "text"]), path)
