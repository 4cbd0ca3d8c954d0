"""The scored utterances of one audit, and the design that they allow."""

from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from biasaudit.audits.design import Analysis, Design, binned, plain_and_adjusted
from biasaudit.audits.section import Settings
from biasaudit.io import frames
from biasaudit.speech.rates import Rates
from biasaudit.speech.scoring import Pairs, pair_up
from biasaudit.speech.tokens import METRICS, Metric
from biasaudit.speech.wer import ONLY_SYSTEM, WERComparator, rates_of, strata_of
from biasaudit.stats.sample import REST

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
        leading = replace(self.design.leading, differences_in=())
        against = REST if self.design.against is None else self.design.against
        return replace(
            self.design,
            analyses=[leading],
            against=against,
            primary=False,
            checks=False,
            plans=False,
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
    checks: bool,
    plan_for: float | None,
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
        population=strata_of(rates).to_frame("stratum").assign(group=rates.counts.group),
    )
    design = Design(
        plain_and_adjusted(everything),
        ONLY_SYSTEM,
        baseline=baseline,
        against=comparator.against,
        confidence=comparator.confidence,
        correction=comparator.correction,
        weight=comparator.weight,
        checks=checks,
        item=("utterance", "utterances"),
        pools=False,
        trend=trend,
    )
    plan_for = plan_for or comparator.margin or _GAP_TO_PLAN_FOR
    return SpeechStudy(comparator, utterances, rates, design, plan_for)
