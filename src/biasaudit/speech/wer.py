"""Word error rates by group."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from biasaudit.errors import InputError, count
from biasaudit.io import frames
from biasaudit.io.provenance import warn
from biasaudit.speech import normalizers, scoring
from biasaudit.speech.speakers import split_speakers
from biasaudit.stats.comparison import Comparison
from biasaudit.stats.groups import compare_groups
from biasaudit.stats.multiplicity import Correction
from biasaudit.stats.published import Test, published_test
from biasaudit.stats.sample import Weight
from biasaudit.stats.verdicts import Standard

ONLY_SYSTEM = "system"


@dataclass(frozen=True, eq=False, repr=False)
class WERComparison(Comparison):
    """A `Comparison` of word error rates. A rate of 0.05 is 5%.

    Attributes
    ----------
    groups
        As in `Comparison`, plus system, errors, words and, where transcripts were given,
        substitutions, deletions and insertions.
    utterances
        The rows given, with their counts and wer. A row without words has no wer.
    units
        system, the unit, group, errors, words, wer.
    systems
        system, n, errors, words, wer: over all scored utterances, in a group or not.
    published
        Garnerin et al.'s tests on the units' rates: see `published_test`.
    flagged
        system, group, reason, n: utterances that are in the estimates but deserve a look.
    normalizer
        The normaliser's name, or None where counts were given.
    """

    utterances: pd.DataFrame
    units: pd.DataFrame
    systems: pd.DataFrame
    published: pd.DataFrame
    flagged: pd.DataFrame
    normalizer: str | None
    _normalize: normalizers.Normalizer = field(kw_only=True)

    def _sections(self) -> dict[str, pd.DataFrame | str]:
        return super()._sections() | {
            "published tests, which count units as independent": self.published,
            "flagged": self.flagged,
            "normalizer": self.normalizer or "",
        }

    def alignment(self, id: object, system: object = None) -> pd.DataFrame:
        """jiwer's alignment of one utterance: kind, reference and hypothesis, a row per stretch."""
        rows = self.utterances[self.utterances.id == id]
        rows = rows if system is None else rows[rows.system == system]
        if len(rows) != 1 or self.normalizer is None:
            raise InputError(f'No single transcript has the id "{id}". Check it, or name a system.')
        split = normalizers.word_splitter(self._normalize)
        stretches = scoring.alignment(rows.reference.iloc[0], rows.hypothesis.iloc[0], split)
        return pd.DataFrame(stretches, columns=["kind", "reference", "hypothesis"])


@dataclass
class WERComparator:
    """Compare the word error rates of groups of speakers, for one system or several.

    A group's WER is its errors over its reference words. Gaps and intervals are those of
    `compare_groups`, clustered by speaker. A rate is never clipped at 1.

    Parameters
    ----------
    by
        The column of groups, or several for their intersections.
    cluster
        The column whose utterances depend on each other. None declares them independent.
    unit
        The column for per-unit rates and the published tests, such as "chapter". By default the
        cluster.
    normalizer
        "none", "basic", "whisper", or a function from text to text such as a jiwer transform.
    groups, weight, confidence, adjust, correction, margin
        As in `compare_groups`. Adjusting for "words" holds the utterance's length equal.

    Examples
    --------
    >>> utterances = pd.DataFrame(
    ...     {
    ...         "id": ["u1", "u2"],
    ...         "speaker": ["s1", "s2"],
    ...         "gender": ["female", "male"],
    ...         "reference": ["Go home now.", "Go home."],
    ...         "hypothesis": ["go home now", "go"],
    ...     }
    ... )
    >>> WERComparator().compare(utterances).groups[["group", "errors", "words", "estimate"]]
        group  errors  words  estimate
    0  female       0      3       0.0
    1    male       1      2       0.5
    """

    by: str | Sequence[str] = "gender"
    _: KW_ONLY
    cluster: str | None = "speaker"
    unit: str | None = None
    normalizer: normalizers.Normalizer = "basic"
    groups: Sequence[Any] | None = None
    weight: Weight = "row"
    confidence: float = 0.95
    adjust: str | Sequence[str] | None = None
    correction: Correction = "holm"
    margin: float | None = None

    def __post_init__(self) -> None:
        normalizers.name_of(self.normalizer)
        Standard(self.confidence, self.correction, self.margin)

    def score(self, utterances: pd.DataFrame) -> pd.DataFrame:
        """Return the rows with system, errors, words and wer.

        Where there are transcripts they are scored, and the rows also gain substitutions,
        deletions and insertions. Otherwise the errors and words given are checked.
        """
        frames.require_columns(utterances, ["id"], "the utterances")
        if utterances.empty:
            raise InputError("There are no utterances to score.")
        rows = utterances if "system" in utterances else utterances.assign(system=ONLY_SYSTEM)
        frames.require_unique(
            rows, ["system", "id"] if "system" in utterances else ["id"], "the utterances"
        )
        if _has_transcripts(rows):
            frames.require_columns(rows, ["reference", "hypothesis"], "the utterances")
            counts = scoring.count_errors(
                frames.require_text(rows, "reference"),
                frames.require_text(rows, "hypothesis"),
                normalizers.word_splitter(self.normalizer),
            )
            columns = dict(zip(scoring.COUNTS, counts.T, strict=True))
            columns["errors"] = counts[:, 1:].sum(axis=1)
        else:
            columns = {name: _whole_numbers(rows, name) for name in ("words", "errors")}
        return _with_wer(rows.assign(**columns))

    def compare(self, utterances: pd.DataFrame) -> WERComparison:
        """Score the utterances and compare the groups within each system.

        Parameters
        ----------
        utterances
            id, the cluster and `by` columns, and either reference and hypothesis, or errors and
            words; optionally system.
        """
        by, unit = frames.as_list(self.by), self.unit or self.cluster or "id"
        frames.require_columns(utterances, [*by, unit], "the utterances")
        scored = self.score(utterances)
        scored.attrs = {}
        dropped = marked(scored, "drop")
        rows = scored[~dropped] if dropped.any() else scored
        comparison = compare_groups(
            rows,
            "errors",
            denominator="words",
            per="system",
            by=by,
            cluster=self.cluster,
            groups=self.groups,
            weight=self.weight,
            confidence=self.confidence,
            adjust=self.adjust,
            correction=self.correction,
            margin=self.margin,
        )
        if "speaker" in rows and "gender" in by:
            warn(*split_speakers(rows, "speaker", "gender"))

        if rows.system.nunique() * rows.id.nunique() != len(rows):
            warn(
                "The systems were not all scored on the same utterances, so their gaps may "
                "differ for that reason."
            )

        transcribed = _has_transcripts(utterances)
        totals = ["errors", *scoring.COUNTS] if transcribed else ["errors", "words"]
        labels = frames.group_labels(scored, by).astype(object)
        counted = scored[["system", *totals]].assign(group=labels, unit=scored[unit])
        kept = counted[~dropped]
        units = kept.groupby(["system", "unit", "group"], observed=True)[totals].sum().reset_index()
        units = _with_wer(units[units.group.isin(comparison.groups.group)].reset_index(drop=True))
        numbers = rows[frames.as_list(self.adjust)].select_dtypes("number")
        sums = (
            kept[numbers.notna().all(axis=1).to_numpy()]
            .groupby(["system", "group"], observed=True, sort=False)[totals]
            .sum()
        )
        keys = pd.MultiIndex.from_frame(comparison.groups[["system", "group"]])
        groups = comparison.groups.join(sums.reindex(keys, fill_value=0).reset_index(drop=True))
        by_system = kept.groupby("system", observed=True)
        systems = by_system[totals].sum()
        systems.insert(0, "n", by_system.size())

        who = counted[["system", "group"]]
        flagged = [
            who[(scored.words == 0).to_numpy() & ~dropped].assign(
                reason="no words in the reference"
            ),
            who[marked(scored, "delete")].assign(reason="no hypothesis: scored as deleted"),
        ]
        left_out = frames.tally(who[dropped].assign(reason="dropped: a system has no hypothesis"))
        parts = {f.name: getattr(comparison, f.name) for f in fields(comparison)}
        parts["groups"] = groups.assign(ci_low=groups.ci_low.clip(lower=0))
        if len(left_out):
            parts["excluded"] = pd.concat([left_out, comparison.excluded], ignore_index=True)
        return WERComparison(
            **parts,
            utterances=scored,
            units=units if unit in {"system", "group"} else units.rename(columns={"unit": unit}),
            systems=_with_wer(systems.reset_index()),
            published=_published(units, groups.group.unique().tolist()),
            flagged=frames.tally(pd.concat(flagged)),
            normalizer=normalizers.name_of(self.normalizer) if transcribed else None,
            _normalize=self.normalizer,
        )


def marked(rows: pd.DataFrame, how: str) -> NDArray[np.bool_]:
    """The rows that `join_transcripts` marked "drop" or "delete"."""
    return (
        rows.missing.isin([how]).to_numpy(bool) if "missing" in rows else np.zeros(len(rows), bool)
    )


def _has_transcripts(rows: pd.DataFrame) -> bool:
    have = set(rows.columns)
    return {"reference", "hypothesis"} <= have or not {"errors", "words"} <= have


def _whole_numbers(rows: pd.DataFrame, column: str) -> Any:
    values = frames.require_counts(rows, column)
    if (fractions := values % 1 > 0).any():
        raise InputError(
            f'"{column}" must be a count, but is a fraction in {count(fractions.sum(), "row")} '
            f"({frames.row_names(rows, fractions)}). Give numbers of words, not rates."
        )
    return values.astype(np.int64)


def _with_wer(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(wer=rows.errors / rows.words.where(rows.words > 0))


def _published(units: pd.DataFrame, groups: list[Any]) -> pd.DataFrame:
    tests: list[Test] = ["kruskal-wallis", "mann-whitney"] if len(groups) > 2 else ["mann-whitney"]
    tables = [
        published_test(units, "wer", by="group", test=t, groups=groups, per="system") for t in tests
    ]
    return pd.concat(tables, ignore_index=True)
