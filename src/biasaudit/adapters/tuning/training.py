"""Training by transformers' Trainer. Every step's batch and randomness follow from the seed and its
number, so a run that resumes from a checkpoint ends as it would have without the interruption."""

import math
import shutil
import time
import zlib
from operator import itemgetter
from pathlib import Path
from typing import Any

import pandas as pd
import torch
import transformers

from biasaudit.adapters.audio import SHORTEST, read_wave
from biasaudit.adapters.devices import repeatable
from biasaudit.adapters.tuning.networks import CTC, Whisper
from biasaudit.adapters.tuning.settings import DRO, Settings
from biasaudit.adapters.tuning.weighting import draw_batches, robust_loss
from biasaudit.errors import InputError, count, some
from biasaudit.io.progress import progress_bar
from biasaudit.io.provenance import warn
from biasaudit.io.writing import staged
from biasaudit.speech.recognition import SAMPLE_RATE, seconds_of, stretches

STATE = "trainer_state.json"  # written last, so it marks a finished model
_WHOLE = "WHOLE"  # transformers does not write a checkpoint atomically


def train(
    settings: Settings, network: CTC | Whisper, utterances: pd.DataFrame, folder: Path, seed: int
) -> None:
    """Train on utterances that have a group, and leave the model in the run's folder."""
    usable = _usable(network, utterances.sort_values("id", key=lambda ids: ids.astype(str)))
    objective = Objective(network, usable, settings.dro_step if settings.method == DRO else 0)
    steps = math.ceil(settings.epochs * len(usable) / settings.batch_size)
    drawn = draw_batches(objective.groups, settings.batch_size, steps, seed)
    batches = [
        {"rows": rows, "seed": zlib.crc32(f"{seed}/dropout {step}".encode())}
        for step, rows in enumerate(drawn)
    ]
    device = network.model.device
    arguments = _Arguments(
        str(folder / "checkpoints"),
        num_train_epochs=1,
        learning_rate=settings.learning_rate,
        warmup_steps=steps // 10,
        logging_steps=1,
        save_strategy="no",
        save_total_limit=2,  # the older one goes before the newer one is marked as whole
        use_cpu=device.type == "cpu",
        disable_tqdm=True,
        report_to="none",
    )
    arguments.chosen = device
    if device.type == "cuda":
        torch.cuda.set_device(device)
    whole = [mark.parent for mark in folder.glob(f"checkpoints/*/{_WHOLE}")]
    newest = max(whole, key=lambda path: int(path.name.split("-")[1]), default=None)
    with progress_bar(settings.progress, "Training steps", steps) as bar, repeatable(str(device)):
        watch = _Watch(settings.checkpoint_seconds, bar)
        loop = _Loop(objective, arguments, train_dataset=batches, callbacks=[watch])
        loop.remove_callback(transformers.PrinterCallback)
        if steps:
            loop.train(newest and str(newest))
    with staged(folder) as scratch:
        network.model.save_pretrained(scratch)
        network.processor.save_pretrained(scratch)
    with staged(folder) as scratch:
        loop.state.save_to_json(scratch / STATE)
    shutil.rmtree(arguments.output_dir)


def _usable(network: CTC | Whisper, utterances: pd.DataFrame) -> pd.DataFrame:
    """The utterances that the model can spell and hear whole, with their tokens."""
    rows = utterances.assign(
        tokens=utterances.reference.map(network.spell),
        seconds=list(map(seconds_of, stretches(utterances))),
    )
    usable = rows.tokens.notna() & rows.seconds.between(SHORTEST / SAMPLE_RATE, network.longest)
    if not usable.all():
        problem = (
            f"The model cannot learn from {count((~usable).sum(), 'utterance')} "
            f"({some(rows.id[~usable])}). Write out numbers and letters that it lacks, and use "
            "clips of 0.1 seconds or more, and for Whisper of 30 or less."
        )
        if not usable.any():
            raise InputError(problem)
        warn(f"{problem} They were left out of the training.")
    return rows[usable]


class Objective(torch.nn.Module):
    """The loss of a batch. It holds only what training changes, so checkpoints hold no more.

    The utterances have tokens and a group. A `dro_step` of 0 leaves the weights equal.
    """

    weights: torch.Tensor

    def __init__(self, network: CTC | Whisper, utterances: pd.DataFrame, dro_step: float) -> None:
        super().__init__()
        self.network = network
        self.dro_step = dro_step
        self.audio = stretches(utterances)
        self.tokens = utterances.tokens.tolist()
        self.groups, self.names = pd.factorize(utterances.group, sort=True)
        self.trained = torch.nn.ParameterList(
            weights for weights in network.model.parameters() if weights.requires_grad
        )
        self.register_buffer("weights", torch.ones(len(self.names)) / len(self.names))

    def forward(self, rows: list[int], seed: int) -> dict[str, torch.Tensor]:
        transformers.set_seed(seed)
        model = self.network.model.train()
        # On a CPU a batch gains nothing, and its padding costs.
        parts = [[row] for row in rows] if model.device.type == "cpu" else [rows]
        with self.network.precision():
            losses = torch.cat([self._losses(part) for part in parts])
        if not losses.isfinite().all():
            raise RuntimeError("The loss is no longer finite. Lower the learning_rate.")
        if not self.dro_step:
            return {"loss": losses.mean()}
        groups = torch.from_numpy(self.groups[rows])
        return {"loss": robust_loss(losses, groups, self.weights, self.dro_step)}

    def _losses(self, rows: list[int]) -> torch.Tensor:
        waves = [read_wave(*self.audio[row]) for row in rows]
        return self.network.losses(waves, [self.tokens[row] for row in rows])


class _Arguments(transformers.TrainingArguments):  # type: ignore[misc]
    """A run has one device, which need not be the first."""

    n_gpu = 1
    chosen: Any = None

    @property
    def device(self) -> Any:
        default = super().device  # asking for it sets transformers up
        return self.chosen or default


class _Loop(transformers.Trainer):  # type: ignore[misc]
    def get_train_dataloader(self) -> Any:
        """The batches as they were drawn."""
        return torch.utils.data.DataLoader(self.train_dataset, collate_fn=itemgetter(0))

    def log(self, logs: dict[str, Any], *more: Any) -> None:
        if self.model.dro_step:
            logs["weights"] = dict(zip(self.model.names, self.model.weights.tolist(), strict=True))
        super().log(logs, *more)


class _Watch(transformers.TrainerCallback):  # type: ignore[misc]
    """Show progress, and save by the clock, since a step can take a moment or a minute."""

    def __init__(self, seconds: float, bar: Any) -> None:
        self.seconds = seconds
        self.bar = bar
        self.saved = time.monotonic()

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar.update(state.global_step - self.bar.n)
        control.should_save = time.monotonic() - self.saved >= self.seconds

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        Path(args.output_dir, f"checkpoint-{state.global_step}", _WHOLE).touch()
        self.saved = time.monotonic()
