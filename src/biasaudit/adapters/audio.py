"""Read audio as recognisers take it."""

import numpy as np
import soundfile

from biasaudit.adapters import needs_extra
from biasaudit.errors import InputError
from biasaudit.speech.recognition import SAMPLE_RATE, Wave, unreadable

SHORTEST = SAMPLE_RATE // 10  # samples: a shorter clip holds no word, and breaks some models


def read_wave(
    path: str,
    offset: float = 0,
    duration: float | None = None,
    channel: int | None = None,
    speed: float = 1,
) -> Wave:
    """A `Stretch` of a file as one channel, resampled."""
    try:
        with soundfile.SoundFile(path) as file:
            rate = round(file.samplerate * speed)
            file.seek(round(offset * rate))
            samples = -1 if duration is None else round(duration * rate)
            channels = file.read(samples, dtype="float32", always_2d=True)
    except soundfile.SoundFileError as error:
        raise unreadable(path, error) from None
    if not len(channels):
        raise InputError(
            f"{path} has no audio from {offset} s on. Correct or remove the utterance."
        )
    if channel is not None and not 0 <= channel < channels.shape[1]:
        raise InputError(f"{path} has no channel {channel}. Channels are counted from 0.")
    wave = channels.mean(axis=1) if channel is None else channels[:, channel].copy()
    return resample(wave, rate, SAMPLE_RATE)


def resample(wave: Wave, rate: int, new_rate: int) -> Wave:
    if rate == new_rate:
        return wave
    with needs_extra("speechbrain"):
        import torch
        import torchaudio
    return np.asarray(torchaudio.functional.resample(torch.from_numpy(wave), rate, new_rate))
