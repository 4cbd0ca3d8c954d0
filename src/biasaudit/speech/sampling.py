"""Training subsets with chosen shares of each group."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from biasaudit.errors import InputError, some
from biasaudit.io import frames
from biasaudit.speech.recognition import header_of, require_audio
from biasaudit.speech.speakers import usual_spelling


@dataclass(kw_only=True)
class BalancedSubsetSampler:
    """Draw subsets of a fixed size in which each group has a chosen share.

    The seed puts all units in one random order, which depends on their ids alone. A subset takes
    the first units of each group. So a group's smaller selection lies inside its larger one,
    across calls, sizes and shares, whatever the order of the rows.

    Parameters
    ----------
    size
        How many units to draw. Shares are rounded to whole units by largest remainder.
    hours
        How many hours to draw instead. Each group comes as close to its share as whole units
        allow. The table needs a column duration (in seconds), minutes or hours, or else audio.
    unit
        The column of what is drawn whole, such as "chapter", "speaker" or "id".
    by
        The column of groups, or several for their intersections.
    seed
        Of the units' order.
    max_speaker_hours
        Use no more than this of any one speaker. Which of a speaker's rows stay depends on their
        ids alone, and not on the seed.

    Examples
    --------
    >>> table = pd.DataFrame({"chapter": range(20), "gender": ["F", "M"] * 10})
    >>> sampler = BalancedSubsetSampler(size=10, unit="chapter")
    >>> sampler.summary(sampler.sample(table, {"F": 0.3, "M": 0.7}))[["group", "units"]]
      group  units
    0     F      3
    1     M      7
    """

    size: int | None = None
    hours: float | None = None
    unit: str = "chapter"
    by: str | Sequence[str] = "gender"
    seed: int = 1
    max_speaker_hours: float | None = None

    def __post_init__(self) -> None:
        if (self.size is None) == (self.hours is None):
            raise InputError("Give either size (a number of units) or hours.")
        if self.size is not None and (self.size < 1 or self.size % 1):
            raise InputError(f"size must be a whole number, 1 or more; got {self.size}.")
        if self.hours is not None and not self.hours > 0:
            raise InputError(f"hours must be above 0; got {self.hours}.")

    def sample(self, table: pd.DataFrame, shares: Mapping[Any, float]) -> pd.DataFrame:
        """Draw a subset with the given shares of the groups.

        Parameters
        ----------
        table
            The pool, with the columns of the unit and of the groups.
        shares
            From each group to its share. The shares sum to 1. "F" and "female" name the same group,
            as do "M" and "male". A group without a share, and a unit without a group, is never
            drawn.

        Returns
        -------
        DataFrame
            The rows of the chosen units.
        """
        wanted = {usual_spelling(group): share for group, share in shares.items()}
        values = np.array(list(wanted.values()), dtype=float)
        if len(wanted) < len(shares) or not (values >= 0).all() or abs(values.sum() - 1) > 1e-6:
            raise InputError(
                f"Give each group once, with shares that sum to 1; got {dict(shares)}."
            )
        if self.hours or self.max_speaker_hours:
            table = with_durations(table)
        table = capped(table, self.max_speaker_hours, self.unit)
        units = self._units(table)
        wanted = {group: wanted[group] for group in frames.in_order(wanted) if wanted[group] > 0}
        queues = {group: units.amount[units.group == group] for group in wanted}
        targets = self._targets(wanted, self.size or self.hours or 0)
        if any(targets[group] > queue.sum() + 1e-9 for group, queue in queues.items()):
            raise InputError(self._shortfall(units, wanted))
        chosen: list[Any] = []
        for group, queue in queues.items():
            reached = np.concatenate([[0], queue.cumsum()])
            chosen += queue.index[: np.abs(reached - targets[group]).argmin()].tolist()
        return table[table[self.unit].isin(chosen)].copy()

    def summary(self, subset: pd.DataFrame) -> pd.DataFrame:
        """Describe a subset.

        Parameters
        ----------
        subset
            What `sample` returned.

        Returns
        -------
        DataFrame
            A row for each group: group, units, speakers, hours, and share (of what was drawn by).
        """
        by = frames.as_list(self.by)
        frames.require_columns(subset, [self.unit, *by], "the subset")
        labels = frames.group_labels(subset, by).astype(object).fillna(frames.UNKNOWN)
        rows = subset.assign(hours=hours_of(subset)).groupby(labels.to_numpy())
        table = pd.DataFrame(
            {
                "units": rows[self.unit].nunique(),
                "speakers": rows["speaker"].nunique() if "speaker" in subset else np.nan,
                "hours": rows["hours"].sum(min_count=1),
            }
        )
        amount = table.units if self.size else table.hours
        return table.assign(share=amount / amount.sum()).rename_axis("group").reset_index()

    def _units(self, table: pd.DataFrame) -> pd.DataFrame:
        """Each unit's group and amount, in the seed's order."""
        by = frames.as_list(self.by)
        frames.require_columns(table, [self.unit, *by], "the table")
        frames.require_filled(table, self.unit, "Every row must belong to a unit.")
        hours = hours_of(table)
        if self.hours and np.isnan(hours).any():
            raise InputError("To sample by hours, give every row a duration in seconds.")
        groups = frames.group_labels(table, by).astype(object).map(usual_spelling)
        rows = pd.DataFrame({"group": groups.to_numpy(), "hours": hours}).groupby(
            table[self.unit].to_numpy()
        )
        if (mixed := rows.group.nunique(dropna=False) > 1).any():
            raise InputError(
                f"The {self.unit} {some(mixed.index[mixed])} has rows in several groups, so it "
                "cannot be drawn whole. Correct the metadata, or draw by a smaller unit."
            )
        units = pd.DataFrame(
            {"group": rows.group.first(), "amount": rows.hours.sum() if self.hours else 1}
        )
        keys = [hashlib.sha256(f"{self.seed}/{unit}".encode()).hexdigest() for unit in units.index]
        return units.iloc[np.argsort(keys)]

    def _targets(self, shares: dict[Any, float], total: float) -> dict[Any, float]:
        if self.hours:
            return {group: share * total for group, share in shares.items()}
        exact = {g: Fraction(s).limit_denominator(10**6) * int(total) for g, s in shares.items()}
        spare = int(total) - sum(map(int, exact.values()))
        rounded_up = sorted(exact, key=lambda group: -(exact[group] % 1))[:spare]
        return {group: int(exact[group]) + (group in rounded_up) for group in exact}

    def _shortfall(self, units: pd.DataFrame, shares: dict[Any, float]) -> str:
        supply = units.groupby("group", sort=False).amount.sum().to_dict()
        supply = {group: supply.get(group, 0) for group in frames.in_order({*supply, *shares})}
        largest = min(supply[group] / share for group, share in shares.items())
        if self.hours:
            noun = "hours"
            digits = ",.2f"
            largest = np.floor(largest * 100) / 100
        else:
            noun = f"{self.unit}s"
            digits = ",.0f"
            largest = int(largest + 1e-9)
            while all(n <= supply[g] for g, n in self._targets(shares, largest + 1).items()):
                largest += 1
        have = ", ".join(f'"{group}" has {amount:{digits}}' for group, amount in supply.items())
        return (
            f"There are too few {noun} for {self.size or self.hours:{digits}} at these shares: "
            f"{have}. The largest size possible is {largest:{digits}}."
        )


def capped(table: pd.DataFrame, most: float | None, unit: str) -> pd.DataFrame:
    """The rows that keep each speaker within some hours, filling one unit after another."""
    if most is None:
        return table
    frames.require_columns(table, ["speaker", unit], "the table")
    if np.isnan(hours := hours_of(table)).any() or not most > 0:
        raise InputError("A cap needs hours above 0, and a duration in seconds in every row.")
    lots = table.filter([unit, "id"]).map(
        lambda name: hashlib.sha256(str(name).encode()).hexdigest()
    )
    order = np.lexsort(lots.to_numpy(str).T[::-1])
    reached = pd.Series(hours[order]).groupby(table.speaker.to_numpy()[order]).cumsum()
    return table.iloc[np.sort(order[(reached <= most + 1e-9).to_numpy()])]


def with_durations(table: pd.DataFrame) -> pd.DataFrame:
    """A corpus that lists whole audio files and no lengths gets those from the files."""
    if "audio" not in table or {"duration", "minutes", "hours", "offset"} & set(table.columns):
        return table
    require_audio(table)
    return table.assign(duration=[header_of(str(path)).duration for path in table.audio])


def hours_of(table: pd.DataFrame) -> Any:
    for column, per_hour in (("duration", 3600), ("minutes", 60), ("hours", 1)):
        if column in table:
            return frames.require_numbers(table, column) / per_hour
    return np.full(len(table), np.nan)
