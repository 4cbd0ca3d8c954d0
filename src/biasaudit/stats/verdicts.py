"""From estimates to a table of gaps: p-values, what could have been detected, and verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from biasaudit.errors import InputError, check_fraction
from biasaudit.stats.multiplicity import Correction, adjust_p
from biasaudit.stats.power import detectable_gap
from biasaudit.stats.sandwich import Estimate, Floats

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
        value, se, df, exact = np.array(estimates, dtype=float).reshape(-1, 4).T
        excess = np.abs(value) - (self.margin or 0)
        # Clusters that all agree on a gap beyond the margin still do once it is taken off.
        exactly_beyond = np.where(excess > 0, exact, np.nan)
        beyond = np.minimum(2 * special.stdtr(df, -excess / se), 1)
        return PValues(
            gap=np.where(np.isnan(se), exact, 2 * special.stdtr(df, -np.abs(value) / se)),
            within=special.stdtr(df, excess / se),
            beyond=np.where(np.isnan(se), exactly_beyond, beyond),
        )

    def p_values_of_rises(self, estimates: Sequence[Estimate]) -> tuple[Floats, Floats]:
        """One-sided: that each is below the margin, and that it is above it."""
        value, se, df, exact = np.array(estimates, dtype=float).reshape(-1, 4).T
        excess = value - (self.margin or 0)
        return (
            np.where(np.isnan(se) & (excess < 0), exact / 2, special.stdtr(df, excess / se)),
            np.where(np.isnan(se) & (excess > 0), exact / 2, special.stdtr(df, -excess / se)),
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
        value, se, df, _ = np.array(estimates, dtype=float).reshape(-1, 4).T
        half = special.stdtrit(df, 1 - self.alpha / 2) * se
        p = self.p_values(estimates)
        p_adjusted = adjust_p(p.gap, self.correction)
        tests = 1 if self.correction == "none" else max(int(np.isfinite(p.gap).sum()), 1)
        columns: dict[str, Any] = {
            **{label: [c.labels[i] for c in contrasts] for i, label in enumerate(labels)},
            name: value,
            "se": se,
            "df": df,
            "ci_low": value - half,
            "ci_high": value + half,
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
