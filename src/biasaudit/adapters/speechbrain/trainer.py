"""Train the built-in model."""

import copy
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import pandas as pd

from biasaudit.adapters import needs_extra
from biasaudit.adapters.run_decoding import decode
from biasaudit.adapters.run_folder import claim, settings_in
from biasaudit.adapters.speechbrain.settings import PRESETS, SINCE_RELEASE, Settings
from biasaudit.errors import InputError, check_choice, checks_keywords
from biasaudit.io import frames
from biasaudit.io.decoding import PathLike
from biasaudit.io.provenance import checksum
from biasaudit.speech.recognition import require_audio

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

    A setting that you leave out is the preset's. The attribute `settings` shows them.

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
    front_end
        "vgg", or "conv1d", which is much faster on a CPU.
    mel_bands, channels
        The size of the spectrogram, and of the front end.
    encoder_layers
        How many bidirectional LSTM layers encode the speech.
    decoder_layers
        The layers of the attention decoder. With 0, the model is CTC alone.
    lm_layers
        The layers of the language model. With 0, there is none.
    units
        The width of each layer.
    vocabulary
        The most BPE units that the tokeniser may have.
    dropout
        The share of each layer's outputs that is dropped in training.
    loss_ctc_weight
        CTC's share of the loss. The decoder has the rest.
    lm_text
        A file with a sentence on each line, for the language model. By default it learns from the
        training transcripts.
    epochs, min_steps
        The passes over the training set. A small set gets more, to reach `min_steps` steps.
    batch_size
        The utterances in each step.
    learning_rate
        The optimiser's highest rate.
    augment
        Stretch time and mask bands. Pitch is never shifted, since that would blur the study.
    checkpoint_seconds
        How often the training is saved.
    batch_by_duration
        Batch utterances of like duration, and not those of like transcript length. On a GPU the
        test set is then decoded in such batches too.
    validation
        The share of the training utterances that is held out to choose the best checkpoint.
    precision
        "fp32", or "bf16" or "fp16" for mixed precision. On a GPU both scale the loss, since its
        LSTMs run in fp16 under either.
    repeatable
        Make a seed repeat on a GPU, by deterministic kernels and the CTC loss on the CPU.
    loaders
        The threads that load audio. By default there are some, unless the corpus fits in memory.
    beam
        The hypotheses that decoding keeps.
    ctc_weight, lm_weight
        The weights of CTC and of the language model in decoding.
    ctc_on_candidates
        Have CTC score only the beam's candidates, and not every unit, which is much faster.

    Examples
    --------
    >>> SpeechBrainTrainer("paper", epochs=5).settings["encoder_layers"]
    5
    """

    @checks_keywords
    def __init__(
        self,
        preset: str = "paper",
        *,
        device: str | None = None,
        progress: bool = False,
        front_end: str | None = None,
        mel_bands: int | None = None,
        channels: int | None = None,
        encoder_layers: int | None = None,
        decoder_layers: int | None = None,
        lm_layers: int | None = None,
        units: int | None = None,
        vocabulary: int | None = None,
        dropout: float | None = None,
        loss_ctc_weight: float | None = None,
        lm_text: str | None = None,
        epochs: int | None = None,
        min_steps: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        augment: bool | None = None,
        checkpoint_seconds: float | None = None,
        batch_by_duration: bool | None = None,
        validation: float | None = None,
        precision: str | None = None,
        repeatable: bool | None = None,
        loaders: int | None = None,
        beam: int | None = None,
        ctc_weight: float | None = None,
        lm_weight: float | None = None,
        ctc_on_candidates: bool | None = None,
    ) -> None:
        given = locals()
        check_choice("preset", preset, PRESETS)
        settings = {name: given[name] for name in asdict(Settings()) if given[name] is not None}
        self.preset = preset
        self.device = device
        self.progress = progress
        self._changes = settings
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
        """Train a model in a folder, and transcribe the test set.

        `SpeechBrainRecognizer(folder)` loads the model afterwards.

        Parameters
        ----------
        train
            The training utterances: id, reference and audio, and perhaps offset and duration.
        test
            The utterances to transcribe, with the same columns.
        folder
            The run's own folder, which holds its checkpoints.
        seed
            The seed of the model's weights and batches.

        Returns
        -------
        DataFrame
            The id and text of each test utterance.
        """
        frames.require_columns(train, ["id", "reference"], "the training set")
        frames.require_text(train, "reference")
        require_audio(train)
        require_audio(test)
        folder = Path(folder)
        earlier = self._as_released()
        trainer = earlier if settings_in(folder) == earlier.settings else self
        claim(folder, trainer.settings, seed, train, _WRITTEN)
        with needs_extra("speechbrain"):
            from biasaudit.adapters.devices import own_device
            from biasaudit.adapters.speechbrain import training
        with own_device(self.device) as device:
            model = training.train(trainer._settings, train, folder, seed, device, self.progress)
            # A GPU is idle between the small steps of one search. On a CPU a batch gains nothing.
            together = model.settings.batch_by_duration and device != "cpu"
            size = model.settings.batch_size if together else 1
            return decode(model, test, folder, self.progress, size)
