"""Read a table a batch at a time, where its format allows that."""

import codecs
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from biasaudit.errors import InputError
from biasaudit.io.decoding import MAX_RECORD_BYTES, decode, file_type, open_bytes
from biasaudit.io.records import parse_json
from biasaudit.io.schema import Schema
from biasaudit.io.tables import Table, conform, from_records, read_table

BATCH_BYTES = 16 * 2**20
_BATCH_ROWS = 2_000


def read_batches(
    path: Path, schema: Schema, mapping: Mapping[str, str], verbatim: Sequence[str]
) -> Iterator[Table]:
    """Yield what `read_table` gives, in pieces for large JSON Lines and Parquet, else whole."""
    large = path.is_file() and path.stat().st_size > BATCH_BYTES
    if large and path.suffix.lower() == ".parquet":
        batches = _parquet(path)
    elif large and file_type(path) in {".jsonl", ".ndjson"} and _has_plain_lines(path):
        batches = _json_lines(path)
    else:
        yield read_table(path, schema, mapping, verbatim)
        return
    for table in batches:
        yield conform(table, schema, mapping, verbatim, typed=True)


def _has_plain_lines(path: Path) -> bool:
    with open_bytes(path) as file:
        line = file.readline(MAX_RECORD_BYTES).removeprefix(codecs.BOM_UTF8).strip()
    return line.startswith(b"{") and line.endswith(b"}") and not {0, 13} & set(line)


def _json_lines(path: Path) -> Iterator[Table]:
    table, size = Table(pd.DataFrame(), path), 0
    records: list[tuple[int, dict[str, Any]]] = []
    with open_bytes(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_RECORD_BYTES), b""), 1):
            if not (text := decode(line, path, table.notes, first_line=number).strip()):
                continue
            if not isinstance(record := parse_json(text, path, number), dict):
                raise InputError(f"{table.where(number)}: expected a JSON object on each line.")
            if size > BATCH_BYTES:
                from_records(table, records)
                yield table
                table, records, size = Table(pd.DataFrame(), path), [], 0
            records.append((number, record))
            size += len(line)
    from_records(table, records)
    yield table


def _parquet(path: Path) -> Iterator[Table]:
    import pyarrow.parquet as pq

    first = 1
    try:
        for batch in pq.ParquetFile(path).iter_batches(_BATCH_ROWS):
            frame = batch.to_pandas()
            frame = frame.reset_index(drop=not any(frame.index.names))
            frame.index, frame.attrs = pd.RangeIndex(first, first + len(frame)), {}
            first += len(frame)
            yield Table(frame, path, unit="row")
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is not a readable Parquet file ({error}).") from None
