"""Does the share of a group in the training data move the gap, by more than reseeding does?"""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import linregress

from biasaudit.audits.core.measure import Measure
from biasaudit.audits.core.result import Finding, Result
from biasaudit.audits.core.tables import Tables, rows_of, select
from biasaudit.audits.section import Exhibit, FigureSpec, TableSpec
from biasaudit.audits.settings import Settings
from biasaudit.audits.speech.measures.wer import BOXES, unit_boxes
from biasaudit.audits.speech.study import SpeechStudy
from biasaudit.audits.training import moves
from biasaudit.audits.wording.phrases import (
    PERCENT,
    listed,
)
from biasaudit.errors import count
from biasaudit.speech.experiments import (
    Move,
    of_first_method,
    seed_spreads,
    share_slope,
    tests_between_runs,
)
from biasaudit.speech.plan import (
    DATA_SEED,
    MODEL_SEED,
    SHARE,
    TrainingPlan,
    confound,
    in_experiment,
    of_one_size,
)
from biasaudit.stats.sandwich import Estimate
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
    mixed = of_one_size(of_first_method(plan, runs))
    # Runs that share a set are one observation of it.
    sets = mixed.groupby("training_set").agg(share=("share", "first"), gap=("gap", "mean"))
    if sets.share.nunique() < 2:
        text = "Rebalancing: too small. A slope needs runs at two shares or more. "
        finding = Finding("rebalancing", "", TOO_LITTLE, True, text + _reseeding(spreads))
        return Result(measure, tables, findings=[finding])
    slope = share_slope(mixed, speakers, settings["groups"][0], settings["confidence"])
    centre = {"mean_share": sets.share.mean(), "mean_gap": sets.gap.mean()}
    tables["slopes"] = pd.DataFrame([{"of": "gap", "on": "share", **asdict(slope), **centre}])
    span = np.ptp(sets.share)
    caution = confound(plan, runs)
    move = Move(
        Estimate(span * slope.slope, span * slope.se, slope.df),
        "the hours move with the share" if caution else slope.reason,
        max((mixed.groupby("data_seed").training_set.nunique() > 1).sum(), 1),
        span * linregress(sets.share, sets.gap).stderr,
    )
    question = moves.question(
        measure,
        study,
        move,
        a=f"{sets.share.max():.0%} {settings['groups'][0]}",
        b=f"{sets.share.min():.0%} {settings['groups'][0]}",
        cause="Rebalancing",
        reseeded=len(spreads) > 0,
        remark=f"{_reseeding(spreads)} {caution}",
    )
    return Result(measure, tables, [question])


def _reseeding(spreads: pd.DataFrame) -> str:
    if spreads.empty:
        return "No seed was varied, so what reseeding does is unknown."
    ranges = [
        f"{PERCENT.size(row.gap_range)} over {count(row.runs, row.varied)}"
        for row in rows_of(spreads)
    ]
    return f"Reseeding alone moved the gap by {listed(ranges)}."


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
    first = settings["groups"][0]
    alone = ~runs.index.isin(of_one_size(runs).index)
    by_share = runs.groupby(runs.share.round(2)).share
    nudge = 0.013 * (by_share.cumcount() - (by_share.transform("size") - 1) / 2)
    points = pd.DataFrame(
        {"x": runs.share + nudge, "y": runs.gap, "low": runs.ci_low, "high": runs.ci_high}
    )
    series = np.where(alone, "a run on one group", runs.get("method", "a run in the slope"))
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
        y_label=f"{first} − {moves.other(settings)} (points)",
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
