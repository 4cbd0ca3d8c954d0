"""From estimates to a table of gaps: p-values, what could have been detected, and verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from biasaudit.errors import InputError, check_fraction
from biasaudit.stats.multiplicity import Correction, adjust_p
from biasaudit.stats.power import detectable_gap
from biasaudit.stats.sandwich import Estimate, Floats, stacked

GAP, NO_GAP, TOO_LITTLE = "gap", "no gap detected", "not enough data"
BEYOND, WITHIN = "beyond the margin", "within the margin"


class Contrast(NamedTuple):
    labels: tuple[Any, ...]
    estimate: Estimate
    reason: str  # why a figure is missing, or ""


class PValues(NamedTuple):
    """Before any correction: against no gap, and that a gap is within or beyond the margin."""

    gap: Floats
    within: Floats
    beyond: Floats


@dataclass(frozen=True)
class DecisionRule:
    """The standard of evidence that one table of gaps is held to."""

    confidence: float = 0.95
    correction: Correction = "holm"
    margin: float | None = None

    def __post_init__(self) -> None:
        check_fraction("confidence", self.confidence)
        adjust_p([], self.correction)
        if self.margin is not None and not 0 < self.margin < np.inf:
            raise InputError(f"margin must be above 0, in the value's units; got {self.margin}.")

    @property
    def alpha(self) -> float:
        return 1 - self.confidence

    def p_values(self, estimates: Sequence[Estimate] | Floats) -> PValues:
        """The margin gets two one-sided tests (Schuirmann, 1987), and the reverse claim."""
        each = stacked(estimates)
        margin = self.margin or 0
        within = np.maximum(each.p_above(-margin), each.negated.p_above(-margin))
        return PValues(each.p, within, each.p_beyond(margin))

    def p_values_of_rises(self, estimates: Sequence[Estimate]) -> tuple[Floats, Floats]:
        """One-sided: that each is below the margin, and that it is above it."""
        each = stacked(estimates)
        margin = self.margin or 0
        exact = np.where(np.isnan(each.se), each.exact_p / 2, np.nan)
        return (
            np.fmin(each.negated.p_above(-margin), np.where(each.value < margin, exact, np.nan)),
            np.fmin(each.p_above(margin), np.where(each.value > margin, exact, np.nan)),
        )

    def verdicts(self, p_adjusted: Floats) -> NDArray[Any]:
        tested = np.where(p_adjusted < self.alpha, GAP, NO_GAP)
        return np.where(np.isnan(p_adjusted), TOO_LITTLE, tested)

    def margin_verdicts(self, p_within: Floats, p_beyond: Floats) -> NDArray[Any]:
        shown = [p_beyond < self.alpha, p_within < self.alpha]
        return np.select(shown, [BEYOND, WITHIN], TOO_LITTLE)

    def judge(
        self, contrasts: list[Contrast], labels: list[str], name: str = "gap"
    ) -> pd.DataFrame:
        """Tabulate contrasts as one family of tests."""
        estimates = [contrast.estimate for contrast in contrasts]
        each = stacked(estimates)
        value, se, df, *_ = each
        low, high = each.interval(self.confidence)
        p = self.p_values(estimates)
        p_adjusted = adjust_p(p.gap, self.correction)
        tests = 1 if self.correction == "none" else max(int(np.isfinite(p.gap).sum()), 1)
        columns: dict[str, Any] = {
            **{label: [c.labels[i] for c in contrasts] for i, label in enumerate(labels)},
            name: value,
            "se": se,
            "df": df,
            "ci_low": low,
            "ci_high": high,
            "p": p.gap,
            "p_adjusted": p_adjusted,
            "detectable": detectable_gap(se, df, self.alpha / tests),
            "verdict": self.verdicts(p_adjusted),
        }
        if self.margin is not None:
            beyond = adjust_p(p.beyond, self.correction)
            verdict = self.margin_verdicts(p.within, beyond)
            columns |= {"p_within": p.within, "p_beyond": beyond, "margin_verdict": verdict}
        return pd.DataFrame({**columns, "reason": [contrast.reason for contrast in contrasts]})
