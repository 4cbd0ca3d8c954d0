"""The audit of speech recognisers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import EllipsisType
from typing import Any, Literal

import pandas as pd

from biasaudit.adapters.meaning import MeaningDistance
from biasaudit.audits.assembly import assemble, evaluate_own
from biasaudit.audits.audit import Audit
from biasaudit.audits.columns import Checked, checked_columns, spelt_alike, wants_checks
from biasaudit.audits.core.comparing import compare
from biasaudit.audits.core.evaluate import evaluate
from biasaudit.audits.core.measure import Measure, as_measures
from biasaudit.audits.core.result import Result
from biasaudit.audits.section import Section
from biasaudit.audits.speech import hearing
from biasaudit.audits.speech.measures import (
    conditions,
    confusions,
    error_kinds,
    explanation,
    meaning,
    runaway,
    wer,
)
from biasaudit.audits.speech.scope import scope_of
from biasaudit.audits.speech.study import SpeechStudy, speech_study
from biasaudit.errors import InputError, check_choice, checks_keywords
from biasaudit.io import frames
from biasaudit.io.decoding import PathLike
from biasaudit.io.provenance import inherit, quietly, recording
from biasaudit.speech.conditions import Condition
from biasaudit.speech.joining import Missing, complete_systems, join_transcripts
from biasaudit.speech.normalizers import Normalizer
from biasaudit.speech.recognition import Recognizer
from biasaudit.speech.tokens import TagRule, TokenKind
from biasaudit.speech.wer import WERComparator
from biasaudit.stats.multiplicity import Correction
from biasaudit.stats.sample import Weight

BUILT_IN = [wer.measure, error_kinds.measure, runaway.measure]


@checks_keywords
def audit_asr(
    utterances: pd.DataFrame,
    by: str | Sequence[str] | None = None,
    *,
    measures: Sequence[Measure | MeaningDistance | str] = (),
    explain: bool | str | Sequence[str] = False,
    condition: Condition | Sequence[Condition] = None,
    checked: Checked | None = None,
    baseline: str | None = None,
    runs: str | None = None,
    missing: Missing | None = None,
    comparator: WERComparator | None = None,
    recognizers: Mapping[str, Recognizer] | None = None,
    transcripts: PathLike | None = None,
    sensitivity: bool | Literal["none", "quick", "full"] = True,
    plan_for: float | None = None,
    progress: bool = False,
    groups: Sequence[Any] | EllipsisType | None = ...,
    against: Any = ...,
    cluster: str | Sequence[str] | EllipsisType | None = ...,
    unit: str | EllipsisType | None = ...,
    adjust: str | Sequence[str] | EllipsisType | None = ...,
    normalizer: Normalizer | EllipsisType = ...,
    tokens: TokenKind | EllipsisType = ...,
    tags: TagRule | EllipsisType = ...,
    weight: Weight | EllipsisType = ...,
    confidence: float | EllipsisType = ...,
    correction: Correction | EllipsisType = ...,
    margin: float | EllipsisType | None = ...,
) -> Audit:
    """Audit one recogniser or several: does it work worse for some group of speakers?

    Parameters
    ----------
    utterances
        As for `WERComparator.compare`; or, with `recognizers`, as `read_corpus` returns them.
    by
        The column of groups, or several for their intersections. By default "gender". A number with
        more than ten values gets a trend.
    measures
        Your own, to stand beside the error rate. A string is a column's name. See `Measure`.
        A `MeaningDistance` also lists the utterances whose meaning changed most.
    explain
        Columns to account for the gap with; or True, for what `measure_voices` finds in each
        utterance's audio. The answer then gives the raw gap, the adjusted one, and each
        covariate's part. Unlike `adjust`, this leaves the verdict and the gate on the raw gap.
    condition
        With `recognizers`, also transcribe under this condition, or under each of a list: see
        `transcribe`. Transcripts that you made so go in one table, with a column "condition".
        The gaps under each are questions of the summary, and are paired with those in clean speech.
    checked
        From a measure of yours, or a column of `by`, to the column with people's labels for a
        random sample. See `compare_groups`.
    baseline
        The system in use. The others are then candidates: the table "changes" says what each one
        changed, and only they are gated. One fails if a gap of its own is beyond the margin, or if
        some group got worse by more than the margin.
    runs
        The column that tells one system's training runs apart, such as "seed". A difference must
        then exceed both the runs' noise and the speakers'.
    missing
        What to do with an utterance that some system lacks: "error", "drop" or "delete", as in
        `join_transcripts`. By default the rows stay as they are, and a candidate that lacks some
        of the baseline's cannot pass.
    comparator
        A configured `WERComparator`. It supplies each setting from `groups` on that you leave out.
    recognizers
        Transcribe the utterances' audio with each of these first.
    transcripts
        A folder that keeps those transcripts as they arrive, so that no audio is transcribed twice.
    sensitivity
        Check each verdict under the other normalisers, and without each speaker. False and
        "none" run no checks.
    plan_for
        Say how many speakers would detect a gap of this size. By default the margin, else 0.02.
    progress
        Show a progress bar while transcribing.
    groups
        The groups to compare, in order. By default all of them.
    against
        Compare each group with this one, or with the "rest", and not every pair.
    cluster
        The column whose utterances depend on each other. By default "speaker". Several are crossed.
    unit
        The column that the published tests count. By default the chapter, else the cluster.
    adjust
        Judge the gaps with these columns held equal, and explain the raw ones by them. "words" is
        an utterance's length.
    normalizer, tokens, tags
        How texts become tokens: by default "basic", "auto" and "drop". See `WERComparator`.
    weight
        "row", the default, pools the utterances. "cluster" gives each speaker the same weight.
    confidence
        The confidence level of the intervals. By default 0.95.
    correction
        How a table's p-values are corrected for being many. By default "holm". See `adjust_p`.
    margin
        The largest gap that does not matter, such as 0.01 for one point of WER. See `Audit.gate`.

    Returns
    -------
    Audit
        Print it for the answer, or pass it to `write_report`.

    Examples
    --------
    >>> counts = pd.DataFrame({"id": range(6), "speaker": list("abcdef"), "words": 100})
    >>> counts = counts.assign(gender=["female", "male"] * 3, errors=[9, 4, 11, 5, 10, 6])
    >>> print(audit_asr(counts).findings.sentence[0])
    Word error rate: female 10.00% against male 5.00%, a difference of +5.00 points
    (95% interval +2.73 to +7.27). This is a gap (p = 0.0036).
    """
    frames.require_columns(utterances, [], "the utterances")
    checks = wants_checks(sensitivity)
    offered = {
        "groups": groups,
        "against": against,
        "cluster": cluster,
        "unit": unit,
        "adjust": adjust,
        "normalizer": normalizer,
        "tokens": tokens,
        "tags": tags,
        "weight": weight,
        "confidence": confidence,
        "correction": correction,
        "margin": margin,
    }
    settings = {name: value for name, value in offered.items() if value is not ...}
    given: list[Any] = (
        [measures] if isinstance(measures, Measure | str) or callable(measures) else [*measures]
    )
    distances = [each for each in given if isinstance(each, MeaningDistance)]
    own = as_measures([each for each in given if not isinstance(each, MeaningDistance)])
    heard_under = hearing.named(condition)
    if len(heard_under) > 1 and not recognizers:
        raise InputError("A condition changes the audio, so it needs recognizers to hear it.")
    covariates = [] if isinstance(explain, bool) else frames.as_list(explain)
    comparator = configured(comparator, utterances, by, settings)
    if comparator.margin and comparator.margin >= 1:
        raise InputError(
            f"margin is a fraction: 0.02 is two points of WER. Got {comparator.margin}."
        )
    with recording() as record:
        inherit(utterances)
        if baseline is not None:
            systems = list(recognizers or pd.unique(utterances.get("system", pd.Series())))
            baseline = _baseline_among(systems, baseline, comparator)
        if recognizers:
            require_auditable(utterances, comparator, own, covariates)
            utterances = hearing.transcribed(
                utterances, recognizers, heard_under, transcripts, progress
            )
            inherit(utterances)
        labelled = [*frames.as_list(comparator.by), *frames.as_list(comparator.cluster)]
        studies = {
            name: speech_study(
                comparator,
                rows if missing is None else _completed(rows, missing, runs),
                checks=checks,
                plan_for=plan_for,
                baseline=baseline,
                runs=runs,
            )
            for name, rows in hearing.by_condition(spelt_alike(utterances, labelled), runs).items()
        }
        study, *_ = studies.values()
        results = _measured(study, own, distances, checked)
        scored = study.rates.scored
        frames.require_columns(scored, covariates, "the utterances")
        known = [study.rates.columns[study.design.leading.adjust], scored[covariates]]
        if explain is True:
            measured = hearing.acoustics(scored, transcripts, progress)
            known.append(measured.drop(columns=labelled, errors="ignore"))
        further = [
            *explanation.results(study, pd.concat(known, axis=1)),
            *conditions.results(studies),
        ]
        audit = assemble(scope_of(study, conditions=list(studies)), [*results, *further], record)
    told = [f.sentence for result in further for f in result.findings if f.headline]
    return replace(audit, sections=[*audit.sections, Section("further", sentences=told)])


def _measured(
    study: SpeechStudy,
    own: list[Measure],
    distances: list[MeaningDistance],
    checked: Checked | None,
) -> list[Result]:
    items = study.rates.scored
    if (trend := study.design.leading.trend) is not None:
        items = items.assign(**{str(trend.name): trend})
    labels = checked_columns(items, checked, [*study.rates.by, *(m.name for m in own)])
    study = replace(study, design=replace(study.design, checked=labels))
    built_in = [measure for make in BUILT_IN if (measure := make(study))]
    results = [evaluate(measure, items, study.design) for measure in built_in]
    own = as_measures([*own, *(meaning.measure(distance, study) for distance in distances)])
    return [*results, *confusions.results(study), *evaluate_own(own, items, study.untracked)]


def _completed(utterances: pd.DataFrame, missing: Missing, runs: str | None) -> pd.DataFrame:
    """Every system, and each of its runs, with a row for every utterance."""
    check_choice("missing", missing, ["error", "drop", "delete"])
    keys = utterances.columns.intersection(["system", *frames.as_list(runs)]).tolist()
    if not keys:
        return utterances
    names = frames.group_labels(utterances, keys).array
    rows = complete_systems(utterances.assign(system=names), missing)
    each = utterances[keys].set_axis(pd.Index(names)).drop_duplicates()
    own = {str(key): rows.system.map(each[key]) for key in keys}
    return rows.drop(columns="system").assign(**own)


def _baseline_among(systems: list[Any], baseline: str, comparator: WERComparator) -> Any:
    if len(systems) < 2 or "system" in frames.as_list(comparator.by):
        raise InputError("A baseline needs another system to compare with it, in the same groups.")
    written = {str(system): system for system in systems}
    check_choice("baseline", str(baseline), written)
    return written[str(baseline)]


def require_auditable(
    corpus: pd.DataFrame, comparator: WERComparator, own: list[Measure], covariates: list[str]
) -> None:
    """Raise now for what would be refused once all the audio had been transcribed."""
    frames.require_columns(corpus, ["id", "reference"], "the utterances")
    silent = join_transcripts(corpus, pd.DataFrame({"id": corpus.id, "text": ""}))
    with quietly():
        study = speech_study(comparator, silent)
        compare(wer.scores_of(study), study.design.leading, study.design)
    columns = [m.score or m.name for m in own if isinstance(m.score, str | None)]
    frames.require_columns(study.rates.scored, [*columns, *covariates], "the utterances")


def configured(
    comparator: WERComparator | None,
    utterances: pd.DataFrame,
    by: str | Sequence[str] | None,
    settings: dict[str, Any],
) -> WERComparator:
    """The comparator with these changes, and with the chapter as its unit where that fits."""
    changes = settings | {"by": by} if by else settings
    comparator = replace(comparator or WERComparator(), **changes)
    chapters = "chapter" in utterances and not frames.is_blank(utterances.chapter).any()
    return replace(comparator, unit="chapter") if chapters and not comparator.unit else comparator
