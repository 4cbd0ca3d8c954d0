"""Does the share of a group in the training data move the gap, by more than reseeding does?"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from biasaudit.audits.core.coverage import coverage_of
from biasaudit.audits.core.measure import Measure
from biasaudit.audits.core.result import Finding, Question, Result
from biasaudit.audits.core.tables import Tables, rows_of, select
from biasaudit.audits.section import Exhibit, FigureSpec, TableSpec
from biasaudit.audits.settings import Settings
from biasaudit.audits.speech.measures.wer import BOXES, scores_of, unit_boxes
from biasaudit.audits.speech.study import SpeechStudy
from biasaudit.audits.wording.phrases import (
    EFFECT,
    NO_EFFECT,
    PERCENT,
    listed,
    p_text,
    slope_verdict,
)
from biasaudit.errors import count
from biasaudit.speech.experiments import seed_spreads, share_slope, tests_between_runs
from biasaudit.speech.plan import (
    DATA_SEED,
    MODEL_SEED,
    SHARE,
    SINGLE,
    TrainingPlan,
    confound,
    in_experiment,
)
from biasaudit.stats.pooling import POOLED
from biasaudit.stats.sandwich import Estimate
from biasaudit.stats.slopes import Slope
from biasaudit.stats.verdicts import TOO_LITTLE


def shown(settings: Settings) -> Measure:
    methods = (
        f"Training sets were drawn by {settings['training_unit']}. The gap was regressed on the "
        "first group's share of the training set, with a variance that counts both the sets and "
        "the test speakers as samples."
    )
    return Measure(
        "rebalancing",
        title="Rebalancing against reseeding",
        unit="%",
        methods=methods,
        parts={"rebalancing": "The gap in word error rate"},
        exhibits=partial(_exhibits, settings),
    )


def result(
    study: SpeechStudy,
    settings: Settings,
    plan: TrainingPlan,
    runs: pd.DataFrame,
    speakers: pd.DataFrame,
    units: pd.DataFrame,
) -> Result:
    measure = shown(settings)
    rates = pd.concat([units, units.assign(group="all")]).groupby(["system", "group"], sort=False)
    spreads = seed_spreads(runs)
    tables = {
        "composition": plan.composition,
        "runs": runs,
        "mean_rates": rates.wer.agg(n="count", mean="mean", sd="std").reset_index(),
        "published_runs": tests_between_runs(runs, units),
        "spreads": spreads,
    }
    # The single-group sets have another size. Runs that share a set are one observation of it.
    mixed = runs.drop(in_experiment(runs, SINGLE).index)
    sets = mixed.groupby("training_set").agg(share=("share", "first"), gap=("gap", "mean"))
    if sets.share.nunique() < 2:
        text = "Rebalancing: too small. A slope needs runs at two shares or more. "
        finding = Finding("rebalancing", "", TOO_LITTLE, True, text + _reseeding(spreads))
        return Result(measure, tables, findings=[finding])
    slope = share_slope(mixed, speakers, settings["groups"][0], settings["confidence"])
    centre = {"mean_share": sets.share.mean(), "mean_gap": sets.gap.mean()}
    tables["slopes"] = pd.DataFrame([{"of": "gap", "on": "share", **asdict(slope), **centre}])
    question = _question(measure, study, slope, sets.share)
    if caution := confound(plan, runs):
        untested = {"p": np.nan, "reason": "the hours move with the share"}
        question = replace(question, figures=question.figures | untested, family=[])
    finding = _finding(settings, slope, sets.share, spreads, caution)
    return Result(measure, tables, [question], findings=[finding])


def _question(measure: Measure, study: SpeechStudy, slope: Slope, share: pd.Series) -> Question:
    """The study's one primary question: the gap at the highest share minus that at the lowest."""
    span = float(np.ptp(share))
    first = study.settings["groups"][0]
    moved = Estimate(span * slope.slope, span * slope.se, slope.df)
    return Question(
        measure=measure,
        analysis="",
        source=POOLED,
        figures={
            "a": f"{share.max():.0%} {first}",
            "b": f"{share.min():.0%} {first}",
            "gap": moved.value,
            "ci_low": span * slope.ci_low,
            "ci_high": span * slope.ci_high,
            "p": slope.p,
            "reason": slope.reason,
        },
        coverage=coverage_of(scores_of(study), study.design.leading),
        worth=study.plan_for,
        estimate=moved,
        family=[moved],
    )


def _reseeding(spreads: pd.DataFrame) -> str:
    if spreads.empty:
        return "No seed was varied, so what reseeding does is unknown."
    moves = [
        f"{PERCENT.size(row.gap_range)} over {count(row.runs, row.varied)}"
        for row in rows_of(spreads)
    ]
    return f"Reseeding alone moved the gap by {listed(moves)}."


def _finding(
    settings: Settings, slope: Slope, share: pd.Series, spreads: pd.DataFrame, caution: str
) -> Finding:
    confidence = settings["confidence"]
    groups = settings["groups"]
    span = np.ptp(share)
    verdict = slope_verdict(slope.p, confidence)
    did, do = "did more than reseeding does", "do more than reseeding does"
    if spreads.empty:
        did, do = "had an effect", "have an effect"
    answer = {
        EFFECT: f"Rebalancing {did} ({p_text(slope.p)})",
        NO_EFFECT: f"Rebalancing was not shown to {do} ({p_text(slope.p)})",
        TOO_LITTLE: f"Whether rebalancing {did} cannot be said ({slope.reason})",
    }[verdict]
    if caution and verdict == EFFECT:
        verdict, answer = (
            TOO_LITTLE,
            f"The gap moved ({p_text(slope.p)}), but perhaps not for the share",
        )
    moved = PERCENT.gap(span * slope.slope, span * slope.ci_low, span * slope.ci_high, confidence)
    sentence = (
        f"{answer}: going from {share.min():.0%} to {share.max():.0%} {groups[0]} moved the gap "
        f"({groups[0]} minus {_other(groups)}) by {moved}. {_reseeding(spreads)} {caution}"
    )
    return Finding("rebalancing", "", verdict, True, sentence.strip())


def _other(groups: Sequence[Any]) -> str:
    return str(groups[1]) if len(groups) == 2 else "the rest"


def experiment(tables: Tables, name: str, *, by_group: bool) -> pd.DataFrame:
    """The units' rates in one experiment's runs, as rows and series of a box plot."""
    runs = in_experiment(tables["runs"], name)
    labels = {
        MODEL_SEED: "model seed " + runs.model_seed.astype(str),
        DATA_SEED: "data seed " + runs.data_seed.astype(str),
    }.get(name, runs.training_set.str.replace(r", data seed \d+$", "", regex=True))
    table = runs.assign(row=labels)[["system", "row"]].merge(tables["unit_rates"])
    table = table.sort_values(["row", "group"], key=lambda column: column.astype(str))
    return table.assign(series=table.group if by_group else "")


def _slope_figure(tables: Tables, settings: Settings) -> list[FigureSpec]:
    if (fits := select(tables, "slopes", on="share")).empty:
        return []
    runs = tables["runs"]
    fit = fits.iloc[0]
    first, second = settings["groups"][0], _other(settings["groups"])
    alone = runs.index.isin(in_experiment(runs, SINGLE).index)
    by_share = runs.groupby("share").share
    nudge = 0.013 * (by_share.cumcount() - (by_share.transform("size") - 1) / 2)
    points = pd.DataFrame(
        {"x": runs.share + nudge, "y": runs.gap, "low": runs.ci_low, "high": runs.ci_high}
    )
    series = np.where(alone, "a run on one group", "a run in the slope")
    ends = runs.share[~alone].agg(["min", "max"])
    line = pd.DataFrame({"x": ends, "y": fit.mean_gap + fit.slope * (ends - fit.mean_share)})
    data = pd.concat(
        [
            (100 * points).assign(series=series, mark="point"),
            (100 * line).assign(series="", mark="line"),
        ]
    )
    data = data.assign(
        panel="",
        x_label=f"{first} share of the training set (%)",
        y_label=f"{first} − {second} (points)",
    )
    caption = (
        "Each run's gap against the share. A run's interval counts only the test speakers; the "
        "line is the fitted slope."
    )
    return [FigureSpec("slope", "scatter", data, "", caption, "runs", zero=True)]


def _exhibits(settings: Settings, _: Measure, tables: Tables) -> Iterator[Exhibit]:
    unit = settings["unit"]
    yield from _slope_figure(tables, settings)
    for name, varied, by_group, caption in (
        ("model_seed", MODEL_SEED, False, f"One training set under several model seeds. {BOXES}"),
        ("data_seed", DATA_SEED, False, "Several training sets with the same shares."),
        ("data_seed_by_group", DATA_SEED, True, "The same, by group."),
        ("share", SHARE, True, "Training sets with different shares."),
    ):
        units = experiment(tables, varied, by_group=by_group)
        yield from unit_boxes(
            name, units, settings, caption, "published" if by_group else "published_runs"
        )
    yield from [
        TableSpec("runs", "The runs", percent=["share", "wer"]),
        TableSpec("composition", "The training sets", percent=["share"]),
        TableSpec(
            "mean_rates",
            "Mean rates, as the paper gives them",
            f"Each {unit} has the same weight.",
            ["mean", "sd"],
        ),
        TableSpec("spreads", "What reseeding does", percent=["gap_range", "gap_sd", "wer_range"]),
        TableSpec(
            "published_runs",
            "The paper's tests between runs",
            f"They count every {unit} as independent, and are here for comparison only.",
        ),
    ]
