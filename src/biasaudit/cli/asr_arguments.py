"""The arguments of `biasaudit asr`."""

import argparse
from pathlib import Path

from biasaudit.cli.options import add_comparison, add_standards, column


def add_asr(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "table",
        type=Path,
        nargs="?",
        metavar="TABLE",
        help="id, speaker, groups, reference and hypothesis",
    )
    add("--reference", type=Path, metavar="REF", help="or: a file of transcripts, or a corpus")
    add(
        "--hypothesis",
        nargs="+",
        action="extend",
        default=[],
        metavar="[NAME=]HYP",
        help="each system's transcripts",
    )
    add(
        "--model",
        action="append",
        default=[],
        metavar="NAME",
        help="transcribe the corpus's audio with this transformers model",
    )
    add(
        "--language",
        default="corpus",
        metavar="CODE",
        help="of the audio, for Whisper; default: the corpus's, else en; or auto",
    )
    add(
        "--transcripts",
        type=Path,
        metavar="DIR",
        help="where a model's are kept for reuse; default: under --out",
    )
    add("--root", type=Path, metavar="DIR", help="where the corpus's relative audio paths start")
    add(
        "--per-speaker", type=int, metavar="N", help="use only this many utterances of each speaker"
    )
    add(
        "--condition",
        nargs="+",
        action="extend",
        default=[],
        help="also transcribe under these: noise:DB, babble:DB, telephone, reverb[:SECONDS]",
    )
    add(
        "--explain",
        nargs="*",
        type=column,
        metavar="COLUMN",
        help="say how much of the gap these account for; default: the audio's acoustics",
    )
    add(
        "--meaning", action="store_true", help="also compare how much the errors change the meaning"
    )
    add(
        "--cut",
        type=float,
        metavar="NUMBER",
        help="make two groups of the first --by column, by default age: under this, and the rest",
    )
    add("--baseline", metavar="SYSTEM", help="the system in use; the others are gated against it")
    add(
        "--runs",
        type=column,
        metavar="COLUMN",
        help="tells a system's training runs apart, such as seed",
    )
    add("--speakers", type=Path, metavar="META", help="the speakers' metadata")
    add(
        "--missing",
        choices=["error", "drop", "delete"],
        default="error",
        help="for an utterance that a system lacks",
    )
    add(
        "--normalizer",
        choices=["none", "basic", "whisper", "chinese", "arabic", "turkish"],
        default="basic",
    )
    add(
        "--tokens",
        choices=["auto", "word", "character", "mixed"],
        default="auto",
        help="auto is mixed for scripts without spaces, and otherwise word",
    )
    add(
        "--tags",
        choices=["drop", "keep", "overlap"],
        default="drop",
        help="such as [noise] and <laugh>; overlap scores only what is in square brackets",
    )
    add(
        "--unit",
        type=column,
        metavar="COLUMN",
        help="of the published tests; default: chapter, else speaker",
    )
    add_standards(parser)
    add_comparison(parser, "speaker", "such as 0.01 for one point of WER")
