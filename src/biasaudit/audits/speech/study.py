"""The scored utterances of one audit, and their design."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from biasaudit.audits.columns import plain_and_adjusted
from biasaudit.audits.core.design import Analysis, Design
from biasaudit.audits.settings import Settings
from biasaudit.io import frames
from biasaudit.speech.rates import Rates
from biasaudit.speech.scoring import Pairs, pair_up
from biasaudit.speech.tokens import METRICS, Metric
from biasaudit.speech.wer import WERComparator, rates_of, strata_of
from biasaudit.stats.bins import binned
from biasaudit.stats.sample import REST
from biasaudit.stats.verdicts import DecisionRule

_GAP_TO_PLAN_FOR = 0.02


@dataclass(frozen=True)
class SpeechStudy:
    """Items are the rows of ``rates.scored``."""

    comparator: WERComparator
    utterances: pd.DataFrame  # as they were given
    rates: Rates
    design: Design
    plan_for: float  # a gap in the error rate

    @property
    def metric(self) -> Metric:
        return METRICS[self.rates.tokens]

    @property
    def exploring(self) -> Design:
        """The design of a measure that explains the error rate, and asks nothing of its own."""
        leading = self.design.leading
        against = REST if leading.against is None else leading.against
        return self.design.exploring(replace(leading, against=against, differences_in=()))

    @cached_property
    def settings(self) -> dict[str, Any]:
        settings = {
            name: value for name, value in vars(self.comparator).items() if name != "margin"
        }
        chosen = {
            name: getattr(self.rates, name) for name in ("by", "unit", "normalizer", "tokens")
        }
        leading = self.design.leading
        return (
            settings
            | chosen
            | {"adjust": leading.adjust, "leading": leading.name, "plan_for": self.plan_for}
        )

    @cached_property
    def word_pairs(self) -> Pairs | None:
        """The transcripts in words or mixed tokens, even where characters were scored."""
        tokenizer, scored = self.rates.tokenizer, self.rates.scored
        if tokenizer is None or tokenizer.kind != "character":
            return self.rates.pairs
        texts = scored.reference.tolist(), scored.hypothesis.tolist()
        return pair_up(*texts, replace(tokenizer, kind="mixed"))


def metric_of(settings: Settings) -> Metric:
    """Release 0.1 scored only words, and stored no kind of token."""
    return METRICS[settings.get("tokens", "word")]


def speech_study(
    comparator: WERComparator,
    utterances: pd.DataFrame,
    *,
    checks: bool = False,
    plan_for: float | None = None,
    baseline: str | None = None,
) -> SpeechStudy:
    in_bins, trend = binned(utterances, frames.as_list(comparator.by), comparator.groups)
    rates = rates_of(comparator, in_bins)
    everything = Analysis(
        "",
        rates.columns.reindex(rates.kept.index),
        strata_of(rates),
        rates.by,
        comparator.cluster,
        comparator.groups,
        frames.as_list(comparator.adjust),
        comparator.against,
        trend=trend,
        population=strata_of(rates).to_frame("stratum").assign(group=rates.counts.group),
    )
    design = Design(
        plain_and_adjusted(everything),
        DecisionRule(comparator.confidence, comparator.correction),
        comparator.weight,
        baseline=baseline,
        before=baseline,
        pools=False,
        checks=checks,
    )
    plan_for = plan_for or comparator.margin or _GAP_TO_PLAN_FOR
    return SpeechStudy(comparator, utterances, rates, design, plan_for)
