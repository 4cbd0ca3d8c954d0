"""The batch of each training step. It follows from the seed and the step's number alone."""

import math
import multiprocessing
import random
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import torch
import torchaudio

from biasaudit.adapters.audio import read_wave
from biasaudit.adapters.speechbrain.model import Features
from biasaudit.adapters.speechbrain.settings import Settings
from biasaudit.io import parallel
from biasaudit.io.decoding import numbered_lines, read_text
from biasaudit.speech.normalizers import basic
from biasaudit.speech.recognition import seconds_of, stretches

_CACHED_UTTERANCES = 5_000  # features stay in memory for a corpus up to this size
_MOST_LOADERS = 6
_SORTED_BY_TOKENS, _SORTED_BY_DURATION = 8, 100  # utterances are sorted within this many batches


class Batch(NamedTuple):
    features: list[torch.Tensor]
    tokens: list[list[int]]
    lm_tokens: list[list[int]]


class Batches(torch.utils.data.Dataset[Batch]):
    def __init__(
        self, settings: Settings, tokenizer: Any, utterances: pd.DataFrame, seed: int
    ) -> None:
        self.settings, self.tokenizer, self.seed = settings, tokenizer, seed
        self.audio, self.features = stretches(utterances), Features(settings.mel_bands)
        self.tokens = tokenizer.encode([basic(text) for text in utterances.reference])
        self.lengths: list[float] = list(map(len, self.tokens))
        if settings.batch_by_duration:
            self.lengths = list(map(seconds_of, self.audio))
        text = read_text(Path(settings.lm_text), []) if settings.lm_text else ""
        self.sentences = [line for _, line in numbered_lines(text)]
        self.per_epoch = math.ceil(len(self.audio) / settings.batch_size)
        self.steps = max(settings.epochs * self.per_epoch, settings.min_steps)
        self._cached: dict[int, torch.Tensor] = {}
        self._epochs: dict[int, list[list[int]]] = {}

    def from_step(self, first: int) -> Iterable[Batch]:
        """Worker processes prepare the next batches while the model is busy with one."""
        loaders = self.settings.loaders
        if loaders is None:
            loaders = (
                min(parallel.cores(), _MOST_LOADERS) if len(self.audio) > _CACHED_UTTERANCES else 0
            )
        if not loaders or multiprocessing.current_process().daemon:  # which can start none
            return map(self.__getitem__, range(first, self.steps))
        steps = range(first, self.steps)
        return torch.utils.data.DataLoader(self, None, sampler=steps, num_workers=loaders)

    def in_order(self) -> Iterator[Batch]:
        """Every utterance once, as it is."""
        rows = sorted(range(len(self.audio)), key=self.lengths.__getitem__)
        for batch in split(rows, self.settings.batch_size):
            tokens = [self.tokens[row] for row in batch]
            yield Batch(list(map(self._features_of, batch)), tokens, tokens)

    def __getitem__(self, step: int) -> Batch:
        rng = random.Random(f"{self.seed}/step {step}")
        torch.manual_seed(rng.getrandbits(32))
        rows = self._epoch(step // self.per_epoch)[step % self.per_epoch]
        features = list(map(self._features_of, rows))
        if self.settings.augment:
            features = [_augmented(bands, rng) for bands in features]
        tokens = lm_tokens = [self.tokens[row] for row in rows]
        if self.sentences:
            lm_tokens = self.tokenizer.encode(
                list(map(basic, rng.choices(self.sentences, k=len(rows))))
            )
        return Batch(features, tokens, lm_tokens)

    def _features_of(self, row: int) -> torch.Tensor:
        if row in self._cached:
            return self._cached[row]
        bands = self.features(read_wave(*self.audio[row]))
        if len(self.audio) <= _CACHED_UTTERANCES:
            self._cached[row] = bands
        return bands

    def _epoch(self, number: int) -> list[list[int]]:
        if number not in self._epochs:
            rng, size = random.Random(f"{self.seed}/epoch {number}"), self.settings.batch_size
            pool = _SORTED_BY_DURATION if self.settings.batch_by_duration else _SORTED_BY_TOKENS
            rows = rng.sample(range(len(self.audio)), len(self.audio))
            pools = (
                sorted(some, key=self.lengths.__getitem__) for some in split(rows, size * pool)
            )
            batches = [batch for some in pools for batch in split(some, size)]
            self._epochs = {number: rng.sample(batches, len(batches))}
        return self._epochs[number]


def split(rows: list[int], size: int) -> Iterator[list[int]]:
    return (rows[first : first + size] for first in range(0, len(rows), size))


def _augmented(bands: torch.Tensor, rng: random.Random) -> torch.Tensor:
    """Stretch time, and mask bands and frames. Shifting the pitch would blur the study."""
    frames = round(len(bands) * rng.uniform(0.85, 1.15))
    image = torch.nn.functional.interpolate(bands.T[None], frames, mode="linear")
    for axis, widest in (
        (1, bands.shape[1] // 6),
        (1, bands.shape[1] // 6),
        (2, min(frames // 20, 40)),
    ):
        image = torchaudio.functional.mask_along_axis(image, widest, 0.0, axis)
    return image[0].T
