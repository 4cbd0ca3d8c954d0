"""Read a table a batch at a time, where its format allows that."""

import codecs
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from biasaudit.io.decoding import decode, file_type, numbered_lines, read_blocks
from biasaudit.io.delimited import HeaderScore
from biasaudit.io.records import parse_lines
from biasaudit.io.tables import Table, from_records, load, parquet_batches

BATCH_BYTES = 16 * 2**20
BATCH_ROWS = 2_000


def load_batches(path: Path, score: HeaderScore) -> Iterator[Table]:
    """Yield what `load` gives, in pieces for large JSON Lines and Parquet, else whole."""
    large = path.is_file() and path.stat().st_size > BATCH_BYTES
    if large and path.suffix.lower() == ".parquet":
        return parquet_batches(path, path, BATCH_ROWS)
    if large and file_type(path) in {".jsonl", ".ndjson"} and _has_plain_lines(path):
        return _json_lines(path)
    return iter([load(path, score)])


def _has_plain_lines(path: Path) -> bool:
    line = next(read_blocks(path, 1)).removeprefix(codecs.BOM_UTF8).strip()
    return line.startswith(b"{") and line.endswith(b"}") and not {0, 13} & set(line)


def _json_lines(path: Path) -> Iterator[Table]:
    first = 1
    for block in read_blocks(path, BATCH_BYTES):
        table = Table(pd.DataFrame(), path)
        if lines := numbered_lines(decode(block, path, table.notes, first), first):
            yield from_records(table, parse_lines(lines, path))
        first += block.count(b"\n")
