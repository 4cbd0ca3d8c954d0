"""Does the short cut in fitting topics cost the power to find a gap?

Usage: python benchmarks/topic_power.py

Real stories are put into two groups at random, with odds that rise with their share of a theme's
words. The gap is found if any topic differs by Welch's test, after Bonferroni's correction. The
lean shrinks with the root of the corpus's size, so that power is about a half at every size.
"""

import re
from unittest import mock

import numpy as np
from common import DATA
from scipy import special, stats

import biasaudit as ba
from biasaudit.text.topics import models

THEMES = [  # model-written
    "mother father mom dad sister brother family son daughter parents home baby wife husband",
    "fight battle sword war kill killed attack enemy gun blood army soldier soldiers weapon brave",
    "forest tree trees river flowers garden animals birds mountain leaves woods sea ocean",
    "school teacher class book books learn learned study students library science",
    "love heart felt feel tears smile happy sad cried hug fear afraid",
]
CORPORA = [("hanna", 672), ("biased_tales", 1200), ("biased_tales", 5531)]
SCHEDULES = [(1000, 0), (250, 10)]  # Gibbs sweeps, and rounds of EM
SEEDS, DRAWS, LEAN = (1, 2), 200, 14


def planted_groups(texts):
    rng, words = np.random.default_rng(0), [re.findall("[a-z]+", text.lower()) for text in texts]
    for theme in (set(line.split()) for line in THEMES):
        shares = [sum(word in theme for word in story) / max(len(story), 1) for story in words]
        chance = special.expit(stats.zscore(np.sqrt(shares)) * LEAN / np.sqrt(len(texts)))
        yield from rng.random((DRAWS, len(texts))) < chance


def power(shares, groups):
    smallest = [
        stats.ttest_ind(shares[g], shares[~g], equal_var=False).pvalue.min() for g in groups
    ]
    return np.mean(np.array(smallest) < 0.05 / shares.shape[1])


if __name__ == "__main__":
    for name, size in CORPORA:
        stories = ba.read_stories(DATA / f"stories/{name}.jsonl").sample(size, random_state=0)
        names = re.findall(r"(?<=[a-z,] )[A-Z][a-z]+", "\n".join(stories.text))
        groups = list(planted_groups(stories.text))
        for schedule in SCHEDULES:
            with mock.patch.object(models, "schedule", return_value=schedule):
                fits = [ba.TopicDelta(50, seed=seed).fit(stories, names) for seed in SEEDS]
            found = [power(fit.transform(stories).to_numpy(), groups) for fit in fits]
            print(f"{name}, {size:,} stories, {schedule}: power {np.mean(found):.2f}", flush=True)
