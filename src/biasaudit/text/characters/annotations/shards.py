"""The pieces in which annotations are kept, each in memory or as Parquet files."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from biasaudit.errors import some
from biasaudit.io import storage
from biasaudit.io.provenance import warn
from biasaudit.io.writing import staged
from biasaudit.text.characters.annotations.tables import Tables

TABLES = ("texts", "characters", "mentions", "descriptors", "portrayal", "stories")


@dataclass(frozen=True)
class Shard:
    """The annotations of a run of stories, in which `story` is a position in the run."""

    size: int
    place: Tables | Path  # in memory, or the common start of its files' names

    def read(self, name: str) -> pd.DataFrame:
        if isinstance(self.place, Path):
            return storage.read_parquet(shard_file(self.place, name))
        return self.place[name]

    def has(self, name: str) -> bool:
        """Release 0.1 stored no portrayal, and another tool's annotations may have none."""
        place = self.place
        return shard_file(place, name).is_file() if isinstance(place, Path) else name in place


def shard_file(place: Path, name: str) -> Path:
    return place.with_name(f"{place.name}.{name}.parquet")


def write_shard(tables: Tables, place: Path) -> None:
    with staged(place.parent) as scratch:
        for name, table in tables.items():
            storage.write_parquet(table, shard_file(scratch / place.name, name))


def is_written(place: Path) -> bool:
    files = [shard_file(place, name) for name in TABLES]
    if not all(file.is_file() for file in files):
        return False
    if damaged := [file.name for file in files if storage.is_cut_short(file)]:
        warn(f"{some(damaged)} was damaged, and is made again.")
    return not damaged


def with_outcomes(metadata: pd.DataFrame, shards: list[Shard]) -> pd.DataFrame:
    table = metadata.join(pd.concat([s.read("stories") for s in shards], ignore_index=True))
    table.attrs = metadata.attrs
    return table
