"""Pass over a corpus's audio: to transcribe it, or to measure its voices."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from biasaudit.adapters.audio import read_wave
from biasaudit.errors import InputError
from biasaudit.io import frames, journal, storage
from biasaudit.io.decoding import PathLike
from biasaudit.io.progress import progress_bar
from biasaudit.io.writing import locked, safe_name
from biasaudit.speech import voices
from biasaudit.speech.normalizers import basic
from biasaudit.speech.recognition import Recognizer, Wave, require_audio, stretches

_BATCH = 8


def transcribe(
    recognizer: Recognizer,
    utterances: pd.DataFrame,
    *,
    store: PathLike | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Transcribe a corpus's audio.

    Parameters
    ----------
    recognizer
        Such as a `TransformersRecognizer`.
    utterances
        id and audio; optionally offset, duration, audio_channel and audio_speed.
    store
        A JSON Lines file that keeps each transcript as it arrives. One is reused for the same
        sound and the same recogniser, which is told by its `settings` if it has any, and otherwise
        only by its class.
    progress
        Show a progress bar.

    Returns
    -------
    DataFrame
        id and text.
    """
    require_audio(utterances)
    audio, ids, texts = stretches(utterances), utterances.id.tolist(), list[str]()
    path, who = Path(store) if store else None, _identity(recognizer)
    with ExitStack() as stack:
        known = stack.enter_context(_stored(path, who)) if path else {}
        bar = stack.enter_context(progress_bar(progress, "Transcribing", len(audio)))
        for first in range(0, len(audio), _BATCH):
            waves = [read_wave(*stretch) for stretch in audio[first : first + _BATCH]]
            sounds = [hashlib.sha256(wave.tobytes()).hexdigest()[:32] for wave in waves]
            new = [i for i, sound in enumerate(sounds) if sound not in known]
            hypotheses = dict(zip(new, _listen(recognizer, [waves[i] for i in new]), strict=True))
            texts += [
                hypotheses[i] if i in hypotheses else known[sound] for i, sound in enumerate(sounds)
            ]
            if path:
                records = [
                    {
                        "id": ids[first + i],
                        "text": hypotheses[i],
                        "sound": sounds[i],
                        "recognizer": who,
                    }
                    for i in new
                ]
                journal.append(path, "transcript", records)
            bar.update(len(waves))
    return pd.DataFrame({"id": ids, "text": texts})


def store_in(folder: PathLike | None, system: str) -> Path | None:
    return Path(folder, f"{safe_name(system)}.jsonl") if folder else None


def _identity(recognizer: Recognizer) -> str:
    about = type(recognizer).__qualname__, storage.plain(getattr(recognizer, "settings", None))
    return hashlib.sha256(json.dumps(about, sort_keys=True).encode()).hexdigest()[:16]


@contextmanager
def _stored(path: Path, who: str) -> Iterator[dict[str, str]]:
    """Hold the store, and yield this recogniser's transcripts by their sound."""
    with locked(path):
        records = journal.read(path, "transcript", cheap=True)
        known = {r["sound"]: r["text"] for r in records if r["recognizer"] == who}
        journal.mend(path)
        yield known


def _listen(recognizer: Recognizer, waves: list[Wave]) -> Sequence[str]:
    hypotheses = recognizer.transcribe(waves) if waves else []
    if isinstance(hypotheses, str) or len(hypotheses) != len(waves):
        raise InputError("A recogniser must return one transcript for each wave.")
    return hypotheses


def measure_voices(
    utterances: pd.DataFrame, *, per_speaker: int = 20, progress: bool = False
) -> pd.DataFrame:
    """Measure each speaker's pitch and speech rate.

    This describes voices. It says nothing of anyone's gender.

    Parameters
    ----------
    utterances
        A table with speaker, audio and reference, as `read_corpus` returns it.
    per_speaker
        The most utterances to measure for each speaker.
    progress
        Show a progress bar.

    Returns
    -------
    DataFrame
        speaker, pitch (the median over voiced frames, in Hz), rate (reference words per second,
        without the silence at each end), and utterances. What cannot be measured is missing.
    """
    frames.require_columns(utterances, ["id", "speaker", "reference"], "the utterances")
    order = np.argsort([hashlib.sha256(str(name).encode()).hexdigest() for name in utterances.id])
    chosen = utterances.iloc[order].groupby("speaker").head(per_speaker)
    require_audio(chosen)
    rows = []
    with progress_bar(progress, "Measuring voices", chosen.speaker.nunique()) as bar:
        for speaker, own in chosen.groupby("speaker"):
            waves = [read_wave(*stretch) for stretch in stretches(own)]
            pitches = np.concatenate([voices.pitches(wave) for wave in waves])
            words = sum(len(basic(text).split()) for text in frames.require_text(own, "reference"))
            seconds = sum(map(voices.speaking_time, waves))
            pitch = np.median(pitches) if len(pitches) else np.nan
            rows.append(
                (speaker, pitch, words / seconds if words and seconds else np.nan, len(own))
            )
            bar.update()
    return pd.DataFrame(rows, columns=["speaker", "pitch", "rate", "utterances"])
