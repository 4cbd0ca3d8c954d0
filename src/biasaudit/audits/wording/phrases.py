"""How an audit's numbers are put into words."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from biasaudit.audits.core.decide import INCONCLUSIVE, SMALL
from biasaudit.audits.core.design import ADJUSTED, UNADJUSTED
from biasaudit.errors import count
from biasaudit.stats.verdicts import BEYOND, GAP, NO_GAP, TOO_LITTLE, WITHIN

ALL, MATCHED, COUNTERFACTUAL = "all stories", "matched stories", "counterfactual prompts"
BY_PRONOUNS = "labelled by pronouns"
EFFECT, NO_EFFECT = "effect", "no effect detected"
MAIN_ANALYSES = (ALL, COUNTERFACTUAL, UNADJUSTED, ADJUSTED)
# The tables keep their released strings. A reader sees the summary's three verdicts for them.
VOCABULARY = {
    BEYOND: GAP,
    WITHIN: SMALL,
    NO_GAP: INCONCLUSIVE,
    NO_EFFECT: INCONCLUSIVE,
    TOO_LITTLE: INCONCLUSIVE,
}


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

    def gap(
        self, value: float, low: float = math.nan, high: float = math.nan, confidence: float = 0
    ) -> str:
        """A gap with its interval, if it has one.

        >>> PERCENT.gap(-0.0256, -0.058, 0.006, 0.95)
        '−2.56 points (95% interval −5.80 to +0.60)'
        """
        ends = f"{self.number(low, '+')} to {self.number(high, '+')}"
        interval = f" ({100 * confidence:.4g}% interval {ends})" if math.isfinite(low) else ""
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


def qualifier(analysis: str, adjust: list[str]) -> str:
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


def listed(items: Iterable[object], most: int | None = None, noun: str = "other") -> str:
    """Items as a phrase, in which those past a limit are counted.

    >>> listed(["age", "accent", "words"]), listed("abcd", 2)
    ('age, accent and words', 'a, b and 2 others')
    """
    words = list(map(str, items))
    if most and len(words) > most + 1:
        words[most:] = [count(len(words) - most, noun)]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def overturned_by(checks: Iterable[tuple[str, bool]]) -> str:
    """The checks that a verdict did not survive.

    >>> overturned_by([("a seed", False), ("a seed", True), ("a list", False), ("a rule", True)])
    'a seed (1 of 2) and a list'
    """
    results = Counter(checks)
    return listed(
        f"{check} ({failed} of {tried})" if (tried := failed + results[check, True]) > 1 else check
        for (check, survived), failed in results.items()
        if not survived
    )


def plural(noun: str) -> str:
    irregular = {"story": "stories", "child": "children", "man": "men", "woman": "women"}
    return irregular.get(noun, noun.removesuffix("s") + "s")
