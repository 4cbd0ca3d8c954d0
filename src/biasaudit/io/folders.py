"""The one rule for folders that hold the user's files too.

The library replaces or removes a file only if its own record says that it wrote just that file.
The record is a hidden file in the folder, with the checksum of each.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from biasaudit.errors import InputError, some
from biasaudit.io import storage
from biasaudit.io.provenance import checksum
from biasaudit.io.writing import locked, move, scratch_in, staged, written_in

Record = dict[str, list[str]]  # for each file, its checksum; while it is being replaced, two


class Owner(NamedTuple):
    """One kind of thing that is written to folders."""

    name: str
    last: list[str]  # the files that make the rest look whole: they go first, and come back last
    released_files: Callable[[Path], list[str]] = lambda _: []  # written before there was a record


def require_free(folder: Path, owner: Owner, names: Iterable[str]) -> None:
    """Raise if writing these files would replace something that the owner did not write."""
    _require_free(folder, _read_record(folder, owner), names)


@contextmanager
def replacing(folder: Path, owner: Owner, *, keep_others: bool = False) -> Iterator[Path]:
    """Yield a scratch folder whose files then take the place of all that the owner wrote before.

    If that is interrupted, the folder lacks the files in `owner.last`, and so cannot be loaded.
    """
    with scratch_in(folder) as scratch:
        yield scratch
        new = {name: [checksum(scratch / name)] for name in written_in(scratch)}
        with locked(folder / f"biasaudit-{owner.name}"):
            old = _read_record(folder, owner)
            _require_free(folder, old, new)
            both = {name: old.get(name, []) + new.get(name, []) for name in old | new}
            _write_record(folder, owner, both)
            stale = [] if keep_others else [name for name in old if name not in new]
            last = [name for name in owner.last if name in new]
            for name in [*last[::-1], *stale]:
                if _is_own(folder, name, old):
                    (folder / name).unlink()
            for name in [*(name for name in new if name not in last), *last]:
                move(scratch / name, folder / name)
            _write_record(folder, owner, old | new if keep_others else new)


def _require_free(folder: Path, record: Record, names: Iterable[str]) -> None:
    present = [name for name in names if (folder / name).exists() or (folder / name).is_symlink()]
    if foreign := [name for name in present if not _is_own(folder, name, record)]:
        raise InputError(
            f"{folder} has {some(foreign)}, which biasaudit did not write or which has changed "
            "since, and so will not replace. Move it, or name another folder."
        )


def _is_own(folder: Path, name: str, record: Record) -> bool:
    path = folder / name
    inside = path.is_file() and ".." not in Path(name).parts and not Path(name).is_absolute()
    if name not in record or not inside:
        return False
    return checksum(path) in record[name] or _is_damaged(path)


def _is_damaged(path: Path) -> bool:
    """It starts as the library's stored files do, and breaks off."""
    with path.open("rb") as file:
        start = file.read(24)
    own_starts = (b"PAR1", b'{\n "format": "biasaudit.')
    return (not start or start.startswith(own_starts)) and storage.is_cut_short(path)


def _record_file(folder: Path, owner: Owner) -> Path:
    return folder / f".biasaudit-{owner.name}.json"


def _read_record(folder: Path, owner: Owner) -> Record:
    path = _record_file(folder, owner)
    if path.is_file():
        return dict(storage.read_json("folder", path)["files"])
    try:
        names = owner.released_files(folder)
    except (InputError, KeyError):  # it is not what a release wrote
        return {}
    return {name: [checksum(folder / name)] for name in names if (folder / name).is_file()}


def _write_record(folder: Path, owner: Owner, record: Record) -> None:
    with staged(folder) as scratch:
        storage.write_json("folder", {"files": record}, _record_file(scratch, owner))
