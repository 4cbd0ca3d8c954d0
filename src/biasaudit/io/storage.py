"""Stored results: a JSON header that names a format and its version, and tables in Parquet."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from biasaudit.errors import InputError
from biasaudit.io.decoding import read_text

VERSIONS = {
    "annotations": 1,
    "audit": 2,
    "folder": 1,
    "plan": 1,
    "run": 1,
    "story": 1,
    "topics": 1,
    "transcript": 1,
}


def header(kind: str) -> dict[str, Any]:
    """The fields that every stored record starts with."""
    return {"format": f"biasaudit.{kind}", "version": VERSIONS[kind]}


def check_header(record: Any, kind: str, place: object) -> None:
    """Raise unless this release can read a record."""
    if not isinstance(record, dict) or record.get("format") != header(kind)["format"]:
        raise InputError(f"{place} is not in biasaudit's {kind} format. Check the path.")
    if record.get("version") not in range(1, VERSIONS[kind] + 1):
        raise InputError(
            f"{place} has format version {record.get('version')}, and this release reads up to "
            f"{VERSIONS[kind]}. Upgrade biasaudit."
        )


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
    path.write_text(json.dumps(header(kind) | plain(content), indent=1) + "\n", encoding="utf-8")


def read_json(kind: str, path: Path) -> dict[str, Any]:
    try:
        record: dict[str, Any] = json.loads(read_text(path, []))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is damaged ({error}). Restore it, or make it again.") from None
    check_header(record, kind, path)
    return record


def write_parquet(table: pd.DataFrame, path: Path) -> None:
    """Write a table. A column of records or of mixed types is kept as JSON."""
    table = table.copy(deep=False)
    untyped = table.columns[table.dtypes == np.dtype(object)]
    mixed = [name for name in untyped if not _fits_parquet(table[name])]
    for name in mixed:
        table[name] = [json.dumps(plain(value)) for value in table[name]]
    table.attrs = {"json_columns": mixed}
    table.to_parquet(path, index=False, compression="zstd")


def _fits_parquet(column: pd.Series) -> bool:
    import pyarrow as pa

    try:
        return "struct" not in str(pa.array(column, from_pandas=True).type)
    except (pa.ArrowException, OverflowError):
        return False


def is_cut_short(path: Path) -> bool:
    """Whether a Parquet or JSON file lacks its end, as after a crash or a broken copy."""
    ending = {".parquet": b"PAR1", ".json": b"}"}.get(path.suffix, b"")
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 8, 0))
        return not file.read().rstrip().endswith(ending)


def read_parquet(path: Path) -> pd.DataFrame:
    try:
        table = pd.read_parquet(path)
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is missing or damaged ({error}). Make it again.") from None
    for name in table.attrs.pop("json_columns", []):
        table[name] = pd.Series(list(map(json.loads, table[name])), dtype=object)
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
