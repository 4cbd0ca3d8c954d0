"""From a user's table to the rows that enter an estimate, with an account of those that do not."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from biasaudit.errors import InputError, check_choice, count, some
from biasaudit.io import frames
from biasaudit.io.provenance import warn
from biasaudit.stats.sandwich import Codes, Estimate, Fit, Floats, fit_cells, fit_regression

Weight = Literal["row", "cluster"]
_MAX_LEVELS = 200


@dataclass(frozen=True)
class Sample:
    """Rows sorted into cells. A cell is one group within one stratum, such as a system."""

    groups: list[Any]
    strata: list[Any]
    cluster_names: NDArray[Any]
    cluster_noun: str
    weight: Weight
    group: Codes
    stratum: Codes
    cluster: Codes
    totals: Floats
    weights: Floats
    covariates: Floats  # rows x columns, perhaps none

    def where(self, keep: NDArray[np.bool_]) -> "Sample":
        """The sample with only these rows."""
        return replace(
            self,
            group=self.group[keep],
            stratum=self.stratum[keep],
            cluster=self.cluster[keep],
            totals=self.totals[keep],
            weights=self.weights[keep],
            covariates=self.covariates[keep],
        )

    def within(self, *strata: int) -> "Sample":
        """The sample with only these strata, in this order."""
        if list(strata) == list(range(len(self.strata))):
            return self
        position = np.full(len(self.strata), -1)
        position[list(strata)] = range(len(strata))
        renamed = replace(
            self, strata=[self.strata[s] for s in strata], stratum=position[self.stratum]
        )
        return renamed.where(renamed.stratum >= 0)

    @cached_property
    def cell(self) -> Codes:
        return self.stratum * len(self.groups) + self.group

    def sum(self, values: Floats | None = None) -> Floats:
        """Add up values, or count rows, as clusters x cells."""
        shape = len(self.cluster_names), len(self.strata) * len(self.groups)
        sums = np.bincount(self.cluster * shape[1] + self.cell, values, shape[0] * shape[1])
        return sums.reshape(shape).astype(float)

    @cached_property
    def n_clusters(self) -> NDArray[np.int_]:
        """How many clusters give each cell some weight."""
        return np.asarray((self.sum(self.weights) > 0).sum(axis=0))

    @cached_property
    def fit(self) -> Fit:
        totals, weights = self.totals, self.weights
        if self.weight == "cluster":
            size = self.sum(weights)[self.cluster, self.cell]
            share = np.divide(1, size, out=np.zeros_like(size), where=size > 0)
            totals, weights = totals * share, weights * share
        if not self.covariates.size or not weights.any():
            return fit_cells(self.sum(totals), self.sum(weights))
        # Centred, so that a cell's coefficient is its estimate at the average covariates.
        centred = self.covariates - np.average(self.covariates, axis=0, weights=weights)
        slopes = [centred * (self.stratum == s)[:, None] for s in range(len(self.strata))]
        design = np.hstack([np.eye(len(self.n_clusters))[self.cell], *slopes])
        return fit_regression(design, totals, weights, self.cluster)

    def compact(self) -> "Sample":
        """The same estimates from one row per cluster and cell, where covariates allow it."""
        if self.covariates.size:
            return self
        cluster, cell = np.nonzero(self.sum())
        return replace(
            self,
            group=cell % len(self.groups),
            stratum=cell // len(self.groups),
            cluster=cluster,
            totals=self.sum(self.totals)[cluster, cell],
            weights=self.sum(self.weights)[cluster, cell],
            covariates=np.empty((len(cell), 0)),
        )

    def influence(self, a: int, b: int) -> Floats:
        """Each cluster's term in the standard error of the gap between two cells."""
        vector = np.zeros(len(self.n_clusters))
        vector[[a, b]] = 1, -1
        return self.fit.influence(vector)

    def most_influential(self, a: int, b: int) -> Codes:
        """The clusters that bear on the gap between two cells, led by those that move it most."""
        moved = np.abs(self.influence(a, b))
        cells = self.sum() if self.covariates.size else self.sum()[:, [a, b]]
        present = np.flatnonzero(cells.any(axis=1))
        return present[np.argsort(-moved[present], kind="stable")]

    def contrast(self, signs: dict[int, float]) -> tuple[Estimate, str]:
        """Estimate a signed sum of cells. The text says why a figure is missing, if one is."""
        fewest = min(signs, key=lambda cell: self.n_clusters[cell])
        name = f'"{self.groups[fewest % len(self.groups)]}"'
        if len(self.strata) > 1:
            name += f' in "{self.strata[fewest // len(self.groups)]}"'
        if self.n_clusters[fewest] == 0:
            return Estimate(np.nan), f"too small: {name} has no data"
        vector = np.zeros(len(self.n_clusters))
        vector[list(signs)] = list(signs.values())
        estimate = self.fit.estimate(vector)
        if np.isnan(estimate.value):
            return estimate, "the covariates cannot be told apart from the group"
        if self.n_clusters[fewest] == 1:
            reason = f"too small: {name} has 1 {self.cluster_noun}, and an interval needs 2 or more"
            return Estimate(estimate.value), reason
        if np.isnan(estimate.se):
            return estimate, f"no variation from one {self.cluster_noun} to another"
        return estimate, ""


def prepare(
    table: pd.DataFrame,
    value: Any,
    *,
    by: str | Sequence[str],
    cluster: str | None,
    groups: Sequence[Any] | None = None,
    weight: Weight = "row",
    denominator: str | None = None,
    adjust: str | Sequence[str] | None = None,
    per: str | None = None,
) -> tuple[Sample, pd.DataFrame]:
    """Check a table. Return its usable rows, and a count of the others by group and reason."""
    by, adjust = frames.as_list(by), frames.as_list(adjust)
    check_choice("weight", weight, ["row", "cluster"])
    if not by:
        raise InputError("by must name at least one column to group the rows by.")
    if both := set(by) & set(adjust):
        raise InputError(f"{some(both)} defines the groups, so it cannot also be adjusted for.")
    optional = [column for column in (cluster, denominator, per) if column is not None]
    frames.require_columns(table, [value, *by, *adjust, *optional], "the table")

    labels = frames.group_labels(table, by)
    group_names, group = _encode(labels, groups)
    strata, stratum = [None], np.zeros(len(table), np.intp)
    if per is not None:
        frames.require_filled(table, per, f"Give every row a {per}.")
        strata, stratum = _encode(table[per], None)
    totals = frames.require_numbers(table, value)
    weights = frames.require_counts(table, denominator) if denominator else np.ones(len(table))

    faults = {
        f"no {' or '.join(by)}": labels.isna().to_numpy(),
        "not among the compared groups": group < 0,
        f"no {value}": np.isnan(totals),
        **{f"no {c}": table[c].isna().to_numpy() for c in adjust if _is_numeric(table[c])},
    }
    fault = np.select(list(faults.values()), range(len(faults)), -1)  # a row's first
    keep = fault < 0
    left_out = {per: table[per].to_numpy()[~keep]} if per else {}
    left_out["group"] = labels.to_numpy()[~keep]
    left_out["reason"] = np.array(list(faults), dtype=object)[fault[~keep]]

    if cluster is None:
        codes, names = np.arange(keep.sum()), table.index.to_numpy()[keep]
    else:
        kept = table if keep.all() else table.loc[keep, table.columns.intersection([cluster, "id"])]
        frames.require_filled(kept, cluster, f"Give every row a {cluster}, or cluster by another.")
        codes, uniques = pd.factorize(kept[cluster])
        names = np.asarray(uniques, dtype=object)
    sample = Sample(
        groups=group_names,
        strata=strata,
        cluster_names=names,
        cluster_noun=cluster or "row",
        weight=weight,
        group=group[keep],
        stratum=stratum[keep],
        cluster=codes,
        totals=totals[keep],
        weights=weights[keep],
        covariates=np.hstack(
            [np.empty((keep.sum(), 0)), *(_covariate(table[keep], c) for c in adjust)]
        ),
    )
    return sample, frames.tally(pd.DataFrame(left_out))


def _encode(labels: pd.Series, chosen: Sequence[Any] | None) -> tuple[list[Any], Codes]:
    """Number the labels by their place among the chosen ones, and the rest -1."""
    codes, uniques = pd.factorize(labels)
    present = uniques.tolist()
    written = {str(label): label for label in present}  # "1" on a command line is the label 1
    names = (
        frames.in_order(present)
        if chosen is None
        else [name if name in present else written.get(str(name), name) for name in chosen]
    )
    if isinstance(chosen, str) or len(set(names)) < len(names):
        raise InputError(f"groups must be a list of different labels; got {chosen!r}.")
    if present and not set(present) & set(names):
        raise InputError(f"None of the groups {some(names)} occurs. The table has {some(present)}.")
    spelt = Counter(str(label).strip().casefold() for label in present)
    if alike := [label for label in present if spelt[str(label).strip().casefold()] > 1]:
        warn(
            f"The labels {some(sorted(alike, key=str))} differ only in spelling, and are kept "
            "apart."
        )
    place = {name: i for i, name in enumerate(names)}
    return names, np.array([*(place.get(label, -1) for label in present), -1])[codes]


def _is_numeric(column: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(column)


def _covariate(table: pd.DataFrame, name: str) -> Floats:
    """A number as one standardised column; a label as indicators, with blank as a level."""
    if _is_numeric(table[name]):
        values = frames.require_numbers(table, name)
        return (
            ((values - values.mean()) / (values.std() or 1))[:, None]
            if len(values)
            else values[:, None]
        )
    labels = table[name].astype(str).where(~frames.is_blank(table[name]), "")
    if labels.nunique() > _MAX_LEVELS:
        raise InputError(
            f'"{name}" has {count(labels.nunique(), "label")}, too many to adjust for. '
            "Make it numeric, or merge its labels."
        )
    return pd.get_dummies(labels, drop_first=True).to_numpy(float)
