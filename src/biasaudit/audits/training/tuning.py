"""What tuning gained for each group, and what another method changed."""

from collections.abc import Iterator

import pandas as pd

from biasaudit.audits.core.measure import Measure
from biasaudit.audits.core.result import Finding, Result
from biasaudit.audits.core.tables import Tables, rows_of
from biasaudit.audits.section import Exhibit, TableSpec
from biasaudit.audits.speech.study import SpeechStudy
from biasaudit.audits.training import moves
from biasaudit.audits.wording import figures
from biasaudit.audits.wording.methods import works
from biasaudit.audits.wording.phrases import PERCENT, listed, opening, slope_verdict
from biasaudit.speech.experiments import PairedRuns, of_first_method
from biasaudit.speech.plan import UNTUNED, TrainingPlan, of_one_size


def _exhibits(_: Measure, tables: Tables) -> Iterator[Exhibit]:
    rows = tables["tuning"]
    rows = rows.assign(panel="", row=rows.group, series=rows.system + " − " + rows.baseline)
    label = "change in the error rate (points)"
    caption = "To the left is better. The intervals count both the seeds and the test speakers."
    yield from figures.intervals("tuning", rows, "change", "%", label, caption, "tuning", zero=True)
    yield TableSpec(
        "tuning", "Each group's change", percent="before after change ci_low ci_high".split()
    )


_MEASURE = Measure(
    "tuning",
    title="Tuning and its methods",
    unit="%",
    methods=(
        "Tuned runs were compared with the untuned model, and a method's runs with the first "
        "method's on the same sets and seeds. The seeds and the test speakers were crossed "
        "clusters (Cameron, Gelbach and Miller, 2011)."
    ),
    references=works("Cameron"),
    parts={"tuning": "The gap, by method"},
    exhibits=_exhibits,
)


def results(
    study: SpeechStudy, plan: TrainingPlan, runs: pd.DataFrame, speakers: pd.DataFrame
) -> Iterator[Result]:
    confidence = study.design.rule.confidence
    groups = study.settings["groups"]
    usual = of_one_size(of_first_method(plan, runs))
    tables = []
    findings = []
    questions = []
    if len(usual) and UNTUNED in set(speakers.system):
        gains = PairedRuns(usual.assign(baseline=UNTUNED), speakers, groups).of_groups(confidence)
        tables.append(gains.assign(system="tuned", baseline=UNTUNED))
        sentence = f"Tuning took the {study.metric.name} {_from_to(gains, confidence)}."
        verdict = slope_verdict(gains.p.min() * len(gains), confidence)
        findings.append(Finding("tuning", "", verdict, True, sentence))
    baselines = usual[["training_set", "model_seed"]].assign(
        baseline=usual.system, baseline_gap=usual.gap
    )
    pairs = runs.merge(baselines).query("system != baseline")
    for method, own in pairs.groupby("method", sort=False) if len(pairs) else []:
        paired = PairedRuns(own, speakers, groups)
        changes = paired.of_groups(confidence)
        first = usual.method.iloc[0]
        tables.append(changes.assign(system=method, baseline=first))
        about = {"a": method, "b": first, "cause": opening(str(method)), "reseeded": True}
        remark = f"The rate went {_from_to(changes, confidence)}."
        questions.append(moves.question(_MEASURE, study, paired.of_gap(), remark=remark, **about))
    if tables:
        table = pd.concat(tables).set_index(["system", "baseline"]).reset_index()
        yield Result(_MEASURE, {"tuning": table}, questions, findings=findings)


def _from_to(changes: pd.DataFrame, confidence: float) -> str:
    return listed(
        f"from {PERCENT.level(row.before)} to {PERCENT.level(row.after)} for “{row.group}”, by "
        f"{PERCENT.gap(row.change, row.ci_low, row.ci_high, confidence)}"
        for row in rows_of(changes)
    )
