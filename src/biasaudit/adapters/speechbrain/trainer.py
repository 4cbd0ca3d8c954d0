"""Two trainers: the built-in model, and a recipe of your own."""

import hashlib
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import KW_ONLY, asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from biasaudit.adapters import needs_extra
from biasaudit.adapters.speechbrain.settings import PRESETS
from biasaudit.errors import InputError, check_choice
from biasaudit.io import frames, storage
from biasaudit.io.decoding import PathLike, read_bytes
from biasaudit.io.provenance import checksum
from biasaudit.io.writing import staged
from biasaudit.speech.corpora import read_transcripts
from biasaudit.speech.manifests import write_manifest
from biasaudit.speech.recognition import fingerprint, require_audio, stretches

_NOT_THE_MODEL = {"checkpoint_seconds"}
_HELD_OUT = 20  # one training utterance in this many validates a recipe


class SpeechBrainTrainer:
    """A `Trainer` built from SpeechBrain's parts. It checkpoints, and resumes.

    Parameters
    ----------
    preset
        "paper" is the model of Garnerin et al. (2021): a VGG and BLSTM encoder, an attention
        decoder, a joint CTC loss, BPE, and joint decoding with an RNN language model. "small" is a
        CTC model that learns a corpus such as AN4 on a CPU in minutes.
    device
        By default a GPU if there is one.
    **settings
        Changes to the preset, such as ``epochs=5``. The manual lists them.

    Examples
    --------
    >>> SpeechBrainTrainer("paper", epochs=5).settings["encoder_layers"]
    5
    """

    def __init__(
        self, preset: str = "paper", *, device: str | None = None, **settings: Any
    ) -> None:
        check_choice("preset", preset, PRESETS)
        for name in settings:
            check_choice("A setting", name, asdict(PRESETS[preset]))
        self.preset = preset
        self.device = device
        self._settings = replace(PRESETS[preset], **settings)
        check_choice("front_end", self._settings.front_end, ["vgg", "conv1d"])
        if not 0 < self._settings.ctc_weight < 1:
            raise InputError(
                "ctc_weight must lie between 0 and 1. For CTC alone, set decoder_layers=0."
            )
        if self._settings.lm_layers and not self._settings.decoder_layers:
            raise InputError("The language model needs the decoder. Set lm_layers=0 too.")

    @property
    def settings(self) -> dict[str, Any]:
        settings = {k: v for k, v in asdict(self._settings).items() if k not in _NOT_THE_MODEL}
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
        _claim(Path(folder), {"settings": self.settings, "seed": seed, "data": fingerprint(train)})
        with needs_extra("speechbrain"):
            from biasaudit.adapters.audio import read_wave
            from biasaudit.adapters.devices import best_device
            from biasaudit.adapters.speechbrain import training
        model = training.train(
            self._settings, train, Path(folder), seed, self.device or best_device()
        )
        texts = [model.transcribe([read_wave(*stretch)])[0] for stretch in stretches(test)]
        return pd.DataFrame({"id": test.id.tolist(), "text": texts})


def _claim(folder: Path, identity: dict[str, Any]) -> None:
    """Make sure that nothing in a folder comes from another run."""
    path = folder / "training.json"
    if not path.exists():
        with staged(folder) as scratch:
            storage.write_json("run", identity, scratch / path.name)
    found = storage.read_json("run", path)
    if other := [
        name for name, value in storage.plain(identity).items() if found.get(name) != value
    ]:
        raise InputError(
            f"{folder} holds a run with other {' and '.join(other)}. Use a new folder."
        )


@dataclass
class SpeechBrainRecipe:
    """A `Trainer` that runs your own recipe, as ``python SCRIPT HPARAMS --name=value ...``.

    The recipe gets manifests as `write_manifest` writes them, and should skip its own data
    preparation. One training utterance in twenty is held out for its validation.

    Parameters
    ----------
    script, hparams
        The recipe's files. Both are run.
    overrides
        The recipe's names for what it is given. In a value, {train}, {valid} and {test} become the
        manifests' paths, {folder} the run's folder, and {seed} the model seed.
    transcripts
        Where under the run's folder the recipe writes its test output: SpeechBrain's WER file, or
        anything else that `read_transcripts` takes.
    """

    script: PathLike
    hparams: PathLike
    _: KW_ONLY
    overrides: Mapping[str, str] = field(
        default_factory=lambda: {
            "train_csv": "{train}",
            "valid_csv": "{valid}",
            "test_csv": "{test}",
            "output_folder": "{folder}",
            "seed": "{seed}",
        }
    )
    transcripts: str = "wer_test.txt"

    @property
    def settings(self) -> dict[str, Any]:
        files = b"\0".join(read_bytes(Path(path)) for path in (self.script, self.hparams))
        return {
            "trainer": "SpeechBrainRecipe",
            "recipe": hashlib.sha256(files).hexdigest(),
            **self.overrides,
        }

    def run(
        self, train: pd.DataFrame, test: pd.DataFrame, folder: PathLike, seed: int = 1
    ) -> pd.DataFrame:
        folder = Path(folder).resolve()
        _claim(folder, {"settings": self.settings, "seed": seed, "data": fingerprint(train)})
        train = train.sort_values("id", key=lambda ids: ids.astype(str)).reset_index(drop=True)
        held = train.index % _HELD_OUT == 0
        values = {"folder": str(folder), "seed": str(seed)}
        for name, rows in (("train", train[~held]), ("valid", train[held]), ("test", test)):
            values[name] = str(write_manifest(rows, folder / "data" / name, format="speechbrain"))
        command = [sys.executable, str(self.script), str(self.hparams)]
        for name, value in self.overrides.items():
            for slot, filling in values.items():
                value = value.replace(f"{{{slot}}}", filling)
            command.append(f"--{name}={value}")
        with (folder / "recipe.log").open("ab") as log:
            if subprocess.run(command, stdout=log, stderr=log, check=False).returncode:
                raise RuntimeError(f"The recipe failed. Its output is in {log.name}.")
        return read_transcripts(folder / self.transcripts)
