"""Error rates by group."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from biasaudit.errors import InputError, check_choice, count
from biasaudit.io import frames
from biasaudit.io.provenance import note_libraries, warn
from biasaudit.speech import normalizers, scoring
from biasaudit.speech.rates import Rates, rank_tests, with_wer
from biasaudit.speech.speakers import split_speakers
from biasaudit.speech.tokens import (
    METRICS,
    TagRule,
    Tokenizer,
    TokenKind,
    is_like_basic,
    lacks_spaces,
    language_of,
)
from biasaudit.stats.comparison import Comparison
from biasaudit.stats.groups import compare_groups
from biasaudit.stats.multiplicity import Correction
from biasaudit.stats.sample import Weight
from biasaudit.stats.verdicts import DecisionRule

ONLY_SYSTEM = "system"
_LIBRARIES = {"whisper": ["whisper-normalizer"], "chinese": ["opencc"]}


@dataclass(frozen=True, eq=False, repr=False)
class WERComparison(Comparison):
    """A `Comparison` of error rates. A rate of 0.05 is 5%.

    The columns words and wer count whichever tokens were scored. Where those are not words, each
    table that has them also has a column metric, which is "CER" or "MER".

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
    tokens
        The kind that was scored: "word", "character" or "mixed".
    tags
        system, group, tag, in_references, in_hypotheses: how often each tag occurs.
    """

    utterances: pd.DataFrame
    units: pd.DataFrame
    systems: pd.DataFrame
    published: pd.DataFrame
    flagged: pd.DataFrame
    normalizer: str | None
    tokens: str = field(default="word", kw_only=True)
    tags: pd.DataFrame = field(default_factory=pd.DataFrame, kw_only=True)
    _tokenizer: Tokenizer | None = field(default=None, kw_only=True)

    def _sections(self) -> dict[str, pd.DataFrame | str]:
        return super()._sections() | {
            "published tests, which count units as independent": self.published,
            "flagged": self.flagged,
            "tags": self.tags,
            "metric": METRICS[self.tokens].name,
            "normalizer": self.normalizer or "",
        }

    def alignment(self, id: object, system: object = None) -> pd.DataFrame:
        """Show how one utterance's transcript lines up with its reference, as jiwer aligns them.

        Parameters
        ----------
        id
            The utterance's id.
        system
            The system's name, where there are several.

        Returns
        -------
        DataFrame
            A row for each stretch, with kind, reference and hypothesis.
        """
        rows = self.utterances[self.utterances.id == id]
        rows = rows if system is None else rows[rows.system == system]
        if len(rows) != 1 or self._tokenizer is None:
            raise InputError(f'No single transcript has the id "{id}". Check it, or name a system.')
        (stretches,) = scoring.alignments(rows, self._tokenizer)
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
        The column whose utterances depend on each other. None declares them independent. Several
        columns are crossed, as speakers are with the sentences that they all read.
    unit
        The column for per-unit rates and the published tests, such as "chapter". By default the
        first cluster.
    normalizer
        "basic"; "chinese", "arabic" or "turkish", which add to it; "whisper", for English; "none";
        or a function from text to text, such as a jiwer transform.
    tokens
        "word" gives WER. "character" gives CER, in which a space is a character too. "mixed" gives
        the mixed error rate (MER), with a token for each character of a script without spaces and
        whole words elsewhere. "auto" is "mixed" if a reference has such a script and the
        normaliser is "basic" or adds to it, and otherwise "word".
    tags
        Under those same normalisers, "drop" takes tags such as [noise] and <laugh> for no words.
        "keep" scores them. "overlap" scores only what is in square brackets, for corpora that
        mark overlapping speech so.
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
    cluster: str | Sequence[str] | None = "speaker"
    unit: str | None = None
    normalizer: normalizers.Normalizer = "basic"
    groups: Sequence[Any] | None = None
    weight: Weight = "row"
    confidence: float = 0.95
    adjust: str | Sequence[str] | None = None
    correction: Correction = "holm"
    margin: float | None = None
    against: Any = None
    tokens: TokenKind = "auto"
    tags: TagRule = "drop"

    def __post_init__(self) -> None:
        check_choice("tokens", self.tokens, ["auto", *METRICS])
        check_choice("tags", self.tags, ["drop", "keep", "overlap"])
        normalizers.name_of(self.normalizer)
        DecisionRule(self.confidence, self.correction, self.margin)

    def score(self, utterances: pd.DataFrame) -> pd.DataFrame:
        """Count each utterance's errors.

        Where there are transcripts they are scored, and the rows also gain substitutions,
        deletions and insertions. Otherwise the counts given are checked, and errors may be given
        as those three kinds.

        Parameters
        ----------
        utterances
            A table with id, and either reference and hypothesis, or errors and words.

        Returns
        -------
        DataFrame
            The same rows, plus system, errors, words and wer.
        """
        return _score(self, utterances).rows

    def compare(self, utterances: pd.DataFrame) -> WERComparison:
        """Score the utterances and compare the groups within each system.

        Parameters
        ----------
        utterances
            id, the cluster and `by` columns, and either reference and hypothesis, or errors and
            words; optionally system.

        Returns
        -------
        WERComparison
            Each group's rate, the gaps between them, and the counts behind them.
        """
        rates = rates_of(self, utterances)
        kept = rates.kept
        adjust = frames.as_list(self.adjust)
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
        parts["groups"] = rates.named(rates.beside(comparison.groups, adjust))
        if rates.dropped.any():
            parts["excluded"] = pd.concat(
                [rates.left_out(), comparison.excluded], ignore_index=True
            )
        return WERComparison(
            **parts,
            utterances=rates.named(rates.scored).set_axis(utterances.index),
            units=units if rates.unit in units else units.rename(columns={"unit": rates.unit}),
            systems=rates.of_systems(),
            published=rank_tests(units, names),
            flagged=rates.flagged(),
            normalizer=rates.normalizer,
            tokens=rates.tokens,
            tags=rates.tags(),
            _tokenizer=rates.tokenizer,
        )


class _Scored(NamedTuple):
    rows: pd.DataFrame
    totals: list[str]
    tokenizer: Tokenizer | None = None
    pairs: scoring.Pairs | None = None


def _score(comparator: WERComparator, utterances: pd.DataFrame) -> _Scored:
    frames.require_columns(utterances, ["id"], "the utterances")
    if utterances.empty:
        raise InputError("There are no utterances to score.")
    rows = utterances if "system" in utterances else utterances.assign(system=ONLY_SYSTEM)
    keys = ["system", "id"] if "system" in utterances else ["id"]
    frames.require_unique(rows, keys, "the utterances")
    if not has_transcripts(rows):
        counts = _counts_given(rows)
        return _Scored(with_wer(rows.assign(**counts)), list(counts))
    frames.require_columns(rows, ["reference", "hypothesis"], "the utterances")
    for side in ("reference", "hypothesis"):
        if not isinstance(rows[side].dtype, pd.StringDtype) or rows[side].hasnans:
            frames.require_text(rows, side)
    tokenizer = _tokenizer_for(comparator, rows.reference)
    pairs = scoring.pairs_of(rows, tokenizer)
    note_libraries("rapidfuzz", *_LIBRARIES.get(normalizers.name_of(tokenizer.normalizer), []))
    counts = {name: pairs.counts[name].to_numpy() for name in scoring.COUNTS}
    counts["errors"] = sum(counts[kind] for kind in scoring.KINDS)
    return _Scored(with_wer(rows.assign(**counts)), ["errors", *scoring.COUNTS], tokenizer, pairs)


def _tokenizer_for(comparator: WERComparator, references: pd.Series) -> Tokenizer:
    kind = comparator.tokens
    normalizer = comparator.normalizer
    if normalizer == "whisper" and (language := language_of(references.tolist())):
        warn(
            f'The references seem to be in "{language}". The whisper normaliser is for '
            "English: it removes accents and vowel signs, and so hides errors. Use basic."
        )
    if kind == "auto" and lacks_spaces(references):
        found = "The references have a script that is written without spaces"
        if is_like_basic(normalizer):
            warn(f"{found}, so each of its characters is a token: the rate is a mixed error rate.")
            kind = "mixed"
        else:
            warn(f'{found}. Unless they are split into words, choose tokens="mixed" (--tokens).')
    return Tokenizer(normalizer, "word" if kind == "auto" else kind, comparator.tags)


def _counts_given(rows: pd.DataFrame) -> dict[str, Any]:
    if "errors" in rows:
        return {name: _whole_numbers(rows, name) for name in ("errors", "words")}
    counts = {name: _whole_numbers(rows, name) for name in scoring.COUNTS}
    return {"errors": sum(counts[kind] for kind in scoring.KINDS), **counts}


def rates_of(comparator: WERComparator, utterances: pd.DataFrame) -> Rates:
    """Score the utterances. A column of the user's that is called as a count is stays theirs."""
    by = frames.as_list(comparator.by)
    unit = comparator.unit or [*frames.as_list(comparator.cluster), "id"][0]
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
    scored, totals, tokenizer, pairs = _score(comparator, given)
    frames.require_columns(scored, wanted, "the utterances")
    columns = pd.DataFrame({name: (given if name in given else scored)[name] for name in wanted})
    tokens = tokenizer.kind if tokenizer else comparator.tokens.replace("auto", "word")
    rates = Rates(scored, columns, by, unit, totals, tokens, tokenizer, pairs)
    warn(*rates.dropped_speech())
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


def has_transcripts(rows: pd.DataFrame) -> bool:
    """Whether a table is to be scored, and does not give its counts instead."""
    have = set(rows.columns)
    counted = {"errors", "words"} <= have or set(scoring.COUNTS) <= have
    return {"reference", "hypothesis"} <= have or not counted


def _whole_numbers(rows: pd.DataFrame, column: str) -> Any:
    values = frames.require_counts(rows, column)
    if (fractions := values % 1 > 0).any():
        raise InputError(
            f'"{column}" must be a count, but is a fraction in {count(fractions.sum(), "row")} '
            f"({frames.row_names(rows, fractions)}). Give numbers of words, not rates."
        )
    return values.astype(np.int64)
