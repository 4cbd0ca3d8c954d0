"""The audit of a grid of training runs: does who is in the training data move the gap?"""

from dataclasses import replace

import pandas as pd

from biasaudit.audits.asr import configured
from biasaudit.audits.assembly import assemble
from biasaudit.audits.audit import Audit
from biasaudit.audits.measures import rebalancing, single_group, systems, voice_cover, wer
from biasaudit.audits.speech_study import SpeechStudy, speech_study
from biasaudit.errors import InputError, some
from biasaudit.io import frames
from biasaudit.io.provenance import inherit, note, recording
from biasaudit.speech.plan import TrainingPlan, as_planned, require_unseen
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

    Parameters
    ----------
    plan
        The plan that was carried out.
    utterances
        The test set once for each run, with the run's name as system: what `run_training` returns,
        or `join_transcripts` if you trained elsewhere. A run that is absent is noted.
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
    if unknown := set(utterances.system) - set(plan.runs.run):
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
        study = speech_study(comparator, utterances, checks=False, plan_for=None)
        each_run = replace(study.design.leading, differences_in=())
        study = replace(
            study, design=replace(study.design, analyses=[each_run], plans=False, primary=False)
        )
        totals, gaps = systems.section(study), wer.section(study)
        done = plan.runs.run.isin(utterances.system)
        if not done.all():
            note(f"Not analysed, having no transcripts: the run {some(plan.runs.run[~done])}.")
        runs = plan.runs[done].rename(columns={"run": "system"})
        runs = runs.merge(totals.tables["systems"][["system", "wer"]])
        of_the_first = gaps.tables["gaps"].drop_duplicates("system")
        runs = runs.merge(of_the_first[["system", "gap", "ci_low", "ci_high"]])
        speakers = _speakers(study).merge(runs[["system", "training_set"]])
        sections = [
            totals,
            rebalancing.section(study, plan, runs, speakers, gaps.tables["unit_rates"]),
            single_group.section(runs, gaps.tables, comparator.confidence),
            voice_cover.section(plan, speakers, voices, comparator.confidence),
            replace(
                gaps,
                tables={**gaps.tables, "findings": gaps.tables["findings"].assign(headline=False)},
            ),
        ]
    return assemble("training", sections, record)


def _speakers(study: SpeechStudy) -> pd.DataFrame:
    """The errors and words of each test speaker in each run."""
    rows = study.rates.kept.assign(speaker=study.rates.columns.speaker)
    rows = rows[rows.group.isin(study.comparator.groups or [])]
    sums = rows.groupby(["system", "speaker", "group"], observed=True)[["errors", "words"]].sum()
    return sums[sums.words > 0].reset_index()
