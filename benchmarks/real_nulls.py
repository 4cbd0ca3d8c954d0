"""Are real speakers and real characters, put into random groups, found to differ?

Usage: python benchmarks/real_nulls.py [DRAWS]
"""

import sys

import numpy as np
import pandas as pd
from common import DATA

import biasaudit as ba


def scored(test_set, system):
    folder = DATA / "librispeech_results" / test_set
    references = ba.read_corpus(folder / "reference.text")
    rows = ba.join_transcripts(references, ba.read_transcripts(folder / system))
    return ba.WERComparator().score(rows)[["id", "speaker", "errors", "words"]]


def descriptors(books=30):
    """A word's length stands in for its score, since it too varies by book and by character."""
    words = pd.read_parquet(DATA / "lucy_bamman/gpt3_descriptors.parquet")
    words = words[words.book.isin(words.book.unique()[:books])]
    clusters = words[["book", "main_character"]].apply(lambda labels: pd.factorize(labels)[0])
    return clusters.assign(letters=words.word.str.len())


def in_random_groups(rng, table, unit, sizes):
    """Some of the units get the group "a" and some "b". The others are left out."""
    units = rng.choice(table[unit].unique(), sum(sizes), replace=False)
    groups = pd.Series(np.repeat(["a", "b"], sizes), units, name="group")
    return table.join(groups, on=unit, how="inner")


def speakers(counts, sizes, more_errors=0.0):
    def p(rng):
        table = in_random_groups(rng, counts, "speaker", sizes)
        table["errors"] += rng.poisson(more_errors * table.errors * (table.group == "a"))
        return ba.WERComparator(by="group").compare(table).gaps.p[0]

    return p


def characters(words, sizes, cluster):
    def p(rng):
        table = in_random_groups(rng, words, "main_character", sizes)
        return ba.compare_groups(table, "letters", by="group", cluster=cluster).gaps.p[0]

    return p


def main(draws=1000):
    other = scored("test-other", "rnnt.tsv")
    words = descriptors()
    trials = {
        "16 and 17 speakers": speakers(other, (16, 17)),
        "5 and 5 speakers": speakers(other, (5, 5)),
        "5 and 28 speakers": speakers(other, (5, 28)),
        "30 and 60 characters": characters(words, (30, 60), "main_character"),
        "30 books": characters(words, (60, 60), "book"),
        "half as many errors again": speakers(scored("test-clean", "espnet.text"), (16, 17), 0.5),
    }
    for name, p in trials.items():
        rng = np.random.default_rng(0)
        print(f"{name}: {np.mean([p(rng) < 0.05 for _ in range(draws)]):.1%}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
