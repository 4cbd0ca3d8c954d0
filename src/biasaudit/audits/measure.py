"""A measure: how to score the items of an audit, and what to call the result."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from biasaudit.audits.design import Analysis
from biasaudit.errors import InputError, count, some
from biasaudit.io import frames
from biasaudit.io.provenance import warn
from biasaudit.stats.verdicts import DecisionRule


class Wording(NamedTuple):
    """How a measure's findings are put, where the defaults do not fit."""

    subjects: Mapping[str, str] = {}  # each column's phrase; by default the measure's title
    titles: Mapping[str, str] = {}  # shorter ones, for the summary; only these columns are in it
    details: Mapping[str, str] = {}  # what the summary calls one of a question's many columns
    headline: bool = True  # whether any finding leads
    quiet: Collection[str] = ()  # the columns that lead only where they have a gap
    overall: bool = True  # whether many groups get a sentence on their joint test


@dataclass(frozen=True)
class Scores:
    """A measure's values. They have the index of the items, and never join the items' columns."""

    values: "pd.Series | pd.DataFrame"  # with a column for each part, such as each topic
    denominator: "pd.Series | None" = None
    missing: str = ""  # why an item may lack a value
    one_question: bool = False  # the columns are many, and matter only where one has a gap
    highest_is_worst: bool = False  # so that the worst of several groups is named
    wording: Wording = field(default_factory=Wording)
    variants: Iterable["Variant"] = ()

    @property
    def table(self) -> pd.DataFrame:
        return self.values.to_frame() if isinstance(self.values, pd.Series) else self.values


class Variant(NamedTuple):
    """A rerun of the leading analysis, with other scores or other labels."""

    check: str  # such as "another topic seed"
    name: str  # such as "2"
    scores: Scores | None = None
    analysis: Analysis | None = None


Score = str | pd.Series | Callable[[pd.DataFrame], Any] | Scores


@dataclass(frozen=True, eq=False)
class Measure:
    """A number for each item of an audit, to be compared between groups.

    Pass it to `audit_stories`, `audit_asr` or `audit_table`. It gets what a built-in measure gets:
    every analysis, the checks, a plan, sentences, figures, a place in the methods, and the gate.

    Parameters
    ----------
    name
        What the column `measure` of the audit's tables calls it.
    score
        The name of a column; a Series indexed by the items' ids; or a function from the table of
        items to one number for each row. The items are the stories with their text, the scored
        utterances, or the rows of the table. An item whose score is NaN is counted as left out.
        By default it is the column called `name`.
    title
        What the report calls it. By default this is the name.
    unit
        What follows a value in a sentence, such as "seconds". With "%" the scores are shares from
        0 to 1, and are written as percentages.
    margin
        The largest gap that does not matter, in the scores' own units. It puts the measure under
        `Audit.gate`.
    denominator
        A second score, given in any of the same ways. A group's estimate is then the sum of its
        scores over the sum of these, as a word error rate is errors over words.
    methods
        A sentence for the report's methods, on how the scores were made.
    references
        The works that this sentence cites.

    Examples
    --------
    >>> length = Measure("length", lambda rows: rows.text.str.len(), unit="characters")
    >>> length.scores(pd.DataFrame({"id": ["a", "b"], "text": ["Go.", "Go home."]})).values.tolist()
    [3.0, 8.0]
    """

    name: str
    score: Score | None = field(default=None, repr=False)
    _: KW_ONLY
    title: str = ""
    unit: str = ""
    margin: float | None = None
    denominator: Score | None = field(default=None, repr=False)
    methods: str = field(default="", repr=False)
    references: Sequence[str] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise InputError(f"A measure's name must be text; got {self.name!r}.")
        for score in (self.score, self.denominator):
            if not (isinstance(score, str | pd.Series | Scores | None) or callable(score)):
                raise InputError(
                    f'The score of "{self.name}" must be a column\'s name, a Series indexed by id, '
                    f"or a function; got {type(score).__name__}."
                )
        DecisionRule(margin=self.margin)
        object.__setattr__(self, "title", self.title or self.name.replace("_", " "))
        object.__setattr__(self, "references", frames.as_list(self.references))

    def scores(self, items: pd.DataFrame) -> Scores:
        """Score a table of items.

        Parameters
        ----------
        items
            The stories, the scored utterances or the rows of any table.

        Returns
        -------
        Scores
            Its `values` has a number for each row.
        """
        if isinstance(self.score, Scores):
            return self.score
        values = self._numbers(self.name if self.score is None else self.score, items)
        if self.denominator is None:
            return Scores(values)
        denominator = self._numbers(self.denominator, items)
        return Scores(values.where(denominator.notna()), denominator.fillna(0))

    def _numbers(self, score: Score, items: pd.DataFrame) -> pd.Series:
        if isinstance(score, str):
            frames.require_columns(items, [score], f'the items that "{self.name}" scores')
            values = items[score]
        elif callable(score):
            values = self._by_row(score(items.copy()), items)
        else:
            values = self._by_id(score, items)
        numbers = frames.require_numbers(items, values.rename(self.name))
        return pd.Series(numbers, items.index, name=self.name)

    def _by_row(self, result: Any, items: pd.DataFrame) -> pd.Series:
        if isinstance(result, pd.Series):
            own_index = result.index.name != "id" and result.index.isin(items.index).all()
            if own_index and result.index.is_unique:
                return result.reindex(items.index)
            return self._by_id(result, items)
        if np.shape(result) != (len(items),):
            raise InputError(
                f'The function of "{self.name}" must return one number for each of '
                f"{count(len(items), 'row')}; it returned the shape {np.shape(result)}."
            )
        return pd.Series(list(result), items.index)

    def _by_id(self, values: Any, items: pd.DataFrame) -> pd.Series:
        """Ids are compared as text. Several systems' scores can be indexed by system and id."""
        keys = list(values.index.names) if values.index.nlevels > 1 else ["id"]
        frames.require_columns(items, keys, f'the items that "{self.name}" scores')
        given = values.index.to_frame(index=False).set_axis(keys, axis=1).astype(str)
        frames.require_unique(given, keys, f'the scores of "{self.name}"')
        index, wanted = map(pd.MultiIndex.from_frame, (given, items[keys].astype(str)))
        unused = given.iloc[~index.isin(wanted), -1]
        if len(unused) == len(given):
            raise InputError(
                f'The scores of "{self.name}" must be indexed by ids such as '
                f"{some(items[keys[-1]][:2])}; their index has {some(unused[:2])}."
            )
        if len(unused):
            warn(f'"{self.name}" has scores for ids that are not in the audit: {some(unused)}.')
        aligned: pd.Series = values.set_axis(index).reindex(wanted).set_axis(items.index)
        return aligned


def as_measures(given: "Iterable[Measure | str] | Measure | str") -> list[Measure]:
    """What a user passed as `measures`, in which a string is a column's name."""
    listed: list[Any] = (
        [given] if isinstance(given, Measure | str) or callable(given) else list(given)
    )
    if wrong := [item for item in listed if not isinstance(item, Measure | str)]:
        raise InputError(
            f"A measure is a Measure or a column's name; got {type(wrong[0]).__name__}. "
            'Give it a name: Measure("name", score).'
        )
    measures = [Measure(item) if isinstance(item, str) else item for item in listed]
    names = [measure.name for measure in measures]
    if twice := {name for name in names if names.count(name) > 1}:
        raise InputError(f"Two measures are called {some(twice)}. Give each its own name.")
    return measures
