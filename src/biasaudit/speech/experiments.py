"""What the runs of a training plan show: the effects of seeds, of shares and of voice cover."""

import numpy as np
import pandas as pd

from biasaudit.errors import InputError, some
from biasaudit.io.provenance import note
from biasaudit.speech.plan import DATA_SEED, EXPERIMENTS, MODEL_SEED, TrainingPlan, in_experiment
from biasaudit.speech.voices import voice_distance
from biasaudit.stats.published import Test, published_test
from biasaudit.stats.slopes import Slope, crossed_slope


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
    repeats = {name: in_experiment(runs, name) for name in (MODEL_SEED, DATA_SEED)}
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
