"""Whether a gap widens from one stratum to another on the same clusters, as it may in noise."""

import math
from typing import Any

import numpy as np
import pandas as pd

from biasaudit.stats.changes import NARROWED, SAME, WIDENED
from biasaudit.stats.multiplicity import adjust_p
from biasaudit.stats.pairs import Pair
from biasaudit.stats.sandwich import Estimate
from biasaudit.stats.verdicts import TOO_LITTLE, DecisionRule

SHIFTED = "shifted"  # the gap changed, but may have changed its sign and not its size


def widening(pair: Pair, confidence: float) -> list[dict[str, Any]]:
    """A row for the gap and one for the ratio, from a pair in two strata: before and after."""
    sample, a, b = pair
    cells = [sample.cell_at(stratum, group) for stratum in (0, 1) for group in (a, b)]
    levels = np.array([sample.level({cell: 1}) for cell in cells])

    def row(scale: str, values: Any, slopes: Any, back: Any) -> dict[str, Any]:
        """The gap grew in size if its change and the sum of both gaps have one sign."""
        estimates = []
        for signs in ([-1, 1, 1, -1], [1, -1, 1, -1]):
            linear, _ = sample.contrast(dict(zip(cells, slopes * signs, strict=True)))
            estimates.append(Estimate(values @ signs, linear.se, linear.df))
        change, both = estimates
        figures = [values[0] - values[1], values[2] - values[3], change.value]
        figures += change.interval(confidence)
        return {
            **dict(zip("ab", pair.names, strict=True)),
            "scale": scale,
            **dict(zip("before after change ci_low ci_high".split(), back(figures), strict=True)),
            "p": change.p,
            "p_size": np.maximum(change.p, both.p),
            "grew": change.value * both.value > 0,
        }

    rows = [row("difference", levels, np.ones(4), list)]
    if math.prod(levels) > 0:
        rows.append(row("ratio", np.log(levels), 1 / levels, np.exp))
    return rows


def judged(rows: pd.DataFrame, rule: DecisionRule) -> pd.DataFrame:
    """Each scale's rows are one family."""
    adjusted = rows.groupby("scale")[["p", "p_size"]].transform(adjust_p, rule.correction)
    verdict = np.select(
        [rows.p.isna(), adjusted.p >= rule.alpha, ~(adjusted.p_size < rule.alpha), rows.grew],
        [TOO_LITTLE, SAME, SHIFTED, WIDENED],
        NARROWED,
    )
    return rows.drop(columns=["p_size", "grew"]).assign(p_adjusted=adjusted.p, verdict=verdict)
