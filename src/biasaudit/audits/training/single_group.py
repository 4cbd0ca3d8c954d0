"""What training on one group alone does to each group."""

import pandas as pd

from biasaudit.audits.core.measure import Measure
from biasaudit.audits.core.result import Finding, Result
from biasaudit.audits.core.tables import Tables, rows_of, select
from biasaudit.audits.section import FigureSpec
from biasaudit.audits.settings import Settings
from biasaudit.audits.speech.measures.wer import unit_boxes
from biasaudit.audits.training.rebalancing import experiment
from biasaudit.audits.wording.phrases import PERCENT, listed, p_text
from biasaudit.speech.plan import SINGLE, in_experiment


def shown(settings: Settings) -> Measure:
    def boxes(_: Measure, tables: Tables) -> list[FigureSpec]:
        units = experiment(tables, SINGLE, by_group=True)
        caption = "Training on one group alone."
        return unit_boxes("single_group", units, settings, caption, "published")

    return Measure("single group", title="Training on one group", exhibits=boxes)


def result(settings: Settings, runs: pd.DataFrame, tables: Tables) -> Result:
    confidence = settings["confidence"]
    findings = []
    for run in rows_of(in_experiment(runs, SINGLE)):
        groups = select(tables, "groups", system=run.system)
        rates = [f"{PERCENT.level(row.estimate)} for {row.group}" for row in rows_of(groups)]
        test = select(tables, "gaps", system=run.system).iloc[0]
        p = "" if pd.isna(test.p) else f"; {p_text(test.p_adjusted)} after correction"
        sentence = (
            f"Trained on {run.training_set}, the word error rate is {listed(rates)} speakers, a "
            f"difference of {PERCENT.gap(test.gap, test.ci_low, test.ci_high, confidence)}{p}. "
            "This is one run, so the interval counts only the test speakers."
        )
        leads = len(run.experiments) == 1  # or else the slope speaks for it, with more seeds
        findings.append(Finding("single group", "", test.verdict, leads, sentence))
    return Result(shown(settings), findings=findings)
