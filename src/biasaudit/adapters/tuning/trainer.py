"""Fine-tune a pretrained recogniser, and test it."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from biasaudit.adapters import loading, needs_extra, quiet_transformers
from biasaudit.adapters.pretrained import TransformersRecognizer, _identity
from biasaudit.adapters.run_decoding import decode
from biasaudit.adapters.run_folder import claim
from biasaudit.adapters.tuning.settings import PLAIN, Settings
from biasaudit.io import frames
from biasaudit.io.decoding import PathLike
from biasaudit.speech.recognition import Recognizer, require_audio
from biasaudit.speech.speakers import usual_spelling

_NOT_THE_MODEL = {"cache", "checkpoint_seconds", "device", "progress"}
_WRITTEN = ["config.json", "model.safetensors", "checkpoints", "decoded.jsonl"]


@dataclass(frozen=True)
class TransformersTrainer(Settings):
    """A `Trainer` that fine-tunes Whisper, or a CTC model such as wav2vec2. It resumes.

    References are put into the model's own spelling. An utterance that the model cannot spell, or
    cannot hear whole, is left out of the training with a warning.

    Parameters
    ----------
    model
        A name on huggingface.co, such as "facebook/wav2vec2-base-960h", or a folder.
    layers
        Train only this many top layers: of a CTC model's encoder, with its output layer, or of
        Whisper's decoder. The frozen encoder's output is then kept between runs, for Whisper and
        for wav2vec2, HuBERT, data2vec and UniSpeech. By default every layer is trained but the
        convolutions of a CTC model.
    method
        "plain" passes over the utterances as they are. "equal groups" takes as many steps, and
        draws from each group equally often. "group DRO" (Sagawa et al., 2020) draws in that way,
        and moves weight to the groups whose loss is higher.
    by
        The column of groups, for those two methods. A plan with `methods` sets both.
    dro_step
        Each step multiplies a group's weight by exp(dro_step × its loss for each token).
    epochs
        The passes over the training set.
    batch_size
        The utterances in each step.
    learning_rate
        AdamW's highest rate. It rises for a tenth of the steps, and then falls to 0.
    precision
        "fp32", or "bf16" for mixed precision where the hardware computes in it.
    language
        For a multilingual Whisper.
    cache
        The folder for the frozen layers' output. By default it is "frozen", beside the run's.
    checkpoint_seconds
        How often the training is saved.
    device
        By default a GPU if there is one. Of several, each run takes one that no other run has.
    progress
        Show progress bars for training and decoding.

    Examples
    --------
    >>> trainer = TransformersTrainer("facebook/wav2vec2-base-960h", layers=4)
    >>> trainer.with_method("group DRO", "age").settings["method"]
    'group DRO'
    """

    pretrained: ClassVar[bool] = True

    @property
    def settings(self) -> dict[str, Any]:
        """All that shapes the model. Runs with other settings are other runs."""
        own = {name: value for name, value in asdict(self).items() if name not in _NOT_THE_MODEL}
        return {"trainer": "TransformersTrainer", **own, "model": _identity(self.model)}

    def with_method(self, method: str, by: str) -> "TransformersTrainer":
        """Make the trainer for one of a plan's methods.

        Parameters
        ----------
        method
            "plain", "equal groups" or "group DRO".
        by
            The column of groups.

        Returns
        -------
        TransformersTrainer
            One with the same settings otherwise.
        """
        return replace(self, method=method, by=None if method == PLAIN else by)

    def run(
        self, train: pd.DataFrame, test: pd.DataFrame, folder: PathLike, seed: int = 1
    ) -> pd.DataFrame:
        """Fine-tune the model in a folder, and transcribe the test set.

        `TransformersRecognizer(folder)` loads the model afterwards. The folder's
        trainer_state.json has the loss of each step, and the weights of group DRO.

        Parameters
        ----------
        train
            The training utterances: id, reference and audio, and perhaps offset and duration.
            Without any rows, the model is tested as it is.
        test
            The utterances to transcribe, with the same columns.
        folder
            The run's own folder, which holds its checkpoints.
        seed
            The seed of the batches and of dropout.

        Returns
        -------
        DataFrame
            The id and text of each test utterance.
        """
        frames.require_columns(train, ["id", "reference"], "the training set")
        frames.require_text(train, "reference")
        groups: Any = ""
        if self.by and self.method != PLAIN:
            frames.require_columns(train, [self.by], "the training set")
            frames.require_filled(train, self.by, "Give each training utterance a group.")
            groups = train[self.by].map(usual_spelling).astype(str)
        require_audio(train)
        require_audio(test)
        folder = Path(folder)
        claim(folder, self.settings, seed, train, _WRITTEN)
        with needs_extra("transformers"):
            import accelerate  # noqa: F401  (transformers would ask for it only later)

            from biasaudit.adapters.devices import own_device
            from biasaudit.adapters.tuning import networks, training
        cache = Path(self.cache or folder.parent / "frozen")
        finished = (folder / training.STATE).exists()
        with own_device(self.device) as device, quiet_transformers():
            with loading(source := str(folder if finished else self.model)):
                network = networks.load(self, source, cache, device)
            if not finished:
                training.train(self, network, train.assign(group=groups), folder, seed)
            tuned: Recognizer = TransformersRecognizer(
                str(folder), language=self.language, device=device
            )
            if isinstance(network, networks.CTC) and network.separable:
                tuned = network
            return decode(tuned, test, folder, self.progress)
