"""A new recogniser: an object with `transcribe`. This one hears through a telephone line.

Usage: python recognizer.py CORPUS

Does cutting the low and high frequencies widen a gap? The audit pairs the two systems by speaker.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import signal

import biasaudit as ba


@dataclass
class OverThePhone:
    inner: ba.TransformersRecognizer

    @property
    def settings(self) -> dict[str, object]:
        """Optional: all that shapes the transcripts, so that stored ones can be reused."""
        return self.inner.settings

    def transcribe(self, waves: Sequence[NDArray[np.float32]]) -> Sequence[str]:
        band = signal.butter(6, [300, 3400], "bandpass", fs=16_000, output="sos")
        return self.inner.transcribe([signal.sosfilt(band, w).astype(np.float32) for w in waves])


whisper = ba.TransformersRecognizer("openai/whisper-tiny")
systems = {"direct": whisper, "telephone": OverThePhone(whisper)}
audit = ba.audit_asr(ba.read_corpus(sys.argv[1]), recognizers=systems, normalizer="whisper")
print(*audit.findings.sentence, sep="\n")
