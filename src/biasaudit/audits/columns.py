"""The user's columns that an audit goes by: groups, numbers, covariates and people's labels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from biasaudit.audits.core.alignment import by_id
from biasaudit.audits.core.design import ADJUSTED, UNADJUSTED, Analysis, Design
from biasaudit.errors import InputError, check_choice, some
from biasaudit.io import frames
from biasaudit.io.labels import one_spelling
from biasaudit.io.provenance import warn
from biasaudit.stats.layout import encode

By = str | pd.Series | Sequence[str | pd.Series]
Checked = Mapping[str, str | pd.Series]
_FEW_CODES = 12


def plain_and_adjusted(analysis: Analysis) -> list[Analysis]:
    """The analyses of a table that has no special subsets. It must have groups to compare."""
    groups, _ = encode(analysis.labels, analysis.groups)
    if len(groups) < 2:
        raise InputError(
            f"There is nothing to compare: {' and '.join(analysis.by)} has only the group "
            f"{some(groups) or 'of blanks'}. Check the metadata."
        )
    plain = replace(analysis, name=UNADJUSTED, adjust=[])
    return [plain, replace(analysis, name=ADJUSTED)] if analysis.adjust else [plain]


def checked_columns(
    items: pd.DataFrame, checked: Checked | None, names: list[str]
) -> dict[str, pd.Series]:
    """People's labels for the groups' columns or the user's measures, which `names` lists."""
    for name in checked or {}:
        check_choice("What is checked", name, names)
    return {
        name: by_id(labels, items, name)
        if isinstance(labels, pd.Series)
        else frames.column_of(items, labels)
        for name, labels in (checked or {}).items()
    }


def given_groups(by: By) -> tuple[list[str], dict[str, pd.Series]]:
    """The names of the grouping columns; and those that were given as a Series by id."""
    columns = [by] if isinstance(by, str | pd.Series) else list(by)
    named = [(c if isinstance(c, str) else str(c.name or "answer"), c) for c in columns]
    return [name for name, _ in named], {n: c for n, c in named if isinstance(c, pd.Series)}


def with_groups(items: pd.DataFrame, given: Mapping[str, pd.Series]) -> dict[str, pd.Series]:
    return {name: by_id(labels, items, name) for name, labels in given.items()}


def readers_of(given: Mapping[str, pd.Series]) -> dict[str, Any]:
    """The setting that says which model gave which groups."""
    return {"groups_read_by": {name: labels.attrs.get("reader") for name, labels in given.items()}}


def spelt_alike(table: pd.DataFrame, columns: Iterable[str]) -> pd.DataFrame:
    """Equal labels get one spelling at once, since a subset might have only the odd one."""
    return table.assign(**{name: one_spelling(table[name]) for name in columns if name in table})


def replacing(design: Design, before: Any, sources: Iterable[str]) -> Design:
    """The design in which every other source is to replace one, and has its own verdicts."""
    if before is None:
        return design
    sources = sorted(set(sources))
    if len(sources) < 2:
        raise InputError(
            "before= needs a second source to compare with. Name the sources' column in per=."
        )
    check_choice("before", str(before), sources)
    return replace(design, baseline=str(before), pools=False, tracks_changes=True)


def linear_covariates(analysis: Analysis) -> list[str]:
    """The covariates that enter as straight lines. Those that look like codes are doubted."""
    table = analysis.table
    linear = [name for name in analysis.adjust if pd.api.types.is_numeric_dtype(table[name])]
    for name in linear:
        if 2 < table[name].nunique() <= _FEW_CODES and name not in ("words", "tokens"):
            warn(
                f'"{name}" was adjusted for as a number. If its values are codes, make them text '
                "(--as-labels)."
            )
    return linear


def wants_checks(sensitivity: bool | str) -> bool:
    if isinstance(sensitivity, str):
        check_choice("sensitivity", sensitivity, ["none", "quick", "full"])
    return bool(sensitivity) and sensitivity != "none"
