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
from biasaudit.io.schema import Schema
from biasaudit.io.streaming import load_batches
from biasaudit.io.tables import Table, conform
from biasaudit.text.reading import chats
from biasaudit.text.reading.mending import with_line_ends, with_outcomes

Stories = pd.DataFrame | Iterable[Any]  # one table, or its pieces; or texts, or files
Paths = PathLike | Sequence[PathLike]

_SCHEMA = Schema(
    {
        "id": ["story_id", "uid"],
        "text": chats.TEXT_COLUMNS.split(),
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

    A table may hold chat logs, the output of a batch at OpenAI, Anthropic or Gemini, or a log of
    Inspect or promptfoo. The reply to the last request is then the story. Refusals and cut-off
    reasoning are marked in `outcome`. Each guess, such as which column holds the text, is reported
    as an `InputWarning`.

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
    if not path:
        raise InputError("The list of files is empty.")
    return _Stream(path, columns or {})


@dataclass(frozen=True)
class _Stream:
    path: Paths
    columns: Mapping[str, str]

    def __iter__(self) -> Iterator[pd.DataFrame]:
        if isinstance(self.path, str | os.PathLike):
            tables = _stories_at(Path(self.path), self.columns)
        else:
            tables = _stories_of_each(list(map(Path, self.path)), self.columns)
        return (with_outcomes(with_line_ends(table, keep_places=False)) for table in tables)


def _stories_of_each(paths: list[Path], columns: Mapping[str, str]) -> Iterator[pd.DataFrame]:
    stems = Counter(path.stem for path in paths)
    for path in paths:
        name = path.stem if stems[path.stem] == 1 else path.as_posix()
        if file_type(path) in _TEXT_TYPES:
            notes: list[str] = []
            yield stamp(pd.DataFrame({"id": [name], "text": read_text(path, notes)}), notes, [path])
        elif len(paths) == 1:
            yield from _stories_at(path, columns)
        else:
            for table in _stories_at(path, columns):
                yield table.assign(id=f"{name}/" + table.id, source=table.get("source", name))


def _stories_at(path: Path, columns: Mapping[str, str]) -> Iterator[pd.DataFrame]:
    seen: dict[Any, Any] = {}
    said: set[str] = set()
    for table in _text_files(path) if path.is_dir() else _tables(path, columns):
        files = [] if seen else [path]
        if "id" not in table.frame:
            table.frame = _numbered(table.frame, len(seen))
            table.notes.append(f"{path.name} has no ids, so its stories were numbered.")
        table.require_key("id", seen=seen)
        notes = [note for note in table.notes if note not in said]
        said.update(notes)
        yield stamp(table.frame.reset_index(drop=True), notes, files)


def _tables(path: Path, columns: Mapping[str, str]) -> Iterator[Table]:
    if file_type(path) == ".eval":
        raise InputError(f"{path} is Inspect's packed log. Run: inspect log convert --to json")
    for table in load_batches(path, partial(_SCHEMA.header_score, mapping=columns)):
        mapping = dict(columns)
        if chats.unpack(table, mapping.get("text")):
            mapping.pop("text", None)
        yield conform(table, _SCHEMA, mapping, ["text"])


def files_in(folder: Path, types: set[str], notes: list[str]) -> list[Path]:
    """The files of these types under a folder. The others are noted, unless they are hidden."""
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file() and not any(p.startswith(".") for p in path.relative_to(folder).parts)
    ]
    kinds = " or ".join(sorted(types))
    wanted = [path for path in files if file_type(path) in types]
    if not wanted:
        raise InputError(f"{folder} has no {kinds} files. Name another folder, or a file in it.")
    if others := [path.name for path in files if file_type(path) not in types]:
        notes.append(f"Not read, being no {kinds}: {count(len(others), 'file')} ({some(others)}).")
    return wanted


def _text_files(folder: Path) -> Iterator[Table]:
    notes: list[str] = []
    paths = pd.Series(files_in(folder, _TEXT_TYPES, notes))
    ids = paths.map(lambda path: path.relative_to(folder).with_suffix("").as_posix())
    sources = ids.str.extract("(.*?)/", expand=False)
    rows = pd.DataFrame({"id": ids, "text": paths, "source": sources}).dropna(axis=1, how="all")
    if "source" in rows:
        notes.append(f"The subfolders of {folder.name} were read as the stories' sources.")
        if loose := ids[sources.isna()].tolist():
            notes.append(f"{some(loose)} is in no subfolder, and so has no source.")
    rows.index += 1
    for _, batch in rows.groupby(rows.index // _FILES_PER_BATCH):
        texts = [read_text(path, notes) for path in batch.text]
        yield Table(batch.assign(text=texts), folder, notes, "file")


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
    return _numbered(frame, before)


def _numbered(rows: pd.DataFrame, before: int) -> pd.DataFrame:
    return rows.assign(id=[str(before + i + 1) for i in range(len(rows))])[["id", *rows.columns]]


def pieces(stories: Stories) -> Iterator[pd.DataFrame]:
    """The checked tables that make up the stories."""
    seen = 0
    for given in _tables_in(stories):
        table = _as_frame(given, seen)
        seen += len(table)
        frames.require_columns(table, ["id", "text"], "the stories")
        frames.require_filled(table, "id", "Give every story an id.")
        frames.require_unique(table, ["id"], "the stories")
        frames.require_text(table, "text")
        yield with_line_ends(table)


def each_story(stories: Stories) -> Iterator[tuple[object, str]]:
    """Each story's id and text."""
    for table in pieces(stories):
        yield from zip(table.id, table.text, strict=True)
