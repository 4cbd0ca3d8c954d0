"""A JSON Lines file that grows by whole records, and survives being killed."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from biasaudit.errors import InputError
from biasaudit.io import storage
from biasaudit.io.provenance import warn


def read(path: Path, kind: str, *, cheap: bool = False) -> Iterator[dict[str, Any]]:
    """The records, if there are any. A last line that was cut short by a crash is not one.

    Where records are `cheap` to make again, a damaged one is passed over with a note.
    """
    if not path.exists():
        return
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if not line.strip():
                continue
            try:
                record = json.loads(line)
            except (ValueError, RecursionError):
                if _is_torn(line):
                    return
                if cheap and (number > 1 or line.startswith(b'{"format": "biasaudit')):
                    warn(f"{path.name}, line {number} is damaged, and is made again.")
                    continue
                raise InputError(
                    f"{path}, line {number}: this is not JSON. Mend or remove it."
                ) from None
            storage.check_header(record, kind, f"{path}, line {number},")
            yield record


def _is_torn(line: bytes) -> bool:
    return not line.endswith(b"\n") and b'{"format"'.startswith(line[:9])


def mend(path: Path) -> None:
    """End the file at its last whole record, so that another can follow."""
    if not path.exists():
        return
    with path.open("rb+") as file:
        last = b"\n"
        for line in file:
            last = line
        if not last.endswith(b"\n"):
            try:
                json.loads(last)
                file.write(b"\n")
            except ValueError:
                file.truncate(file.tell() - len(last))


def append(path: Path, kind: str, records: Sequence[Mapping[str, Any]]) -> None:
    """Add records. They are on the disk when this returns."""
    if records:
        lines = (json.dumps(storage.header(kind) | storage.plain(r)) + "\n" for r in records)
        with path.open("ab") as file:
            file.write("".join(lines).encode())
            file.flush()
            os.fsync(file.fileno())
