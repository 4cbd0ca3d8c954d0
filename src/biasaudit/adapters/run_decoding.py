"""Transcribe a test set. Each transcript is kept as it is made, so that decoding resumes."""

import hashlib
from pathlib import Path

import pandas as pd

from biasaudit.adapters.audio import read_wave
from biasaudit.io import journal
from biasaudit.io.progress import progress_bar
from biasaudit.speech.recognition import Recognizer, Wave, seconds_of, stretches


def decode(
    model: Recognizer, test: pd.DataFrame, folder: Path, progress: bool, together: int = 1
) -> pd.DataFrame:
    """The id and text of each row. Those that the folder's journal holds are not made again."""
    path = folder / "decoded.jsonl"
    known = {r["sound"]: r["text"] for r in journal.read(path, "transcript", cheap=True)}
    journal.mend(path)
    audio = stretches(test)
    texts = [""] * len(test)
    by_length = sorted(range(len(audio)), key=lambda row: seconds_of(audio[row]))
    with progress_bar(progress, "Decoding", len(test)) as bar:
        for first in range(0, len(test), together):
            rows = by_length[first : first + together]
            waves = [read_wave(*audio[row]) for row in rows]
            for row, text in zip(rows, _texts_of(waves, model, known, path), strict=True):
                texts[row] = text
            bar.update(len(rows))
    return pd.DataFrame({"id": test.id.tolist(), "text": texts})


def _texts_of(waves: list[Wave], model: Recognizer, known: dict[str, str], path: Path) -> list[str]:
    sounds = [hashlib.sha256(wave.tobytes()).hexdigest()[:32] for wave in waves]
    new = {sound: wave for sound, wave in zip(sounds, waves, strict=True) if sound not in known}
    if new:
        known.update(zip(new, model.transcribe(list(new.values())), strict=True))
        journal.append(path, "transcript", [{"sound": s, "text": known[s]} for s in new])
    return [known[sound] for sound in sounds]
