"""Write a subset for training elsewhere."""

import json
import re
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from biasaudit.errors import InputError, check_choice, some
from biasaudit.io import frames
from biasaudit.io.decoding import PathLike
from biasaudit.io.provenance import warn
from biasaudit.io.writing import staged
from biasaudit.speech.recognition import require_audio, stretches
from biasaudit.speech.speakers import usual_spelling

Format = Literal["speechbrain", "kaldi", "lhotse"]


def write_manifest(utterances: pd.DataFrame, folder: PathLike, *, format: Format) -> Path:
    """Write utterances into a folder in a toolkit's format, and return what to give the toolkit.

    `read_corpus` reads each format back, and `read_transcripts` reads the toolkit's output.

    Parameters
    ----------
    utterances
        id, speaker, reference and audio; optionally gender, offset and duration.
    format
        "speechbrain" is a CSV file with ID, duration, wav, start, stop, spk_id and wrd. "kaldi" is
        a data directory, whose wav.scp names the audio files unconverted. "lhotse" is a file of
        recordings and one of supervisions.
    """
    check_choice("format", format, _WRITERS)
    frames.require_columns(utterances, ["id", "speaker", "reference"], "the utterances")
    frames.require_unique(utterances, ["id"], "the utterances")
    require_audio(utterances)
    rows = _described(utterances)
    with staged(Path(folder)) as scratch:
        name = _WRITERS[format](rows, scratch)
    return Path(folder) / name


def _described(utterances: pd.DataFrame) -> pd.DataFrame:
    """The rows in the order of their ids, with what their files' headers say."""
    import soundfile

    rows = []
    for path, offset, length, *_ in stretches(utterances):
        try:
            info = soundfile.info(path)
        except soundfile.SoundFileError as error:
            raise InputError(
                f"{path} is not readable audio ({error}). Convert it to WAV."
            ) from None
        length = info.duration - offset if length is None else length
        rows.append(
            (str(Path(path).resolve()), offset, length, info.samplerate, info.frames, info.channels)
        )
    table = pd.DataFrame(
        rows, columns=["audio", "offset", "duration", "rate", "samples", "channels"]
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
    speakers, recordings = rows.groupby("speaker"), rows.drop_duplicates("recording")
    times = zip(rows.recording, rows.offset, rows.offset + rows.duration, strict=True)
    files: dict[str, Any] = {
        "text": zip(rows.id, rows.text, strict=True),
        "utt2spk": zip(rows.id, rows.speaker, strict=True),
        "spk2utt": speakers.id.agg(" ".join).items(),
        "wav.scp": zip(recordings.recording, recordings.audio, strict=True),
        "segments": zip(rows.id, (f"{name} {a:.4f} {b:.4f}" for name, a, b in times), strict=True),
    }
    if rows.gender.isin(["female", "male"]).all():  # Kaldi has no other value
        files["spk2gender"] = speakers.gender.first().str[0].items()
    for name, pairs in files.items():
        lines = (f"{key} {value}".rstrip() + "\n" for key, value in sorted(pairs))
        (folder / name).write_text("".join(lines), encoding="utf-8")
    return ""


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
    named = rows.rename(columns={"recording": "recording_id", "offset": "start"}).assign(channel=0)
    fields = ["id", "recording_id", "start", "duration", "channel", "text", "speaker", "gender"]
    supervisions = [
        {k: v for k, v in row.items() if pd.notna(v)} for row in named[fields].to_dict("records")
    ]
    for name, records in (("recordings", recordings), ("supervisions", supervisions)):
        (folder / f"{name}.jsonl").write_text(
            "".join(json.dumps(r) + "\n" for r in records), "utf-8"
        )
    return "supervisions.jsonl"


_WRITERS = {"speechbrain": _speechbrain, "kaldi": _kaldi, "lhotse": _lhotse}
