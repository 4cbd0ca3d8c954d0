"""Lhotse's manifests of supervisions and of cuts."""

import math
from pathlib import Path
from typing import Any

import pandas as pd

from biasaudit.errors import InputError, some
from biasaudit.io.records import parse_records
from biasaudit.io.tables import Table
from biasaudit.speech.formats.corpus_files import read_text


def is_manifest(text: str) -> bool:
    head = text[:20_000].lstrip()
    keys = ('"supervisions"', '"recording_id"', '"sources"')
    return head.startswith(("{", "[")) and '"duration"' in head and any(k in head for k in keys)


def parse(text: str, path: Path) -> Table:
    """A row per supervision. Supervisions find their audio in the recordings file beside them."""
    records, unit = parse_records(text, path)
    if "sources" in records[0][1]:
        return _from_recordings(path)
    recordings = {}
    sibling = path.with_name(path.name.replace("supervisions", "recordings"))
    if sibling != path and sibling.exists():
        recordings = {r.get("id"): r for _, r in parse_records(read_text(sibling, []), sibling)[0]}
    rows = []
    for number, record in records:
        if "tracks" in record:
            raise InputError(f"{path}, {unit} {number}: a mixed cut. Give its supervisions.")
        try:
            if "supervisions" in record:
                rows += [
                    _row(s, record.get("recording"), record["start"])
                    for s in record["supervisions"]
                ]
            else:
                rows.append(_row(record, recordings.get(record["recording_id"]), 0))
        except (KeyError, TypeError, ValueError, AttributeError, StopIteration) as error:
            raise InputError(f"{path}, {unit} {number}: not a Lhotse record ({error!r}).") from None
    if not rows:
        raise InputError(f"{path}: its cuts have no supervisions, and so no text.")
    frame = pd.DataFrame(rows, index=range(1, len(rows) + 1)).dropna(axis="columns", how="all")
    notes = []
    if "audio_effect" in frame:
        notes.append(
            f"{path.name}: cuts with {some(frame.pop('audio_effect').dropna().unique())} were "
            "given no audio, as only Lhotse can make it. Save their audio to transcribe them."
        )
    return Table(frame, path, notes, unit="supervision")


def _from_recordings(path: Path) -> Table:
    sibling = path.with_name(path.name.replace("recordings", "supervisions"))
    if sibling == path or not sibling.exists():
        raise InputError(f"{path} lists recordings, which have no text. Give the supervisions.")
    table = parse(read_text(sibling, []), sibling)
    table.notes.append(f"{path.name} has no text, so {sibling.name} beside it was read.")
    return table


def _row(
    supervision: dict[str, Any], recording: dict[str, Any] | None, start: float
) -> dict[str, Any]:
    custom = supervision.get("custom") or {}
    speaker = supervision.get("speaker")
    if not 0 <= float(supervision["duration"]) < math.inf:
        raise ValueError(f"its duration is {supervision['duration']}")
    return {
        **{key: value for key, value in custom.items() if isinstance(value, str | int | float)},
        "id": str(supervision["id"]),
        "text": supervision.get("text") or "",
        "speaker": None if speaker is None else str(speaker),
        "gender": supervision.get("gender"),
        **(_audio(recording, supervision.get("channel", 0)) if recording else {}),
        "offset": float(start) + float(supervision["start"]),
        "duration": supervision["duration"],
    }


def _audio(recording: dict[str, Any], channel: int | list[int]) -> dict[str, Any]:
    """The file that has a supervision's channel, which of its channels that is, and its speed."""
    wanted = channel if isinstance(channel, list) else [channel]
    source = next(s for s in recording["sources"] if wanted[0] in s.get("channels", wanted))
    channels = source.get("channels", wanted)
    speed = 1.0
    for transform in recording.get("transforms") or []:
        if transform["name"] == "Speed":
            speed *= transform["kwargs"]["factor"]
        elif transform["name"] != "Resample":
            return {"audio_effect": transform["name"]}
    alone = len(wanted) == 1 and len(channels) > 1
    return {
        "audio": source["source"] + (" |" if source["type"] == "command" else ""),
        "audio_channel": channels.index(wanted[0]) if alone else None,
        "audio_speed": speed if speed != 1 else None,
    }
