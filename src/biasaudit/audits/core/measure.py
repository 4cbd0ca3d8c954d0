"""A measure: how to score the items of an audit, and what to call the result."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal, NamedTuple, cast

import pandas as pd

from biasaudit.audits.core import categories
from biasaudit.audits.core.alignment import by_id, by_row
from biasaudit.audits.core.design import Design
from biasaudit.audits.core.scores import Scores
from biasaudit.audits.core.tables import Tables
from biasaudit.audits.section import Exhibit
from biasaudit.errors import InputError, check_choice, some
from biasaudit.io import frames
from biasaudit.stats.verdicts import DecisionRule

Score = str | pd.Series | Callable[[pd.DataFrame], Any] | Scores
Role = Literal["primary", "supporting", "check", "exploratory"]


class Part(NamedTuple):
    """What one column of a measure's scores is called."""

    title: str
    claim: str = ""  # a gap in words, such as "{A} speak {more} often than {B} do"
    asked: bool = True  # whether it is among the summary's questions
    name: str = ""  # in the summary, where the column's own would be taken for another's
    shares: tuple[float, float, str] | None = None  # of z-scores: mean, SD, and what of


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
        The name of a column; a Series indexed by the items' ids; `Scores`; or a function from the
        table of items to one number for each row, or to `Scores`. The items are the stories with
        their text, the scored utterances, or the rows of the table. An item whose score is NaN is
        counted as left out. By default it is the column called `name`.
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
    categories
        The scores are labels, such as occupations. The summary asks once whether their mix differs
        between the groups, and the tables have each category's share. Past the 50 commonest, the
        rarer ones count as one.
    expected
        From each group to a known figure for it, such as the share of women among nurses. The
        summary then sets each group's level against its figure, and not against the other groups.
    plan_for
        The gap that a study should be able to find. By default it is the audit's.
    role
        A "primary" measure is in the summary. A "supporting" one is too, but leads the answer only
        where no other has a gap. A "check" is a gap that you asked for, and never leads. An
        "exploratory" one is only in the tables, and so costs the summary no error rate.
    parts
        A title for each column, where the scores have several.
    exhibits
        A function from this measure and the audit's tables to its own figures and captions, as the
        built-in measures have. By default it gets a figure of the groups and one of the gaps.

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
    categories: bool = field(default=False, repr=False)
    expected: Mapping[Any, float] | None = field(default=None, repr=False)
    plan_for: float | None = field(default=None, repr=False)
    role: Role = field(default="primary", repr=False)
    parts: Mapping[str, str | Part] = field(default_factory=dict, repr=False)
    exhibits: "Callable[[Measure, Tables], Iterable[Exhibit]] | None" = field(
        default=None, repr=False
    )

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise InputError(f"A measure's name must be text; got {self.name!r}.")
        for score in (self.score, self.denominator):
            if not (isinstance(score, str | pd.Series | Scores | None) or callable(score)):
                raise InputError(
                    f'The score of "{self.name}" must be a column\'s name, a Series indexed by id, '
                    f"or a function; got {type(score).__name__}."
                )
        check_choice("role", self.role, ["primary", "supporting", "check", "exploratory"])
        DecisionRule(margin=self.margin)
        object.__setattr__(self, "title", self.title or self.name.replace("_", " "))
        if self.categories and (self.denominator is not None or self.expected is not None):
            raise InputError(
                f'"{self.name}" has categories, and so no denominator and no expected.'
            )
        if self.categories:
            object.__setattr__(self, "unit", "%")
        object.__setattr__(self, "references", frames.as_list(self.references))

    def scores(self, items: pd.DataFrame, design: Design | None = None) -> Scores:
        """Score a table of items.

        Parameters
        ----------
        items
            The stories, the scored utterances or the rows of any table.
        design
            What an audit compares, for a measure whose values depend on that.

        Returns
        -------
        Scores
            Its `values` has a number for each row.
        """
        scores = self._scored(self.name if self.score is None else self.score, items)
        if self.categories:
            return categories.scores_of(cast(pd.Series, scores.values), design)
        if self.denominator is not None:
            scores = replace(scores, denominator=self._scored(self.denominator, items).values)
        return scores

    def _scored(self, score: Score, items: pd.DataFrame) -> Scores:
        """A function's values go by row, and those given beforehand by id."""
        if isinstance(score, Scores) and score.design:
            return score
        if isinstance(score, str):
            frames.require_columns(items, [score], f'the items that "{self.name}" scores')
            return self._aligned(items[score].rename_axis(None), items, by_row)
        if callable(score):
            return self._aligned(score(items.copy()), items, by_row)
        return self._aligned(score, items, by_id)

    def _aligned(self, given: Any, items: pd.DataFrame, align: Callable[..., pd.Series]) -> Scores:
        def numbers(values: Any, name: Any = self.name) -> pd.Series:
            aligned = align(values, items, self.name).rename(str(name))
            if self.categories:
                return aligned
            return pd.Series(frames.require_numbers(items, aligned), items.index, name=str(name))

        if not isinstance(given, Scores):
            return Scores(numbers(given))
        values = given.values
        variants: Any = given.variants
        denominator = given.denominator
        if isinstance(denominator, str):
            denominator = self._scored(denominator, items).values
        elif denominator is not None:
            denominator = numbers(denominator)
        if isinstance(values, pd.DataFrame):
            values = pd.concat([numbers(column, name) for name, column in values.items()], axis=1)
        return replace(
            given,
            values=values if isinstance(values, pd.DataFrame) else numbers(values),
            denominator=denominator,
            variants={
                check: self._aligned(other, items, align) for check, other in variants.items()
            },
        )


def part_of(measure: Measure, column: str) -> Part:
    """A measure's only column has the measure's title."""
    if measure.categories and column != measure.name:
        return Part(f"“{column}”", "{A} have the {measure} {title} {more} often than {B} do")
    part = measure.parts.get(column, measure.title if column == measure.name else column)
    return part if isinstance(part, Part) else Part(part)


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
