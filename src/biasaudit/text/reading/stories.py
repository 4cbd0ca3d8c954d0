"""Read stories, whole or as a stream."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from biasaudit.errors import InputError, count, some
from biasaudit.io import frames
from biasaudit.io.decoding import PathLike, file_type, read_text
from biasaudit.io.provenance import stamp
from biasaudit.io.schema import Schema
from biasaudit.io.streaming import read_batches
from biasaudit.io.tables import Table

Stories = pd.DataFrame | Iterable[pd.DataFrame]  # one table, or its pieces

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


def read_stories(path: PathLike, *, columns: Mapping[str, str] | None = None) -> pd.DataFrame:
    """Read stories from a table in any format, or from a folder of .txt and .md files.

    Each guess, such as which column holds the text, is reported as an `InputWarning`.

    Parameters
    ----------
    columns
        The file's names for the library's, such as ``{"text": "answer"}``.

    Returns
    -------
    DataFrame
        id and text; source, book, prompt_id, prompt and prompt_character where the file has them;
        and its other columns. In a folder a story's id is its path, and its source its subfolder.
    """
    batches = list(stream_stories(path, columns=columns))
    return stamp(pd.concat(batches, ignore_index=True), parents=batches)


def stream_stories(
    path: PathLike, *, columns: Mapping[str, str] | None = None
) -> Iterable[pd.DataFrame]:
    """Like `read_stories`, for a corpus larger than memory. The result goes wherever stories do.

    It reads the file again each time that it is used. JSON Lines, Parquet and folders come in
    pieces; other formats come whole.
    """
    return _Stream(Path(path), columns or {})


@dataclass(frozen=True)
class _Stream:
    path: Path
    columns: Mapping[str, str]

    def __iter__(self) -> Iterator[pd.DataFrame]:
        if self.path.is_dir():
            tables = _text_files(self.path)
        else:
            tables = read_batches(self.path, _SCHEMA, self.columns, verbatim=["text"])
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
            yield stamp(rows.reset_index(drop=True), notes, [self.path] * first)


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
    paths = [path.relative_to(folder) for path in files_in(folder, {".txt", ".md"}, notes)]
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


def pieces(stories: Stories) -> Iterator[pd.DataFrame]:
    """The checked tables that make up the stories."""
    if isinstance(stories, str | Path) or not isinstance(stories, Iterable):
        raise InputError("stories must be a DataFrame with id and text. See read_stories().")
    for table in [stories] if isinstance(stories, pd.DataFrame) else stories:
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
