"""Train with a SpeechBrain recipe of your own."""

import hashlib
import json
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from biasaudit.adapters.run_folder import claim
from biasaudit.errors import InputError
from biasaudit.io import frames
from biasaudit.io.decoding import PathLike, read_bytes, read_text
from biasaudit.speech.corpora import read_transcripts
from biasaudit.speech.manifests import is_segment, write_manifest

_HELD_OUT = 20  # one training utterance in this many validates a recipe
_GIVEN = "id speaker gender reference audio offset duration audio_channel audio_speed".split()


@dataclass
class SpeechBrainRecipe:
    """A `Trainer` that runs your own recipe, as ``python SCRIPT HPARAMS --name=value ...``.

    The recipe gets manifests as `write_manifest` writes them. If its hparams have skip_prep, that
    is set, and a manifest is given as a list where they have one, as in SpeechBrain's recipes for
    LibriSpeech. One training utterance in twenty is held out for its validation.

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
        """Run the recipe in a folder, and transcribe the test set.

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
        folder = Path(folder).resolve()
        self._require_whole_files(pd.concat([train, test]))
        claim(folder, self.settings, seed, train, ["data", "recipe.log", self.transcripts])
        train = train.sort_values("id", key=lambda ids: ids.astype(str)).reset_index(drop=True)
        held = train.index % _HELD_OUT == 0
        values = {"folder": str(folder), "seed": str(seed)}
        for name, rows in (("train", train[~held]), ("valid", train[held]), ("test", test)):
            written = write_manifest(
                rows.filter(_GIVEN), folder / "data" / name, format="speechbrain"
            )
            values[name] = str(shutil.copy(written, folder / f"data/{name}.csv"))  # so wer_test.txt
        command = [sys.executable, str(self.script), str(self.hparams), *self._arguments(values)]
        with (folder / "recipe.log").open("ab") as log:
            if subprocess.run(command, stdout=log, stderr=log, check=False).returncode:
                raise RuntimeError(f"The recipe failed. Its output is in {log.name}.")
        return read_transcripts(folder / self.transcripts)

    def _require_whole_files(self, rows: pd.DataFrame) -> None:
        reads_times = re.search(r"""["']start["']""", read_text(Path(self.script), []))
        if not reads_times and (cut := is_segment(rows)).any():
            raise InputError(
                f"{frames.row_names(rows, cut)} is a stretch of a file, and {self.script} reads no "
                '"start", so it would take the whole file. Save each utterance as its own file.'
            )

    def _arguments(self, values: dict[str, str]) -> list[str]:
        hparams = read_text(Path(self.hparams), [])
        overrides = {}
        if re.search(r"(?m)^skip_prep:", hparams):
            overrides["skip_prep"] = "True"
        if re.search(r"(?m)^data_folder: *!PLACEHOLDER", hparams):
            overrides["data_folder"] = "{folder}"
        arguments = []
        for name, value in {**overrides, **self.overrides}.items():
            wants_a_list = re.search(rf"(?m)^{re.escape(name)}: *(?:#.*)?(?:\[|\n\s*- )", hparams)
            for slot, filling in values.items():
                value = value.replace(f"{{{slot}}}", filling)
            listed = json.dumps([value]) if wants_a_list and not value.startswith("[") else value
            arguments.append(f"--{name}={listed}")
        return arguments
