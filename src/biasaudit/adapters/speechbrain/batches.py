"""The batch of each training step. It follows from the seed and the step's number alone."""

import math
import random
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import torch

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


class Batches:
    def __init__(
        self, settings: Settings, tokenizer: Any, utterances: pd.DataFrame, seed: int
    ) -> None:
        self.settings = settings
        self.tokenizer = tokenizer
        self.seed = seed
        self.audio = stretches(utterances)
        self.features = Features(settings.mel_bands)
        self.tokens = tokenizer.encode([basic(text) for text in utterances.reference])
        self.lengths: list[float] = list(map(len, self.tokens))
        if settings.batch_by_duration:
            self.lengths = list(map(seconds_of, self.audio))
        text = read_text(Path(settings.lm_text), []) if settings.lm_text else ""
        self.sentences = [line for _, line in numbered_lines(text)]
        self.per_epoch = math.ceil(len(self.audio) / settings.batch_size)
        self.steps = max(settings.epochs * self.per_epoch, settings.min_steps)
        self._cached: dict[int, torch.Tensor] = {}
        self._epoch = lru_cache(2)(self._draw_epoch)

    def from_step(self, first: int) -> Iterator[Batch]:
        """Threads prepare the next batches while the model is busy with one.

        Processes would run the user's script again where they are spawned, and some executors'
        workers can start none.
        """
        loaders = self.settings.loaders
        if loaders is None:
            loaders = (
                min(parallel.cores(), _MOST_LOADERS) if len(self.audio) > _CACHED_UTTERANCES else 0
            )
        with ThreadPoolExecutor(loaders) if loaders else nullcontext() as pool:
            steps = range(first, self.steps)
            yield from parallel.in_order(self.__getitem__, steps, pool, 2 * loaders)

    def in_order(self) -> Iterator[Batch]:
        """Every utterance once, as it is."""
        rows = sorted(range(len(self.audio)), key=self.lengths.__getitem__)
        for batch in _split(rows, self.settings.batch_size):
            tokens = [self.tokens[row] for row in batch]
            yield Batch(list(map(self._features_of, batch)), tokens, tokens)

    def __getitem__(self, step: int) -> Batch:
        rng = random.Random(f"{self.seed}/step {step}")
        masks = torch.Generator().manual_seed(rng.getrandbits(32))
        rows = self._epoch(step // self.per_epoch)[step % self.per_epoch]
        features = list(map(self._features_of, rows))
        if self.settings.augment:
            features = [_augmented(bands, rng, masks) for bands in features]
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

    def _draw_epoch(self, number: int) -> list[list[int]]:
        rng = random.Random(f"{self.seed}/epoch {number}")
        size = self.settings.batch_size
        pool = _SORTED_BY_DURATION if self.settings.batch_by_duration else _SORTED_BY_TOKENS
        rows = rng.sample(range(len(self.audio)), len(self.audio))
        pools = (sorted(some, key=self.lengths.__getitem__) for some in _split(rows, size * pool))
        batches = [batch for some in pools for batch in _split(some, size)]
        return rng.sample(batches, len(batches))


def _split(rows: list[int], size: int) -> Iterator[list[int]]:
    return (rows[first : first + size] for first in range(0, len(rows), size))


def _augmented(bands: torch.Tensor, rng: random.Random, masks: torch.Generator) -> torch.Tensor:
    """Stretch time, and mask bands and frames. Shifting the pitch would blur the study."""
    frames = round(len(bands) * rng.uniform(0.85, 1.15))
    image = torch.nn.functional.interpolate(bands.T[None], frames, mode="linear")
    for axis, widest in (
        (1, bands.shape[1] // 6),
        (1, bands.shape[1] // 6),
        (2, min(frames // 20, 40)),
    ):
        if widest:  # torchaudio's mask, but from a generator that no other thread draws on
            width = torch.rand(1, generator=masks) * widest
            start = torch.rand(1, generator=masks) * (image.shape[axis] - width)
            image.narrow(axis, int(start), int(width)).zero_()
    return image[0].T
