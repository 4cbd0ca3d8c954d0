"""A JSON Lines file that grows by whole records, and survives being killed."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from biasaudit.errors import DamagedError
from biasaudit.io import storage
from biasaudit.io.provenance import warn
from biasaudit.io.writing import naming


def read(path: Path, kind: str, *, cheap: bool = False) -> Iterator[dict[str, Any]]:
    """The records, if there are any. A last line that was cut short by a crash is not one.

    Where records are `cheap` to make again, a damaged one is passed over with a note.
    """
    if not path.exists():
        return
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                if line.strip():
                    yield storage.from_json(kind, line, f"{path}, line {number}")
            except DamagedError:
                is_ours = number > 1 or b"biasaudit" in line
                if not (_is_torn(line) or (cheap and is_ours)):
                    raise
                warn(f"{path.name}, line {number} is damaged, and is made again.")


def _is_torn(line: bytes) -> bool:
    """Whether it is the start of a record, and no more."""
    if line.endswith(b"\n") or not b'{"format"'.startswith(line[:9]):
        return False
    try:
        return not json.loads(line)
    except ValueError:
        return True


def mend(path: Path) -> None:
    """End the file at its last whole record, so that another can follow."""
    if not path.exists():
        return
    with path.open("rb+") as file:
        for line in file:
            if _is_torn(line):
                file.truncate(file.tell() - len(line))
            elif not line.endswith(b"\n"):
                file.write(b"\n")


def append(path: Path, kind: str, records: Sequence[Mapping[str, Any]]) -> None:
    """Add records. They are on the disk when this returns."""
    if records:
        with naming(path), path.open("ab") as file:
            file.write("".join(storage.to_json(kind, record) for record in records).encode())
            file.flush()
            os.fsync(file.fileno())
