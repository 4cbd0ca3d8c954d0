"""The training loop. Every step's batch and randomness follow from the seed and its number, so a
run that resumes from a checkpoint ends as it would have without the interruption."""

import io
import math
import shutil
import time
import zlib
from contextlib import nullcontext
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import sentencepiece
import speechbrain as sb
import torch

from biasaudit.adapters.devices import repeatable
from biasaudit.adapters.speechbrain import model as parts
from biasaudit.adapters.speechbrain.batches import Batch, Batches
from biasaudit.adapters.speechbrain.model import Model
from biasaudit.adapters.speechbrain.settings import Settings
from biasaudit.io import storage
from biasaudit.io.progress import progress_bar
from biasaudit.io.writing import staged
from biasaudit.speech.normalizers import basic

MODEL_FILE = "model.json"
_WHOLE = "WHOLE"  # SpeechBrain does not write a checkpoint atomically
_BEST = "checkpoints/best.ckpt"
_LSTM_IN_FP16 = {"cuda"}  # there autocast runs an LSTM in fp16, even when it is asked for bf16


def train(
    settings: Settings,
    utterances: pd.DataFrame,
    folder: Path,
    seed: int,
    device: str,
    progress: bool = False,
) -> Model:
    """Train in a folder that belongs to these settings, utterances and seed alone."""
    if (folder / MODEL_FILE).exists():
        return load(folder, device)
    utterances = utterances.sort_values("id", key=lambda ids: ids.astype(str)).reset_index(
        drop=True
    )
    if not (folder / "tokenizer.model").exists():
        _train_tokenizer(list(map(basic, utterances.reference)), settings.vocabulary, folder)
    torch.manual_seed(seed)
    model = Model(settings, _tokenizer(folder))
    lots = pd.Series([zlib.crc32(str(name).encode()) for name in utterances.id])
    held = lots.rank(method="first") <= settings.validation * len(lots)
    batches = Batches(settings, model.tokenizer, utterances[~held], seed)
    validation = Batches(settings, model.tokenizer, utterances[held], seed) if held.any() else None
    for checkpoint in folder.glob("checkpoints/CKPT*"):
        if not (checkpoint / _WHOLE).exists():
            shutil.rmtree(checkpoint)
    counter = sb.utils.epoch_loop.EpochCounter(batches.steps)  # of steps
    brain = _Brain(
        {"model": model},
        partial(torch.optim.AdamW, fused=True),
        run_opts={"device": device, "precision": settings.precision, "skip_nonfinite_grads": True},
        checkpointer=sb.utils.checkpoints.Checkpointer(
            folder / "checkpoints", {"model": model, "steps": counter}
        ),
    )
    if settings.precision == "bf16" and brain.device_type in _LSTM_IN_FP16:
        brain.scaler = torch.GradScaler(brain.device_type)  # or small gradients would become 0
        brain.checkpointer.add_recoverable("scaler", brain.scaler, optional_load=True)
    with repeatable(device) if settings.repeatable else nullcontext():
        brain.learn(counter, batches, validation, folder, progress)
    if (folder / _BEST).exists():
        model.load_state_dict(_best(folder)["model"])
    with staged(folder) as scratch:
        torch.save(model.state_dict(), scratch / "model.ckpt")
        storage.write_json("run", {"settings": asdict(settings)}, scratch / MODEL_FILE)
    shutil.rmtree(folder / "checkpoints")
    return model


def _best(folder: Path) -> Any:
    return torch.load(folder / _BEST, map_location="cpu", weights_only=True, mmap=True)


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


class _Brain(sb.Brain):  # type: ignore[misc]
    def compute_forward(self, batch: Batch, stage: Any) -> Any:
        return self.modules.model.loss(*batch)

    def compute_objectives(self, loss: Any, batch: Batch, stage: Any) -> Any:
        return loss

    def learn(
        self,
        counter: Any,
        batches: Batches,
        validation: Batches | None,
        folder: Path,
        progress: bool,
    ) -> None:
        """Brain.fit by steps, since it cannot resume exactly within an epoch."""
        self.on_fit_start()
        self.nonfinite_count = 0
        saved = time.monotonic()
        with (
            (folder / "loss.tsv").open("a", encoding="utf-8", buffering=1) as lines,
            progress_bar(progress, "Training steps", batches.steps - counter.current) as bar,
        ):
            for batch, step in zip(batches.from_step(counter.current), counter, strict=True):
                lines.write(f"{step}\t{self._step(batch, step, batches):.4f}\n")
                bar.update()
                if step % batches.per_epoch == 0 or step == batches.steps:
                    self.nonfinite_count = 0  # SpeechBrain allows a few in each epoch
                    if validation is not None:
                        self._validate(validation, step, folder)
                if time.monotonic() - saved >= batches.settings.checkpoint_seconds:
                    self._checkpoint(step)
                    saved = time.monotonic()

    def _step(self, batch: Batch, step: int, batches: Batches) -> float:
        self.modules.train()
        torch.manual_seed(zlib.crc32(f"{batches.seed}/dropout {step}".encode()))
        done = step / batches.steps
        rate = batches.settings.learning_rate * min(10 * done, 1, 2 * (1 - done) + 0.01)
        self.optimizer.param_groups[0]["lr"] = rate
        statistics = [buffer.clone() for buffer in self.modules.buffers()]
        loss = float(self.fit_batch(batch))
        if not math.isfinite(loss):  # the weights were spared, but not the running statistics
            for buffer, before in zip(self.modules.buffers(), statistics, strict=True):
                buffer.copy_(before)
        return loss

    def _validate(self, validation: Batches, step: int, folder: Path) -> None:
        self.modules.eval()
        with torch.no_grad():
            losses = [self.evaluate_batch(batch, sb.Stage.VALID) for batch in validation.in_order()]
        loss = float(torch.stack(losses).nanmean())
        with (folder / "validation.tsv").open("a", encoding="utf-8") as lines:
            lines.write(f"{step}\t{loss:.4f}\n")
        if loss < (_best(folder)["loss"] if (folder / _BEST).exists() else math.inf):
            with staged((folder / _BEST).parent) as scratch:
                best = {"loss": loss, "model": self.modules.model.state_dict()}
                torch.save(best, scratch / Path(_BEST).name)

    def _checkpoint(self, step: int) -> None:
        newest = self.checkpointer.save_checkpoint(name=f"{step:09}")
        (newest.path / _WHOLE).touch()
        for older in set(newest.path.parent.glob("CKPT*")) - {newest.path}:
            (older / _WHOLE).unlink(missing_ok=True)
            shutil.rmtree(older)
