"""Stored results: JSON records that name a format and its version, and tables in Parquet.

Damage is never read as data. A record carries its own checksum, and so does each page of a table.
A folder lists the checksums of its files too, which shows one that was edited or exchanged.
"""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from biasaudit.errors import DamagedError, InputError
from biasaudit.io.decoding import read_bytes
from biasaudit.io.provenance import checksum

VERSIONS = {
    "annotations": 1,
    "audit": 3,
    "folder": 1,
    "plan": 1,
    "run": 1,
    "story": 1,
    "topics": 1,
    "transcript": 1,
}
_CHECKSUM = "biasaudit_checksum"  # the last key of a record; earlier releases wrote none


class Record(dict[str, Any]):
    """A stored record, which names its file when it lacks a key."""

    place: object

    def __missing__(self, key: str) -> Any:
        raise DamagedError(self.place, f'it has no "{key}"')


def to_json(kind: str, content: Mapping[str, Any], indent: int | None = None) -> str:
    """A record as it is stored, with its format, version and checksum, and a line end."""
    record = {"format": f"biasaudit.{kind}", "version": VERSIONS[kind]} | plain(content)
    return json.dumps(record | {_CHECKSUM: _checksum_of(record)}, indent=indent) + "\n"


def from_json(kind: str, data: bytes, place: object) -> Record:
    """Undo `to_json`. Raise unless the record is whole, and this release can read it."""
    try:
        record = Record(json.loads(data))
        *content, (_, last) = record.items()
        version = int(record.get("version", 0))
    except (ValueError, TypeError, RecursionError):
        raise DamagedError(place, "this is not JSON as biasaudit writes it") from None
    record.place = place
    is_ours = record.get("format") == f"biasaudit.{kind}"
    if is_ours and version > VERSIONS[kind]:
        raise InputError(
            f"{place} has format version {version}, and this release reads up to "
            f"{VERSIONS[kind]}. Upgrade biasaudit."
        )
    if last == _checksum_of(dict(content)):
        record.popitem()
    elif _CHECKSUM in record:
        raise DamagedError(
            place, f'it differs from its "{_CHECKSUM}"; to keep an edit, delete that'
        )
    if not is_ours or version < 1:
        raise InputError(f"{place} is not in biasaudit's {kind} format. Check the path.")
    return record


def _checksum_of(record: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(record).encode()).hexdigest()[:16]


def plain(value: Any) -> Any:
    """A value as JSON's types. What is missing or infinite becomes None."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray | pd.Series | pd.Index):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if np.isfinite(value) else None
    if value is pd.NA or value is pd.NaT:
        return None
    return value if value is None or isinstance(value, str | int) else str(value)


def write_json(kind: str, content: Mapping[str, Any], path: Path) -> None:
    path.write_bytes(to_json(kind, content, indent=1).encode())


def read_json(kind: str, path: Path) -> Record:
    """Read a record. If its folder lists the files of this kind, they are all checked."""
    record = from_json(kind, read_bytes(path), path)
    verify(path.with_name(kind))
    return record


def listing_of(place: Path) -> Path:
    """The hidden file with the checksums of what was written to a folder under one name."""
    return place.with_name(f".biasaudit-{place.name}.json")


def listed(place: Path) -> dict[str, list[str]]:
    """For each file in the listing, its checksum; while it is being replaced, two."""
    path = listing_of(place)
    return read_json("folder", path)["files"] if path.is_file() else {}


def verify(place: Path) -> None:
    """Raise if a listed record or table has changed. Users may edit a report's other files."""
    for name, checksums in listed(place).items():
        path = place.parent / name
        is_stored = path.suffix in (".json", ".parquet") and path.is_file()
        if is_stored and checksum(path) not in checksums:
            raise DamagedError(path, f"it differs from its checksum in {listing_of(place).name}")


def write_parquet(table: pd.DataFrame, path: Path) -> None:
    """Write a table. A column of records or of mixed types is kept as JSON."""
    table = table.copy(deep=False)
    untyped = table.columns[table.dtypes == np.dtype(object)]
    mixed = [name for name in untyped if not _fits_parquet(table[name])]
    for name in mixed:
        table[name] = [json.dumps(plain(value)) for value in table[name]]
    table.attrs = {"json_columns": mixed}
    table.to_parquet(path, index=False, compression="zstd", write_page_checksum=True)


def _fits_parquet(column: pd.Series) -> bool:
    import pyarrow as pa

    try:
        return "struct" not in str(pa.array(column, from_pandas=True).type)
    except (pa.ArrowException, OverflowError):
        return False


def read_parquet(path: Path) -> pd.DataFrame:
    try:
        table = pd.read_parquet(path, page_checksum_verification=True)
        for name in table.attrs.pop("json_columns", []):
            table[name] = pd.Series(list(map(json.loads, table[name])), dtype=object)
    except (OSError, ValueError, KeyError, TypeError, NotImplementedError) as error:
        raise DamagedError(path, repr(error)) from None
    return table


def table_record(table: pd.DataFrame) -> dict[str, Any]:
    """A table as JSON's types: the type of each column, and a record for each row."""
    kinds = {
        str(name): str(kind) if pd.api.types.is_numeric_dtype(kind) else "any"
        for name, kind in table.dtypes.items()
    }
    return {"columns": kinds, "rows": plain(table.to_dict("records"))}


def table_from(record: Mapping[str, Any]) -> pd.DataFrame:
    """Undo `table_record`."""
    table = pd.DataFrame(record["rows"], columns=list(record["columns"]), dtype=object)
    numeric = {name: kind for name, kind in record["columns"].items() if kind != "any"}
    return table.astype(numeric).infer_objects()
