"""What the commands share: their settings in, and a report and an exit code out."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import pandas as pd

import biasaudit as ba
from biasaudit.audits.audit import opening_of
from biasaudit.errors import InputError
from biasaudit.io import frames
from biasaudit.io.schema import column_key
from biasaudit.stats.verdicts import BEYOND, TOO_LITTLE

_EXIT_CODES: dict[str | None, int] = {BEYOND: 3, TOO_LITTLE: 4}
ALWAYS_WRITTEN = ["summary", "findings", "groups", "gaps"]
SHARED = ["groups", "against", "cluster", "adjust", "confidence", "margin", "plan_for"]


def finish(audit: ba.Audit, folder: Path, options: Namespace) -> int:
    path = ba.write_report(audit, folder)
    if not options.quiet:
        print(audit, end="\n\n")
    elif audit.gate:
        print(f"Against the margin: {opening_of(audit).gate}")
    print(f"The report is {path}")
    return exit_code(audit)


def exit_code(audit: ba.Audit) -> int:
    return _EXIT_CODES.get(audit.gate, 0)


def given(options: Namespace, names: list[str]) -> dict[str, Any]:
    settings = {name: value for name in names if (value := getattr(options, name)) is not None}
    if options.crossed:
        if not options.cluster:
            raise InputError("--crossed needs --cluster, to say what it crosses.")
        settings["cluster"] = [options.cluster, *options.crossed]
    return settings


def own_measures(options: Namespace) -> dict[str, Any]:
    """The user's measures, and people's labels for them."""
    measures = [ba.Measure(name, margin=margin) for name, margin in options.measure]
    measures += [ba.Measure(name, categories=True) for name in options.categories]
    checked = {column_key(name): column_key(column) for name, column in options.checked}
    return {"measures": measures, "checked": checked}


def with_labels(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    frames.require_columns(table, columns, "the input")
    return table.assign(
        **{name: table[name].astype(str).mask(table[name].isna()) for name in columns}
    )
