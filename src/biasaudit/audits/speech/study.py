"""The scored utterances of one audit, and their design."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from biasaudit.audits.columns import plain_and_adjusted
from biasaudit.audits.core.design import Analysis, Design
from biasaudit.audits.settings import Settings
from biasaudit.audits.speech.likeness import unlike_sets
from biasaudit.io import frames
from biasaudit.speech.rates import Rates
from biasaudit.speech.runaway import runs_away
from biasaudit.speech.scoring import Pairs, pairs_of
from biasaudit.speech.tokens import METRICS, Metric
from biasaudit.speech.wer import ONLY_SYSTEM, WERComparator, rates_of, strata_of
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
    runs: str | None  # the column that tells one system's training runs apart
    unlike: dict[Any, str]  # for each system that was not tested as the baseline was, how not

    @property
    def metric(self) -> Metric:
        return METRICS[self.rates.tokens]

    @property
    def exploring(self) -> Design:
        """The design of a measure that explains the error rate, and asks nothing of its own."""
        leading = self.design.leading
        against = REST if leading.against is None else leading.against
        return self.design.exploring(replace(leading, against=against, differences_in=()))

    @property
    def untracked(self) -> Design:
        """The design of a further measure, whose changes from the baseline are not followed."""
        return replace(self.design, tracks_changes=False)

    @cached_property
    def runaway(self) -> "pd.Series | None":
        if self.word_pairs is None:
            return None
        return pd.Series(runs_away(self.word_pairs), self.rates.scored.index, name="runaway")

    @cached_property
    def settings(self) -> dict[str, Any]:
        settings = {
            name: value
            for name, value in vars(self.comparator).items()
            if name not in ("margin", "cluster")
        }
        chosen = {
            name: getattr(self.rates, name) for name in ("by", "unit", "normalizer", "tokens")
        }
        leading = self.design.leading
        return (
            settings
            | chosen
            | {
                "adjust": leading.adjust,
                "leading": leading.name,
                "plan_for": self.plan_for,
                "runs": self.runs,
                "cluster": leading.clusters if leading.clusters[1:] else leading.cluster,
            }
        )

    @cached_property
    def word_pairs(self) -> Pairs | None:
        """The transcripts in words or mixed tokens, even where characters were scored."""
        tokenizer = self.rates.tokenizer
        if tokenizer is None or tokenizer.kind != "character":
            return self.rates.pairs
        return pairs_of(self.rates.scored, replace(tokenizer, kind="mixed"))

    def in_system(self, system: object) -> str:
        """The words that name a system in a sentence, where there are several."""
        return f" in {system}" if self.design.leading.strata.nunique() > 1 else ""


def metric_of(settings: Settings) -> Metric:
    """Release 0.1 scored only words, and stored no kind of token."""
    return METRICS[settings.get("tokens", "word")]


def _rates_of_runs(comparator: WERComparator, utterances: pd.DataFrame, runs: str) -> Rates:
    """Each run is scored as a system of its own, and then put back with its system's others."""
    frames.require_filled(utterances, runs, "Give every row its run.")
    systems = utterances.get("system", pd.Series(ONLY_SYSTEM, utterances.index))
    each = systems.astype(str) + ", " + utterances[runs].astype(str)
    rates = rates_of(comparator, utterances.assign(system=each))
    columns = rates.columns.assign(**{runs: each.array})
    return replace(rates, scored=rates.scored.assign(system=systems.array), columns=columns)


def speech_study(
    comparator: WERComparator,
    utterances: pd.DataFrame,
    *,
    checks: bool = False,
    plan_for: float | None = None,
    baseline: str | None = None,
    runs: str | None = None,
) -> SpeechStudy:
    in_bins, trend = binned(utterances, frames.as_list(comparator.by), comparator.groups)
    clusters = frames.as_list(comparator.cluster)
    if runs:
        rates = _rates_of_runs(comparator, in_bins, runs)
        clusters = [*(clusters or ["id"]), runs]
    else:
        rates = rates_of(comparator, in_bins)
    unlike = {} if baseline is None else unlike_sets(rates.scored, baseline)
    everything = Analysis(
        "",
        rates.columns.reindex(rates.kept.index),
        strata_of(rates),
        rates.by,
        clusters,
        comparator.groups,
        frames.as_list(comparator.adjust),
        comparator.against,
        trend=trend,
        unlike=list(unlike),
        population=strata_of(rates).to_frame("stratum").assign(group=rates.counts.group),
    )
    design = Design(
        plain_and_adjusted(everything),
        DecisionRule(comparator.confidence, comparator.correction),
        comparator.weight,
        baseline=baseline,
        pools=False,
        tracks_changes=baseline is not None,
        checks=checks,
    )
    plan_for = plan_for or comparator.margin or _GAP_TO_PLAN_FOR
    return SpeechStudy(comparator, utterances, rates, design, plan_for, runs, unlike)
