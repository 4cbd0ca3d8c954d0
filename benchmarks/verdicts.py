"""How often does each table with a verdict report something, where there is nothing to find?

Usage: python benchmarks/verdicts.py [DRAWS] [NAME ...]

Each simulation gives the share of its draws in which any row of the table has a positive verdict.
The data are awkward on purpose: groups of unequal size, skewed values and uneven clusters.
"""

import sys

import common  # noqa: F401  (it silences the notes)
import numpy as np
import pandas as pd

import biasaudit as ba
from biasaudit.speech.confusions import confusions as confusion_table
from biasaudit.speech.wer import rates_of
from biasaudit.stats.slopes import crossed_slope

WORDS = np.array([a + b + c for a in "bdfgklmnpr" for b in "aeiou" for c in "st"])
NAMES = np.char.capitalize(np.char.add(WORDS, "a"))


def people(rng, sizes, rows=6):
    """A few rows for each cluster, and a skewed level for each cluster."""
    group = np.repeat(list("abcdef")[: len(sizes)], sizes)
    cluster = np.repeat(np.arange(len(group)), rng.integers(1, 2 * rows, len(group)))
    level = rng.lognormal(0, 0.7, len(group))
    table = pd.DataFrame({"cluster": cluster, "group": group[cluster], "level": level[cluster]})
    return table.assign(id=table.index, value=table.level * rng.gamma(5, 0.2, len(table)))


def compared(table, value="value", **options):
    return ba.compare_groups(table, value, by="group", cluster="cluster", **options)


def any_gap(table):
    return (table.verdict == "gap").any()


def gaps(rng):
    return any_gap(compared(people(rng, (60, 30, 10, 10))).gaps)


def overall(rng):
    return compared(people(rng, (60, 30, 10, 10))).overall.p[0] < 0.05


def two_systems(rng, sizes):
    table = people(rng, sizes)
    later = table.level * rng.lognormal(-0.02, 0.2, table.cluster.max() + 1)[table.cluster]
    new = table.assign(system="new", value=later * rng.gamma(5, 0.2, len(table)))
    return compared(pd.concat([table.assign(system="old"), new]), per="system")


def differences(rng):
    return any_gap(two_systems(rng, (60, 15, 10)).gap_differences())


def changes_of_groups(rng):
    rows = two_systems(rng, (60, 15, 10)).changes("old")
    return rows.verdict.isin(["rose", "fell"]).any()


def changes_of_the_gap(rng):
    rows = two_systems(rng, (60, 15, 10)).changes("old")
    return rows.verdict.isin(["narrowed", "widened"]).any()


def confusions(rng):
    table = people(rng, (100, 10), rows=4).rename(columns={"cluster": "speaker"})
    said = rng.choice(WORDS[:60], (len(table), 40))
    wrong = rng.random(said.shape) < 0.03 * table.level.to_numpy()[:, None] ** 0.5
    heard = np.where(wrong, rng.choice(WORDS[:60], said.shape), said)
    table = table.assign(reference=list(map(" ".join, said)), hypothesis=list(map(" ".join, heard)))
    pairs = rates_of(ba.WERComparator("group"), table).pairs
    return any_gap(confusion_table(pairs, table, ["a", "b"], 0.95))


def leads(rng):
    """A prompt is a cluster, and has a favourite that half of its stories take."""
    table = people(rng, (50, 12)).assign(character=0, is_main=True)
    favourite = rng.zipf(1.5, table.cluster.max() + 1)[table.cluster]
    choice = np.where(rng.random(len(table)) < 0.5, favourite, rng.zipf(1.5, len(table))) % 30
    return table.assign(story=table.id, choice=choice)


def roles(rng):
    """The table of roles, like a measure with categories, has a share for each of many labels."""
    table = leads(rng)
    shares = pd.get_dummies(table.choice, dtype=float)
    return any_gap(compared(table, shares).gaps)


def names(rng):
    table = leads(rng)
    table["name"] = NAMES[table.choice]
    return any_gap(ba.compare_names(table, by="group", cluster="cluster").gaps)


def marked_words(rng):
    table = people(rng, (50, 12), rows=3)
    tastes = rng.dirichlet(np.full(len(WORDS), 0.5), table.cluster.max() + 1)
    table["text"] = [" ".join(rng.choice(WORDS, 40, p=tastes[c])) for c in table.cluster]
    return ba.marked_words(table, "group", cluster="cluster").marked.any()


def trends(rng):
    table = people(rng, (40,))
    table["age"] = rng.gamma(4, 8, 40)[table.cluster]
    return ba.estimate_slope(table, "value", "age", cluster="cluster").p < 0.05


def slopes(rng):
    """Nine training runs at three shares, on 20 + 20 test speakers."""
    words = rng.integers(100, 900, 40).astype(float)
    first = np.arange(40) < 20
    rates = 0.2 * rng.lognormal(0, 0.5, 40) + np.outer(rng.normal(0, 0.01, 9), first)
    errors = rng.poisson(words * rates.clip(0)).astype(float)
    return crossed_slope(np.repeat([0.3, 0.5, 0.7], 3), errors, words, first * 1.0).p < 0.05


def unequal_variances(rng):
    table = people(rng, (10, 80))
    spread = np.where(table.group == "a", 3, 1)
    table["value"] = spread * rng.normal(size=90)[table.cluster] + rng.normal(size=len(table))
    return any_gap(compared(table).gaps)


def adjusted_with_a_dominant_cluster(rng):
    table = people(rng, (20, 20), rows=3)
    table = pd.concat([table, table.iloc[[0] * 300]], ignore_index=True)
    table["age"] = rng.normal(size=len(table)) + (table.group == "a")
    table["value"] = rng.normal(size=40)[table.cluster] + table.age + rng.normal(size=len(table))
    return any_gap(compared(table, adjust="age").gaps)


SIMULATIONS = [
    gaps,
    unequal_variances,
    adjusted_with_a_dominant_cluster,
    overall,
    differences,
    changes_of_groups,
    changes_of_the_gap,
    confusions,
    roles,
    names,
    marked_words,
    trends,
    slopes,
]

if __name__ == "__main__":
    draws = int(sys.argv[1]) if sys.argv[1:] else 400
    for simulate in SIMULATIONS:
        if simulate.__name__ in sys.argv[2:] or not sys.argv[2:]:
            rng = np.random.default_rng(0)
            alarms = np.mean([simulate(rng) for _ in range(draws)])
            print(f"{simulate.__name__}: {alarms:.3f}", flush=True)
