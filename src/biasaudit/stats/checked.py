"""Estimates under people's labels, from a checked sample and a model's labels for everything.

This is prediction-powered inference (Angelopoulos et al., 2023), with the weight on the model tuned
as in PPI++ (Angelopoulos, Duchi and Zrnic, 2023). Any contrast is estimated as::

    people's, on the checked rows + trust * (the model's on all rows - the model's on the checked)

The checked rows are a random sample, so the bracket is about zero on average however wrong the
model is. It takes out the noise that the model's labels share with people's. All three terms have
an influence for each cluster, and `trust`, from 0 to 1, is what makes their summed variance least.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from biasaudit.errors import InputError, some
from biasaudit.io import frames
from biasaudit.io.labels import label_key
from biasaudit.stats.layout import Layout
from biasaudit.stats.sample import Sample
from biasaudit.stats.sandwich import Codes, Estimate, Floats, Signs


@dataclass(frozen=True)
class CheckedSample(Sample):
    """The checked rows under people's labels, beside two samples under the model's."""

    model_on_all: Sample
    model_on_checked: Sample

    def _with_models(self, change: Callable[[Sample], Sample]) -> Self:
        return replace(
            self,
            model_on_all=change(self.model_on_all),
            model_on_checked=change(self.model_on_checked),
        )

    def within(self, *strata: int) -> Self:
        return super().within(*strata)._with_models(lambda model: model.within(*strata))

    def without(self, cluster: int) -> Self:
        return super().without(cluster)._with_models(lambda model: model.without(cluster))

    def versus_rest(self, group: int) -> Self:
        return super().versus_rest(group)._with_models(lambda model: model.versus_rest(group))

    def _correction(self, signs: Signs) -> tuple[float, Floats]:
        """What the model adds to the estimate, and to each cluster's influence."""
        models = self.model_on_all, self.model_on_checked
        everywhere, checked = (model.contrast(signs)[0] for model in models)
        if np.isnan(everywhere.se + checked.se) or not super().influence(signs).any():
            return 0, np.zeros(len(self.cluster_names))
        influence = models[0].influence(signs) - models[1].influence(signs)
        variance = influence @ influence
        if variance < 1e-12 * checked.se**2:  # every row was checked
            return 0, np.zeros(len(self.cluster_names))
        trust = float(np.clip(-super().influence(signs) @ influence / variance, 0, 1))
        return trust * (everywhere.value - checked.value), trust * influence

    def gaps_without(self, a: int, b: int, clusters: Codes) -> None:
        return None

    def level(self, signs: Signs) -> float:
        return float(self.contrast(signs)[0].value)

    def influence(self, signs: Signs) -> Floats:
        return super().influence(signs) + self._correction(signs)[1]

    def contrast(self, signs: Signs) -> tuple[Estimate, str]:
        alone, reason = super().contrast(signs)
        if reason:
            return alone, f"{reason}, among the checked rows"
        shift, influence = self._correction(signs)
        own = super().influence(signs)
        if not shift:
            return alone, ""
        # The guards and any crossed clusters widen the corrected error as they do the plain one.
        se = alone.se * np.linalg.norm(own + influence) / np.linalg.norm(own)
        return alone._replace(
            value=np.clip(alone.value + shift, alone.least, alone.most), se=se
        ), ""


def checked_sample(
    layout: Layout, table: pd.DataFrame, value: Any, denominator: Any, checked: Mapping[Any, Any]
) -> tuple[Sample, pd.DataFrame]:
    """`Layout.sample`, with people's labels for the value or for columns of `by`."""
    values = frames.column_of(table, value)
    names = [name for name in (*layout.by, values.name) if name in checked]
    if not names:
        return layout.sample(table, value, denominator)
    truth = {name: frames.column_of(table, checked[name]) for name in names}
    is_checked = ~np.logical_or.reduce([frames.is_blank(labels) for labels in truth.values()])
    if not is_checked.any():
        raise InputError(f"No row has people's labels for {some(names)}. Fill some in.")
    corrected = table.assign(**{name: truth[name] for name in layout.by if name in truth})
    true_values = truth.get(values.name, values).where(is_checked)
    people, _ = layout.sample(corrected, true_values, denominator)

    # The model's labels may have groups that people's lack, such as "unknown".
    layout = replace(layout, groups=people.groups)
    on_all, left_out = layout.sample(table, values, denominator)
    on_checked, _ = layout.sample(table, values.where(is_checked), denominator)
    clusters = pd.Index(on_all.cluster_names).union(pd.Index(people.cluster_names), sort=False)
    people, on_all, on_checked = (
        replace(
            sample,
            cluster=clusters.get_indexer(pd.Index(sample.cluster_names))[sample.cluster],
            cluster_names=clusters.to_numpy(),
        )
        for sample in (people, on_all, on_checked)
    )
    return CheckedSample(**vars(people), model_on_all=on_all, model_on_checked=on_checked), left_out


def agreement(model: pd.Series, people: pd.Series) -> dict[str, float]:
    """On the checked rows: n, the share that are the same, and for numbers their correlation."""
    both = pd.concat([model, people[~frames.is_blank(people)]], axis=1, keys=[0, 1]).dropna()
    keys = both.map(label_key)
    numbers = both.apply(pd.to_numeric, errors="coerce").astype(float)
    return {
        "n": len(both),
        "same": (keys[0] == keys[1]).mean(),
        "r": numbers.corr().to_numpy()[0, 1],
    }
