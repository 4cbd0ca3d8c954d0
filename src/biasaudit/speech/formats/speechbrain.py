"""The WER files that SpeechBrain's recipes write, which align each reference and hypothesis."""

import re
from pathlib import Path

import pandas as pd

from biasaudit.errors import InputError
from biasaudit.io.tables import Table

_HEADING = re.compile(r"(.+), %WER \S+ \[ \d+ / \d+, \d+ ins, \d+ del, \d+ sub \]")


def is_wer_file(text: str) -> bool:
    return text.lstrip().startswith("%WER") and "\nALIGNMENTS" in text[:2_000]


def parse(text: str, path: Path, side: str) -> Table:
    """Under each heading stand the reference, the edits and the hypothesis."""
    lines = text.split("\n")
    rows = {}
    for i, line in enumerate(lines):
        if heading := _HEADING.fullmatch(line.strip()):
            block = [row.split(" ; ") for row in lines[i + 1 : i + 4]]
            if len(block) < 3 or len(set(map(len, block))) > 1:
                raise InputError(
                    f"{path}, line {i + 1}: the alignment is cut short. Write it again."
                )
            words = [word.strip() for word in block[0 if side == "reference" else 2]]
            rows[i + 1] = heading[1], " ".join(word for word in words if word != "<eps>")
    return Table(pd.DataFrame(list(rows.values()), list(rows), ["id", "text"]), path)
