"""The arguments that several commands share."""

import argparse


def pair(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    if not name or not value:
        raise argparse.ArgumentTypeError(f'expected NAME=VALUE, and got "{text}"')
    return name, value


def column(name: str) -> str:
    from biasaudit.io.schema import column_key

    return column_key(name)  # as the readers spell a header


def _measure(text: str) -> tuple[str, float | None]:
    name, _, margin = text.partition("=")
    try:
        return column(name), float(margin) if margin else None
    except ValueError:
        raise argparse.ArgumentTypeError(
            f'expected COLUMN or COLUMN=MARGIN, and got "{text}"'
        ) from None


def add_comparison(parser: argparse.ArgumentParser, clusters: str, unit: str) -> None:
    parser.add_argument(
        "--column",
        metavar="NAME=YOURS",
        help="your name for a column, such as text=answer",
        type=pair,
        action="append",
        default=[],
    )
    add = parser.add_argument_group("the comparison").add_argument
    add(
        "--by",
        nargs="+",
        action="extend",
        type=column,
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
        "--categories",
        action="append",
        default=[],
        type=column,
        metavar="COLUMN",
        help="compare the mix of this column's labels, such as occupations",
    )
    add(
        "--checked",
        action="append",
        default=[],
        type=pair,
        metavar="COLUMN=LABELS",
        help="a group's or a measure's column, and that with people's labels for a random sample",
    )
    add("--cluster", type=column, metavar="COLUMN", help=f"default: {clusters}")
    add(
        "--crossed",
        action="append",
        default=[],
        type=column,
        metavar="COLUMN",
        help="a further kind of cluster that crosses --cluster, such as the name",
    )
    add(
        "--adjust",
        nargs="+",
        action="extend",
        type=column,
        metavar="COLUMN",
        help="also give the gaps with these held equal",
    )
    add(
        "--as-labels",
        nargs="+",
        action="extend",
        default=[],
        type=column,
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


def add_standards(parser: argparse.ArgumentParser) -> None:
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
