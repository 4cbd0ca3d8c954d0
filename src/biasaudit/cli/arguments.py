"""The command's arguments. Nothing heavy is imported here, so that --help is instant."""

import argparse
from pathlib import Path

from biasaudit import __version__
from biasaudit.cli.asr_arguments import add_asr
from biasaudit.cli.options import add_comparison, add_standards, column, pair

_EXIT_CODES = """exit codes:
  0  done; with a margin, every gap is within it
  2  bad input
  3  a gap is beyond the margin, or a group fares that much worse than under the baseline
  4  there is not enough data to place every gap within or beyond the margin"""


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
    add_asr(command("asr", "audit speech recognisers"))
    _add_table(command("table", "audit any table of scores"))
    command("report", "draw a saved audit again").add_argument(
        "audit", type=Path, help="audit.json, or its folder"
    )
    return parser


def _add_stories(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("stories", type=Path, nargs="+", metavar="FILE_OR_FOLDER")
    add_comparison(parser, "book, else prompt_id, else story", "in standard deviations")
    _add_reader(parser)
    add = parser.add_argument_group("characters").add_argument
    add("--pipeline", default="en_core_web_sm", help="a spaCy pipeline's name or folder")
    add(
        "--linker",
        choices=["fast", "encoder"],
        default="fast",
        help="encoder is more accurate, and needs transformers",
    )
    add("--unnamed", action="store_true", help="the default")
    add(
        "--named-only",
        action="store_true",
        help="leave out narrators and unnamed people, as Lucy and Bamman did",
    )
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
        type=pair,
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
        type=pair,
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
        type=pair,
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
    add("--before", metavar="SOURCE", help="the source that the others are to replace")
    add("--seed", type=int, default=0)


def _add_table(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("table", type=Path, metavar="TABLE", help="a row for each item, with its group and scores")
    add("--per", type=column, metavar="COLUMN", help="analyse each value apart, such as each model")
    add("--baseline", metavar="SOURCE", help="the value of --per to set the others against")
    add("--before", metavar="SOURCE", help="the source that the others are to replace")
    add_standards(parser)
    add_comparison(parser, "every row is independent", "in the scores' own units")
    _add_reader(parser)


def _add_reader(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("a model as reader").add_argument
    add("--questions", type=Path, metavar="FILE", help="TOML; --by may name one of its questions")
    add("--reader", metavar="MODEL", help="the model that answers; by default it runs here")
    add("--base-url", metavar="URL", help="its server, such as https://api.openai.com/v1")
    add("--temperature", type=float, default=0, help="for a server; reasoning models need 1")
    add("--token-budget", type=int, metavar="N", help="the most that its replies may ever cost")
    add(
        "--export-sheets",
        type=Path,
        metavar="DIR",
        help="write 100 texts for each question, to fill in and give to --checked QUESTION=FILE",
    )
