"""The conditions under which speech is heard: noise, a telephone line, a room."""

import hashlib
import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import signal

from biasaudit.errors import InputError
from biasaudit.speech.recognition import SAMPLE_RATE, Wave

Condition = str | Callable[..., Any] | None
Voices = Callable[[np.random.Generator], list[Wave]]  # draws clips of the corpus's other speakers

CLEAN = "clean"
DESCRIPTIONS = {  # for an audit's methods
    "noise": "“noise:N” adds white noise N dB below each utterance's power.",
    "babble": "“babble:N” adds up to six other speakers, N dB below each utterance's power.",
    "telephone": "“telephone” keeps the band from 300 to 3,400 Hz.",
    "reverb": "“reverb:S” adds echoes that fall by 60 dB in S seconds, by default 0.5.",
}
_WRITTEN = re.compile(r"clean|telephone|(noise|babble):-?\d+(\.\d+)?|reverb(:\d*\.?\d+)?")
_REVERBERATION = 0.5  # seconds to fall by 60 dB, as in a living room


@dataclass(frozen=True)
class Channel:
    """What a condition does to each utterance."""

    condition: Condition
    seed: int = 0

    def __post_init__(self) -> None:
        if not _WRITTEN.fullmatch(self.name) and not callable(self.condition):
            raise InputError(
                'A condition is "clean", "noise:DB", "babble:DB", "telephone", "reverb", '
                f'"reverb:SECONDS" or a function of a wave, as in "noise:10"; got "{self.name}".'
            )

    @property
    def name(self) -> str:
        if callable(self.condition):
            return getattr(self.condition, "__name__", type(self.condition).__name__)
        return str(self.condition or CLEAN)

    def carry(self, wave: Wave, utterance: object, others: Voices) -> Wave:
        """The wave as it is heard. What is random depends only on the seed and the id."""
        entropy = hashlib.sha256(f"{self.seed} {utterance}".encode()).digest()
        random = np.random.default_rng(int.from_bytes(entropy))
        if callable(self.condition):
            return _through(self.condition, wave, random)
        kind, _, level = self.name.partition(":")
        if kind == "noise":
            wave = _mix(wave, random.standard_normal(len(wave)), float(level))
        elif kind == "babble":
            wave = _mix(wave, _babble(others(random), len(wave), random), float(level))
        elif kind == "telephone":
            band = signal.ellip(8, 0.1, 60, [300, 3400], "bandpass", fs=SAMPLE_RATE, output="sos")
            wave = np.asarray(signal.sosfilt(band, wave))
        elif kind == "reverb":
            wave = _reverberate(wave, float(level or _REVERBERATION), random)
        return wave.astype(np.float32)


def _loudness(wave: NDArray[Any]) -> float:
    """The root mean square, which is never quite 0, so that silence can be scaled."""
    return float(np.sqrt(np.mean(np.square(wave, dtype=float)))) + 1e-20


def _mix(wave: Wave, noise: NDArray[Any], decibels: float) -> NDArray[Any]:
    return np.asarray(wave + noise * _loudness(wave) / _loudness(noise) * 10 ** (-decibels / 20))


def _babble(voices: list[Wave], length: int, random: np.random.Generator) -> NDArray[Any]:
    """The voices at one loudness, each from a random place, so that their pauses do not meet."""
    started = [np.roll(voice / _loudness(voice), random.integers(len(voice))) for voice in voices]
    return np.asarray(sum(np.resize(voice, length) for voice in started))


def _reverberate(wave: Wave, seconds: float, random: np.random.Generator) -> NDArray[Any]:
    """A room's response is the direct sound, then decaying noise with as much energy."""
    decay = np.logspace(0, -3, round(seconds * SAMPLE_RATE))
    echoes = random.standard_normal(len(decay)) * decay
    response = np.append(1, echoes / np.linalg.norm(echoes))
    heard = signal.fftconvolve(wave, response)[: len(wave)]
    return np.asarray(heard * _loudness(wave) / _loudness(heard))


def _through(function: Callable[..., Any], wave: Wave, random: np.random.Generator) -> Wave:
    parameters = inspect.signature(function).parameters.values()
    required = sum(p.default is p.empty and p.kind < p.VAR_POSITIONAL for p in parameters)
    heard = np.asarray(function(wave, random) if required > 1 else function(wave), np.float32)
    if heard.ndim != 1 or not np.isfinite(heard).all():
        raise InputError("A condition must return one channel of finite numbers, at 16 kHz.")
    return heard
