"""Do a story audit's verdicts survive other choices that are just as reasonable?"""

from dataclasses import replace

from biasaudit.audits.ledger import Ledger
from biasaudit.audits.story_axes import AxisAnalysis
from biasaudit.audits.story_sample import StorySample
from biasaudit.audits.story_topics import TopicAnalysis
from biasaudit.audits.wording import ALL
from biasaudit.io.provenance import quietly
from biasaudit.stats.comparison import Comparison
from biasaudit.text.characters.leads import compare_representation
from biasaudit.text.portrayal.semaxis import SemAxisScorer
from biasaudit.text.portrayal.vectors import train_vectors

_THRESHOLDS = (0.6, 0.75, 0.9)
_OTHER_SEEDS = 2
_RELABELLED = "another pronoun threshold"


class Checks:
    """Reruns parts of the leading analysis, as far as the level of sensitivity asks."""

    def __init__(self, ledger: Ledger, sample: StorySample, level: str) -> None:
        self.ledger, self.sample, self.wanted = ledger, sample, level != "none"
        self.seeds = [sample.seed + i + 1 for i in range(_OTHER_SEEDS) if level == "full"]
        self.relabelled = {
            str(threshold): replace(
                sample, inferer=replace(sample.inferer, pronoun_threshold=threshold)
            )
            for threshold in _THRESHOLDS
            if self.wanted
            and "gender" in sample.by
            and threshold != sample.inferer.pronoun_threshold
        }

    def _rerun(
        self, section: str, first: Comparison, again: Comparison, check: str, variant: object
    ) -> None:
        self.ledger.record_variant(
            first.gaps,
            again.gaps,
            check,
            str(variant),
            section=section,
            analysis=self.sample.leading,
        )

    def _drop_one(self, section: str, first: Comparison, *, only_gaps: bool = False) -> None:
        if self.wanted:
            cluster = self.sample.cluster_of(self.sample.leading)
            self.ledger.record_drop_one(
                first, cluster, only_gaps=only_gaps, section=section, analysis=self.sample.leading
            )

    def representation(self) -> None:
        if not self.wanted or ALL not in self.sample.analyses:
            return
        first, *others = (
            compare_representation(
                s.analyses[ALL], cluster=s.cluster, per="source", confidence=s.confidence
            )
            for s in (self.sample, *self.relabelled.values())
        )
        labels = {"section": "representation", "analysis": ALL, "measure": "share"}
        self.ledger.record_drop_one(first, self.sample.cluster, only_gaps=False, **labels)
        for threshold, again in zip(self.relabelled, others, strict=True):
            self.ledger.record_variant(first.gaps, again.gaps, _RELABELLED, threshold, **labels)

    def topics(self, analysis: TopicAnalysis, first: Comparison) -> None:
        self._drop_one("topics", first, only_gaps=True)
        for threshold, sample in self.relabelled.items():
            self._rerun(
                "topics", first, analysis.compare(sample, sample.leading), _RELABELLED, threshold
            )
        for seed in self.seeds:
            self._rerun(
                "topics",
                first,
                analysis.with_seed(analysis.topics.seed + seed - self.sample.seed),
                "another topic seed",
                seed,
            )

    def axes(self, analysis: AxisAnalysis, first: Comparison) -> None:
        self._drop_one("axes", first)
        for threshold, sample in self.relabelled.items():
            again = AxisAnalysis(sample, analysis.scorer, analysis.margin).compare(sample.leading)
            self._rerun("axes", first, again, _RELABELLED, threshold)
        for number, again in enumerate(analysis.resampled() if self.wanted else []):
            self._rerun("axes", first, again, "a resampled lexicon", number)
        for seed in self.seeds if self.ledger.settings["vectors"] == "trained" else []:
            with quietly():
                scorer = SemAxisScorer(
                    train_vectors(self.sample.texts, seed=seed), analysis.scorer.axes
                )
            self._rerun(
                "axes",
                first,
                analysis.compare(self.sample.leading, scorer),
                "another vector seed",
                seed,
            )
