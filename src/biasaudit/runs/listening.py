"""Pass over a corpus's audio: to transcribe it, or to measure its voices."""

import hashlib
import json
import pickle
import secrets
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from biasaudit.adapters.audio import read_wave
from biasaudit.errors import InputError, check_choice
from biasaudit.io import frames, journal, storage
from biasaudit.io.decoding import PathLike
from biasaudit.io.progress import progress_bar
from biasaudit.io.provenance import corpus_inputs, stamp, warn
from biasaudit.io.writing import locked, safe_name
from biasaudit.speech import voices
from biasaudit.speech.conditions import Channel, Condition
from biasaudit.speech.recognition import Recognizer, Stretch, Wave, require_audio, stretches
from biasaudit.speech.tokens import Tokenizer

Record = dict[str, Any]
_BATCH = 8
_BABBLERS = 6


class _Listener(NamedTuple):
    """What makes a record of each wave: a recogniser, or the measures of a voice."""

    task: str
    identity: str
    listen: Callable[[list[Wave]], list[Record]]
    revision: str | None = None


def transcribe(
    recognizer: Recognizer,
    utterances: pd.DataFrame,
    *,
    condition: Condition = None,
    seed: int = 0,
    store: PathLike | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Transcribe a corpus's audio, as it is or under a harder condition.

    Parameters
    ----------
    recognizer
        Such as a `TransformersRecognizer`.
    utterances
        id and audio; optionally offset, duration, audio_channel and audio_speed.
    condition
        "noise:10" adds white noise 10 dB below the power of each whole utterance, and "babble:10"
        adds six other speakers of these utterances instead. "telephone" keeps 300 to 3,400 Hz.
        "reverb" is a room whose sound falls by 60 dB in 0.5 seconds, or as in "reverb:0.8". A
        function takes a wave at 16 kHz, and a NumPy Generator if it has two arguments, and
        returns a wave. None and "clean" change nothing.
    seed
        With each utterance's id, it settles all that is random in the condition.
    store
        A JSON Lines file that keeps each transcript as it arrives. One is reused for the same
        sound, after the condition, and the same recogniser. That is told by its class and its
        `settings` or, if it has none, by its attributes.
    progress
        Show a progress bar.

    Returns
    -------
    DataFrame
        id and text.
    """
    channel = Channel(condition, seed)
    require_audio(utterances)
    if hasattr(recognizer, "for_corpus"):
        recognizer = recognizer.for_corpus(utterances)
    listener = _Listener(
        "Transcribing",
        _identity(recognizer) if store else "",
        partial(_transcripts, recognizer),
        getattr(recognizer, "revision", None),
    )
    records = _pass_over(utterances, listener, channel, store, progress)
    table = pd.DataFrame({"id": utterances.id.tolist(), "text": [r["text"] for r in records]})
    models = [record["model"] for record in records if record.get("model")]
    return stamp(table, inputs=[*_audio_inputs(utterances), *models])


def store_in(folder: PathLike | None, system: str) -> Path | None:
    return Path(folder, f"{safe_name(system)}.jsonl") if folder else None


def _identity(recognizer: Recognizer) -> str:
    name = type(recognizer).__qualname__
    settings = getattr(recognizer, "settings", None)
    if settings is None and (state := recognizer.__getstate__()):
        try:
            settings = hashlib.sha256(pickle.dumps(state)).hexdigest()
        except (pickle.PicklingError, TypeError, AttributeError):
            warn(f"No stored transcript is reused for {name}. Give it `settings` that identify it.")
            settings = secrets.token_hex()
    about = json.dumps([name, storage.plain(settings)], sort_keys=True)
    return hashlib.sha256(about.encode()).hexdigest()[:16]


def _transcripts(recognizer: Recognizer, waves: list[Wave]) -> list[Record]:
    texts = recognizer.transcribe(waves)
    if isinstance(texts, str) or len(texts) != len(waves):
        raise InputError("A recogniser must return one transcript for each wave.")
    return [{"text": text, "model": getattr(recognizer, "provenance", None)} for text in texts]


def _pass_over(
    utterances: pd.DataFrame,
    listener: _Listener,
    channel: Channel,
    store: PathLike | None,
    progress: bool,
) -> list[Record]:
    """A record for each utterance: from the store where it has one, and else made and stored."""
    heard = _heard(utterances, channel)
    label = {"condition": channel.name, "recognizer": listener.identity}
    label |= {"revision": listener.revision} if listener.revision else {}
    records: list[Record] = []
    with ExitStack() as stack:
        known = stack.enter_context(_stored(Path(store), listener)) if store else {}
        bar = stack.enter_context(progress_bar(progress, listener.task, len(utterances)))
        while batch := list(islice(heard, _BATCH)):
            found = [dict(known.get(key["sound"], key)) for key, _ in batch]
            if new := [i for i, (key, _) in enumerate(batch) if key["sound"] not in known]:
                for i, made in zip(new, listener.listen([batch[i][1] for i in new]), strict=True):
                    found[i] |= made | label
            if store:
                journal.append(Path(store), "transcript", [found[i] for i in new])
            records += found
            bar.update(len(batch))
    return records


def _heard(utterances: pd.DataFrame, channel: Channel) -> Iterator[tuple[Record, Wave]]:
    """Each utterance's wave under a condition, after its id and the checksum of that sound."""
    audio = stretches(utterances)
    speakers = utterances.get("speaker", pd.Series(0, utterances.index)).astype(str).tolist()
    clips: dict[str, list[Stretch]] = {}
    for speaker, stretch in zip(speakers, audio, strict=True):
        clips.setdefault(speaker, []).append(stretch)
    for name, speaker, stretch in zip(utterances.id, speakers, audio, strict=True):
        wave = channel.carry(read_wave(*stretch), name, partial(_other_voices, clips, speaker))
        yield {"id": name, "sound": hashlib.sha256(wave.tobytes()).hexdigest()[:32]}, wave


def _other_voices(
    clips: dict[str, list[Stretch]], speaker: str, random: np.random.Generator
) -> list[Wave]:
    """A clip each of a few other speakers. Sorted, rows in any order give the same draw."""
    others = sorted(clips.keys() - {speaker})
    if not others:
        raise InputError('Babble is made of other speakers. Give a column "speaker" with several.')
    drawn = [sorted(clips[name]) for name in random.permutation(others)[:_BABBLERS]]
    return [read_wave(*own[random.integers(len(own))]) for own in drawn]


@contextmanager
def _stored(path: Path, listener: _Listener) -> Iterator[dict[str, Record]]:
    """Hold the store, and yield this listener's records by their sound."""
    with locked(path):
        known = {
            record["sound"]: record
            for record in journal.read(path, "transcript", cheap=True)
            if record["recognizer"] == listener.identity
            and record.get("revision") in (None, listener.revision)
        }
        journal.mend(path)
        yield known


def _audio_inputs(utterances: pd.DataFrame) -> list[dict[str, Any]]:
    return corpus_inputs(map(Path, utterances.audio.astype(str)), "audio")


def measure_voices(
    utterances: pd.DataFrame,
    *,
    per: Literal["speaker", "utterance"] = "speaker",
    per_speaker: int = 20,
    store: PathLike | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Measure the pitch and speech rate of each speaker, or the acoustics of each utterance.

    This describes voices and recordings. It says nothing of anyone's gender.

    Parameters
    ----------
    utterances
        A table with speaker, audio and reference, as `read_corpus` returns it.
    per
        What each row of the result describes.
    per_speaker
        For speakers: the most utterances to measure of each.
    store
        For utterances: a JSON Lines file that keeps the measures as they are made.
    progress
        Show a progress bar.

    Returns
    -------
    DataFrame
        For speakers: speaker, pitch (the median over voiced frames, in Hz), rate (reference words
        per second, without the silence at each end), and utterances. For utterances: id, duration
        (in seconds), pitch, rate, snr (the signal-to-noise ratio, in dB), level (in dB, with 0 at
        full scale), pitch_range (from the 10th to the 90th percentile, in semitones) and pauses
        (the silent share of the speaking time). What cannot be measured is missing.
    """
    check_choice("per", per, ["speaker", "utterance"])
    if per == "speaker":
        return _measure_speakers(utterances, per_speaker, progress)
    require_audio(utterances)
    listener = _Listener(
        "Measuring voices", voices.METHOD, lambda waves: list(map(voices.acoustics, waves))
    )
    records = _pass_over(utterances, listener, Channel(None), store, progress)
    table = pd.DataFrame(records, columns=[*voices.ACOUSTICS, "speaking_time"], dtype=float)
    words = _words(utterances) if "reference" in utterances else np.nan
    rate = words / table.pop("speaking_time")
    table["rate"] = rate.where(np.isfinite(rate) & (rate > 0))
    table.insert(0, "id", utterances.id.tolist())
    return stamp(table, inputs=_audio_inputs(utterances))


def _words(utterances: pd.DataFrame) -> list[int]:
    tokenizer = Tokenizer("basic", "mixed", "drop")
    return [len(tokenizer.split(text)) for text in frames.require_text(utterances, "reference")]


def few_of_each_speaker(utterances: pd.DataFrame, most: int) -> pd.DataFrame:
    """Drawn by the checksums of their ids, so that a larger draw holds a smaller one."""
    frames.require_columns(utterances, ["id", "speaker"], "the utterances")
    order = np.argsort([hashlib.sha256(str(name).encode()).hexdigest() for name in utterances.id])
    return utterances.iloc[order].groupby("speaker").head(most)


def _measure_speakers(utterances: pd.DataFrame, most: int, progress: bool) -> pd.DataFrame:
    chosen = few_of_each_speaker(utterances, most)
    require_audio(chosen)
    rows = []
    with progress_bar(progress, "Measuring voices", chosen.speaker.nunique()) as bar:
        for speaker, own in chosen.groupby("speaker"):
            waves = [read_wave(*stretch) for stretch in stretches(own)]
            pitches = np.concatenate([voices.pitches(wave) for wave in waves])
            words = sum(_words(own))
            seconds = sum(map(voices.speaking_time, waves))
            pitch = np.median(pitches) if len(pitches) else np.nan
            rate = words / seconds if words and seconds else np.nan
            rows.append((speaker, pitch, rate, len(own)))
            bar.update()
    return pd.DataFrame(rows, columns=["speaker", "pitch", "rate", "utterances"])
