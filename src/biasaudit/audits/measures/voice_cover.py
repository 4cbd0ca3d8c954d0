"""Does a test voice's distance from the training voices explain its error rate?"""

from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from biasaudit.audits.section import FigureSpec, Finding, Section, Settings, Tables, TableSpec
from biasaudit.audits.wording import EFFECT, PERCENT, p_text, slope_verdict
from biasaudit.io import frames
from biasaudit.speech.experiments import with_distances
from biasaudit.speech.plan import TrainingPlan, as_planned
from biasaudit.stats.slopes import Slope, estimate_slope
from biasaudit.stats.verdicts import TOO_LITTLE


def section(
    plan: TrainingPlan, speakers: pd.DataFrame, voices: pd.DataFrame | None, confidence: float
) -> Section:
    if voices is None:
        return Section("voice cover")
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
    found = Section("voice cover").with_findings([_finding(slope, plan.by, confidence)])
    return found.with_tables(
        voices=voices.merge(roles),
        cover=rows.assign(wer=rows.errors / rows.words),
        slopes=pd.DataFrame([{"of": "WER", "on": "distance", **asdict(slope)}]),
    )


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


def present(section: Section, tables: Tables, settings: Settings) -> Section:
    if "voices" not in tables:
        return section
    voices, cover = tables["voices"], tables["cover"]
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
    return replace(
        section,
        title="Voice cover",
        figures=[
            FigureSpec(
                "voices",
                "scatter",
                data[data.series.isin(settings["groups"])],
                "",
                caption,
                "voices",
            )
        ],
        captions=[
            TableSpec("voices", "The voices"),
            TableSpec("cover", "The test speakers", percent=["wer"]),
        ],
        methods=(
            "Voice cover is a speaker's mean distance to the three nearest training speakers, in "
            "standardised log pitch and log speech rate."
        ),
    )
