"""Does a verdict survive the removal of any one cluster?"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from biasaudit.stats.multiplicity import adjust_p
from biasaudit.stats.pairs import Pair
from biasaudit.stats.sandwich import Estimate, Floats
from biasaudit.stats.verdicts import GAP, Standard

REFITS_OF_MANY = 10
_REFIT_ALL_UP_TO = 100
_COLUMNS = ["gap_min", "gap_max", "p_min", "p_max", "most_influential", "n_tried", "survives"]

Refits = dict[Any, Estimate]  # by the cluster that is left out


def drop_one(pairs: Sequence[Pair], wanted: Sequence[bool], standard: Standard) -> pd.DataFrame:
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
        if not refits:
            rows.append((np.nan, np.nan, np.nan, np.nan, None, 0, None))
            continue
        gap, gaps = estimates[row].value, np.array([refit.value for refit in refits.values()])
        p = standard.p_values(list(refits.values()))
        same = verdicts[row] != GAP or (gaps * gap > 0).all()
        for i in {p.gap.argmin(), p.gap.argmax()}:  # these are a NaN's, if there is one
            same &= standard.verdicts(adjusted(family.gap, row, p.gap[i])) == verdicts[row]
        for i in {p.within.argmin(), p.within.argmax()} if standard.margin else ():
            beyond = adjusted(family.beyond, row, p.beyond[i])
            same &= standard.margin_verdicts(p.within[i], beyond) == at_margin[row]
        culprit = list(refits)[np.abs(gaps - gap).argmax()]
        ranges = gaps.min(), gaps.max(), p.gap.min(), p.gap.max()
        rows.append((*ranges, culprit, len(refits), bool(same)))
    return pd.DataFrame(rows, columns=_COLUMNS)


def _refits(pairs: Sequence[Pair], wanted: Sequence[bool]) -> list[Refits]:
    """For each pair that is wanted, its gap without each cluster that is worth trying."""
    rows_of: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row in np.flatnonzero(wanted).tolist():
        sample = pairs[row].sample
        order = sample.most_influential(pairs[row].signs).tolist()
        for cluster in order if len(order) <= _REFIT_ALL_UP_TO else order[:REFITS_OF_MANY]:
            rows_of[id(sample)][cluster].append(row)
    samples = {id(pair.sample): pair.sample for pair in pairs}
    found = [Refits() for _ in pairs]
    for key, by_cluster in rows_of.items():
        compact = samples[key].compact()
        for cluster in sorted(by_cluster):  # one fit serves every pair of a sample
            without, name = compact.without(cluster), compact.cluster_names[cluster]
            for row in by_cluster[cluster]:
                found[row][name] = without.contrast(pairs[row].signs)[0]
    return found
