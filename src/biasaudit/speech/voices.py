"""Describe voices and recordings. Nothing here infers anyone's gender."""

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from biasaudit.errors import InputError, some
from biasaudit.io import frames
from biasaudit.speech.recognition import SAMPLE_RATE, Wave

MEASURES = ["pitch", "rate"]
ACOUSTICS = ["duration", "pitch", "rate", "snr", "level", "pitch_range", "pauses"]
METHOD = "acoustics 1"  # a new number has stored measures made again
_LOWEST = 60  # Hz
_HIGHEST = 500
_WINDOW = 400  # samples
_HOP = 160
_NOISE_WINDOW = 512
_NOISE_QUANTILE = 0.1
_APERIODICITY = 0.15
_QUIET = 10 ** (-30 / 10)  # of the loudest frame's energy


def pitches(wave: Wave) -> NDArray[np.float64]:
    """The fundamental frequency of each voiced 10 ms frame, in Hz.

    This is YIN (de Cheveigné and Kawahara, 2002). torchaudio's tracker cannot tell voiced frames
    from the rest, and so would count silence.

    >>> tone = np.sin(2 * np.pi * 220 * np.arange(8000) / 16_000).astype(np.float32)
    >>> round(float(np.median(pitches(tone))))
    220
    """
    longest = SAMPLE_RATE // _LOWEST
    shortest = SAMPLE_RATE // _HIGHEST
    if len(wave) < _WINDOW + longest:
        return np.empty(0)
    windows = sliding_window_view(wave.astype(float), _WINDOW + longest)[::_HOP]
    spectra = np.fft.rfft(windows, 1024) * np.fft.rfft(windows[:, :_WINDOW], 1024).conj()
    running = np.pad(np.cumsum(windows**2, axis=1), ((0, 0), (1, 0)))
    energy = running[:, _WINDOW:] - running[:, :-_WINDOW]
    difference = (energy[:, :1] + energy - 2 * np.fft.irfft(spectra)[:, : longest + 1])[:, 1:]
    score = difference * np.arange(1, longest + 1) / (np.cumsum(difference, axis=1) + 1e-12)
    before, here, after = score[:, :-2], score[:, 1:-1], score[:, 2:]  # `here` starts at lag 2
    dips = (here < _APERIODICITY) & (here < before) & (here <= after)
    dips[:, : shortest - 2] = False
    voiced = np.flatnonzero(dips.any(axis=1) & (energy[:, 0] > _QUIET * energy[:, 0].max()))
    first = dips[voiced].argmax(axis=1)
    a, b, c = (values[voiced, first] for values in (before, here, after))
    return np.asarray(SAMPLE_RATE / (first + 2 + (a - c) / (2 * (a - 2 * b + c))))


def _frames(wave: Wave, window: int) -> NDArray[np.float64]:
    return wave[: len(wave) // window * window].reshape(-1, window).astype(float)


def _sounding(wave: Wave) -> NDArray[np.bool_]:
    """Whether each 10 ms frame has sound, from the first that has to the last."""
    energy = (_frames(wave, _HOP) ** 2).sum(axis=1)
    return np.asarray(np.trim_zeros(energy > _QUIET * energy.max(initial=0)))


def speaking_time(wave: Wave) -> float:
    """The seconds from the first frame of sound to the last."""
    return len(_sounding(wave)) * _HOP / SAMPLE_RATE


def signal_to_noise(wave: Wave) -> float:
    """In dB. The quietest frames give the noise's power, and the rest of the power is speech's.

    Frames of digital silence are padding, and say nothing of the noise.
    """
    powers = _frames(wave, _NOISE_WINDOW).var(axis=1)  # a constant offset is no noise
    powers = powers[powers > 0]
    if not len(powers):
        return np.nan
    noise = np.quantile(powers, _NOISE_QUANTILE)
    return float(10 * np.log10(max(powers.mean() / noise - 1, 0.01)))


def acoustics(wave: Wave) -> dict[str, float]:
    """`ACOUSTICS`, with speaking_time for the rate. What cannot be measured is left out."""
    found = {
        "duration": len(wave) / SAMPLE_RATE,
        "snr": signal_to_noise(wave),
        "speaking_time": speaking_time(wave),
    }
    if len(voiced := pitches(wave)):
        low, found["pitch"], high = np.quantile(voiced, [0.1, 0.5, 0.9])
        found["pitch_range"] = 12 * np.log2(high / low)
    if len(sounding := _sounding(wave)):
        found["level"] = float(10 * np.log10(wave.var(dtype=float)))
        found["pauses"] = 1 - sounding.mean()
    return found


def voice_distance(
    voices: pd.DataFrame, training: pd.Series, *, neighbours: int = 3
) -> pd.DataFrame:
    """How far each voice lies from those of a training set.

    The distance is the mean Euclidean distance to the nearest training speakers, in log pitch and
    log speech rate, each divided by its standard deviation over all the `voices`.

    Parameters
    ----------
    voices
        speaker, pitch and rate, as `measure_voices` gives them.
    training
        The training set's speakers, such as its column `speaker`.
    neighbours
        How many of the nearest training speakers to average over.

    Returns
    -------
    DataFrame
        The voices that are not in the training set, plus distance. It is missing for a voice
        that could not be measured.

    Examples
    --------
    >>> voices = pd.DataFrame({"speaker": list("abc"), "pitch": [100, 200, 400], "rate": 3.0})
    >>> voice_distance(voices, pd.Series(["a"])).round(2)
      speaker  pitch  rate  distance
    1       b    200   3.0       1.0
    2       c    400   3.0       2.0
    """
    frames.require_columns(voices, ["speaker", *MEASURES], "the voices")
    if absent := set(training) - set(voices.speaker):
        raise InputError(f"The training speaker {some(sorted(absent))} is not among the voices.")
    logs = voices[MEASURES].astype(float).apply(np.log)
    points = (logs / logs.std().where(lambda spread: spread > 1e-12, 1)).to_numpy()
    trained = voices.speaker.isin(set(training)).to_numpy()
    known = points[trained & np.isfinite(points).all(axis=1)]
    if not len(known):
        raise InputError("No training voice could be measured. Check the audio.")
    distances = np.sort(np.linalg.norm(points[~trained, None] - known, axis=2), axis=1)
    return voices[~trained].assign(distance=distances[:, :neighbours].mean(axis=1))
