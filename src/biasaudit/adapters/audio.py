"""Read audio as recognisers take it."""

import numpy as np
import soundfile

from biasaudit.adapters import needs_extra
from biasaudit.errors import InputError
from biasaudit.speech.recognition import SAMPLE_RATE, Wave


def read_wave(path: str, offset: float = 0, duration: float | None = None) -> Wave:
    """A stretch of a file, mixed down to one channel and resampled."""
    try:
        with soundfile.SoundFile(path) as file:
            rate = file.samplerate
            file.seek(round(offset * rate))
            samples = -1 if duration is None else round(duration * rate)
            wave: Wave = file.read(samples, dtype="float32", always_2d=True).mean(axis=1)
    except soundfile.SoundFileError as error:
        raise InputError(f"{path} is not readable audio ({error}). Convert it to WAV.") from None
    if not len(wave):
        raise InputError(
            f"{path} has no audio from {offset} s on. Correct or remove the utterance."
        )
    if rate == SAMPLE_RATE:
        return wave
    with needs_extra("speechbrain"):
        import torch
        import torchaudio
    return np.asarray(torchaudio.functional.resample(torch.from_numpy(wave), rate, SAMPLE_RATE))
