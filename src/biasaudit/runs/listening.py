"""Pass over a corpus's audio: to transcribe it, or to measure its voices."""

import hashlib

import numpy as np
import pandas as pd

from biasaudit.adapters.audio import read_wave
from biasaudit.errors import InputError
from biasaudit.io import frames
from biasaudit.io.progress import progress_bar
from biasaudit.speech import voices
from biasaudit.speech.normalizers import basic
from biasaudit.speech.recognition import Recognizer, require_audio, stretches

_BATCH = 8


def transcribe(
    recognizer: Recognizer, utterances: pd.DataFrame, *, progress: bool = False
) -> pd.DataFrame:
    """Return id and text for utterances with id and audio, and perhaps offset and duration."""
    require_audio(utterances)
    audio, texts = stretches(utterances), list[str]()
    with progress_bar(progress, "Transcribing", len(audio)) as bar:
        for first in range(0, len(audio), _BATCH):
            waves = [read_wave(*stretch) for stretch in audio[first : first + _BATCH]]
            heard = recognizer.transcribe(waves)
            if isinstance(heard, str) or len(heard) != len(waves):
                raise InputError("A recogniser must return one transcript for each wave.")
            texts += heard
            bar.update(len(waves))
    return pd.DataFrame({"id": utterances.id.tolist(), "text": texts})


def measure_voices(
    utterances: pd.DataFrame, *, per_speaker: int = 20, progress: bool = False
) -> pd.DataFrame:
    """Measure each speaker's pitch and speech rate, on up to `per_speaker` of their utterances.

    This describes voices. It says nothing of anyone's gender.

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
