"""What an audit takes from the audio: transcripts under each condition, and acoustics."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from biasaudit.errors import InputError
from biasaudit.io import frames
from biasaudit.io.decoding import PathLike
from biasaudit.io.provenance import inherit, stamp
from biasaudit.runs.listening import measure_voices, store_in, transcribe
from biasaudit.speech.conditions import CLEAN, Channel, Condition
from biasaudit.speech.joining import Missing, join_transcripts
from biasaudit.speech.recognition import Recognizer


def named(condition: Condition | Sequence[Condition]) -> dict[str, Condition]:
    """Clean speech, and then the conditions, by their names."""
    given: Any = condition if isinstance(condition, list | tuple) else [condition]
    conditions: dict[str, Condition] = {CLEAN: None}
    for each in given:
        name = Channel(each).name
        if conditions.setdefault(name, each) != each and callable(each):
            raise InputError(
                f'Two conditions are called "{name}". Give each function its own name.'
            )
    return conditions


def transcribed(
    corpus: pd.DataFrame,
    recognizers: Mapping[str, Recognizer],
    conditions: Mapping[str, Condition],
    folder: PathLike | None,
    progress: bool,
    given: Mapping[str, pd.DataFrame] | None = None,
    missing: Missing = "error",
) -> pd.DataFrame:
    """A row for each utterance, system and condition. Other systems' transcripts may be given."""
    if "condition" in corpus and len(conditions) > 1:
        raise InputError('The corpus has a column "condition" of its own. Rename it.')
    parts = []
    for name, condition in conditions.items():
        heard = {
            system: transcribe(
                each, corpus, condition=condition, store=store_in(folder, system), progress=progress
            )
            for system, each in recognizers.items()
        }
        part = join_transcripts(corpus, {**(given or {}), **heard}, missing=missing)
        parts.append(part.assign(condition=name) if len(conditions) > 1 else part)
    return stamp(pd.concat(parts, ignore_index=True), parents=parts)


def by_condition(utterances: pd.DataFrame, runs: str | None) -> dict[str, pd.DataFrame]:
    """Clean speech first. A column "condition" only rides along if no utterance repeats."""
    if "condition" not in utterances or runs == "condition":
        return {CLEAN: utterances}
    keys = utterances.columns.intersection(["system", "id", *frames.as_list(runs)])
    if not utterances.duplicated(keys).any():
        return {CLEAN: utterances}
    frames.require_filled(utterances, "condition", 'Give every row its condition, such as "clean".')
    parts = utterances.groupby(utterances.condition.astype(str).to_numpy(), sort=False)
    return dict(sorted(((str(name), rows) for name, rows in parts), key=lambda p: p[0] != CLEAN))


def acoustics(utterances: pd.DataFrame, folder: PathLike | None, progress: bool) -> pd.DataFrame:
    """The measures of each row's audio, as it was recorded."""
    if "audio" not in utterances:
        raise InputError("There is no audio to measure. Name the columns that may explain the gap.")
    clips = utterances.drop_duplicates("id")
    store = store_in(folder, "acoustics")
    measured = measure_voices(clips, per="utterance", store=store, progress=progress)
    inherit(measured)
    table = measured.set_index("id").loc[utterances.id].set_axis(utterances.index)
    return table.dropna(axis=1, how="all")
