"""Where the data came from, and what was guessed on the way.

Notes and inputs go to the `Provenance` that is being recorded. A table that is read before an
audit starts carries its own in ``DataFrame.attrs`` until then. pandas may drop those, so they are
only ever reported, and no check depends on them.
"""

import hashlib
import inspect
import platform
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from importlib import metadata
from pathlib import Path
from typing import Any

import pandas as pd

from biasaudit import __version__
from biasaudit.errors import InputWarning

_FOR_TEXT = {  # each library, and its module
    "spacy": "spacy",
    "gensim": "gensim",
    "tomotopy": "tomotopy",
    "scikit-learn": "sklearn",
    "torch": "torch",
    "transformers": "transformers",
}
_MOST_FILES_LISTED = 100  # of one corpus
_FOLDERS_KEPT = 3  # of an input's path, to tell it from others of its name


@dataclass
class Provenance:
    notes: list[str] = field(default_factory=list)
    inputs: list[dict[str, Any]] = field(default_factory=list)
    libraries: list[str] = field(default_factory=list)

    def add(self, notes: Iterable[str] = (), inputs: Iterable[dict[str, Any]] = ()) -> None:
        self.notes = list(dict.fromkeys([*self.notes, *notes]))
        self.inputs = list({repr(entry): entry for entry in [*self.inputs, *inputs]}.values())

    def files(self) -> list[dict[str, Any]]:
        """The inputs, each with as much of its path as tells it from the others."""
        paths = [(*entry.get("folders", []), entry["file"]) for entry in self.inputs]
        files = []
        for entry, path in zip(self.inputs, paths, strict=True):
            kept = 1
            while kept < len(path) and any(p != path and p[-kept:] == path[-kept:] for p in paths):
                kept += 1
            rest = {key: value for key, value in entry.items() if key != "folders"}
            files.append(rest | {"file": "/".join(path[-kept:])})
        return files


_recorded = ContextVar[Provenance | None]("provenance", default=None)


def checksum(path: Path) -> str:
    """The SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def joint_checksum(paths: Iterable[Path]) -> str:
    """The SHA-256 of the files' own checksums, in their alphabetical order."""
    return hashlib.sha256("".join(sorted(map(checksum, paths))).encode()).hexdigest()


def warn(*notes: str) -> None:
    """Report notes as warnings that point at the caller of the library."""
    package = str(Path(__file__).parents[1])
    level = 1
    frame = inspect.currentframe()
    while frame and frame.f_code.co_filename.startswith(package):
        level = level + 1
        frame = frame.f_back
    note(*notes)
    for text in notes:
        warnings.warn(text, InputWarning, stacklevel=level)


def note(*notes: str) -> None:
    """Record notes that need no warning."""
    if record := _recorded.get():
        record.add(notes)


def note_input(path: Path) -> None:
    """Record a file that was read into something other than a table."""
    if record := _recorded.get():
        record.add(inputs=[_input(path)])


def note_libraries(*names: str) -> None:
    """Record libraries that a number depends on."""
    if record := _recorded.get():
        record.libraries = list(dict.fromkeys([*record.libraries, *names]))


def inherit(frame: pd.DataFrame) -> None:
    """Record what a table carries from the time when it was read."""
    if record := _recorded.get():
        record.add(notes_of(frame), inputs_of(frame))


@contextmanager
def recording() -> Iterator[Provenance]:
    """Collect the notes and inputs of a block, after those of any block around it."""
    record = replace(_recorded.get() or Provenance())
    token = _recorded.set(record)
    try:
        yield record
    finally:
        _recorded.reset(token)


@contextmanager
def quietly() -> Iterator[None]:
    """Report nothing, for a step that repeats one whose notes were reported."""
    with recording(), warnings.catch_warnings():
        warnings.simplefilter("ignore", InputWarning)
        yield


def stamp(
    frame: pd.DataFrame,
    notes: Iterable[str] = (),
    files: Iterable[Path] = (),
    parents: Iterable[pd.DataFrame] = (),
    inputs: Iterable[dict[str, Any]] = (),
) -> pd.DataFrame:
    """Report new notes, and record them on a frame with its files and its parents' records."""
    notes = list(dict.fromkeys(notes))
    record = Provenance()
    warn(*notes)
    for parent in parents:
        record.add(notes_of(parent), inputs_of(parent))
    record.add(notes, [*(_input(path) for path in files if path.is_file()), *inputs])
    frame.attrs = {"notes": record.notes, "inputs": record.inputs}
    return frame


def corpus_inputs(paths: Iterable[Path], kind: str) -> list[dict[str, Any]]:
    """An input for each of a corpus's files or, where they are too many to list, one for all."""
    paths = sorted(set(paths))
    if len(paths) <= _MOST_FILES_LISTED:
        return list(map(_input, paths))
    return [{"file": f"{len(paths):,} {kind} files", "sha256": joint_checksum(paths)}]


def _input(path: Path) -> dict[str, Any]:
    folders = list(path.absolute().parts[1:-1][-_FOLDERS_KEPT:])
    return {"file": path.name, "sha256": checksum(path), "folders": folders}


def notes_of(frame: pd.DataFrame) -> list[str]:
    return list(frame.attrs.get("notes", []))


def inputs_of(frame: pd.DataFrame) -> list[dict[str, Any]]:
    return list(frame.attrs.get("inputs", []))


def versions(record: Provenance | None = None, *, text: bool = True) -> dict[str, str]:
    """The versions of the libraries that were used.

    Those for `text` are imported by the step that needs them, so those that are loaded count. A
    recogniser's are those that made its transcripts, which may have been stored long ago.
    """
    record = record or Provenance()
    loaded = [name for name, module in _FOR_TEXT.items() if text and sys.modules.get(module)]
    found = {"python": platform.python_version(), "biasaudit": __version__}
    for name in ["numpy", "scipy", "pandas", *loaded, *record.libraries]:
        found[name] = metadata.version(name)
    for entry in record.inputs:
        found |= entry.get("versions", {})
    return found
