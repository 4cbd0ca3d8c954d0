"""What the runs of a training plan show: the effects of seeds, shares, methods and voice cover."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from biasaudit.errors import InputError, some
from biasaudit.io.provenance import note
from biasaudit.speech.plan import (
    DATA_SEED,
    EXPERIMENTS,
    MODEL_SEED,
    SEED,
    TrainingPlan,
    in_experiment,
)
from biasaudit.speech.voices import voice_distance
from biasaudit.stats.changes import Changes
from biasaudit.stats.comparison import samples_of
from biasaudit.stats.groups import compare_groups
from biasaudit.stats.power import detectable_gap
from biasaudit.stats.published import Test, published_test
from biasaudit.stats.sample import REST, Sample
from biasaudit.stats.sandwich import Estimate, Floats
from biasaudit.stats.slopes import Slope, crossed_slope


class Move(NamedTuple):
    """How far something moved the gap."""

    estimate: Estimate
    reason: str  # why it cannot be tested, if so
    seeds: int
    seed_se: float  # the standard error from the runs alone

    def detectable(self, seeds: Any, alpha: float) -> Floats:
        """The smallest move that these numbers of seeds would find with a power of 80%.

        More seeds shrink the runs' part of the variance, and leave the test speakers' as it is.
        """
        growth = seeds / self.seeds
        variance = self.estimate.se**2
        variance -= min(variance, self.seed_se**2) * (1 - 1 / growth)
        return detectable_gap(np.sqrt(variance), growth * (self.estimate.df + 1) - 1, alpha)


@dataclass(frozen=True)
class PairedRuns:
    """Runs against their baselines. The seeds and the test speakers are crossed clusters."""

    pairs: pd.DataFrame  # system, baseline, data_seed and model_seed; perhaps gap and baseline_gap
    speakers: pd.DataFrame  # system, speaker, group, errors and words
    groups: Sequence[Any]

    @property
    def _seeds(self) -> list[str]:
        """The kinds of seed that vary apart from each other."""
        kinds = [kind for kind in ("data_seed", "model_seed") if self.pairs[kind].nunique() > 1]
        together = self.pairs.data_seed.equals(self.pairs.model_seed)
        return kinds if kinds and not together else ["data_seed"]

    def _sample(self, speakers: pd.DataFrame, groups: Sequence[Any]) -> Sample:
        """The baselines are its first stratum, and the runs its second."""
        rows = pd.concat(
            self.pairs[self._seeds].assign(system=self.pairs[side], side=side).merge(speakers)
            for side in ("baseline", "system")
        )
        comparison = compare_groups(
            rows.reset_index(drop=True),
            "errors",
            denominator="words",
            by="group",
            groups=groups,
            per="side",
            cluster=["speaker", *self._seeds],
        )
        return samples_of(comparison).parts[0].sample

    def of_groups(self, confidence: float) -> pd.DataFrame:
        """Each group's rate before and after."""
        changes = Changes(self._sample(self.speakers, self.groups), confidence)
        rows = []
        for number, group in enumerate(self.groups):
            (before, after, *interval), estimate = changes.of_group(number)
            rows.append((group, before, after, after - before, *interval, estimate.p))
        table = pd.DataFrame(rows, columns="group before after change ci_low ci_high p".split())
        if self.pairs[self._seeds[0]].nunique() < 2:  # the interval would count only the speakers
            table[["ci_low", "ci_high", "p"]] = np.nan
        return table

    def of_gap(self) -> Move:
        """The first group's rate minus the others', after minus before."""
        first = self.speakers.group == self.groups[0]
        speakers = self.speakers.assign(group=np.where(first, self.groups[0], REST))
        sample = self._sample(speakers, [self.groups[0], REST])
        estimate, reason = sample.contrast({0: -1, 1: 1, 2: 1, 3: -1})
        moved = self.pairs.gap - self.pairs.baseline_gap
        by_seed = max((moved.groupby(self.pairs[kind]).mean() for kind in self._seeds), key=np.std)
        if len(by_seed) < 2:
            estimate = Estimate(estimate.value)
            reason = "too small: it has one seed, and an interval needs 2 or more"
        return Move(estimate, reason, len(by_seed), float(np.asarray(by_seed.sem())))


def of_first_method(plan: TrainingPlan, runs: pd.DataFrame) -> pd.DataFrame:
    return runs[runs.method == plan.runs.method.iloc[0]] if "method" in runs else runs


def tests_between_runs(runs: pd.DataFrame, units: pd.DataFrame) -> pd.DataFrame:
    """The paper's tests between the runs of each experiment."""
    tables = [pd.DataFrame()]
    for name in EXPERIMENTS:
        members = in_experiment(runs, name).system.tolist()
        fewest: dict[Test, int] = {"kruskal-wallis": 3, "mann-whitney": 2}
        tables += [
            published_test(units, "wer", by="system", test=test, groups=members).assign(
                experiment=name
            )
            for test, n in fewest.items()
            if len(members) >= n
        ]
    return pd.concat(tables)


def seed_spreads(runs: pd.DataFrame) -> pd.DataFrame:
    """How far the gap moves when only a seed changes."""
    repeats = {name: in_experiment(runs, name) for name in (MODEL_SEED, DATA_SEED, SEED)}
    rows = [
        (name, len(own), np.ptp(own.gap), own.gap.std(), np.ptp(own.wer))
        for name, own in repeats.items()
        if len(own) > 1
    ]
    return pd.DataFrame(rows, columns=["varied", "runs", "gap_range", "gap_sd", "wer_range"])


def share_slope(
    runs: pd.DataFrame, speakers: pd.DataFrame, first: object, confidence: float
) -> Slope:
    """The slope of the gap on the first group's share of the training set."""
    share = runs.groupby("training_set").share.first()
    cells = speakers[speakers.system.isin(runs.system)]
    errors, words = (
        cells.pivot_table(name, "training_set", ["group", "speaker"]).loc[share.index]
        for name in ("errors", "words")
    )
    if not np.allclose(words, words.iloc[0]):
        raise InputError(
            "The runs were not all tested on the same utterances. See join_transcripts()."
        )
    in_first = words.columns.get_level_values("group") == first
    repeats = runs.groupby("training_set").gap
    noise = np.nan_to_num(repeats.var().mean()) / repeats.size().to_numpy()
    counts = errors.to_numpy(), words.iloc[0].to_numpy()
    return crossed_slope(share.to_numpy(), *counts, in_first.astype(float), confidence, noise)


def with_distances(
    plan: TrainingPlan, speakers: pd.DataFrame, voices: pd.DataFrame
) -> pd.DataFrame:
    distances = pd.concat(
        voice_distance(voices, plan.subsets[name].speaker).assign(training_set=name)
        for name in speakers.training_set.unique()
    )
    if absent := set(speakers.speaker) - set(distances.speaker):
        raise InputError(f"The test speaker {some(sorted(absent))} is not among the voices.")
    rows = speakers.merge(
        distances[["training_set", "speaker", "pitch", "rate", "distance"]], "left"
    )
    if unmeasured := sorted(set(rows.speaker[rows.distance.isna()])):
        note(f"Left out of the voice cover, having no measurable voice: {some(unmeasured)}.")
    return rows
