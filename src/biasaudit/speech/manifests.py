"""Write a subset for training elsewhere."""

import json
import re
import shlex
from functools import partial
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from biasaudit.errors import InputError, check_choice, some
from biasaudit.io import folders, frames, storage
from biasaudit.io.decoding import PathLike, read_text
from biasaudit.io.provenance import warn
from biasaudit.speech.formats.kaldi import FLAC
from biasaudit.speech.recognition import header_of, require_audio, stretches
from biasaudit.speech.speakers import usual_spelling

Format = Literal["speechbrain", "kaldi", "lhotse"]
_OWN = """id speaker gender reference audio offset duration audio_channel audio_speed recording text
    rate samples channels channel start stop wav wrd spk_id utt spk dur""".split()
_SLACK = 0.05  # seconds
_RELEASED_FORMS = {  # the file that tells, its first line, and the files that come with it
    "speechbrain": ("manifest.csv", r"ID,duration,wav,start,stop,spk_id,gender,wrd", []),
    "kaldi": (
        "segments",
        r"(\S+) \1 \d+\.\d{4} \d+\.\d{4}",
        ["text", "utt2spk", "spk2utt", "wav.scp", "spk2gender"],
    ),
    "lhotse": (
        "supervisions.jsonl",
        r'{"id": (".*"), "recording_id": \1, .*"channel": 0, "text": .*, "speaker": "[^"]*"'
        r'(, "gender": "[^"]*")?}',
        ["recordings.jsonl"],
    ),
}


def write_manifest(utterances: pd.DataFrame, folder: PathLike, *, format: Format) -> Path:
    """Write utterances into a folder in a toolkit's format, and return what to give the toolkit.

    `read_corpus` reads each format back, and `read_transcripts` reads the toolkit's output.

    Parameters
    ----------
    utterances
        id, speaker, reference and audio; optionally gender, offset and duration. Other columns of
        labels or numbers are written too.
    folder
        An earlier export of this format there is replaced as a whole. No other file is.
    format
        "speechbrain" is a CSV file with ID, duration, wav, start, stop, spk_id and wrd. "kaldi" is
        a data directory, whose wav.scp names the audio files, and FLAC as a pipe. "lhotse" is a
        file of recordings and one of supervisions.

    Returns
    -------
    Path
        The manifest, or for Kaldi the folder.
    """
    check_choice("format", format, _WRITERS)
    frames.require_columns(utterances, ["id", "speaker", "reference"], "the utterances")
    frames.require_unique(utterances, ["id"], "the utterances")
    require_audio(utterances)
    rows = _described(utterances)
    if (rows.audio_speed != 1).any() or (
        format == "speechbrain" and rows.audio_channel.notna().any()
    ):
        raise InputError(
            f"A {format} manifest cannot pick this audio's channel or speed. Save each "
            "utterance as a file."
        )
    owner = folders.Owner(format, [], partial(_released_files, format))
    with folders.replacing(Path(folder), owner) as scratch:
        name = _WRITERS[format](rows, scratch)
    return Path(folder) / name


def _released_files(format: Format, folder: Path) -> list[str]:
    """Release 0.1 kept no record, so its export of this format is told by its exact form."""
    name, form, others = _RELEASED_FORMS[format]
    if not (folder / name).is_file():
        return []
    first_line = read_text(folder / name, []).partition("\n")[0].strip()
    return [name, *others] if re.fullmatch(form, first_line) else []


def is_segment(utterances: pd.DataFrame) -> Any:
    """Whether each utterance is less than its whole file."""
    rows = _described(utterances.assign(id=[f"{i:012}" for i in range(len(utterances))]))
    return (rows.duration < rows.samples / rows.rate - _SLACK).to_numpy()


def _extras(rows: pd.DataFrame) -> list[str]:
    return [name for name in rows.columns if name not in _OWN]


def _described(utterances: pd.DataFrame) -> pd.DataFrame:
    """The rows in the order of their ids, with what their files' headers say."""
    rows = []
    for path, offset, length, *_ in stretches(utterances):
        info = header_of(path)
        length = info.duration - offset if length is None else length
        rows.append(
            (str(Path(path).resolve()), offset, length, info.samplerate, info.frames, info.channels)
        )
    table = pd.DataFrame(
        rows, columns=["audio", "offset", "duration", "rate", "samples", "channels"]
    )
    given = utterances.reset_index(drop=True)
    extras = [
        name
        for name in _extras(given)
        if str(name).isidentifier() and not given[name].map(pd.api.types.is_list_like).any()
    ]
    table = table.join(
        given.reindex(columns=[*extras, "audio_channel", "audio_speed"]).fillna({"audio_speed": 1})
    )
    table = table.assign(
        id=list(map(str, utterances.id)),
        speaker=list(map(str, utterances.speaker)),
        text=[" ".join(text.split()) for text in frames.require_text(utterances, "reference")],
        gender=utterances.gender.map(usual_spelling).tolist() if "gender" in utterances else None,
    ).sort_values("id")
    return table.assign(recording=table.groupby("audio").id.transform("first"))


def _speechbrain(rows: pd.DataFrame, folder: Path) -> str:
    table = pd.DataFrame(
        {
            "ID": rows.id,
            "duration": rows.duration,
            "wav": rows.audio,
            "start": (rows.offset * rows.rate).round().astype(int),
            "stop": ((rows.offset + rows.duration) * rows.rate).round().astype(int),
            "spk_id": rows.speaker,
            "gender": rows.gender,
            "wrd": rows.text,
        }
    ).join(
        rows[
            [
                name
                for name in _extras(rows)
                if not rows[name].astype(str).str.contains("$", regex=False).any()
            ]
        ]
    )
    if variables := re.findall(r"\$[\w.]+", table.to_csv(index=False)):
        raise InputError(
            f'SpeechBrain would take {some(variables)} for a variable. Spell out the "$".'
        )
    table.to_csv(folder / "manifest.csv", index=False, encoding="utf-8")
    return "manifest.csv"


def _kaldi(rows: pd.DataFrame, folder: Path) -> str:
    if spaced := [name for name in (*rows.id, *rows.speaker) if len(name.split()) != 1]:
        raise InputError(f"Kaldi's ids cannot have spaces, as {some(spaced)} has. Rename them.")
    if not rows.speaker.is_monotonic_increasing:
        warn(
            "The ids do not sort by speaker, which Kaldi's own scripts require. Begin each id with "
            "its speaker's, in the test set too."
        )
    speakers = rows.groupby("speaker")
    recordings = rows.drop_duplicates("recording")
    channels = ["" if pd.isna(channel) else f"{channel:.0f}" for channel in rows.audio_channel]
    times = zip(rows.recording, rows.offset, rows.offset + rows.duration, channels, strict=True)
    files: dict[str, Any] = {
        "text": zip(rows.id, rows.text, strict=True),
        "utt2spk": zip(rows.id, rows.speaker, strict=True),
        "spk2utt": speakers.id.agg(" ".join).items(),
        "wav.scp": zip(recordings.recording, map(_kaldi_audio, recordings.audio), strict=True),
        "segments": zip(
            rows.id, (f"{name} {a:.4f} {b:.4f} {c}" for name, a, b, c in times), strict=True
        ),
    }
    if rows.gender.isin(["female", "male"]).all():  # Kaldi has no other value
        files["spk2gender"] = speakers.gender.first().str[0].items()
        columns = _extras(rows)
    else:
        columns = ["gender", *_extras(rows)]
    for column in columns:
        if len(known := rows.dropna(subset=column)):
            values = (" ".join(str(value).split()) for value in known[column])
            files[f"utt2{column}"] = zip(known.id, values, strict=True)
    for name, pairs in files.items():
        lines = (f"{key} {value}".rstrip() + "\n" for key, value in sorted(pairs))
        (folder / name).write_text("".join(lines), encoding="utf-8")
    return ""


def _kaldi_audio(path: str) -> str:
    return f"{FLAC} {shlex.quote(path)} |" if path.lower().endswith(".flac") else path


def _lhotse(rows: pd.DataFrame, folder: Path) -> str:
    recordings = [
        {
            "id": row["recording"],
            "sources": [
                {"type": "file", "channels": list(range(row["channels"])), "source": row["audio"]}
            ],
            "sampling_rate": row["rate"],
            "num_samples": row["samples"],
            "duration": row["samples"] / row["rate"],
        }
        for row in rows.drop_duplicates("recording").to_dict("records")
    ]
    named = rows.rename(columns={"recording": "recording_id", "offset": "start"})
    named["channel"] = pd.Series(map(_channels, rows.audio_channel, rows.channels), rows.index)
    fields = ["id", "recording_id", "start", "duration", "channel", "text", "speaker", "gender"]
    supervisions = [
        {name: row[name] for name in fields if row[name] is not None}
        | {"custom": {name: row[name] for name in _extras(rows) if row[name] is not None}}
        for row in storage.plain(named.to_dict("records"))
    ]
    for name, records in (("recordings", recordings), ("supervisions", supervisions)):
        (folder / f"{name}.jsonl").write_text(
            "".join(json.dumps(r) + "\n" for r in records), "utf-8"
        )
    return "supervisions.jsonl"


_WRITERS = {"speechbrain": _speechbrain, "kaldi": _kaldi, "lhotse": _lhotse}


def _channels(chosen: Any, total: int) -> int | list[int]:
    if pd.notna(chosen):
        return int(chosen)
    return list(range(total)) if total > 1 else 0
