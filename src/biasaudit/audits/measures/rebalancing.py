"""Does the share of a group in the training data move the gap, by more than reseeding does?"""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from biasaudit.audits.comparing import coverage_of
from biasaudit.audits.measure import Scores
from biasaudit.audits.measures.wer import BOXES, unit_boxes
from biasaudit.audits.questions import POOLED, Question
from biasaudit.audits.section import (
    FigureSpec,
    Finding,
    Section,
    Settings,
    Tables,
    TableSpec,
    rows_of,
    select,
)
from biasaudit.audits.speech_study import SpeechStudy
from biasaudit.audits.wording import EFFECT, NO_EFFECT, PERCENT, listed, p_text, slope_verdict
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
from biasaudit.stats.sandwich import Estimate
from biasaudit.stats.slopes import Slope
from biasaudit.stats.verdicts import TOO_LITTLE


def section(
    study: SpeechStudy,
    plan: TrainingPlan,
    runs: pd.DataFrame,
    speakers: pd.DataFrame,
    units: pd.DataFrame,
) -> Section:
    rates = pd.concat([units, units.assign(group="all")]).groupby(["system", "group"], sort=False)
    spreads = seed_spreads(runs)
    found = Section("rebalancing", settings={"training_unit": plan.unit}).with_tables(
        composition=plan.composition,
        runs=runs,
        mean_rates=rates.wer.agg(n="count", mean="mean", sd="std").reset_index(),
        published_runs=tests_between_runs(runs, units),
        spreads=spreads,
    )
    # The single-group sets have another size. Runs that share a set are one observation of it.
    mixed = runs.drop(in_experiment(runs, SINGLE).index)
    sets = mixed.groupby("training_set").agg(share=("share", "first"), gap=("gap", "mean"))
    if sets.share.nunique() < 2:
        text = "Rebalancing: too small. A slope needs runs at two shares or more. "
        return found.with_findings(
            [Finding("rebalancing", "", TOO_LITTLE, True, text + _reseeding(spreads))]
        )
    slope = share_slope(
        mixed, speakers, (study.comparator.groups or [])[0], study.design.confidence
    )
    centre = {"mean_share": sets.share.mean(), "mean_gap": sets.gap.mean()}
    found = found.with_tables(
        slopes=pd.DataFrame([{"of": "gap", "on": "share", **asdict(slope), **centre}])
    )
    question = _question(study, slope, sets.share)
    finding = _finding(study, slope, sets.share, spreads, caution := confound(plan, runs))
    if caution:
        question = replace(
            question, p=np.nan, widest=np.nan, reason="the hours move with the share"
        )
    return replace(found, questions=[question]).with_findings([finding])


def _question(study: SpeechStudy, slope: Slope, share: pd.Series) -> Question:
    """The study's one primary question: the gap at the highest share minus that at the lowest."""
    span, first = float(np.ptp(share)), (study.comparator.groups or [])[0]
    moved = Estimate(span * slope.slope, span * slope.se, slope.df)
    scores = Scores(study.rates.scored.errors)
    return Question(
        section="rebalancing",
        measure="rebalancing",
        title="The gap in word error rate",
        analysis="",
        source=POOLED,
        a=f"{share.max():.0%} {first}",
        b=f"{share.min():.0%} {first}",
        p=slope.p,
        coverage=coverage_of(scores, study.design.leading),
        unit="%",
        worth=study.plan_for,
        estimate=moved,
        reason=slope.reason,
        widest=float(np.abs(moved.interval(study.design.confidence)).max()),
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
    study: SpeechStudy, slope: Slope, share: pd.Series, spreads: pd.DataFrame, caution: str
) -> Finding:
    confidence, groups, span = study.design.confidence, study.comparator.groups or [], np.ptp(share)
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
    runs, fit = tables["runs"], fits.iloc[0]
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


def present(section: Section, tables: Tables, settings: Settings) -> Section:
    drawn, unit = _slope_figure(tables, settings), settings["unit"]
    for name, varied, by_group, caption in (
        ("model_seed", MODEL_SEED, False, f"One training set under several model seeds. {BOXES}"),
        ("data_seed", DATA_SEED, False, "Several training sets with the same shares."),
        ("data_seed_by_group", DATA_SEED, True, "The same, by group."),
        ("share", SHARE, True, "Training sets with different shares."),
    ):
        units = experiment(tables, varied, by_group=by_group)
        drawn += unit_boxes(
            name, units, settings, caption, "published" if by_group else "published_runs"
        )
    captions = [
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
    methods = (
        f"Training sets were drawn by {settings['training_unit']}. The gap was regressed on the "
        "first group's share of the training set, with a variance that counts both the sets and "
        "the test speakers as samples."
    )
    title = "Rebalancing against reseeding"
    return replace(
        section, title=title, unit="%", figures=drawn, captions=captions, methods=methods
    )
