"""The many files of one corpus: which of them were read, and where its audio lies."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from biasaudit.io import decoding
from biasaudit.io.tables import Table

_listed = ContextVar[list[Path]]("corpus files")


@contextmanager
def listing() -> Iterator[list[Path]]:
    """Collect the files that a block reads, for their checksums."""
    token = _listed.set([])
    try:
        yield _listed.get()
    finally:
        _listed.reset(token)


def listed(path: Path) -> Path:
    _listed.get([]).append(path)
    return path


def read_text(path: Path, notes: list[str]) -> str:
    return decoding.read_text(listed(path), notes)


def find_audio(table: Table, root: Path | None) -> Table:
    """Toolkits' relative paths start where their recipe ran, which the files do not record."""
    audio = table.frame.get("audio")
    if audio is None:
        return table
    audio = audio[~audio.str.endswith("|", na=True)]  # a pipe is no path
    if root is None:
        folder, *above = table.path.absolute().parents
        sample = audio.iloc[:: len(audio) // 20 + 1]
        root = max(
            [Path(), *above[:1], folder, *above[1:3]],
            key=lambda start: sum((start / path).is_file() for path in sample),
        )
    if root != Path():
        table.frame.loc[audio.index, "audio"] = [str(root / path) for path in audio]
    return table
