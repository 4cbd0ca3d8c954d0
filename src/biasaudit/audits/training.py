"""The audit of a grid of training runs: does who is in the training data move the gap?"""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from biasaudit.audits.asr import LABELS, configured, record_rates
from biasaudit.audits.audit import Audit
from biasaudit.audits.ledger import Ledger
from biasaudit.audits.wording import PERCENT, UNADJUSTED, listed, p_text
from biasaudit.errors import InputError, count, some
from biasaudit.io import frames
from biasaudit.io.provenance import noting
from biasaudit.speech.plan import (
    DATA_SEED,
    EXPERIMENTS,
    MODEL_SEED,
    SINGLE,
    TrainingPlan,
    in_experiment,
    require_unseen,
)
from biasaudit.speech.speakers import usual_spelling
from biasaudit.speech.voices import voice_distance
from biasaudit.speech.wer import WERComparator, WERComparison, marked
from biasaudit.stats.published import Test, published_test
from biasaudit.stats.slopes import Slope, crossed_slope, estimate_slope
from biasaudit.stats.verdicts import TOO_LITTLE

EFFECT, NO_EFFECT = "effect", "no effect detected"


def audit_training(
    plan: TrainingPlan,
    utterances: pd.DataFrame,
    *,
    voices: pd.DataFrame | None = None,
    comparator: WERComparator | None = None,
) -> Audit:
    """Analyse the runs of a plan, as Garnerin et al. (2021) did and with intervals beyond theirs.

    It gives each run's gap, the paper's rank tests, and the slope of the gap on the first group's
    share of the training set. The slope's interval counts both the training sets and the test
    speakers as samples.

    Parameters
    ----------
    utterances
        The test set once for each run, with the run's name as system: what `run_training` returns,
        or `join_transcripts` if you trained elsewhere. A run that is absent is noted.
    voices
        From `measure_voices`, for the training and test speakers. Adds whether the distance to
        the training voices explains WER beyond the group's label.
    comparator
        For its normaliser, unit, weight, confidence and correction. Its other settings are unused.
    """
    frames.require_columns(utterances, ["system", "speaker", plan.by], "the utterances")
    if strangers := set(utterances.system) - set(plan.runs.run):
        raise InputError(
            f"The system {some(sorted(strangers))} is none of the plan's runs, such as "
            f"{some(plan.runs.run, 1)}."
        )
    require_unseen(plan, utterances)
    groups = [usual_spelling(group) for group in plan.groups]
    fixed = {"groups": groups, "cluster": "speaker", "adjust": None, "margin": None}
    comparator = configured(comparator, utterances, plan.by, fixed)
    ledger = Ledger("training", "system")
    with noting(ledger.notes):
        result = comparator.compare(
            utterances.assign(**{plan.by: utterances[plan.by].map(usual_spelling)})
        )
    done = plan.runs.run.isin(utterances.system)
    if not done.all():
        ledger.notes.append(
            f"Not analysed, having no transcripts: the run {some(plan.runs.run[~done])}."
        )
    runs = plan.runs[done].rename(columns={"run": "system"})
    runs = runs.merge(result.systems[["system", "wer"]]).merge(
        result.gaps[["system", "gap", "ci_low", "ci_high"]]
    )

    record_rates(ledger, comparator, result)
    ledger.settings |= {"leading": UNADJUSTED, "gaps_lead": False, "training_unit": plan.unit}
    ledger.record(result, **LABELS, analysis=UNADJUSTED)
    ledger.add("composition", plan.composition)
    ledger.add("runs", runs)
    _record_published(ledger, runs)
    rows = result.utterances[result.utterances[plan.by].isin(groups)]
    rows = rows[~marked(rows, "drop")]
    speakers = (
        rows.groupby(["system", "speaker", plan.by], observed=True)[["errors", "words"]]
        .sum()
        .reset_index()
    )
    speakers = (
        speakers[speakers.words > 0]
        .rename(columns={plan.by: "group"})
        .merge(runs[["system", "training_set"]])
    )
    _record_slope(ledger, runs, speakers, groups[0])
    _say_what_one_group_does(ledger, runs, result)
    if voices is not None:
        _record_cover(ledger, plan, speakers, voices)
    return ledger.finish([utterances])


def _record_published(ledger: Ledger, runs: pd.DataFrame) -> None:
    """The paper's table of mean rates, and its rank tests between the runs of each experiment."""
    units = ledger.table("unit_rates")
    means = (
        pd.concat([units, units.assign(group="all")]).groupby(["system", "group"], sort=False).wer
    )
    ledger.add("mean_rates", means.agg(n="count", mean="mean", sd="std").reset_index())
    for name in EXPERIMENTS:
        if len(members := in_experiment(runs, name).system.tolist()) > 1:
            tests: list[Test] = ["kruskal-wallis", "mann-whitney"]
            for test in tests[len(members) < 3 :]:
                table = published_test(units, "wer", by="system", test=test, groups=members)
                ledger.add("published_runs", table, experiment=name)


def _verdict(slope: Slope, confidence: float) -> str:
    return TOO_LITTLE if np.isnan(slope.p) else EFFECT if slope.p < 1 - confidence else NO_EFFECT


def _record_slope(ledger: Ledger, runs: pd.DataFrame, speakers: pd.DataFrame, first: Any) -> None:
    confidence, spreads = ledger.settings["confidence"], []
    for name in (MODEL_SEED, DATA_SEED):
        if len(gaps := in_experiment(runs, name).gap) > 1:
            row = {
                "varied": name,
                "runs": len(gaps),
                "gap_range": np.ptp(gaps),
                "gap_sd": gaps.std(),
            }
            ledger.add("spreads", pd.DataFrame([row | {"wer_range": np.ptp(runs.wer[gaps.index])}]))
            spreads.append(f"{PERCENT.size(np.ptp(gaps))} over {count(len(gaps), name)}")
    reseeding = " No seed was varied, so what reseeding does is unknown."
    if spreads:
        reseeding = f" Reseeding alone moved the gap by {listed(spreads)}."

    # The single-group sets have another size. Runs that share a set are one observation of it.
    mixed = runs.drop(in_experiment(runs, SINGLE).index)
    share = mixed.groupby("training_set").share.first()
    if share.nunique() < 2:
        ledger.too_small("rebalancing", f"A slope needs runs at two shares or more.{reseeding}")
        return
    cells = speakers[speakers.system.isin(mixed.system)]
    errors, words = (
        cells.pivot_table(name, "training_set", ["group", "speaker"]).loc[share.index]
        for name in ("errors", "words")
    )
    if not np.allclose(words, words.iloc[0]):
        raise InputError(
            "The runs were not all tested on the same utterances. See join_transcripts()."
        )
    in_first = (words.columns.get_level_values("group") == first).astype(float)
    repeats = mixed.groupby("training_set").gap
    noise = np.nan_to_num(repeats.var().mean()) / repeats.size().to_numpy()
    slope = crossed_slope(
        share.to_numpy(), errors.to_numpy(), words.iloc[0].to_numpy(), in_first, confidence, noise
    )
    centre = {
        "mean_share": share.mean(),
        "mean_gap": repeats.mean().mean(),
    }
    ledger.add("slopes", pd.DataFrame([{"of": "gap", "on": "share", **asdict(slope), **centre}]))

    span, verdict = np.ptp(share), _verdict(slope, confidence)
    moved = PERCENT.gap(span * slope.slope, span * slope.ci_low, span * slope.ci_high, confidence)
    did, do = "had an effect", "have an effect"
    if spreads:
        did, do = "did more than reseeding does", "do more than reseeding does"
    answer = {
        EFFECT: f"Rebalancing {did} ({p_text(slope.p)})",
        NO_EFFECT: f"Rebalancing was not shown to {do} ({p_text(slope.p)})",
        TOO_LITTLE: f"Whether rebalancing {did} cannot be said ({slope.reason})",
    }[verdict]
    change = f"going from {share.min():.0%} to {share.max():.0%} {first} moved the gap"
    sides = " minus ".join(map(str, ledger.settings["groups"]))
    ledger.say("rebalancing", verdict, f"{answer}: {change} ({sides}) by {moved}.{reseeding}")


def _say_what_one_group_does(ledger: Ledger, runs: pd.DataFrame, result: WERComparison) -> None:
    for row in in_experiment(runs, SINGLE).to_dict("records"):
        own = result.groups[result.groups.system == row["system"]]
        rates = [
            f"{PERCENT.level(rate)} for {group}"
            for group, rate in zip(own.group, own.estimate, strict=True)
        ]
        gap = PERCENT.gap(row["gap"], row["ci_low"], row["ci_high"], ledger.settings["confidence"])
        test = result.gaps[result.gaps.system == row["system"]].iloc[0]
        p = "" if np.isnan(test.p) else f"; {p_text(test.p_adjusted)} after correction"
        sentence = (
            f"Trained on {row['training_set']}, the word error rate is {listed(rates)} speakers, "
            f"a difference of {gap}{p}. This is one run, so the interval counts only the test "
            "speakers."
        )
        ledger.say("single group", test.verdict, sentence)


def _record_cover(
    ledger: Ledger, plan: TrainingPlan, speakers: pd.DataFrame, voices: pd.DataFrame
) -> None:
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
        ledger.notes.append(
            f"Left out of the voice cover, having no measurable voice: {some(unmeasured)}."
        )
    pool = pd.concat(plan.subsets.values())[["speaker", plan.by]].set_axis(
        ["speaker", "group"], axis=1
    )
    roles = pd.concat(
        [pool.assign(role="training"), speakers[["speaker", "group"]].assign(role="test")]
    )
    ledger.add(
        "voices",
        voices.merge(
            roles.assign(group=roles.group.map(usual_spelling)).drop_duplicates("speaker")
        ),
    )
    ledger.add("cover", rows.assign(wer=rows.errors / rows.words))

    confidence = ledger.settings["confidence"]
    rows["cell"] = frames.group_labels(rows, ["system", "group"])
    slope = estimate_slope(
        rows,
        "errors",
        "distance",
        denominator="words",
        cluster="speaker",
        adjust="cell",
        confidence=confidence,
    )
    ledger.add("slopes", pd.DataFrame([{"of": "WER", "on": "distance", **asdict(slope)}]))
    verdict = _verdict(slope, confidence)
    if verdict == TOO_LITTLE:
        ledger.say(
            "voice cover", verdict, f"There is not enough data on voice cover ({slope.reason})."
        )
        return
    answer = "predicts" if verdict == EFFECT else "was not shown to predict"
    sentence = (
        f"A test voice's distance from the training voices {answer} its word error rate beyond "
        f"the {plan.by} label ({p_text(slope.p)}): within a run and a group, one standard "
        "deviation of pitch and speech rate goes with "
        f"{PERCENT.gap(slope.slope, slope.ci_low, slope.ci_high, confidence)}."
    )
    ledger.say("voice cover", verdict, sentence)
