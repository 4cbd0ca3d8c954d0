"""Write files so that a crash leaves earlier ones whole, and a spreadsheet runs nothing."""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from biasaudit.errors import InputError

# Apostrophes count too, so that guarding a cell can always be undone.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_CLOSING_QUOTE = re.compile(r"[,.!?]'(\s|$)")  # then one apostrophe in front opens a quotation


def guard(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would take for a formula.

    >>> guard("=1+1"), unguard(guard("=1+1")), guard(-1)
    ("'=1+1", '=1+1', -1)
    """
    if isinstance(cell, list | tuple | np.ndarray):
        cell = "; ".join(map(str, cell))
    return _guard_for(cell) + cell if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unguard(cell: str) -> str:
    """Undo `guard`."""
    return cell.removeprefix(_guard_for(cell)) if _FORMULA.match(cell) else cell


def _guard_for(cell: str) -> str:
    return "''" if _CLOSING_QUOTE.search(cell) else "'"


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Around writing: make a full disk or a file too large say where it happened."""
    try:
        yield
    except OSError as error:
        if error.errno and not error.filename:
            error.filename = str(path)
        raise


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """Yield a new hidden folder beside the files to replace. Remove any that a killed run left."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(prefix=".writing-", dir=folder)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Name another.") from None
    for other in folder.glob(".writing-*/biasaudit"):
        with suppress(InputError, OSError), locked(other):
            shutil.rmtree(other.parent)
    own = Path(scratch.name, "biasaudit")
    with naming(folder), scratch, locked(own):
        own.mkdir()
        yield own


def written_in(scratch: Path) -> list[str]:
    """The files under a folder, once they are safely on the disk."""
    files = sorted(path for path in scratch.rglob("*") if path.is_file())
    for file in files:
        with file.open("rb+") as written:
            os.fsync(written.fileno())
    return [file.relative_to(scratch).as_posix() for file in files]


def move(file: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    file.replace(target)


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder whose files move into `folder` once all of them are written."""
    with scratch_in(folder) as scratch:
        yield scratch
        for name in written_in(scratch):
            move(scratch / name, folder / name)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table with its text inert, and with the byte order mark that Excel needs."""
    safe = table.copy()
    for name in safe.columns:
        if not pd.api.types.is_numeric_dtype(safe[name]):
            safe[name] = safe[name].astype(object).map(guard)
    safe.rename(columns=guard).to_csv(path, index=False, encoding="utf-8-sig")


def write_xlsx(table: pd.DataFrame, path: Path) -> None:
    """Write a table as a workbook in which all text is text, and none a formula."""
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    book = Workbook()
    sheet = book.worksheets[0]
    for r, row in enumerate([tuple(table.columns), *table.itertuples(index=False)], 1):
        for c, value in enumerate(row, 1):
            if isinstance(value, str):
                sheet.cell(r, c, ILLEGAL_CHARACTERS_RE.sub(" ", value)).data_type = "s"
            elif not pd.isna(value):
                sheet.cell(r, c, value)
    book.save(path)


def safe_name(label: object) -> str:
    """A label as one file name, which cannot lead out of its folder. Two labels never share one.

    >>> safe_name("gpt2"), safe_name("../gpt2")
    ('gpt2', 'gpt2-...')
    """
    name = re.sub(r"[^a-z0-9_-]+", "-", str(label).lower()).strip("-")[:80]
    return (
        name if name == label else f"{name}-{hashlib.sha256(str(label).encode()).hexdigest()[:8]}"
    )


@contextmanager
def locked(path: Path, *, wait: bool = False) -> Iterator[None]:
    """Be the only process that works on a file or a folder. A killed one holds no lock."""
    import filelock

    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(path.with_name(f".{path.name}.lock")).acquire(blocking=wait)
    except filelock.Timeout:
        raise InputError(
            f"Another process is working on {path}. Wait for it, or stop it."
        ) from None
    with lock:
        yield
