"""What a recogniser is, and what trains one."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from biasaudit.errors import InputError, count, some
from biasaudit.io import frames
from biasaudit.io.provenance import checksum

SAMPLE_RATE = 16_000
Wave = NDArray[np.float32]  # one channel at SAMPLE_RATE


class Recognizer(Protocol):
    """Anything that turns speech into text."""

    def transcribe(self, waves: Sequence[Wave], /) -> Sequence[str]:
        """Turn speech into text.

        Parameters
        ----------
        waves
            The recordings, each as one channel of floats at 16 kHz.

        Returns
        -------
        Sequence[str]
            One transcript for each wave.
        """


class Trainer(Protocol):
    """Anything that trains a recogniser and tests it. To cross processes it must pickle."""

    @property
    def settings(self) -> Mapping[str, Any]:
        """All that shapes the model, as JSON's types. Runs with other settings are other runs."""

    def run(
        self, train: pd.DataFrame, test: pd.DataFrame, folder: Path, seed: int, /
    ) -> pd.DataFrame:
        """Train a model, going on from what is in the folder, and transcribe the test set.

        Parameters
        ----------
        train
            The training utterances: id, reference and audio, and perhaps offset and duration.
        test
            The utterances to transcribe, with the same columns.
        folder
            The run's own folder, which holds its checkpoints.
        seed
            The seed of the model's weights and batches.

        Returns
        -------
        DataFrame
            The id and text of each test utterance.
        """


def require_audio(utterances: pd.DataFrame) -> None:
    """Raise unless every utterance names an audio file that exists."""
    frames.require_columns(utterances, ["id", "audio"], "the utterances")
    frames.require_filled(utterances, "audio", "Give the path of each utterance's audio file.")
    paths = utterances.audio.astype(str)
    if (pipes := paths.str.rstrip().str.endswith("|")).any():
        raise InputError(
            f"The audio of {frames.row_names(utterances, pipes)} is a shell pipe, and pipes are "
            "never run. Convert it to WAV or FLAC files, and list those."
        )
    if absent := [path for path in paths.unique() if not Path(path).is_file()]:
        raise InputError(
            f"Not found: {count(len(absent), 'audio file')} ({some(absent, 3)}). Check the paths."
        )


class Stretch(NamedTuple):
    """Where an utterance's sound is. Its times are those after any change of speed."""

    path: str
    offset: float = 0.0
    duration: float | None = None  # None: to the end
    channel: int | None = None  # None: all of them, mixed
    speed: float = 1.0


def stretches(utterances: pd.DataFrame) -> list[Stretch]:
    """A duration without an offset only describes the file, and so cuts nothing."""
    columns = ["offset", "duration", "audio_channel", "audio_speed"]
    numbers = utterances.reindex(columns=columns).astype(float).to_numpy().tolist()
    return [
        Stretch(
            str(path),
            0.0 if np.isnan(offset) else offset,
            None if np.isnan(offset + duration) else duration,
            None if np.isnan(channel) else int(channel),
            1.0 if np.isnan(speed) else speed,
        )
        for path, (offset, duration, channel, speed) in zip(utterances.audio, numbers, strict=True)
    ]


def seconds_of(stretch: Stretch) -> float:
    """How long it is, near enough to sort by."""
    return stretch.duration or float(header_of(stretch.path).duration)


def header_of(path: str) -> Any:
    """An audio file's duration, rate, frames and channels."""
    import soundfile

    try:
        return soundfile.info(path)
    except soundfile.SoundFileError as error:
        raise unreadable(path, error) from None


def unreadable(path: str, error: Exception) -> InputError:
    return InputError(f"{path} is not readable audio ({error}). Convert it to WAV.")


def fingerprint(utterances: pd.DataFrame) -> str:
    """A checksum of what a model sees: the ids, words, and stretches of files of a certain size.

    It does not depend on the order of the rows, nor on where the corpus lies.
    """
    rows = (
        (str(name), text, Path(path).name, Path(path).stat().st_size, *times[:2])
        for name, text, (path, *times) in zip(
            utterances.id, utterances.reference, stretches(utterances), strict=True
        )
    )
    return hashlib.sha256(json.dumps(sorted(rows, key=lambda row: row[0])).encode()).hexdigest()


def sound_checksum(utterances: pd.DataFrame) -> str:
    """A checksum of the audio itself, which `fingerprint` knows only by its names and sizes."""
    rows = [
        (str(name), _checksum(Path(s.path), Path(s.path).stat().st_ctime_ns), s.channel, s.speed)
        for name, s in zip(utterances.id, stretches(utterances), strict=True)
    ]
    return hashlib.sha256(json.dumps(sorted(rows, key=lambda row: row[0])).encode()).hexdigest()


@cache
def _checksum(path: Path, changed: int) -> str:
    """A file is read once, though it is in many training sets."""
    return checksum(path)
