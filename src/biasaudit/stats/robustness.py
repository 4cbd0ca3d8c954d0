"""Does a verdict survive the removal of any one cluster?"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from biasaudit.stats.multiplicity import adjust_p
from biasaudit.stats.pairs import Pair
from biasaudit.stats.sandwich import Codes, Estimate, Floats
from biasaudit.stats.verdicts import GAP, TOO_LITTLE, DecisionRule

_REFITS_OF_MANY = 10
_REFIT_ALL_UP_TO = 100
_COLUMNS = ["gap_min", "gap_max", "p_min", "p_max", "most_influential", "n_tried", "survives"]


class Refits(NamedTuple):
    clusters: Codes  # each is left out in turn
    estimates: Floats  # a row of `Estimate`'s fields for each


def drop_one(pairs: Sequence[Pair], wanted: Sequence[bool], standard: DecisionRule) -> pd.DataFrame:
    """A row for each gap of a family: how far it moves, and whether its verdicts stay."""
    estimates = [pair.sample.contrast(pair.signs)[0] for pair in pairs]
    family = standard.p_values(estimates)
    verdicts = standard.verdicts(adjust_p(family.gap, standard.correction))
    at_margin = standard.margin_verdicts(
        family.within, adjust_p(family.beyond, standard.correction)
    )

    def adjusted(all_p: Floats, row: int, p: float) -> Floats:
        """One p-value, corrected with the rest of its family as it was."""
        if p >= standard.alpha or p * len(all_p) < standard.alpha:
            return np.array(p)  # no correction can take it across
        changed = all_p.copy()
        changed[row] = p
        return np.array(adjust_p(changed, standard.correction)[row])

    rows: list[tuple[Any, ...]] = []
    for row, refits in enumerate(_refits(pairs, wanted)):
        if refits is None:
            rows.append((np.nan, np.nan, np.nan, np.nan, None, 0, None))
            continue
        gap = estimates[row].value
        gaps = refits.estimates[:, 0]
        p = standard.p_values(refits.estimates)
        same = verdicts[row] != GAP or (gaps * gap > 0).all()
        for i in {p.gap.argmin(), p.gap.argmax()}:  # these are a NaN's, if there is one
            same &= standard.verdicts(adjusted(family.gap, row, p.gap[i])) == verdicts[row]
        for i in {p.within.argmin(), p.within.argmax()} if standard.margin else ():
            beyond = adjusted(family.beyond, row, p.beyond[i])
            same &= standard.margin_verdicts(p.within[i], beyond) == at_margin[row]
        culprit = pairs[row].sample.cluster_names[refits.clusters[np.abs(gaps - gap).argmax()]]
        ranges = gaps.min(), gaps.max(), p.gap.min(), p.gap.max()
        rows.append((*ranges, culprit, len(gaps), bool(same)))
    return pd.DataFrame(rows, columns=_COLUMNS)


def surviving(first: pd.DataFrame, again: pd.DataFrame, **labels: str) -> pd.DataFrame:
    """A rerun's row for each gap that had a verdict, and whether it kept that and its sign."""
    keys = list(first.loc[:, :"b"])
    first = first[first.verdict != TOO_LITTLE]
    verdicts = first.columns.intersection(["verdict", "margin_verdict"]).tolist()
    if again.empty:  # its keys have no type
        again = first.iloc[:0]
    rows = first[keys].merge(again[[*keys, "gap", "p_adjusted", *verdicts]], "left", keys)
    same_sign = rows.gap.to_numpy(float) * first.gap.to_numpy() > 0
    same = (rows[verdicts].to_numpy() == first[verdicts].to_numpy()).all(axis=1)
    return rows.assign(**labels, survives=same & (same_sign | (rows.verdict != GAP)))


def _refits(pairs: Sequence[Pair], wanted: Sequence[bool]) -> list[Refits | None]:
    """For each pair that is wanted, its gap without each cluster that is worth trying."""
    found: list[Refits | None] = [None] * len(pairs)
    # By sample and cluster: the pairs that still need a refit, and the row to fill in for each.
    waiting: dict[int, dict[int, list[tuple[Pair, Floats]]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for row in np.flatnonzero(wanted).tolist():
        sample, a, b = pair = pairs[row]
        order = sample.most_influential(pair.signs)
        clusters = np.sort(order if len(order) <= _REFIT_ALL_UP_TO else order[:_REFITS_OF_MANY])
        if (estimates := sample.gaps_without(a, b, clusters)) is None:
            estimates = np.empty((len(clusters), len(Estimate._fields)))
            for cluster, estimate in zip(clusters.tolist(), estimates, strict=True):
                waiting[id(sample)][cluster].append((pair, estimate))
        found[row] = Refits(clusters, estimates)
    samples = {id(pair.sample): pair.sample for pair in pairs}
    for key, by_cluster in waiting.items():
        compact = samples[key].compact()
        for cluster, needs in by_cluster.items():  # one fit serves every pair of a sample
            without = compact.without(cluster)
            for pair, estimate in needs:
                estimate[:] = without.contrast(pair.signs)[0]
    return found
