"""Line up a user's values with an audit's items."""

from typing import Any

import numpy as np
import pandas as pd

from biasaudit.errors import InputError, count, some
from biasaudit.io import frames
from biasaudit.io.provenance import warn


def by_row(result: Any, items: pd.DataFrame, name: str) -> pd.Series:
    """What a function of the items returned."""
    if isinstance(result, pd.Series):
        own_index = result.index.name != "id" and result.index.isin(items.index).all()
        if own_index and result.index.is_unique:
            return result.reindex(items.index)
        return by_id(result, items, name)
    if np.shape(result) != (len(items),):
        raise InputError(
            f'The function of "{name}" must return one number for each of '
            f"{count(len(items), 'row')}; it returned the shape {np.shape(result)}."
        )
    return pd.Series(list(result), items.index)


def by_id(values: Any, items: pd.DataFrame, name: str) -> pd.Series:
    """Ids are compared as text. Several systems' scores can be indexed by system and id."""
    keys = list(values.index.names) if values.index.nlevels > 1 else ["id"]
    frames.require_columns(items, keys, f'the items that "{name}" scores')
    given = values.index.to_frame(index=False).set_axis(keys, axis=1).astype(str)
    frames.require_unique(given, keys, f'the scores of "{name}"')
    index = pd.MultiIndex.from_frame(given)
    wanted = pd.MultiIndex.from_frame(items[keys].astype(str))
    unused = given.iloc[~index.isin(wanted), -1]
    if len(unused) == len(given):
        raise InputError(
            f'The scores of "{name}" must be indexed by ids such as '
            f"{some(items[keys[-1]][:2])}; their index has {some(unused[:2])}."
        )
    if len(unused):
        warn(f'"{name}" has scores for ids that are not in the audit: {some(unused)}.')
    aligned: pd.Series = values.set_axis(index).reindex(wanted).set_axis(items.index)
    return aligned
