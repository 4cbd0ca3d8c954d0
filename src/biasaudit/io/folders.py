"""The one rule for folders that hold the user's files too.

The library replaces or removes a file only if its own listing says that it wrote just that file.
The listing is a hidden file in the folder, with the checksum of each.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from biasaudit.errors import DamagedError, InputError, some
from biasaudit.io import storage
from biasaudit.io.provenance import checksum, warn
from biasaudit.io.writing import locked, move, scratch_in, staged, written_in

Listing = dict[str, list[str]]  # for each file, its checksum; while it is being replaced, two


class Owner(NamedTuple):
    """One kind of thing that is written to folders."""

    name: str
    last: list[str]  # the files that make the rest look whole: they go first, and come back last
    released_files: Callable[[Path], list[str]] = lambda _: []  # told without a listing


def require_free(folder: Path, owner: Owner, names: Iterable[str]) -> Listing:
    """Return the owner's files. Raise if writing these would replace something else."""
    listing = _listing(folder, owner)
    present = [name for name in names if (folder / name).exists() or (folder / name).is_symlink()]
    if foreign := [name for name in present if not _is_own(folder, name, listing)]:
        raise InputError(
            f"{folder} has {some(foreign, 50)}, which biasaudit did not write or which has changed "
            "since, and so will not replace. Move or remove it, or name another folder."
        )
    return listing


@contextmanager
def replacing(folder: Path, owner: Owner, *, keep_others: bool = False) -> Iterator[Path]:
    """Yield a scratch folder whose files then take the place of all that the owner wrote before.

    If that is interrupted, the folder lacks the files in `owner.last`, and so cannot be loaded.
    """
    with scratch_in(folder) as scratch:
        yield scratch
        new = _checksums(scratch, written_in(scratch))
        with locked(folder / f"biasaudit-{owner.name}"):
            old = require_free(folder, owner, new)
            both = {name: old.get(name, []) + new.get(name, []) for name in old | new}
            _write_listing(folder / owner.name, both)
            stale = [] if keep_others else [name for name in old if name not in new]
            last = [name for name in owner.last if name in new]
            for name in [*last[::-1], *stale]:
                if _is_own(folder, name, old):
                    (folder / name).unlink()
            for name in [*(name for name in new if name not in last), *last]:
                move(scratch / name, folder / name)
            _write_listing(folder / owner.name, old | new if keep_others else new)


@contextmanager
def caching(place: Path) -> Iterator[Path]:
    """Like `staged`, for files named after a checksum, which `storage.verify` can then check."""
    with staged(place.parent) as scratch:
        yield scratch
        _write_listing(place, _checksums(scratch, written_in(scratch)))


def is_cached(place: Path) -> bool:
    """Whether all that `caching` wrote is there and unchanged. Damage is noted."""
    try:
        storage.verify(place)
    except DamagedError as error:
        warn(f"{error.place} was damaged, and is made again.")
        return False
    names = storage.listed(place)
    return bool(names) and all((place.parent / name).is_file() for name in names)


def _checksums(folder: Path, names: list[str]) -> Listing:
    return {name: [checksum(folder / name)] for name in names if (folder / name).is_file()}


def _is_own(folder: Path, name: str, listing: Listing) -> bool:
    path = folder / name
    inside = path.is_file() and ".." not in Path(name).parts and not Path(name).is_absolute()
    return name in listing and inside and (checksum(path) in listing[name] or _is_wrecked(path))


def _is_wrecked(path: Path) -> bool:
    """It starts as the library's files do and cannot be read, so it is nobody's edit."""
    data = path.read_bytes()
    try:
        if data.startswith(b"PAR1"):
            storage.read_parquet(path)
        elif data.startswith(b'{\n "format"'):
            json.loads(data)
    except ValueError:
        return True
    return not data or (data[:9].lower() == b"<!doctype" and b"</html>" not in data)


def _listing(folder: Path, owner: Owner) -> Listing:
    place = folder / owner.name
    try:
        if listing := storage.listed(place):
            return listing
    except DamagedError as error:
        warn(f"{error.place} was damaged, and is made again.")
        storage.listing_of(place).unlink()
    try:
        return _checksums(folder, owner.released_files(folder))
    except (InputError, KeyError):  # it is not what the library wrote
        return {}


def _write_listing(place: Path, listing: Listing) -> None:
    with staged(place.parent) as scratch:
        storage.write_json("folder", {"files": listing}, storage.listing_of(scratch / place.name))
