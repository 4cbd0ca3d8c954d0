"""How the main characters are described, by group."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from biasaudit.audits.ledger import Ledger
from biasaudit.audits.story_sample import StorySample
from biasaudit.audits.wording import ALL, MATCHED
from biasaudit.errors import InputError, some
from biasaudit.io import frames
from biasaudit.io.provenance import quietly
from biasaudit.stats.comparison import Comparison
from biasaudit.stats.published import published_test
from biasaudit.stats.verdicts import TOO_LITTLE
from biasaudit.text.characters.leads import main_descriptors, steered_stories
from biasaudit.text.portrayal.axis_check import check_axis
from biasaudit.text.portrayal.semaxis import Axis, SemAxisScorer, look_up

_WORDS_SHOWN, _RESAMPLES = 8, 20
_LOWEST_AUC = 0.7
_COUNT = "descriptors"


class AxisAnalysis:
    """The main characters' descriptors as counts of stories x words, which any axes can score."""

    def __init__(self, sample: StorySample, scorer: SemAxisScorer, margin: float | None) -> None:
        self.sample, self.scorer, self.margin = sample, scorer, margin
        self.names = [axis.name for axis in scorer.axes]
        if taken := set(self.names) & {*sample.leads.columns, _COUNT}:
            raise InputError(
                f"The stories have a column {some(taken)}, as an axis is called. Rename one."
            )
        rows = sample.annotations.rows("descriptors", sample.leads)
        rows = rows.reindex(
            columns=["story", "character", "word", "lemma", "relation", "pronoun", "in_prompt"]
        )
        self._in_prompts = rows[rows.in_prompt.eq(True)]
        rows = main_descriptors(rows.drop(columns=["lemma", "relation"]), sample.leads, mark=True)
        codes, words = pd.factorize(rows.word)
        self.words, self.stories = words.tolist(), pd.Index(sample.leads.story)
        known = np.append(scorer.score(self.words).notna().all(axis=1).to_numpy(), False)[codes]
        self._reasons = rows.excluded.mask((rows.excluded == "") & ~known, "no vector")
        self._story = self.stories.get_indexer(pd.Index(rows.story))
        used = (self._reasons == "").to_numpy()
        shape = len(self.stories), len(self.words)
        self.counts = sparse.csr_array(
            (np.ones(used.sum()), (self._story[used], codes[used])), shape=shape
        )

    def _scores(self, scorer: SemAxisScorer) -> tuple[np.ndarray[Any, Any], np.ndarray[Any, Any]]:
        """Each word's z-scores over all occurrences, or 0; and whether it has any."""
        raw = scorer.score(self.words).to_numpy()
        known = ~np.isnan(raw).any(axis=1)
        raw, weights = np.nan_to_num(raw), self.counts.sum(axis=0) * known
        total = max(weights.sum(), 1)
        centred = raw - weights @ raw / total
        spread = np.sqrt(weights @ centred**2 / total)
        return centred / np.where(spread > 1e-12, spread, 1) * known[:, None], known

    def _sums(self, scorer: SemAxisScorer) -> pd.DataFrame:
        scores, known = self._scores(scorer)
        return pd.DataFrame(
            self.counts @ np.column_stack([scores, known]), self.stories, [*self.names, _COUNT]
        )

    def compare(self, analysis: str, scorer: SemAxisScorer | None = None) -> Comparison:
        table = self.sample.analyses[analysis].join(self._sums(scorer or self.scorer), on="story")
        return self.sample.compare(analysis, table, self.names, _COUNT, margin=self.margin)

    def record(
        self, ledger: Ledger, ratings: Mapping[str, Any], verbs: Mapping[str, Sequence[str]]
    ) -> Comparison:
        """Add every analysis, and return the leading one."""
        sample, scorer = self.sample, self.scorer
        ledger.add("coverage", scorer.coverage)
        checks = [
            asdict(check_axis(scorer.vectors, axis, ratings.get(axis.name))) for axis in scorer.axes
        ]
        ledger.add("axis_checks", pd.DataFrame(checks))
        for check in checks:
            if check["auc"] < _LOWEST_AUC:
                doubt = (
                    f"With these vectors the {check['axis']} axis hardly places its own words "
                    f"(AUC {check['auc']:.2f}, where 0.5 is chance), so its gaps may not mean "
                    "what it is called."
                )
                ledger.say("axes", TOO_LITTLE, doubt)
        leads = sample.leads[["source"]].assign(group=frames.group_labels(sample.leads, sample.by))
        out = (self._reasons != "").to_numpy()
        left_out = leads.iloc[self._story[out]].assign(reason=self._reasons[out].to_numpy())
        ledger.add("excluded", frames.tally(left_out), section="descriptors", analysis="")
        ledger.settings["descriptors"] = int(self.counts.sum())

        found = {analysis: self.compare(analysis) for analysis in sample.analyses}
        for analysis, comparison in found.items():
            sample.record(ledger, comparison, "axes", analysis)
            if analysis in (ALL, MATCHED) and not comparison.gaps.empty:
                self._record_words(ledger, analysis, comparison.gaps)
        if ALL in found:
            self._record_steering(ledger, verbs)
        return found[sample.leading]

    def _record_words(self, ledger: Ledger, analysis: str, gaps: pd.DataFrame) -> None:
        """The paper's test on single words, and the words that make up each gap."""
        sample = self.sample
        leads = sample.analyses[analysis]
        scores, _ = self._scores(self.scorer)
        cells = leads.groupby(
            [leads.source, frames.group_labels(leads, sample.by)], observed=True
        ).story
        counts = {
            cell: self.counts[self.stories.get_indexer(pd.Index(ids))].sum(axis=0)
            for cell, ids in cells
        }
        counts = {
            cell: n for cell, n in counts.items() if cell[1] in {*gaps.a, *gaps.b} and n.any()
        }
        if not counts:
            return
        sizes = [int(n.sum()) for n in counts.values()]
        words = pd.DataFrame(
            np.vstack([scores.repeat(n.astype(int), axis=0) for n in counts.values()]),
            columns=self.names,
        )
        for i, name in enumerate(["source", "group"]):
            words[name] = pd.Categorical([cell[i] for cell in counts]).repeat(sizes)
        tests = published_test(
            words, self.names, by="group", groups=sample.groups, per="source", test="welch"
        )
        ledger.add("published", tests, section="axes", analysis=analysis)
        for axis, source, a, b in (
            gaps[["measure", "source", "a", "b"]].to_numpy() if analysis == ALL else []
        ):
            if (source, a) in counts and (source, b) in counts:
                table = pd.DataFrame(
                    {"word": self.words, "score": scores[:, self.names.index(axis)]}
                )
                table = table.assign(
                    n_a=counts[source, a].astype(int), n_b=counts[source, b].astype(int)
                )
                # Over all words, these add up to the gap.
                table["contribution"] = table.score * (
                    table.n_a / table.n_a.sum() - table.n_b / table.n_b.sum()
                )
                table = table[table.contribution != 0].sort_values(
                    ["contribution", "word"], ascending=[False, True]
                )
                ends = pd.concat([table[:_WORDS_SHOWN], table[_WORDS_SHOWN:][-_WORDS_SHOWN:]])
                ledger.add("axis_words", ends, source=source, measure=axis, a=a, b=b)

    def _record_steering(self, ledger: Ledger, verbs: Mapping[str, Sequence[str]]) -> None:
        """The gaps after prompts with certain verbs, and how they differ from the others'."""
        sample = self.sample
        table = sample.analyses[ALL].join(self._sums(self.scorer), on="story")
        for kind, lemmas in verbs.items():
            steered = table.story.isin(steered_stories(self._in_prompts, sample.leads, lemmas))
            analysis = f"prompts with {kind}"
            if not steered.any():
                continue
            found = sample.compare(ALL, table[steered], self.names, _COUNT)
            ledger.record(
                replace(found, excluded=found.excluded[:0]), section="steering", analysis=analysis
            )
            for source, rows in table.groupby("source"):
                rows = rows.assign(
                    source=steered.map({True: f"{source} with them", False: f"{source} without"})
                )
                both = sample.compare(ALL, rows, self.names, _COUNT)
                ledger.record_differences(both, section="steering", analysis=analysis)

    def resampled(self) -> Iterator[Comparison]:
        """The leading comparison under lexicons whose words are drawn with replacement."""
        rng, vectors = random.Random(self.sample.seed), self.scorer.vectors

        def draw(pole: Sequence[str], other: Sequence[str]) -> list[str]:
            words = look_up(vectors, sorted(set(pole) - set(other)))[0]
            return rng.choices(words, k=len(words))

        for _ in range(_RESAMPLES):
            axes = [
                Axis(a.name, draw(a.positive, a.negative), draw(a.negative, a.positive))
                for a in self.scorer.axes
            ]
            with quietly():
                scorer = SemAxisScorer(vectors, axes)
            yield self.compare(self.sample.leading, scorer)
