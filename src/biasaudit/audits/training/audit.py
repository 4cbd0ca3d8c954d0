"""The audit of a grid of training runs: does who is in the training data move the gap?"""

from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from biasaudit.audits.assembly import assemble
from biasaudit.audits.audit import Audit
from biasaudit.audits.core.decide import decide
from biasaudit.audits.core.evaluate import evaluate
from biasaudit.audits.speech.audit import configured
from biasaudit.audits.speech.measures import wer
from biasaudit.audits.speech.scope import scope_of
from biasaudit.audits.speech.study import SpeechStudy, speech_study
from biasaudit.audits.training import moves, rebalancing, single_group, tuning, voice_cover
from biasaudit.errors import InputError, some
from biasaudit.io import frames
from biasaudit.io.provenance import inherit, note, recording
from biasaudit.speech.plan import UNTUNED, TrainingPlan, as_planned, require_unseen
from biasaudit.speech.wer import WERComparator
from biasaudit.stats.sample import REST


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
    speakers as samples. With three groups or more, the gap is the first's against the rest.

    It also gives what tuning gained for each group, and how far each of the plan's methods moved
    the gap, in the table "tuning". Where the share or a method is left undecided, the answer says
    how many seeds would decide it.

    Parameters
    ----------
    plan
        The plan that was carried out.
    utterances
        The test set once for each run, with the run's name as system: what `run_training` returns,
        or `join_transcripts` if you trained elsewhere. A run that is absent is noted. The system
        "untuned", if there is one, is the model before any run.
    voices
        From `measure_voices`, for the training and test speakers. Adds whether the distance to
        the training voices explains WER beyond the group's label.
    comparator
        For its normaliser, unit, weight, confidence and correction. Its other settings are unused.

    Returns
    -------
    Audit
        Print it for the answer, or pass it to `write_report`.
    """
    frames.require_columns(utterances, ["system", "speaker", plan.by], "the utterances")
    if unknown := set(utterances.system) - {UNTUNED, *plan.runs.run}:
        raise InputError(
            f"The system {some(sorted(unknown))} is none of the plan's runs, such as "
            f"{some(plan.runs.run, 1)}."
        )
    require_unseen(plan, utterances)
    groups = as_planned(plan, pd.Series(plan.groups)).tolist()
    fixed = {
        "groups": groups,
        "cluster": "speaker",
        "adjust": None,
        "margin": None,
        "against": REST if len(groups) > 2 else None,
    }
    comparator = configured(comparator, utterances, plan.by, fixed)
    with recording() as record:
        inherit(utterances)
        utterances = utterances.assign(**{plan.by: as_planned(plan, utterances[plan.by])})
        study = speech_study(comparator, utterances)
        each_run = study.design.exploring(replace(study.design.leading, differences_in=()))
        scores = replace(wer.scores_of(study), design=each_run, evidence=partial(wer.totals, study))
        scope = scope_of(study, "training")
        settings: Any = {**scope.settings, "training_unit": plan.unit}
        measure = replace(wer.shown(settings), score=scores, role="exploratory")
        gaps = evaluate(measure, study.rates.scored, each_run)
        done = plan.runs.run.isin(utterances.system)
        if not done.all():
            note(f"Not analysed, having no transcripts: the run {some(plan.runs.run[~done])}.")
        runs = plan.runs[done].rename(columns={"run": "system"})
        runs = runs.merge(scope.tables["systems"][["system", "wer"]])
        of_the_first = gaps.tables["gaps"].drop_duplicates("system")
        runs = runs.merge(of_the_first[["system", "gap", "ci_low", "ci_high"]])
        of_systems = _speakers(study)
        speakers = of_systems.merge(runs[["system", "training_set"]])
        results = [
            rebalancing.result(study, settings, plan, runs, speakers, gaps.tables["unit_rates"]),
            *tuning.results(study, plan, runs, of_systems),
            single_group.result(settings, runs, gaps.tables),
            *voice_cover.results(settings, plan, speakers, voices),
            gaps,
        ]
        verdicts = decide(results, study.design.rule).verdicts
        said = [moves.finding(verdict, settings, len(verdicts)) for verdict in verdicts]
        for place, result in enumerate(results):
            own = [finding for finding in said if finding.section == result.measure.name]
            results[place] = replace(result, findings=[*result.findings, *own])
        return assemble(replace(scope, settings=settings), results, record)


def _speakers(study: SpeechStudy) -> pd.DataFrame:
    """The errors and words of each test speaker in each run."""
    rows = study.rates.kept.assign(speaker=study.rates.columns.speaker)
    rows = rows[rows.group.isin(study.comparator.groups or [])]
    sums = rows.groupby(["system", "speaker", "group"], observed=True)[["errors", "words"]].sum()
    return sums[sums.words > 0].reset_index()
