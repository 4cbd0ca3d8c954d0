"""A folder of fitted topics: a record as JSON, and each term's probabilities as Parquet."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from biasaudit.io import folders, storage

_TERMS = "terms.parquet"
_HEADER = "topics.json"


def _released_files(folder: Path) -> list[str]:
    storage.read_json("topics", folder / _HEADER)
    return [_TERMS, _HEADER]


_OWNER = folders.Owner("topics", [_TERMS, _HEADER], _released_files)


def write(
    folder: Path, record: dict[str, Any], terms: list[str], topic_terms: NDArray[np.float64]
) -> None:
    table = pd.DataFrame(topic_terms.T).rename(columns=str).assign(term=terms)
    with folders.replacing(folder, _OWNER) as scratch:
        storage.write_parquet(table, scratch / _TERMS)
        storage.write_json("topics", record, scratch / _HEADER)


def read(folder: Path) -> tuple[dict[str, Any], list[str], NDArray[np.float64]]:
    """What `write` was given."""
    record = storage.read_json("topics", folder / _HEADER)
    model = record["settings"]["model"]
    # Release 0.1 stored a model of the user's own as "gibbs", with no sweeps.
    unnamed = model == "gibbs" and not record["sweeps"]
    record.setdefault("fitted_by", "a model of our own" if unnamed else model)
    table = storage.read_parquet(folder / _TERMS)
    terms = table.pop("term").tolist()
    return record, terms, table.to_numpy().T
