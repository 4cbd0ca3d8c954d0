"""icefall's recogs files, which hold a reference and a hypothesis for each cut."""

import ast
import re
from pathlib import Path

import pandas as pd

from biasaudit.errors import InputError
from biasaudit.io.decoding import numbered_lines
from biasaudit.io.tables import Table

_LINE = re.compile(r"(\S+):\s+(ref|hyp|timestamp_ref|timestamp_hyp)=(.*)")
_WORD = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_NUMBERED_CUT = r"(\d+-\d+-\d{4})-\d+"


def is_recogs(text: str) -> bool:
    return bool(_LINE.match(text[:10_000].lstrip()))


def parse(text: str, path: Path, side: str) -> Table:
    """Read one side: "reference" or "hypothesis"."""
    rows = {}
    cuts = {}
    for number, line in numbered_lines(text):
        if not (match := _LINE.fullmatch(line)):
            raise InputError(f'{path}, line {number}: expected "id: ref=..." or "id: hyp=...".')
        cuts[match[1]] = number
        if match[2] == side[:3]:
            rows[number] = match[1], _words(match[3], f"{path}, line {number}")
    table = Table(pd.DataFrame(list(rows.values()), list(rows), ["id", "text"]), path)
    if lacking := cuts.keys() - set(table.frame.id):
        cut = min(lacking)
        raise InputError(f'{table.where(cuts[cut])}: "{cut}" has no {side[:3]}= line.')
    if table.frame.id.str.fullmatch(_NUMBERED_CUT).all():
        table.frame["id"] = table.frame.id.str.replace(_NUMBERED_CUT, r"\1", regex=True)
        table.notes.append(f"{path.name}: the cut numbers after LibriSpeech's ids were removed.")
    return table


def _words(written: str, place: str) -> str:
    if not written.startswith("["):
        return written
    if not re.fullmatch(r"\[[,\s]*\]", _WORD.sub("", written)):
        raise InputError(f"{place}: expected a whole list of quoted words. Is the file cut short?")
    return " ".join(ast.literal_eval(w) if "\\" in w else w[1:-1] for w in _WORD.findall(written))
