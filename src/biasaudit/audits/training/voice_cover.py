"""Does a test voice's distance from the training voices explain its error rate?"""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial

import numpy as np
import pandas as pd

from biasaudit.audits.core.measure import Measure
from biasaudit.audits.core.result import Finding, Result
from biasaudit.audits.core.tables import Tables
from biasaudit.audits.section import Exhibit, FigureSpec, TableSpec
from biasaudit.audits.settings import Settings
from biasaudit.audits.wording.phrases import EFFECT, PERCENT, p_text, slope_verdict
from biasaudit.io import frames
from biasaudit.speech.experiments import with_distances
from biasaudit.speech.plan import TrainingPlan, as_planned
from biasaudit.stats.slopes import Slope, estimate_slope
from biasaudit.stats.verdicts import TOO_LITTLE


def shown(settings: Settings) -> Measure:
    methods = (
        "Voice cover is a speaker's mean distance to the three nearest training speakers, in "
        "standardised log pitch and log speech rate."
    )
    return Measure("voice cover", methods=methods, exhibits=partial(_exhibits, settings))


def results(
    settings: Settings, plan: TrainingPlan, speakers: pd.DataFrame, voices: pd.DataFrame | None
) -> Iterator[Result]:
    if voices is None:
        return
    confidence = settings["confidence"]
    rows = with_distances(plan, speakers, voices)
    slope = estimate_slope(
        rows.assign(cell=frames.group_labels(rows, ["system", "group"])),
        "errors",
        "distance",
        denominator="words",
        cluster="speaker",
        adjust="cell",
        confidence=confidence,
    )
    pool = pd.concat(plan.subsets.values())[["speaker", plan.by]].set_axis(
        ["speaker", "group"], axis=1
    )
    roles = pd.concat(
        [pool.assign(role="training"), speakers[["speaker", "group"]].assign(role="test")]
    )
    roles = roles.assign(group=as_planned(plan, roles.group)).drop_duplicates("speaker")
    tables = {
        "voices": voices.merge(roles),
        "cover": rows.assign(wer=rows.errors / rows.words),
        "slopes": pd.DataFrame([{"of": "WER", "on": "distance", **asdict(slope)}]),
    }
    yield Result(shown(settings), tables, findings=[_finding(slope, plan.by, confidence)])


def _finding(slope: Slope, by: str, confidence: float) -> Finding:
    verdict = slope_verdict(slope.p, confidence)
    answer = "predicts" if verdict == EFFECT else "was not shown to predict"
    sentence = (
        f"A test voice's distance from the training voices {answer} its word error rate beyond "
        f"the {by} label ({p_text(slope.p)}): within a run and a group, one standard deviation of "
        "pitch and speech rate goes with "
        f"{PERCENT.gap(slope.slope, slope.ci_low, slope.ci_high, confidence)}."
    )
    if verdict == TOO_LITTLE:
        sentence = f"There is not enough data on voice cover ({slope.reason})."
    return Finding("voice cover", "", verdict, True, sentence)


def _exhibits(settings: Settings, _: Measure, tables: Tables) -> Iterator[Exhibit]:
    voices = tables["voices"]
    cover = tables["cover"]
    left = pd.DataFrame({"x": voices.pitch, "y": voices.rate, "series": voices.group}).assign(
        mark=np.where(voices.role == "test", "point", "hollow"),
        panel="Voices (filled: test speakers)",
        x_label="pitch (Hz)",
        y_label="words per second",
    )
    right = pd.DataFrame({"x": cover.distance, "y": 100 * cover.wer, "series": cover.group}).assign(
        mark="point",
        panel="Test speakers in every run",
        x_label="distance from the training voices",
        y_label="word error rate (%)",
    )
    data = pd.concat([left, right]).assign(low=np.nan, high=np.nan)
    caption = "Pitch and speech rate. The groups come from the metadata, never from a voice."
    data = data[data.series.isin(settings["groups"])]
    yield FigureSpec("voices", "scatter", data, "", caption, "voices")
    yield TableSpec("voices", "The voices")
    yield TableSpec("cover", "The test speakers", percent=["wer"])
