"""Train the built-in model."""

import copy
import hashlib
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import pandas as pd

from biasaudit.adapters import needs_extra
from biasaudit.adapters.audio import read_wave
from biasaudit.adapters.speechbrain.folder import claim, settings_in
from biasaudit.adapters.speechbrain.settings import PRESETS, SINCE_RELEASE, Settings
from biasaudit.errors import InputError, check_choice
from biasaudit.io import frames, journal
from biasaudit.io.decoding import PathLike
from biasaudit.io.progress import progress_bar
from biasaudit.io.provenance import checksum
from biasaudit.speech.recognition import require_audio, stretches

_NOT_THE_MODEL = {"checkpoint_seconds", "loaders"}
_WRITTEN = [
    "tokenizer.model",
    "model.ckpt",
    "model.json",
    "checkpoints",
    "loss.tsv",
    "validation.tsv",
    "decoded.jsonl",
]


class SpeechBrainTrainer:
    """A `Trainer` built from SpeechBrain's parts. It checkpoints, and resumes.

    Parameters
    ----------
    preset
        "paper" is the model of Garnerin et al. (2021): a VGG and BLSTM encoder, an attention
        decoder, a joint CTC loss, BPE, and joint decoding with an RNN language model. "small" is a
        CTC model that learns a corpus such as AN4 on a CPU in minutes.
    device
        By default a GPU if there is one. Of several, each run takes one that no other run has.
    progress
        Show progress bars for training and decoding.
    **settings
        Changes to the preset, such as ``epochs=5``. The manual lists them.

    Examples
    --------
    >>> SpeechBrainTrainer("paper", epochs=5).settings["encoder_layers"]
    5
    """

    def __init__(
        self,
        preset: str = "paper",
        *,
        device: str | None = None,
        progress: bool = False,
        **settings: Any,
    ) -> None:
        check_choice("preset", preset, PRESETS)
        for name in settings:
            check_choice("A setting", name, asdict(PRESETS[preset]))
        self.preset = preset
        self.device, self.progress, self._changes = device, progress, settings
        self._settings = replace(PRESETS[preset], **settings)
        check_choice("front_end", self._settings.front_end, ["vgg", "conv1d"])
        check_choice("precision", self._settings.precision, ["fp32", "bf16", "fp16"])
        if not 0 <= self._settings.validation < 1:
            raise InputError("validation must be a share of the utterances, from 0 to under 1.")
        if not 0 < self._settings.ctc_weight < 1:
            raise InputError(
                "ctc_weight must lie between 0 and 1. For CTC alone, set decoder_layers=0."
            )
        if self._settings.lm_layers and not self._settings.decoder_layers:
            raise InputError("The language model needs the decoder. Set lm_layers=0 too.")

    def __repr__(self) -> str:
        changes = "".join(f", {name}={value!r}" for name, value in self._changes.items())
        return f"SpeechBrainTrainer({self.preset!r}{changes})"

    def _as_released(self) -> "SpeechBrainTrainer":
        """The trainer that the same call made in release 0.1, whose runs it can go on with."""
        earlier = copy.copy(self)
        unasked = [name for name in SINCE_RELEASE if name not in self._changes]
        earlier._settings = replace(
            self._settings, **{name: getattr(Settings, name) for name in unasked}
        )
        return earlier

    @property
    def settings(self) -> dict[str, Any]:
        """All that shapes the model. Runs with other settings are other runs."""
        settings = {
            name: value
            for name, value in asdict(self._settings).items()
            if name not in _NOT_THE_MODEL
            and not (name in SINCE_RELEASE and value == getattr(Settings, name))
        }
        text = self._settings.lm_text
        return {
            "trainer": "SpeechBrainTrainer",
            **settings,
            "lm_text": text and checksum(Path(text)),
        }

    def run(
        self, train: pd.DataFrame, test: pd.DataFrame, folder: PathLike, seed: int = 1
    ) -> pd.DataFrame:
        """Train in a folder, and return id and text for the test utterances.

        `SpeechBrainRecognizer(folder)` loads the model afterwards.
        """
        frames.require_columns(train, ["id", "reference"], "the training set")
        frames.require_text(train, "reference")
        require_audio(train)
        require_audio(test)
        folder, earlier = Path(folder), self._as_released()
        trainer = earlier if settings_in(folder) == earlier.settings else self
        claim(folder, trainer.settings, seed, train, _WRITTEN)
        with needs_extra("speechbrain"):
            from biasaudit.adapters.devices import own_device
            from biasaudit.adapters.speechbrain import training
        with own_device(self.device) as device:
            model = training.train(trainer._settings, train, folder, seed, device, self.progress)
            texts = self._decode(model, test, folder / "decoded.jsonl")
        return pd.DataFrame({"id": test.id.tolist(), "text": texts})

    def _decode(self, model: Any, test: pd.DataFrame, path: Path) -> list[str]:
        """Each transcript is kept as it is made, so that decoding resumes."""
        known = {r["sound"]: r["text"] for r in journal.read(path, "transcript", cheap=True)}
        journal.mend(path)
        texts = []
        with progress_bar(self.progress, "Decoding", len(test)) as bar:
            for stretch in stretches(test):
                wave = read_wave(*stretch)
                if (sound := hashlib.sha256(wave.tobytes()).hexdigest()[:32]) not in known:
                    known[sound] = model.transcribe([wave])[0]
                    journal.append(path, "transcript", [{"sound": sound, "text": known[sound]}])
                texts.append(known[sound])
                bar.update()
        return texts
