"""The user's columns that an audit goes by: groups, numbers, covariates and people's labels."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from biasaudit.audits.core.design import ADJUSTED, UNADJUSTED, Analysis
from biasaudit.errors import InputError, check_choice, some
from biasaudit.io import frames
from biasaudit.io.provenance import warn
from biasaudit.stats.layout import encode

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
    items: pd.DataFrame, checked: Mapping[str, str] | None, names: list[str]
) -> dict[str, pd.Series]:
    """People's labels for the groups' columns or the user's measures, which `names` lists."""
    for name in checked or {}:
        check_choice("What is checked", name, names)
    frames.require_columns(items, (checked or {}).values(), "the items")
    return {name: items[column] for name, column in (checked or {}).items()}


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
