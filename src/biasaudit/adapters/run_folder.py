"""A run's folder belongs to one trainer, seed and training set."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from biasaudit.errors import InputError, some
from biasaudit.io import storage
from biasaudit.io.provenance import warn
from biasaudit.io.writing import staged
from biasaudit.speech.recognition import fingerprint, sound_checksum

_FILE = "training.json"


def settings_in(folder: Path) -> Any:
    return (
        storage.read_json("run", folder / _FILE).get("settings")
        if (folder / _FILE).exists()
        else None
    )


def claim(
    folder: Path, settings: Mapping[str, Any], seed: int, train: pd.DataFrame, writes: list[str]
) -> None:
    """Make sure that none of the names that the run `writes` is another run's, or the user's."""
    identity = {
        "settings": settings,
        "seed": seed,
        "data": fingerprint(train),
        "audio": sound_checksum(train),
    }
    found = storage.read_json("run", folder / _FILE) if (folder / _FILE).exists() else {}
    if not found and (taken := [name for name in writes if (folder / name).exists()]):
        raise InputError(f"{folder} has {some(taken)}, which is not from a run. Use a new folder.")
    if other := [
        name for name, value in storage.plain(identity).items() if found.get(name, value) != value
    ]:
        raise InputError(
            f"{folder} holds a run with other {' and '.join(other)}. Use a new folder."
        )
    if found and "audio" not in found:
        warn("An earlier release stored this run, without a checksum of its audio. It was adopted.")
    if "audio" not in found:
        with staged(folder) as scratch:
            storage.write_json("run", identity, scratch / _FILE)
