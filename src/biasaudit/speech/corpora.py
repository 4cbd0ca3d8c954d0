"""Read transcripts and corpora, telling their format from their content."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import pandas as pd

from biasaudit.errors import InputError, check_choice
from biasaudit.io.decoding import PathLike, file_type, is_binary_table
from biasaudit.io.provenance import corpus_inputs, stamp
from biasaudit.io.schema import remedy
from biasaudit.io.tables import Table, read_table
from biasaudit.speech import segments
from biasaudit.speech.formats import (
    corpus_files,
    icefall,
    kaldi,
    lhotse,
    librispeech,
    nist,
    speechbrain,
    sphinx,
    tabular,
    trn,
)
from biasaudit.speech.ids import identify_speakers
from biasaudit.speech.joining import has_repeats
from biasaudit.speech.speakers import tidy_metadata
from biasaudit.speech.wer import has_transcripts

Side = Literal["hypothesis", "reference"]
_SUBTITLES = re.compile(r"^[\d:]+[,.]\d{3} +--> +[\d:]+[,.]\d{3}", re.MULTILINE)


def read_transcripts(
    path: PathLike, *, side: Side = "hypothesis", columns: Mapping[str, str] | None = None
) -> pd.DataFrame:
    """Read transcripts from Kaldi text, NIST trn, icefall recogs, a table, a manifest or a corpus.

    SpeechBrain's WER files are read too, and NIST's stm and ctm.

    Parameters
    ----------
    path
        The file to read.
    side
        Which text to take from a file that has both, as icefall's and NeMo's do.
    columns
        A table's names for the library's, such as ``{"text": "asr_output"}``.

    Returns
    -------
    DataFrame
        id and text, both strings. An empty transcript is an empty string. A ctm file gives a row
        for each word, which also has recording, channel, start and end.
    """
    check_choice("side", side, ["hypothesis", "reference"])
    table = _read(Path(path), side, columns or {})
    times = segments.TIMED if segments.is_timed(table.frame) else []
    return table.finish(table.frame[["id", "text", *times]])


def read_corpus(
    path: PathLike, *, columns: Mapping[str, str] | None = None, root: PathLike | None = None
) -> pd.DataFrame:
    """Read reference transcripts with all that their corpus says about them.

    Takes a LibriSpeech, Kaldi or CMU Sphinx folder, a Common Voice table, a Lhotse, NeMo or
    SpeechBrain manifest, and any file that `read_transcripts` takes.

    Parameters
    ----------
    path
        The corpus's folder, table or manifest.
    columns
        From the library's name for a column to the file's, where the file has its own.
    root
        The folder at which relative paths of audio start. By default a table's start beside it.
        Kaldi's and Lhotse's are tried from the working directory, the corpus's parent, the
        corpus itself, and the two folders above its parent.

    Returns
    -------
    DataFrame
        id and reference; and where the corpus has them, speaker, gender, chapter, subset, audio
        (a path), offset and duration (in seconds), and its other columns.
    """
    path = Path(path)
    with corpus_files.listing() as files:
        table = _read(path, "reference", columns or {}, None if root is None else Path(root))
    table.frame = identify_speakers(table.frame.rename(columns={"text": "reference"}), table.notes)
    tidy_metadata(table)
    rows = table.finish()
    return stamp(rows, parents=[rows], inputs=corpus_inputs(files, "corpus"))


def read_utterances(
    path: PathLike, *, columns: Mapping[str, str] | None = None, runs: str | None = None
) -> pd.DataFrame:
    """Read one table that has all that `WERComparator` needs.

    Parameters
    ----------
    path
        The file to read.
    columns
        From the library's name for a column to the file's, where the file has its own.
    runs
        The column that tells one system's training runs apart. An utterance may repeat under it, as
        it may under the columns system, seed and condition.

    Returns
    -------
    DataFrame
        id, speaker, either reference and hypothesis or errors and words, and the other columns.
    """
    table = read_table(path, tabular.UTTERANCES, columns, verbatim=["reference", "hypothesis"])
    tabular.complete(table, may_number=True)
    have = set(table.frame.columns)
    if has_transcripts(table.frame) and (lacking := sorted({"reference", "hypothesis"} - have)):
        raise InputError(f'{path} has no "{lacking[0]}" column. {remedy(lacking[0])}')
    further = [runs or "seed", "condition"] if has_repeats(table.frame) else []
    table.require_key(*table.frame.columns.intersection(["system", "id", *further]))
    table.frame = identify_speakers(table.frame, table.notes)
    if "speaker" in table.frame:
        table.require_filled("speaker")
    tidy_metadata(table)
    return table.finish()


def read_chapters(path: PathLike) -> pd.DataFrame:
    """Read LibriSpeech's CHAPTERS.TXT, given the file or its folder. No audio is needed.

    Parameters
    ----------
    path
        The file or its folder.

    Returns
    -------
    DataFrame
        chapter, speaker, subset, project, book, title, duration (in seconds), and gender from the
        SPEAKERS.TXT beside it.
    """
    path = Path(path)
    table = librispeech.read_chapter_list(path / "CHAPTERS.TXT" if path.is_dir() else path)
    tidy_metadata(table)
    return table.finish()


def _read(path: Path, side: Side, columns: Mapping[str, str], root: Path | None = None) -> Table:
    is_folder = path.is_dir()
    table = _read_folder(path, side, root) if is_folder else _read_file(path, side, columns, root)
    if table.frame.empty:
        raise InputError(f"{path} has no transcripts.")
    table.require_key("id")
    return table


def _read_folder(folder: Path, side: Side, root: Path | None) -> Table:
    if (folder / "text").is_file():
        return corpus_files.find_audio(kaldi.read_directory(folder), root)
    if any(folder.glob("etc/*.transcription")):
        return sphinx.read_directory(folder)
    if transcripts := sorted(
        p for depth in range(4) for p in folder.glob("*/" * depth + "*.trans.txt")
    ):
        return librispeech.read_directory(folder, transcripts)
    for pattern in ("*supervisions*.json*", "*cuts*.json*"):
        if len(manifests := list(folder.glob(pattern))) == 1:
            return _read_file(manifests[0], side, {}, root)
    raise InputError(
        f"{folder} is not a LibriSpeech, Kaldi, CMU Sphinx or Lhotse folder. Name a file in it."
    )


def _read_file(path: Path, side: Side, columns: Mapping[str, str], root: Path | None) -> Table:
    if is_binary_table(path):
        return tabular.read(path, side, columns, root)
    notes: list[str] = []
    text = corpus_files.read_text(path, notes)
    timed = file_type(path)[1:] if file_type(path) in (".stm", ".ctm") else nist.kind_of(text)
    if _SUBTITLES.search(text[:5000]):
        raise InputError(
            f"{path} has subtitles (SRT or WebVTT), which name no speakers and no utterances. "
            "Convert it to a table of id and text, or to stm or ctm."
        )
    if timed == "ctm" and side == "reference":
        raise InputError(f"{path} is a ctm file, which has no speakers. Give references as stm.")
    if timed:
        table = nist.parse_stm(text, path) if timed == "stm" else nist.parse_ctm(text, path)
    elif lhotse.is_manifest(text):
        table = corpus_files.find_audio(lhotse.parse(text, path), root)
    elif speechbrain.is_wer_file(text):
        table = speechbrain.parse(text, path, side)
    elif icefall.is_recogs(text):
        table = icefall.parse(text, path, side)
    elif file_type(path) == ".trn":
        table = trn.parse(text, path)
    elif tabular.is_table(text, path, side, columns):
        table = tabular.read(path, side, columns, root)
    elif trn.is_trn(text):
        table = trn.parse(text, path)
    else:
        table = kaldi.parse_pairs(text, path)
    table.notes += notes
    return table
