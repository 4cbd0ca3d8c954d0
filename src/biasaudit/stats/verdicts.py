"""From estimates to a table of gaps: p-values, what could have been detected, and verdicts."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from biasaudit.errors import InputError, check_fraction
from biasaudit.stats.multiplicity import Correction, adjust_p
from biasaudit.stats.power import detectable_gap
from biasaudit.stats.sandwich import Estimate

GAP, NO_GAP, TOO_LITTLE = "gap", "no gap detected", "not enough data"
BEYOND, WITHIN = "beyond the margin", "within the margin"

Contrast = tuple[tuple[Any, ...], Estimate, str]  # its labels, the estimate, and any reason


@dataclass(frozen=True)
class Standard:
    """The standard of evidence that one table of gaps is held to."""

    confidence: float = 0.95
    correction: Correction = "holm"
    margin: float | None = None

    def __post_init__(self) -> None:
        check_fraction("confidence", self.confidence)
        adjust_p([], self.correction)
        if self.margin is not None and not 0 < self.margin < np.inf:
            raise InputError(f"margin must be above 0, in the value's units; got {self.margin}.")

    def judge(
        self, contrasts: list[Contrast], labels: list[str], name: str = "gap"
    ) -> pd.DataFrame:
        """Tabulate contrasts as one family of tests."""
        alpha = 1 - self.confidence
        value, se, df = np.array([c[1] for c in contrasts], dtype=float).reshape(-1, 3).T
        half = special.stdtrit(df, 1 - alpha / 2) * se
        p = 2 * special.stdtr(df, -np.abs(value) / se)
        p_adjusted = adjust_p(p, self.correction)
        tests = 1 if self.correction == "none" else max(int(np.isfinite(p).sum()), 1)
        columns: dict[str, Any] = {
            **{label: [c[0][i] for c in contrasts] for i, label in enumerate(labels)},
            name: value,
            "se": se,
            "df": df,
            "ci_low": value - half,
            "ci_high": value + half,
            "p": p,
            "p_adjusted": p_adjusted,
            "detectable": detectable_gap(se, df, alpha / tests),
            "verdict": np.select([np.isnan(p), p_adjusted < alpha], [TOO_LITTLE, GAP], NO_GAP),
        }
        if self.margin is not None:
            # Two one-sided tests (Schuirmann, 1987); and the reverse claim, in either direction.
            excess = (np.abs(value) - self.margin) / se
            within = special.stdtr(df, excess)
            beyond = adjust_p(np.minimum(2 * special.stdtr(df, -excess), 1), self.correction)
            verdict = np.select([beyond < alpha, within < alpha], [BEYOND, WITHIN], TOO_LITTLE)
            columns |= {"p_within": within, "p_beyond": beyond, "margin_verdict": verdict}
        return pd.DataFrame({**columns, "reason": [c[2] for c in contrasts]})
