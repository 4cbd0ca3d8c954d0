"""The training loop. Every step's batch and randomness follow from the seed and its number, so a
run that resumes from a checkpoint ends as it would have without the interruption."""

import io
import math
import random
import shutil
import time
from collections.abc import Iterator
from dataclasses import asdict
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import pandas as pd
import sentencepiece
import speechbrain as sb
import torch
import torchaudio

from biasaudit.adapters.audio import read_wave
from biasaudit.adapters.devices import repeatable
from biasaudit.adapters.speechbrain import model as parts
from biasaudit.adapters.speechbrain.model import Model
from biasaudit.adapters.speechbrain.settings import Settings
from biasaudit.io import storage
from biasaudit.io.decoding import numbered_lines, read_text
from biasaudit.io.writing import staged
from biasaudit.speech.normalizers import basic
from biasaudit.speech.recognition import stretches

MODEL_FILE = "model.json"
_CACHED_UTTERANCES = 5_000  # features stay in memory for a corpus up to this size
_SORTED_BATCHES = 8  # utterances are sorted by length within this many batches, to pad less
_WHOLE = "WHOLE"  # SpeechBrain does not write a checkpoint atomically


def train(
    settings: Settings, utterances: pd.DataFrame, folder: Path, seed: int, device: str
) -> Model:
    """Train in a folder that belongs to these settings, utterances and seed alone."""
    if (folder / MODEL_FILE).exists():
        return load(folder, device)
    utterances = utterances.sort_values("id", key=lambda ids: ids.astype(str))
    texts = [basic(text) for text in utterances.reference]
    if not (folder / "tokenizer.model").exists():
        _train_tokenizer(texts, settings.vocabulary, folder)
    torch.manual_seed(seed)
    model = Model(settings, _tokenizer(folder))
    batches = _Batches(model, utterances, texts, seed)
    for checkpoint in folder.glob("checkpoints/CKPT*"):
        if not (checkpoint / _WHOLE).exists():
            shutil.rmtree(checkpoint)
    counter = sb.utils.epoch_loop.EpochCounter(batches.steps)  # of steps
    brain = _Brain(
        {"model": model},
        partial(torch.optim.AdamW, fused=True),
        run_opts={"device": device},
        checkpointer=sb.utils.checkpoints.Checkpointer(
            folder / "checkpoints", {"model": model, "steps": counter}
        ),
    )
    with repeatable(device):
        brain.learn(counter, batches, folder / "loss.tsv")
    with staged(folder) as scratch:
        torch.save(model.state_dict(), scratch / "model.ckpt")
        storage.write_json("run", {"settings": asdict(settings)}, scratch / MODEL_FILE)
    shutil.rmtree(folder / "checkpoints")
    return model


def load(folder: Path, device: str) -> Model:
    settings = Settings(**storage.read_json("run", folder / MODEL_FILE)["settings"])
    model = Model(settings, _tokenizer(folder))
    model.load_state_dict(torch.load(folder / "model.ckpt", map_location="cpu", weights_only=True))
    return model.to(device)


def _tokenizer(folder: Path) -> Any:
    return sentencepiece.SentencePieceProcessor(
        model_proto=(folder / "tokenizer.model").read_bytes()
    )


def _train_tokenizer(texts: list[str], size: int, folder: Path) -> None:
    written = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts),
        model_writer=written,
        model_type="bpe",
        vocab_size=size,
        hard_vocab_limit=False,
        character_coverage=1.0,
        pad_id=parts.BLANK,
        bos_id=parts.START,
        eos_id=parts.END,
        unk_id=parts.UNKNOWN,
        minloglevel=2,
    )
    with staged(folder) as scratch:
        (scratch / "tokenizer.model").write_bytes(written.getvalue())


class _Batches:
    """The batch of each step."""

    def __init__(self, model: Model, utterances: pd.DataFrame, texts: list[str], seed: int) -> None:
        self.model, self.settings, self.seed = model, model.settings, seed
        self.tokens, audio = model.tokenizer.encode(texts), stretches(utterances)
        path = self.settings.lm_text
        self.sentences = (
            [line for _, line in numbered_lines(read_text(Path(path), []))] if path else []
        )
        kept = len(texts) if len(texts) <= _CACHED_UTTERANCES else 0
        self.features = lru_cache(kept)(lambda row: model.features(read_wave(*audio[row])))
        self.epoch = lru_cache(1)(self._epoch)
        self.per_epoch = math.ceil(len(texts) / self.settings.batch_size)
        self.steps = max(self.settings.epochs * self.per_epoch, self.settings.min_steps)

    def _epoch(self, number: int) -> list[list[int]]:
        rng, size = random.Random(f"{self.seed}/epoch {number}"), self.settings.batch_size
        rows = rng.sample(range(len(self.tokens)), len(self.tokens))
        pools = (
            sorted(pool, key=lambda row: len(self.tokens[row]))
            for pool in _split(rows, size * _SORTED_BATCHES)
        )
        batches = [batch for pool in pools for batch in _split(pool, size)]
        return rng.sample(batches, len(batches))

    def __getitem__(self, step: int) -> tuple[Any, ...]:
        rng = random.Random(f"{self.seed}/step {step}")
        torch.manual_seed(rng.getrandbits(32))
        rows = self.epoch(step // self.per_epoch)[step % self.per_epoch]
        features = [self.features(row) for row in rows]
        if self.settings.augment:
            features = [_augmented(bands, rng) for bands in features]
        tokens = lm_tokens = [self.tokens[row] for row in rows]
        if self.sentences:
            lm_tokens = self.model.tokenizer.encode(
                [basic(s) for s in rng.choices(self.sentences, k=len(rows))]
            )
        return features, tokens, lm_tokens


def _split(rows: list[int], size: int) -> Iterator[list[int]]:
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


class _Brain(sb.Brain):  # type: ignore[misc]
    def compute_forward(self, batch: tuple[Any, ...], stage: Any) -> Any:
        return self.modules.model.loss(*batch)

    def compute_objectives(self, loss: Any, batch: tuple[Any, ...], stage: Any) -> Any:
        return loss

    def learn(self, counter: Any, batches: _Batches, log: Path) -> None:
        """Brain.fit by steps, since it cannot resume exactly within an epoch."""
        self.on_fit_start()
        self.modules.train()
        settings, saved = batches.settings, time.monotonic()
        with log.open("a", encoding="utf-8", buffering=1) as lines:
            for step in counter:
                done = step / batches.steps
                self.optimizer.param_groups[0]["lr"] = settings.learning_rate * min(
                    10 * done, 1, 2 * (1 - done) + 0.01
                )
                lines.write(f"{step}\t{self.fit_batch(batches[step - 1]):.4f}\n")
                if time.monotonic() - saved >= settings.checkpoint_seconds:
                    newest = self.checkpointer.save_checkpoint(name=f"{step:09}")
                    (newest.path / _WHOLE).touch()
                    for older in set(newest.path.parent.glob("CKPT*")) - {newest.path}:
                        (older / _WHOLE).unlink(missing_ok=True)
                        shutil.rmtree(older)
                    saved = time.monotonic()
