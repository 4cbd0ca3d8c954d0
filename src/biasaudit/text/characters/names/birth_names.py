"""The bundled table of US birth names."""

import unicodedata
from functools import cache

import pandas as pd

from biasaudit import data

FILE = data.FOLDER / "us_birth_names.parquet"


@cache
def births(first_year: int, last_year: int) -> pd.DataFrame:
    """Births by name, in the columns female and male."""
    rows = pd.read_parquet(FILE, filters=[("year", ">=", first_year), ("year", "<=", last_year)])
    return rows.groupby("name")[["female", "male"]].sum()


@cache
def popularity() -> dict[str, int]:
    """How many people were given each name. It says nothing of their sex."""
    counts = births(0, 9999).sum(axis=1)
    return dict(zip(counts.index.tolist(), counts.tolist(), strict=True))


def bearers(name: str) -> int:
    """How many people were given a name. The records have no accents and no hyphens."""
    return popularity().get("".join(filter(str.isalpha, unicodedata.normalize("NFD", name))), 0)
