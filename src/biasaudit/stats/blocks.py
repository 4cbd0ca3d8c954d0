"""Experiments that give every treatment to each block, as counterfactual prompts do."""

from typing import Any

import pandas as pd


def block_means(
    keys: pd.DataFrame, values: Any, denominator: "pd.Series | None", per: str, treatment: str
) -> tuple[pd.DataFrame, Any]:
    """One row for each block and treatment: its keys, and its mean of a Series or a DataFrame.

    The keys other than `treatment` make up the block. A block that lacks one of its stratum's usual
    treatments has no values, so that every gap is a mean of differences within a block.
    """
    block = [per, *keys.columns.drop([per, treatment])]
    cells = [keys[name] for name in [*block, treatment]]
    known = pd.DataFrame(values).notna().any(axis=1)
    weight = (known if denominator is None else denominator * known).groupby(cells).sum()
    usable = weight > 0
    blocks = usable.groupby([per, treatment]).transform("sum")
    usual = 2 * blocks >= blocks.groupby(per).transform("max")
    needed = usual.groupby([per, treatment]).first().groupby(per).sum()
    present = (usable & usual).groupby(block).transform("sum")
    complete = usual & (present == needed[weight.index.get_level_values(per)].to_numpy())
    means = values.groupby(cells).sum().div(weight.where(complete).to_numpy(), axis=0)
    return weight.index.to_frame(index=False), means.reset_index(drop=True)
