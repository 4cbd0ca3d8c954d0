"""How an audit's numbers are put into words."""

import math
from dataclasses import dataclass

from biasaudit.stats.verdicts import TOO_LITTLE

ALL, MATCHED, COUNTERFACTUAL = "all stories", "matched stories", "counterfactual prompts"
UNADJUSTED, ADJUSTED, BY_PRONOUNS = "unadjusted", "adjusted", "labelled by pronouns"
SMALL, INCONCLUSIVE = "small at most", "inconclusive"
EFFECT, NO_EFFECT = "effect", "no effect detected"
MAIN_ANALYSES = (ALL, COUNTERFACTUAL, UNADJUSTED, ADJUSTED)


@dataclass(frozen=True)
class Unit:
    """How the values of a measure are written."""

    factor: float
    of_levels: str
    of_gaps: str
    digits: int | None  # after the point; None for three significant ones

    def number(self, value: float, sign: str = "") -> str:
        value *= self.factor
        digits = self.digits
        if digits is None:
            magnitude = math.floor(math.log10(abs(value))) if 1e-9 < abs(value) < math.inf else 0
            digits = max(2 - magnitude, 0)
        return f"{value:{sign},.{digits}f}".replace("-", "−")

    def level(self, value: float) -> str:
        return self.number(value) + self.of_levels if math.isfinite(value) else "no estimate"

    def size(self, value: float) -> str:
        return self.number(value) + self.of_gaps

    def label(self, text: str, *, gap: bool = False) -> str:
        """The label of a figure's axis or a table's column."""
        name = (self.of_gaps if gap else self.of_levels or self.of_gaps).strip()
        return f"{text} ({name})" if name else text

    def gap(self, value: float, low: float, high: float, confidence: float) -> str:
        """A gap with its interval, if it has one.

        >>> PERCENT.gap(-0.0256, -0.058, 0.006, 0.95)
        '−2.56 points (95% interval −5.80 to +0.60)'
        """
        ends = f"{self.number(low, '+')} to {self.number(high, '+')}"
        interval = f" ({100 * confidence:g}% interval {ends})" if math.isfinite(low) else ""
        return self.number(value, "+") + self.of_gaps + interval


PERCENT = Unit(100, "%", " points", 2)


def unit_of(name: str) -> Unit:
    """What a measure's `unit` stands for.

    >>> unit_of("seconds").level(0.01234), unit_of("").size(1234.5)
    ('0.0123 seconds', '1,234')
    """
    suffix = f" {name}".rstrip()
    return {"%": PERCENT, "SD": Unit(1, "", " SD", 3)}.get(name, Unit(1, suffix, suffix, None))


def opening(subject: str, who: str = "") -> str:
    """The start of a sentence on one source or system.

    >>> opening("Share of dialogue", "gpt2"), opening("BLEU", "gpt2"), opening("topics")
    ('gpt2, share of dialogue', 'gpt2, BLEU', 'Topics')
    """
    if not who:
        return subject[0].upper() + subject[1:]
    return f"{who}, {lowered(subject)}"


def lowered(title: str) -> str:
    """A title within a sentence. An acronym keeps its capitals."""
    return title[0].lower() + title[1:] if title[1:2].islower() else title


def scope(analysis: str, adjust: list[str]) -> str:
    """The words that say which analysis a sentence is of."""
    if analysis == ADJUSTED:
        return f" (adjusted for {listed(adjust)})"
    return "" if analysis in (ALL, UNADJUSTED) else f" ({analysis})"


def p_text(p: float) -> str:
    """A p-value to two figures.

    >>> p_text(0.00581), p_text(1e-9)
    ('p = 0.0058', 'p < 0.0001')
    """
    return "p < 0.0001" if p < 1e-4 else f"p = {p:#.2g}"


def slope_verdict(p: float, confidence: float) -> str:
    if math.isnan(p):
        return TOO_LITTLE
    return EFFECT if p < 1 - confidence else NO_EFFECT


def listed(items: object) -> str:
    """Items as a phrase.

    >>> listed(["age", "accent", "words"]), listed(["age"])
    ('age, accent and words', 'age')
    """
    words = [str(item) for item in items] if isinstance(items, list | tuple) else [str(items)]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
