"""Where a table came from and what was guessed on the way, carried in ``DataFrame.attrs``."""

import hashlib
import inspect
import platform
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import metadata
from pathlib import Path
from typing import Any

import pandas as pd

from biasaudit.errors import InputWarning

_PACKAGES = "biasaudit numpy scipy pandas spacy gensim tomotopy scikit-learn jiwer".split()
_heard = ContextVar[list[str]]("notes")


def checksum(path: Path) -> str:
    """The SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def warn(*notes: str) -> None:
    """Report notes as warnings that point at the caller of the library."""
    package, level, frame = str(Path(__file__).parents[1]), 1, inspect.currentframe()
    while frame and frame.f_code.co_filename.startswith(package):
        level, frame = level + 1, frame.f_back
    for note in notes:
        _heard.get([]).append(note)
        warnings.warn(note, InputWarning, stacklevel=level)


@contextmanager
def noting(notes: list[str]) -> Iterator[None]:
    """Add the notes that are reported inside the block to a list. They are still reported."""
    token = _heard.set(notes)
    try:
        yield
    finally:
        _heard.reset(token)


@contextmanager
def quietly() -> Iterator[None]:
    """Report nothing, for a step that repeats one whose notes were reported."""
    with noting([]), warnings.catch_warnings():
        warnings.simplefilter("ignore", InputWarning)
        yield


def stamp(
    frame: pd.DataFrame,
    notes: Iterable[str] = (),
    files: Iterable[Path] = (),
    parents: Iterable[pd.DataFrame] = (),
) -> pd.DataFrame:
    """Report new notes, and record them on a frame with its files and its parents' records."""
    notes, parents = list(dict.fromkeys(notes)), list(parents)
    warn(*notes)
    inputs = [entry for parent in parents for entry in inputs_of(parent)]
    inputs += [{"file": path.name, "sha256": checksum(path)} for path in files if path.is_file()]
    frame.attrs = {
        "notes": list(
            dict.fromkeys([*(n for parent in parents for n in notes_of(parent)), *notes])
        ),
        "inputs": list({(e["file"], e["sha256"]): e for e in inputs}.values()),
    }
    return frame


def notes_of(frame: pd.DataFrame) -> list[str]:
    return list(frame.attrs.get("notes", []))


def inputs_of(frame: pd.DataFrame) -> list[dict[str, Any]]:
    return list(frame.attrs.get("inputs", []))


def versions() -> dict[str, str]:
    """The versions of everything that a number depends on."""
    return {"python": platform.python_version()} | {p: metadata.version(p) for p in _PACKAGES}
