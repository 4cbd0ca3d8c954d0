"""The scored utterances of one audit, and the design that they allow."""

from dataclasses import dataclass

import pandas as pd

from biasaudit.audits.design import Analysis, Design, binned, plain_and_adjusted
from biasaudit.io import frames
from biasaudit.speech.rates import Rates
from biasaudit.speech.wer import ONLY_SYSTEM, WERComparator, normalizer_used, rates_of, strata_of

_GAP_TO_PLAN_FOR = 0.02


@dataclass(frozen=True)
class SpeechStudy:
    """Items are the rows of ``rates.scored``."""

    comparator: WERComparator
    utterances: pd.DataFrame  # as they were given
    rates: Rates
    normalizer: str | None  # None where counts were given
    design: Design
    plan_for: float  # a gap in the error rate


def speech_study(
    comparator: WERComparator, utterances: pd.DataFrame, *, checks: bool, plan_for: float | None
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
    return SpeechStudy(
        comparator, utterances, rates, normalizer_used(comparator, utterances), design, plan_for
    )
