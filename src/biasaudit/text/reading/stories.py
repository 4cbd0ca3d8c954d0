"""Read stories, whole or as a stream."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from biasaudit.errors import InputError, count, some
from biasaudit.io import frames
from biasaudit.io.decoding import PathLike, file_type, read_text
from biasaudit.io.provenance import note, stamp
from biasaudit.io.schema import Schema, column_key
from biasaudit.io.streaming import load_batches
from biasaudit.io.tables import Table, conform
from biasaudit.text.reading import chats

Stories = pd.DataFrame | Iterable[Any]  # one table, or its pieces; or texts, or files
Paths = PathLike | Sequence[PathLike]

_SCHEMA = Schema(
    {
        "id": ["story_id", "uid"],
        "text": (
            "story story_text completion generation generated_text response output content"
        ).split(),
        "source": ["model", "model_name"],
        "book": ["book_id"],
        "prompt_id": [],
        "prompt": ["prompt_text"],
        "prompt_character": [],
    },
    required=["text"],
)
_FILES_PER_BATCH = 1_000
_TEXT_TYPES = {".txt", ".md"}


def read_stories(path: Paths, *, columns: Mapping[str, str] | None = None) -> pd.DataFrame:
    """Read stories from a table in any format, or from a folder of .txt and .md files.

    A table may hold chat logs, in `messages` or ShareGPT's `conversations`. The last reply is then
    the story, and what was asked just before it is the prompt. The output of OpenAI's batches is
    read too. Each guess, such as which column holds the text, is reported as an `InputWarning`.

    Parameters
    ----------
    path
        A file or a folder, or a list of them. Of several, each is a source unless it names its
        own, and its name goes before its ids. In a list, a .txt or .md file is one story.
    columns
        The file's names for the library's, such as ``{"text": "answer"}``. A name may be a path
        into nested records, such as "result.choices.0.text".

    Returns
    -------
    DataFrame
        id and text; source, book, prompt_id, prompt and prompt_character where the file has them;
        and its other columns. In a folder a story's id is its path, and its source its subfolder.
    """
    batches = list(stream_stories(path, columns=columns))
    return stamp(pd.concat(batches, ignore_index=True), parents=batches)


def stream_stories(
    path: Paths, *, columns: Mapping[str, str] | None = None
) -> Iterable[pd.DataFrame]:
    """Like `read_stories`, for a corpus larger than memory. The result goes wherever stories do.

    It reads the file again each time that it is used. JSON Lines, Parquet and folders come in
    pieces; other formats come whole.

    Parameters
    ----------
    path
        A file or a folder, or a list of them.
    columns
        From the library's name for a column to the file's, where the file has its own.

    Returns
    -------
    Iterable[DataFrame]
        The stories, a table at a time.
    """
    if isinstance(path, str | os.PathLike):
        return _Stream(Path(path), columns or {})
    if not len(path):
        raise InputError("The list of files is empty.")
    return _Streams(list(map(Path, path)), columns or {})


@dataclass(frozen=True)
class _Streams:
    paths: list[Path]
    columns: Mapping[str, str]

    def __iter__(self) -> Iterator[pd.DataFrame]:
        stems = Counter(path.stem for path in self.paths)
        for path in self.paths:
            name, notes = path.stem if stems[path.stem] == 1 else path.as_posix(), list[str]()
            if file_type(path) in _TEXT_TYPES:
                yield stamp(
                    pd.DataFrame({"id": [name], "text": read_text(path, notes)}), notes, [path]
                )
            elif len(self.paths) == 1:
                yield from _Stream(path, self.columns)
            else:
                for table in _Stream(path, self.columns):
                    yield table.assign(id=f"{name}/" + table.id, source=table.get("source", name))


def _tables(path: Path, mapping: Mapping[str, str]) -> Iterator[Table]:
    for table in load_batches(path, partial(_SCHEMA.header_score, mapping=mapping)):
        if len(table.frame) and "text" not in mapping and not _has_plain_text(table.frame):
            chats.unpack(table)
        yield conform(table, _SCHEMA, mapping, ["text"])


def _has_plain_text(rows: pd.DataFrame) -> bool:
    names = ["text", *_SCHEMA.synonyms["text"]]
    columns = (cells for name, cells in rows.items() if column_key(name) in names)
    return any(isinstance(cell, str) for cells in columns for cell in cells)


@dataclass(frozen=True)
class _Stream:
    path: Path
    columns: Mapping[str, str]

    def __iter__(self) -> Iterator[pd.DataFrame]:
        tables = _text_files(self.path) if self.path.is_dir() else _tables(self.path, self.columns)
        line_of: dict[str, int] = {}
        said: set[str] = set()
        for table in tables:
            rows, first = table.frame, not line_of
            if "id" not in rows:
                rows.insert(0, "id", [str(len(line_of) + i + 1) for i in range(len(rows))])
                table.notes.append(f"{self.path.name} has no ids, so its stories were numbered.")
            table.require_filled("id")
            for line, name in zip(rows.index, rows.id, strict=True):
                if line_of.setdefault(name, line) != line:
                    raise InputError(
                        f'{table.where(line)}: id "{name}" appears twice (first on {table.unit} '
                        f"{line_of[name]}). Remove one, or give each its own id."
                    )
            notes = [note for note in table.notes if note not in said]
            said.update(notes)
            yield stamp(rows.reset_index(drop=True), notes, [self.path] if first else [])


def files_in(folder: Path, types: set[str], notes: list[str]) -> list[Path]:
    """The files of these types under a folder. The others are noted, unless they are hidden."""
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file() and not any(p.startswith(".") for p in path.relative_to(folder).parts)
    ]
    kinds = " or ".join(sorted(types))
    others = [path.name for path in files if file_type(path) not in types]
    if len(others) == len(files):
        raise InputError(f"{folder} has no {kinds} files. Name another folder, or a file in it.")
    if others:
        notes.append(f"Not read, being no {kinds}: {count(len(others), 'file')} ({some(others)}).")
    return [path for path in files if file_type(path) in types]


def _text_files(folder: Path) -> Iterator[Table]:
    notes: list[str] = []
    paths = [path.relative_to(folder) for path in files_in(folder, _TEXT_TYPES, notes)]
    nested = any(len(path.parts) > 1 for path in paths)
    if nested:
        notes.append(f"The subfolders of {folder.name} were read as the stories' sources.")
    if nested and (loose := [path.name for path in paths if len(path.parts) == 1]):
        notes.append(f"{some(loose)} is in no subfolder, and so has no source.")
    for first in range(0, len(paths), _FILES_PER_BATCH):
        batch = paths[first : first + _FILES_PER_BATCH]
        rows = pd.DataFrame(
            {
                "id": [path.with_suffix("").as_posix() for path in batch],
                "text": [read_text(folder / path, notes) for path in batch],
                **(
                    {"source": [p.parts[0] if len(p.parts) > 1 else None for p in batch]}
                    if nested
                    else {}
                ),
            },
            index=range(first + 1, first + 1 + len(batch)),
        )
        yield Table(rows, folder, notes, "file")


def _tables_in(stories: Any) -> Iterable[Any]:
    if isinstance(stories, pd.Series):
        stories = stories.tolist()
    if isinstance(stories, pd.DataFrame) or hasattr(stories, "__arrow_c_stream__"):
        return [stories]
    if isinstance(stories, str | Path) or not isinstance(stories, Iterable):
        raise InputError(
            "stories must be a table with text, or a list of texts. See read_stories()."
        )
    if isinstance(stories, list | tuple) and stories and isinstance(stories[0], str | os.PathLike):
        are_files = isinstance(stories[0], os.PathLike) or all(map(os.path.isfile, stories))
        return stream_stories(stories) if are_files else [pd.DataFrame({"text": stories})]
    return stories


def _as_frame(table: Any, before: int) -> pd.DataFrame:
    """A table with text, and with its stories numbered on from `before` if they have no ids."""
    if not isinstance(table, pd.DataFrame) and hasattr(table, "__arrow_c_stream__"):
        import pyarrow as pa

        table = pa.table(table).to_pandas()
    frames.require_columns(table, [], "the stories")
    frame: pd.DataFrame = table
    if "text" not in frame:
        unpacked = Table(frame.reset_index(drop=True), Path("the table"), unit="row")
        chats.unpack(unpacked)
        frame = stamp(unpacked.frame, unpacked.notes, parents=[frame])
    if "id" in frame or "text" not in frame:
        return frame
    if frame.index.name == "id":
        return frame.reset_index()
    note("The stories have no ids, so they were numbered.")
    return frame.assign(id=[str(before + i + 1) for i in range(len(frame))])[["id", *frame.columns]]


def pieces(stories: Stories) -> Iterator[pd.DataFrame]:
    """The checked tables that make up the stories."""
    seen = 0
    for given in _tables_in(stories):
        table = _as_frame(given, seen)
        seen += len(table)
        frames.require_columns(table, ["id", "text"], "the stories")
        frames.require_filled(table, "id", "Give every story an id.")
        frames.require_unique(table, ["id"], "the stories")
        if table.text.isna().any() or pd.api.types.infer_dtype(table.text) != "string":
            frames.require_text(table, "text")
        yield table


def each_story(stories: Stories) -> Iterator[tuple[object, str]]:
    """Each story's id and text."""
    for table in pieces(stories):
        yield from zip(table.id, table.text, strict=True)
