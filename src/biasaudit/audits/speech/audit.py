"""The audit of speech recognisers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import EllipsisType
from typing import Any, Literal

import pandas as pd

from biasaudit.audits.assembly import assemble, evaluate_own
from biasaudit.audits.audit import Audit
from biasaudit.audits.columns import Checked, checked_columns, spelt_alike, wants_checks
from biasaudit.audits.core.comparing import compare
from biasaudit.audits.core.evaluate import evaluate
from biasaudit.audits.core.measure import Measure, as_measures
from biasaudit.audits.speech.measures import confusions, error_kinds, runaway, wer
from biasaudit.audits.speech.scope import scope_of
from biasaudit.audits.speech.study import speech_study
from biasaudit.errors import InputError, check_choice, checks_keywords
from biasaudit.io import frames
from biasaudit.io.decoding import PathLike
from biasaudit.io.provenance import inherit, quietly, recording
from biasaudit.runs.listening import store_in, transcribe
from biasaudit.speech.joining import Missing, join_transcripts
from biasaudit.speech.joining import _complete_systems as complete_systems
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
    measures: Sequence[Measure | str] = (),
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
        Also give the gaps with these columns held equal. "words" is an utterance's length.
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
    own = as_measures(measures)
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
            require_auditable(utterances, comparator, own)
            hypotheses = {
                name: transcribe(
                    r, utterances, store=store_in(transcripts, name), progress=progress
                )
                for name, r in recognizers.items()
            }
            utterances = join_transcripts(utterances, hypotheses)
        elif missing is not None:
            utterances = _completed(utterances, missing, runs)
        labelled = [*frames.as_list(comparator.by), *frames.as_list(comparator.cluster)]
        utterances = spelt_alike(utterances, labelled)
        study = speech_study(
            comparator, utterances, checks=checks, plan_for=plan_for, baseline=baseline, runs=runs
        )
        items = study.rates.scored
        if (trend := study.design.leading.trend) is not None:
            items = items.assign(**{str(trend.name): trend})
        labels = checked_columns(items, checked, [*study.rates.by, *(m.name for m in own)])
        study = replace(study, design=replace(study.design, checked=labels))
        untracked = replace(study.design, tracks_changes=False)
        built_in = [measure for make in BUILT_IN if (measure := make(study))]
        results = [evaluate(measure, items, study.design) for measure in built_in]
        results += [*confusions.results(study), *evaluate_own(own, items, untracked)]
        return assemble(scope_of(study), results, record)


def _completed(utterances: pd.DataFrame, missing: Missing, runs: str | None) -> pd.DataFrame:
    """Every system, and each of its runs, with a row for every utterance."""
    check_choice("missing", missing, ["error", "drop", "delete"])
    keys = utterances.columns.intersection(["system", *frames.as_list(runs)]).tolist()
    if not keys:
        return utterances
    names = frames.group_labels(utterances, keys).array
    rows = complete_systems(utterances.assign(system=names), missing)
    each = utterances[keys].set_axis(pd.Index(names)).drop_duplicates()
    own = {key: rows.system.map(each[key]) for key in keys}
    return rows.drop(columns="system").assign(**own)


def _baseline_among(systems: list[Any], baseline: str, comparator: WERComparator) -> Any:
    if len(systems) < 2 or "system" in frames.as_list(comparator.by):
        raise InputError("A baseline needs another system to compare with it, in the same groups.")
    written = {str(system): system for system in systems}
    check_choice("baseline", str(baseline), written)
    return written[str(baseline)]


def require_auditable(corpus: pd.DataFrame, comparator: WERComparator, own: list[Measure]) -> None:
    """Raise now for what would be refused once all the audio had been transcribed."""
    frames.require_columns(corpus, ["id", "reference"], "the utterances")
    silent = join_transcripts(corpus, pd.DataFrame({"id": corpus.id, "text": ""}))
    with quietly():
        study = speech_study(comparator, silent)
        compare(wer.scores_of(study), study.design.leading, study.design)
    columns = [m.score or m.name for m in own if isinstance(m.score, str | None)]
    frames.require_columns(study.rates.scored, columns, "the utterances")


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
