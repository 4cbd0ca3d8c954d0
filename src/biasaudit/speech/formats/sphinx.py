"""The CMU Sphinx layout: etc/NAME_SUBSET.fileids, etc/NAME_SUBSET.transcription and wav/."""

from pathlib import Path, PurePosixPath

import pandas as pd

from biasaudit.errors import InputError
from biasaudit.io.decoding import numbered_lines
from biasaudit.io.tables import Table
from biasaudit.speech.formats import trn
from biasaudit.speech.formats.corpus_files import read_text


def read_directory(folder: Path) -> Table:
    """The speaker is the folder that an utterance's audio lies in."""
    notes: list[str] = []
    subsets = []
    transcriptions = sorted(folder.glob("etc/*.transcription"))
    for path in transcriptions:
        table = trn.parse(read_text(path, notes), path)
        listed = numbered_lines(read_text(path.with_suffix(".fileids"), notes))
        files = {PurePosixPath(line).name: PurePosixPath(line) for _, line in listed}
        for number, name in table.frame.id.items():
            if name not in files:
                raise InputError(f'{table.where(number)}: "{name}" is not in {path.stem}.fileids.')
        subsets.append(
            table.frame.assign(
                speaker=table.frame.id.map(
                    {name: path.parent.name or None for name, path in files.items()}
                ),
                subset=path.stem.rpartition("_")[2],
                audio=[_audio(folder / "wav" / files[name]) for name in table.frame.id],
            )
        )
    rows = pd.concat(subsets, ignore_index=True)
    if all(path.name.startswith("an4_") for path in transcriptions):
        rows["gender"] = rows.speaker.str[0].map({"f": "female", "m": "male"})
        notes.append("AN4 records a speaker's gender as the first letter of the speaker's id.")
    return Table(rows, folder, notes, "row")


def _audio(stem: Path) -> str:
    paths = [f"{stem}.{extension}" for extension in ("wav", "flac", "sph")]
    return next((path for path in paths if Path(path).exists()), paths[0])
