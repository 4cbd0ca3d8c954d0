"""The pieces in which annotations are kept, each in memory or as Parquet files."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from biasaudit.io import folders, storage
from biasaudit.text.characters.annotations.tables import Tables

TABLES = ("texts", "characters", "mentions", "descriptors", "portrayal", "quotations", "stories")
OPTIONAL = ("portrayal", "quotations")  # earlier releases and other tools may lack them


@dataclass(frozen=True)
class Shard:
    """The annotations of a run of stories, in which `story` is a position in the run."""

    size: int
    place: Tables | Path  # in memory, or the common start of its files' names

    def read(self, name: str) -> pd.DataFrame:
        if isinstance(self.place, Path):
            storage.verify(self.place)
            return storage.read_parquet(shard_file(self.place, name))
        return self.place[name]

    def has(self, name: str) -> bool:
        """Whether a table was made. One that has gone missing since is an error to read."""
        if not isinstance(self.place, Path):
            return name in self.place
        file = shard_file(self.place, name)
        return file.is_file() or file.name in storage.listed(self.place)


def shard_file(place: Path, name: str) -> Path:
    return place.with_name(f"{place.name}.{name}.parquet")


def write_shard(tables: Tables, place: Path) -> None:
    with folders.caching(place) as scratch:
        for name, table in tables.items():
            storage.write_parquet(table, shard_file(scratch / place.name, name))


def with_reasons(metadata: pd.DataFrame, shards: list[Shard]) -> pd.DataFrame:
    table = metadata.join(pd.concat([s.read("stories") for s in shards], ignore_index=True))
    table.attrs = metadata.attrs
    return table
