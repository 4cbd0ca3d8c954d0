"""Word error rates by group."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Any

import numpy as np
import pandas as pd

from biasaudit.errors import InputError, count
from biasaudit.io import frames
from biasaudit.io.provenance import warn
from biasaudit.speech import normalizers, scoring
from biasaudit.speech.rates import Rates, rank_tests, with_wer
from biasaudit.speech.speakers import split_speakers
from biasaudit.stats.comparison import Comparison
from biasaudit.stats.groups import compare_groups
from biasaudit.stats.multiplicity import Correction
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
    groups, weight, confidence, adjust, correction, margin, against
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
    against: Any = None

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
        return with_wer(rows.assign(**columns))

    def compare(self, utterances: pd.DataFrame) -> WERComparison:
        """Score the utterances and compare the groups within each system.

        Parameters
        ----------
        utterances
            id, the cluster and `by` columns, and either reference and hypothesis, or errors and
            words; optionally system.
        """
        rates = rates_of(self, utterances)
        kept, adjust = rates.kept, frames.as_list(self.adjust)
        comparison = compare_groups(
            rates.columns.reindex(kept.index),
            kept.errors,
            denominator=kept.words,
            per=strata_of(rates).reindex(kept.index),
            by=rates.by,
            cluster=self.cluster,
            groups=self.groups,
            weight=self.weight,
            confidence=self.confidence,
            adjust=adjust,
            correction=self.correction,
            margin=self.margin,
            against=self.against,
        )
        names = comparison.groups.group.unique().tolist()
        units = rates.of_units(names)
        parts = {f.name: getattr(comparison, f.name) for f in fields(comparison)}
        parts["groups"] = rates.beside(comparison.groups, adjust)
        if rates.dropped.any():
            parts["excluded"] = pd.concat(
                [rates.left_out(), comparison.excluded], ignore_index=True
            )
        return WERComparison(
            **parts,
            utterances=rates.scored.set_axis(utterances.index),
            units=units if rates.unit in units else units.rename(columns={"unit": rates.unit}),
            systems=rates.of_systems(),
            published=rank_tests(units, names),
            flagged=rates.flagged(),
            normalizer=normalizer_used(self, utterances),
            _normalize=self.normalizer,
        )


def rates_of(comparator: WERComparator, utterances: pd.DataFrame) -> Rates:
    """Score the utterances. A column of the user's that is called as a count is stays theirs."""
    by, unit = frames.as_list(comparator.by), comparator.unit or comparator.cluster or "id"
    frames.require_columns(utterances, [], "the utterances")
    given = utterances.reset_index(drop=True)
    given.attrs = {}
    wanted = [
        "id",
        *by,
        unit,
        *frames.as_list(comparator.cluster),
        *frames.as_list(comparator.adjust),
    ]
    computed = {"system", "errors", "wer", *scoring.COUNTS}
    frames.require_columns(
        given, [name for name in wanted if name not in computed], "the utterances"
    )
    scored = comparator.score(given)
    frames.require_columns(scored, wanted, "the utterances")
    columns = pd.DataFrame({name: (given if name in given else scored)[name] for name in wanted})
    totals = ["errors", *scoring.COUNTS] if _has_transcripts(given) else ["errors", "words"]
    rates = Rates(scored, columns, by, unit, totals)
    rows = scored[~rates.dropped] if rates.dropped.any() else scored
    if "speaker" in rows and "gender" in by:
        warn(*split_speakers(rows, "speaker", "gender"))
    if (systems := rows.system.nunique()) > 1 and systems * rows.id.nunique() != len(rows):
        warn(
            "The systems were not all scored on the same utterances, so their gaps may differ for "
            "that reason."
        )
    return rates


def strata_of(rates: Rates) -> pd.Series:
    """Each utterance's system. Where the systems are the groups, there is one stratum."""
    if "system" in rates.by:
        return pd.Series(ONLY_SYSTEM, rates.scored.index, name="system")
    return rates.scored.system


def normalizer_used(comparator: WERComparator, utterances: pd.DataFrame) -> str | None:
    return normalizers.name_of(comparator.normalizer) if _has_transcripts(utterances) else None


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
