"""What training on one group alone does to each group."""

from dataclasses import replace

import pandas as pd

from biasaudit.audits.measures.rebalancing import experiment
from biasaudit.audits.measures.wer import unit_boxes
from biasaudit.audits.section import Finding, Section, Settings, Tables, rows_of, select
from biasaudit.audits.wording import PERCENT, listed, p_text
from biasaudit.speech.plan import SINGLE, in_experiment


def section(runs: pd.DataFrame, tables: Tables, confidence: float) -> Section:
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
        findings.append(Finding("single group", "", test.verdict, True, sentence))
    return Section("single group").with_findings(findings)


def present(section: Section, tables: Tables, settings: Settings) -> Section:
    units = experiment(tables, SINGLE, by_group=True)
    drawn = unit_boxes("single_group", units, settings, "Training on one group alone.", "published")
    return replace(section, title="Training on one group", figures=drawn)
