"""From a user's table to the rows that enter an estimate, with an account of those that do not."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from biasaudit.errors import InputError, check_choice, count, some
from biasaudit.io import frames
from biasaudit.io.labels import label_key, one_spelling
from biasaudit.stats.sample import Sample, Weight
from biasaudit.stats.sandwich import Codes, Floats

NOT_COMPARED = "not among the compared groups"
_MAX_LEVELS = 200


@dataclass(frozen=True)
class Layout:
    """Which of a table's columns give the groups, the clusters, the strata and the covariates.

    The fields are the arguments of `compare_groups`. With no `by`, all rows are one group.
    """

    by: Sequence[str]
    cluster: Sequence[str]  # several are crossed, and with none the rows are independent
    groups: Sequence[Any] | None = None
    weight: Weight = "row"
    adjust: Sequence[str] = ()
    per: "str | pd.Series | None" = None

    def __post_init__(self) -> None:
        check_choice("weight", self.weight, ["row", "cluster"])
        if len(set(self.cluster)) < len(self.cluster):
            raise InputError(f"cluster names a column twice: {some(self.cluster)}.")
        if both := set(self.by) & set(self.adjust):
            raise InputError(f"{some(both)} defines the groups, so it cannot also be adjusted for.")

    def samples(
        self, table: pd.DataFrame, values: Iterable[Any], denominator: Any = None
    ) -> Iterator[tuple[Sample, pd.DataFrame]]:
        """`sample` for each of several values. Those that lack the same rows share the work."""
        known: dict[bytes, tuple[Sample, pd.DataFrame, Any, str]] = {}
        for value in values:
            totals = frames.require_numbers(table, value)
            lacking = _lacking(table, value)
            pattern = np.packbits(np.isnan(totals)).tobytes()
            if pattern not in known:
                known[pattern] = (*self._prepare(table, value, denominator), lacking)
            sample, left_out, keep, first_lacking = known[pattern]
            if lacking != first_lacking and np.isnan(totals).any():
                left_out = left_out.replace({"reason": {first_lacking: lacking}})
            totals = totals[keep]
            yield (
                replace(sample, totals=totals, events=_are_events(totals, sample.weights)),
                left_out,
            )

    def sample(
        self, table: pd.DataFrame, value: Any, denominator: Any = None
    ) -> tuple[Sample, pd.DataFrame]:
        """Check a table. Return its usable rows, and a count of the others by group and reason."""
        return self._prepare(table, value, denominator)[:2]

    def _prepare(
        self, table: pd.DataFrame, value: Any, denominator: Any
    ) -> tuple[Sample, pd.DataFrame, Any]:
        frames.require_columns(table, [*self.by, *self.adjust, *self.cluster], "the table")
        labels = frames.group_labels(table, self.by) if self.by else pd.Series(0, table.index)
        group_names, group = encode(labels, self.groups)
        strata = [None]
        stratum = np.zeros(len(table), np.intp)
        if self.per is not None:
            per = frames.column_of(table, self.per)
            frames.require_filled(table, per, f"Give every row a {per.name}.")
            strata, stratum = encode(one_spelling(per), None)
        totals = frames.require_numbers(table, value)
        weights = np.ones(len(table))
        if denominator is not None:
            weights = frames.require_counts(table, denominator)
        numeric = [name for name in self.adjust if pd.api.types.is_numeric_dtype(table[name])]
        categorical = [name for name in self.adjust if name not in numeric]

        faults = [
            (f"no {' or '.join(self.by)}", labels.isna().to_numpy()),
            (NOT_COMPARED, group < 0),
            (_lacking(table, value), np.isnan(totals)),
            *((f"no {name}", table[name].isna().to_numpy()) for name in numeric),
        ]
        fault = np.select([rows for _, rows in faults], range(len(faults)), -1)  # a row's first
        keep = fault < 0
        left_out = {} if self.per is None else {per.name: per.array[~keep]}
        left_out["group"] = labels.array[~keep]
        left_out["reason"] = pd.array([reason for reason, _ in faults], object)[fault[~keep]]

        used = table.columns.intersection(["id", *self.cluster, *self.adjust])
        kept = table if keep.all() else table.loc[keep, used]
        kinds = [_clusters(kept, name) for name in self.cluster]
        (cluster, cluster_names), *others = kinds or [(np.arange(len(kept)), kept.index.to_numpy())]
        sample = Sample(
            groups=group_names,
            strata=strata,
            cluster_names=cluster_names,
            cluster_noun=[*self.cluster, "row"][0],
            weight=self.weight,
            group=group[keep],
            stratum=stratum[keep],
            cluster=cluster,
            totals=totals[keep],
            weights=weights[keep],
            numbers=_columns([frames.require_numbers(kept, name) for name in numeric], len(kept)),
            levels=_columns([_levels(kept[name]) for name in categorical], len(kept)),
            crossed=_columns([codes for codes, _ in others], len(kept)),
            crossed_nouns=list(self.cluster[1:]),
            events=_are_events(totals[keep], weights[keep]),
        )
        return sample, frames.tally(pd.DataFrame(left_out)), keep


def _clusters(table: pd.DataFrame, column: str) -> tuple[Codes, Any]:
    frames.require_filled(table, column, f"Give every row a {column}, or cluster by another.")
    codes, names = pd.factorize(one_spelling(table[column]))
    return codes, np.asarray(names, dtype=object)


def _are_events(totals: Floats, weights: Floats) -> bool:
    """Whether each row is a 0 or a 1, and both occur."""
    ones = totals == 1
    return bool(
        ones.any() and not ones.all() and (ones | (totals == 0)).all() and (weights == 1).all()
    )


def encode(labels: pd.Series, chosen: Sequence[Any] | None) -> tuple[list[Any], Codes]:
    """Number the labels by their place among the chosen ones, and the rest -1."""
    codes, uniques = pd.factorize(labels, sort=frames.is_ordered(labels))
    present = uniques.tolist()
    if chosen is not None:
        written = {label_key(label): label for label in present}  # "1" in a command is the label 1
        names = [name if name in present else written.get(label_key(name), name) for name in chosen]
    else:
        names = present if frames.is_ordered(labels) else frames.in_order(present)
    if isinstance(chosen, str) or len(set(names)) < len(names):
        raise InputError(f"groups must be a list of different labels; got {chosen!r}.")
    if present and not set(present) & set(names):
        raise InputError(f"None of the groups {some(names)} occurs. The table has {some(present)}.")
    place = {name: i for i, name in enumerate(names)}
    return names, np.array([*(place.get(label, -1) for label in present), -1])[codes]


def _lacking(table: pd.DataFrame, value: Any) -> str:
    return f"no {frames.column_of(table, value).name}"


def _columns(columns: Sequence[Floats | Codes], rows: int) -> Any:
    return np.column_stack(columns) if columns else np.empty((rows, 0), np.intp)


def _levels(labels: pd.Series) -> Codes:
    """A categorical covariate as codes, with blank as a level."""
    frames.refuse_thousands(labels)
    codes, levels = pd.factorize(
        one_spelling(labels).astype(str).where(~frames.is_blank(labels), "")
    )
    if len(levels) > _MAX_LEVELS:
        raise InputError(
            f'"{labels.name}" has {count(len(levels), "label")}, too many to adjust for. '
            "Make it numeric, or merge its labels."
        )
    return codes
