"""How an audit's numbers are put into words."""

import math
from dataclasses import dataclass

from biasaudit.stats.verdicts import GAP, NO_GAP, TOO_LITTLE

ALL, MATCHED, COUNTERFACTUAL = "all stories", "matched stories", "counterfactual prompts"
UNADJUSTED, ADJUSTED = "unadjusted", "adjusted"


@dataclass(frozen=True)
class Scale:
    """How the values of one kind of measure are written."""

    factor: float
    level_unit: str
    gap_unit: str
    digits: int

    def _number(self, value: float, sign: str = "") -> str:
        return f"{value * self.factor:{sign}.{self.digits}f}".replace("-", "−")

    def level(self, value: float) -> str:
        return self._number(value) + self.level_unit if math.isfinite(value) else "no estimate"

    def size(self, value: float) -> str:
        return self._number(value) + self.gap_unit

    def gap(self, value: float, low: float, high: float, confidence: float) -> str:
        """A gap with its interval, if it has one.

        >>> PERCENT.gap(-0.0256, -0.058, 0.006, 0.95)
        '−2.56 points (95% interval −5.80 to +0.60)'
        """
        ends = f"{self._number(low, '+')} to {self._number(high, '+')}"
        interval = f" ({100 * confidence:g}% interval {ends})" if math.isfinite(low) else ""
        return self._number(value, "+") + self.gap_unit + interval


PERCENT = Scale(100, "%", " points", 2)
DEVIATIONS = Scale(1, "", " SD", 3)


def scale_of(section: str) -> Scale:
    return DEVIATIONS if section in ("axes", "steering") else PERCENT


def p_text(p: float) -> str:
    """A p-value to two figures.

    >>> p_text(0.00581), p_text(1e-9)
    ('p = 0.0058', 'p < 0.0001')
    """
    return "p < 0.0001" if p < 1e-4 else f"p = {p:#.2g}"


def overall_test(p: float, reason: str, groups: str, confidence: float) -> tuple[str, str]:
    """The verdict of a test of several groups at once, and a clause that says it."""
    if math.isnan(p):
        return TOO_LITTLE, f"{groups} cannot be tested together ({reason})"
    if p < 1 - confidence:
        return GAP, f"{groups} differ ({p_text(p)})"
    return NO_GAP, f"no difference was detected among {groups} ({p_text(p)})"


def listed(items: object) -> str:
    """Items as a phrase.

    >>> listed(["age", "accent", "words"]), listed(["age"])
    ('age, accent and words', 'age')
    """
    words = [str(item) for item in items] if isinstance(items, list | tuple) else [str(items)]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
