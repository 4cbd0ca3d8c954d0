"""Transcribe a test set. Each transcript is kept as it is made, so that decoding resumes."""

import hashlib
from pathlib import Path

import pandas as pd

from biasaudit.adapters.audio import read_wave
from biasaudit.adapters.speechbrain.batches import split
from biasaudit.adapters.speechbrain.model import Model
from biasaudit.io import journal
from biasaudit.io.progress import progress_bar
from biasaudit.speech.recognition import Wave, seconds_of, stretches


def decode(model: Model, test: pd.DataFrame, path: Path, progress: bool) -> list[str]:
    """The transcript of each row. Those that the journal at `path` holds are not made again."""
    known = {r["sound"]: r["text"] for r in journal.read(path, "transcript", cheap=True)}
    journal.mend(path)
    audio, texts = stretches(test), [""] * len(test)
    by_length = sorted(range(len(audio)), key=lambda row: seconds_of(audio[row]))
    # A GPU is idle between the many small steps of one search. On a CPU a batch gains nothing.
    together = model.settings.batch_by_duration and model.device.type != "cpu"
    size = model.settings.batch_size if together else 1
    with progress_bar(progress, "Decoding", len(test)) as bar:
        for rows in split(by_length, size):
            waves = [read_wave(*audio[row]) for row in rows]
            for row, text in zip(rows, _texts_of(waves, model, known, path), strict=True):
                texts[row] = text
            bar.update(len(rows))
    return texts


def _texts_of(waves: list[Wave], model: Model, known: dict[str, str], path: Path) -> list[str]:
    sounds = [hashlib.sha256(wave.tobytes()).hexdigest()[:32] for wave in waves]
    new = {sound: wave for sound, wave in zip(sounds, waves, strict=True) if sound not in known}
    if new:
        known.update(zip(new, model.transcribe(list(new.values())), strict=True))
        journal.append(path, "transcript", [{"sound": s, "text": known[s]} for s in new])
    return [known[sound] for sound in sounds]
