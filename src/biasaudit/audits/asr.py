"""The audit of speech recognisers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from biasaudit.audits.audit import Audit
from biasaudit.audits.ledger import Ledger
from biasaudit.audits.wording import ADJUSTED, PERCENT, UNADJUSTED, listed, overall_test
from biasaudit.errors import InputError, some
from biasaudit.io import frames
from biasaudit.io.provenance import noting, quietly
from biasaudit.runs.listening import transcribe
from biasaudit.speech import normalizers, scoring
from biasaudit.speech.joining import join_transcripts
from biasaudit.speech.recognition import Recognizer
from biasaudit.speech.wer import ONLY_SYSTEM, WERComparator, WERComparison, marked

LABELS: dict[str, Any] = {"section": "wer", "measure": "WER"}
_GAP_TO_PLAN_FOR = 0.02
_SPEAKERS_SHOWN, _UTTERANCES_SHOWN = 3, 2  # of each system and group, and of each such speaker
_WORDS_TO_RESCORE = 500_000  # Whisper's normaliser takes about 15 seconds on this many


def audit_asr(
    utterances: pd.DataFrame,
    by: str | Sequence[str] | None = None,
    *,
    comparator: WERComparator | None = None,
    recognizers: Mapping[str, Recognizer] | None = None,
    sensitivity: bool = True,
    plan_for: float | None = None,
    progress: bool = False,
    **settings: Any,
) -> Audit:
    """Audit one recogniser or several: does it work worse for some group of speakers?

    Parameters
    ----------
    utterances
        As for `WERComparator.compare`; or, with `recognizers`, as `read_corpus` returns them.
    by
        The column of groups, or several for their intersections. By default "gender".
    comparator, **settings
        A configured `WERComparator`, and changes to it, such as ``margin=0.01`` or
        ``adjust=["age"]``. With `adjust`, both the adjusted and the plain gaps are given. The unit
        of the published tests is the chapter, where there is one.
    recognizers
        Transcribe the utterances' audio with each of these first.
    sensitivity
        Check each verdict under the other normalisers, and without each speaker.
    plan_for
        Say how many speakers would detect a gap of this size. By default the margin, else 0.02.

    Examples
    --------
    >>> counts = pd.DataFrame({"id": range(6), "speaker": list("abcdef"), "words": 100})
    >>> counts = counts.assign(gender=["female", "male"] * 3, errors=[9, 4, 11, 5, 10, 6])
    >>> print(audit_asr(counts).findings.sentence[0])
    Word error rate: female 10.00% against male 5.00%, a difference of +5.00 points
    (95% interval +2.73 to +7.27). This is a gap (p = 0.0036).
    """
    ledger = Ledger("asr", "system")
    frames.require_columns(utterances, [], "the utterances")
    comparator = configured(comparator, utterances, by, settings)
    with noting(ledger.notes):
        if recognizers:
            frames.require_columns(
                utterances,
                ["reference", "speaker", *frames.as_list(comparator.by)],
                "the utterances",
            )
            heard = {
                name: transcribe(r, utterances, progress=progress)
                for name, r in recognizers.items()
            }
            utterances = join_transcripts(utterances, heard)
        plain = replace(comparator, adjust=None)
        result = plain.compare(utterances)
        if result.groups.group.nunique() < 2:
            raise InputError(
                f"There is nothing to compare: {listed(frames.as_list(comparator.by))} has only "
                f"the group {some(result.groups.group.unique()) or 'of blanks'}. Check the "
                "metadata."
            )
        results = {UNADJUSTED: result}
        if comparator.margin and comparator.margin >= 1:
            raise InputError(
                f"margin is a fraction: 0.02 is two points of WER. Got {comparator.margin}."
            )
        if comparator.adjust:
            with quietly():
                results[ADJUSTED] = comparator.compare(utterances)
            ledger.record_covariates(result.utterances, frames.as_list(comparator.adjust))
    leading = list(results)[-1]
    record_rates(ledger, comparator, result)
    ledger.settings |= {
        "leading": leading,
        "plan_for": plan_for or comparator.margin or _GAP_TO_PLAN_FOR,
    }
    for analysis, found in results.items():
        ledger.record(found, **LABELS, analysis=analysis)
        ledger.record_differences(found, **LABELS, analysis=analysis)
        _say_who_is_worst(ledger, found, analysis)
    ledger.add(
        "plan", results[leading].plan(ledger.settings["plan_for"]), **LABELS, analysis=leading
    )
    if sensitivity:
        _check(ledger, comparator, results[leading], utterances, leading)
    _record_evidence(ledger, comparator, result)
    return ledger.finish([utterances])


def configured(
    comparator: WERComparator | None,
    utterances: pd.DataFrame,
    by: str | Sequence[str] | None,
    settings: dict[str, Any],
) -> WERComparator:
    """The comparator with these changes, and with the chapter as its unit where that fits."""
    comparator = replace(
        comparator or WERComparator(), **(settings | {"by": by} if by else settings)
    )
    chapters = "chapter" in utterances and not frames.is_blank(utterances.chapter).any()
    return replace(comparator, unit="chapter") if chapters and not comparator.unit else comparator


def record_rates(ledger: Ledger, comparator: WERComparator, result: WERComparison) -> None:
    """Add the settings, and the tables that need no interval."""
    unit = comparator.unit or comparator.cluster or "id"
    ledger.settings |= {k: v for k, v in vars(comparator).items() if k != "margin"}
    ledger.settings |= {
        "by": frames.as_list(comparator.by),
        "adjust": frames.as_list(comparator.adjust),
        "unit": unit,
        "normalizer": result.normalizer,
        "margins": {"wer": comparator.margin} if comparator.margin else {},
        "unnamed": ONLY_SYSTEM,
    }
    ledger.add("systems", result.systems)
    ledger.add("published", result.published, **LABELS)
    ledger.add("flagged", result.flagged)
    ledger.add("unit_rates", result.units.rename(columns={result.units.columns[1]: "unit"}))


def _say_who_is_worst(ledger: Ledger, result: WERComparison, analysis: str) -> None:
    if (n_groups := result.groups.group.nunique()) < 3:
        return
    worst = result.worst()
    ledger.add("worst", worst, **LABELS, analysis=analysis)
    scope = f" (adjusted for {listed(ledger.settings['adjust'])})" * (analysis == ADJUSTED)
    for row in worst.merge(result.overall, on="system").to_dict("records"):
        tested = (
            f"the {row['n_groups']} groups with enough data"
            if row["n_groups"] < n_groups
            else f"the {n_groups} groups"
        )
        groups = "the groups" if pd.isna(row["p_adjusted"]) else tested
        verdict, test = overall_test(
            row["p_adjusted"], row["reason"], groups, ledger.settings["confidence"]
        )
        rivals = (
            f"the data cannot tell it from {len(row['rivals'])} of the others"
            if row["rivals"]
            else "it is above every other"
        )
        who = (
            "Word error rate"
            if row["system"] == ONLY_SYSTEM
            else f"{row['system']}, word error rate"
        )
        highest = f"It is highest for {row['group']}, at {PERCENT.level(row['estimate'])}"
        ledger.say("wer", verdict, f"{who}{scope}: {test}. {highest}; {rivals}.", analysis)


def _check(
    ledger: Ledger,
    comparator: WERComparator,
    result: WERComparison,
    utterances: pd.DataFrame,
    analysis: str,
) -> None:
    ledger.record_drop_one(result, comparator.cluster or "utterance", **LABELS, analysis=analysis)
    if result.normalizer is None:
        return
    if result.systems.words.sum() > _WORDS_TO_RESCORE:
        ledger.notes.append(
            f"Other normalisers were not tried, as there are over {_WORDS_TO_RESCORE:,} words. To "
            "try one, audit again with it."
        )
        return
    # "none" would measure only whether the two sides use the same case and punctuation.
    for name in sorted({"basic", "whisper"} - {result.normalizer}):
        with quietly():
            again = replace(comparator, normalizer=name).compare(utterances)
        ledger.record_variant(
            result.gaps, again.gaps, f"the {name} normaliser", name, **LABELS, analysis=analysis
        )


def _record_evidence(ledger: Ledger, comparator: WERComparator, result: WERComparison) -> None:
    """Each speaker's rate, and the aligned errors of those who fare worst."""
    by, cluster = frames.as_list(comparator.by), comparator.cluster or "id"
    rows = result.utterances.reset_index(drop=True)
    counts = [name for name in ("errors", *scoring.COUNTS) if name in rows]
    table = rows[["system", "id", *counts, "wer"]].assign(
        speaker=rows[cluster], group=frames.group_labels(rows, by)
    )
    ledger.add("utterance_counts", table[["system", "id", "speaker", "group", *counts, "wer"]])
    table = table[table.group.isin(result.groups.group) & ~marked(rows, "drop")]
    keys = ["system", "group", "speaker"]
    speakers = table.groupby(keys, observed=True)[counts].sum().reset_index()
    speakers["wer"] = speakers.errors / speakers.words.where(speakers.words > 0)
    speakers = speakers.sort_values(
        ["system", "group", "wer"], ascending=[True, True, False], kind="stable"
    )
    ledger.add("speaker_rates", speakers)
    if result.normalizer is None:
        return
    worst = speakers.groupby(keys[:2], observed=True).head(_SPEAKERS_SHOWN)[keys]
    shown = (
        table[table.errors > 0]
        .reset_index()
        .merge(worst)
        .sort_values(["errors", "id"], ascending=[False, True])
    )
    shown = (
        shown.groupby(keys, observed=True).head(_UTTERANCES_SHOWN).sort_values(keys, kind="stable")
    )
    split = normalizers.word_splitter(comparator.normalizer)
    texts = rows.loc[shown["index"]]
    aligned = [
        scoring.alignment(*pair, split)
        for pair in zip(texts.reference, texts.hypothesis, strict=True)
    ]
    ledger.add(
        "alignments",
        shown[[*keys, "id", "errors", "words"]].assign(
            alignment=pd.Series(aligned, shown.index, object)
        ),
    )
