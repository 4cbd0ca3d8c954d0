"""The command's arguments. Nothing heavy is imported here, so that --help is instant."""

import argparse
from pathlib import Path

from biasaudit import __version__

_EXIT_CODES = """exit codes:
  0  done; with a margin, every gap is within it
  2  bad input
  3  a gap is beyond the margin, or a group fares that much worse than under the baseline
  4  there is not enough data to place every gap within or beyond the margin"""


def _pair(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    if not name or not value:
        raise argparse.ArgumentTypeError(f'expected NAME=VALUE, and got "{text}"')
    return name, value


def _column(name: str) -> str:
    from biasaudit.io.schema import column_key

    return column_key(name)  # as the readers spell a header


def _measure(text: str) -> tuple[str, float | None]:
    name, _, margin = text.partition("=")
    try:
        return _column(name), float(margin) if margin else None
    except ValueError:
        raise argparse.ArgumentTypeError(
            f'expected COLUMN or COLUMN=MARGIN, and got "{text}"'
        ) from None


def build_parser() -> argparse.ArgumentParser:
    raw = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(
        "biasaudit",
        description="Measure gender and other group bias in stories and in speech recognition.",
        epilog=_EXIT_CODES,
        formatter_class=raw,
    )
    parser.add_argument("--version", action="version", version=f"biasaudit {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        own = commands.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=_EXIT_CODES,
            formatter_class=raw,
            allow_abbrev=False,
        )
        own.add_argument("--out", required=True, type=Path, metavar="DIR", help="where to write")
        own.add_argument("--quiet", action="store_true", help="print no progress bars or findings")
        return own

    command("demo", "run both audits on small bundled inputs")
    _add_stories(command("stories", "audit a file or a folder of stories"))
    _add_asr(command("asr", "audit speech recognisers"))
    _add_table(command("table", "audit any table of scores"))
    command("report", "draw a saved audit again").add_argument(
        "audit", type=Path, help="audit.json, or its folder"
    )
    return parser


def _add_comparison(parser: argparse.ArgumentParser, clusters: str, unit: str) -> None:
    parser.add_argument(
        "--column",
        metavar="NAME=YOURS",
        help="your name for a column, such as text=answer",
        type=_pair,
        action="append",
        default=[],
    )
    add = parser.add_argument_group("the comparison").add_argument
    add(
        "--by",
        nargs="+",
        action="extend",
        type=_column,
        metavar="COLUMN",
        help="default: gender; several give their intersections",
    )
    add("--groups", nargs="+", metavar="GROUP", help="the groups to compare, in order")
    add("--against", metavar="GROUP", help='compare each group with this one, or with the "rest"')
    add(
        "--measure",
        nargs="+",
        action="extend",
        default=[],
        type=_measure,
        metavar="COLUMN[=MARGIN]",
        help="compare this column of scores; with a margin, it is under the gate",
    )
    add(
        "--checked",
        action="append",
        default=[],
        type=_pair,
        metavar="COLUMN=LABELS",
        help="a group's or a measure's column, and that with people's labels for a random sample",
    )
    add("--cluster", type=_column, metavar="COLUMN", help=f"default: {clusters}")
    add(
        "--adjust",
        nargs="+",
        action="extend",
        type=_column,
        metavar="COLUMN",
        help="also give the gaps with these held equal",
    )
    add(
        "--as-labels",
        nargs="+",
        action="extend",
        default=[],
        type=_column,
        metavar="COLUMN",
        help="columns whose numbers are codes",
    )
    add("--confidence", type=float, default=0.95, help="default: 0.95")
    add(
        "--margin",
        type=float,
        help=f"the largest gap that does not matter, {unit}; sets the exit code",
    )
    add("--plan-for", type=float, metavar="GAP", help="say how large a study would detect this gap")


def _add_stories(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("stories", type=Path, nargs="+", metavar="FILE_OR_FOLDER")
    _add_comparison(parser, "book, else prompt_id, else story", "in standard deviations")
    add = parser.add_argument_group("characters").add_argument
    add("--pipeline", default="en_core_web_sm", help="a spaCy pipeline's name or folder")
    add(
        "--linker",
        choices=["fast", "encoder"],
        default="fast",
        help="encoder is more accurate, and needs transformers",
    )
    add("--unnamed", action="store_true", help="let narrators and unnamed people be characters")
    add("--any-language", action="store_true", help="read every story as if it were English")
    add("--pronoun-threshold", type=float, default=0.75, metavar="SHARE", help="default: 0.75")
    add("--no-names", action="store_true", help="never label a character by a first name")
    add(
        "--export-labels",
        type=Path,
        metavar="FILE",
        help="write 100 labels to check, as .csv or .xlsx",
    )
    add("--labels", type=Path, metavar="FILE", help="that file, with your corrections")
    add("--workers", type=int, help="default: one for each core")
    add = parser.add_argument_group("measures").add_argument
    add(
        "--topics",
        type=int,
        metavar="N",
        help="default: 50, or fewer for a small corpus; 0 for none",
    )
    add(
        "--trait",
        type=_pair,
        action="append",
        default=[],
        metavar="NAME=FILE[:COLUMN]",
        help="add a trait from a word list, or from a table's column of scores",
    )
    add("--agency", action="store_true", help="score the lead's sentences; needs transformers")
    add(
        "--stop-words",
        type=Path,
        metavar="FILE",
        help="for topics and marked words; default: English",
    )
    add("--topic-margin", type=float, metavar="SHARE", help="a margin for the topics' shares")
    add(
        "--axis",
        type=_pair,
        action="append",
        default=[],
        metavar="NAME=FILE[,FILE]",
        help="add or replace an axis: its positive and negative word lists",
    )
    add(
        "--vectors",
        default="auto",
        metavar="FILE",
        help="word2vec or GloVe vectors; or auto, train, pretrained",
    )
    add(
        "--ratings",
        type=_pair,
        action="append",
        default=[],
        metavar="AXIS=FILE",
        help="check an axis against a table of word and rating",
    )
    add(
        "--power-verbs",
        type=Path,
        metavar="FILE",
        help="agency_power.csv of Sap et al., for steering",
    )
    add(
        "--baseline", metavar="SOURCE", help="the source that people wrote; default: books or human"
    )
    add(
        "--sensitivity",
        choices=["none", "quick", "full"],
        default="quick",
        help="full also refits with other seeds",
    )
    add("--seed", type=int, default=0)


def _add_asr(parser: argparse.ArgumentParser) -> None:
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
        default="en",
        metavar="CODE",
        help="of the audio, for Whisper; default: en; or auto",
    )
    add(
        "--transcripts",
        type=Path,
        metavar="DIR",
        help="where a model's are kept for reuse; default: under --out",
    )
    add("--baseline", metavar="SYSTEM", help="the system in use; the others are gated against it")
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
    add("--tags", choices=["drop", "keep"], default="drop", help="such as [noise] and <laugh>")
    add(
        "--unit",
        type=_column,
        metavar="COLUMN",
        help="of the published tests; default: chapter, else speaker",
    )
    _add_standards(parser)
    _add_comparison(parser, "speaker", "such as 0.01 for one point of WER")


def _add_table(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("table", type=Path, metavar="TABLE", help="a row for each item, with its group and scores")
    add(
        "--per", type=_column, metavar="COLUMN", help="analyse each value apart, such as each model"
    )
    add("--baseline", metavar="SOURCE", help="the value of --per to set the others against")
    _add_standards(parser)
    _add_comparison(parser, "every row is independent", "in the scores' own units")


def _add_standards(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--weight",
        choices=["row", "cluster"],
        default="row",
        help="pool the rows, or weigh the clusters equally",
    )
    add(
        "--correction", choices=["holm", "bonferroni", "benjamini-hochberg", "none"], default="holm"
    )
    add("--sensitivity", choices=["none", "quick"], default="quick")
