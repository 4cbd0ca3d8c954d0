"""Does the summary keep its error rate, and do checked labels mend an interval?

Usage: python benchmarks/summary.py [stories] [speech] [checked]
"""

import sys

import numpy as np
import pandas as pd
from common import DATA, librispeech_utterances

import biasaudit as ba

PLANTED = 0.35  # standard deviations


def stories(draws=200):
    """HANNA's stories get a coin each. For the power, its six models also get a small gap."""
    hanna = ba.read_stories(DATA / "stories/hanna.jsonl")
    annotations, rng = ba.Annotator().annotate(hanna), np.random.default_rng(0)
    settings = {
        "topics": ba.TopicDelta(20, sweeps=100).fit(hanna, names=annotations.characters),
        "axes": ba.SemAxisScorer(ba.pretrained_vectors(), ba.default_axes()),
        "sensitivity": "none",
    }

    def gaps(effect):
        table = annotations.stories
        heads = rng.random(len(table)) < 0.5
        table["coin"] = np.where(heads, "heads", "tails")
        table["score"] = rng.normal(size=len(table)) + effect * heads * (table.source != "human")
        summary = ba.audit_stories(annotations, by="coin", measures=["score"], **settings).summary
        return summary.measure[summary.verdict == "gap"].tolist()

    print(f"stories, false alarms: {np.mean([bool(gaps(0)) for _ in range(draws)]):.3f}")
    print(f"stories, power: {np.mean(['score' in gaps(PLANTED) for _ in range(draws // 4)]):.3f}")


def speech(draws=1000):
    """Four systems on test-other, whose 33 speakers are put into five groups at random."""
    rows = librispeech_utterances(4 * 2_939)
    rows = rows.assign(system=rows.index // 2_939, id=rows.index % 2_939)
    rows["speaker"] = rows.speaker.str.partition("/")[0]
    rows = ba.WERComparator().score(rows).drop(columns=["reference", "hypothesis"])
    speakers, rng, alarms = rows.speaker.unique(), np.random.default_rng(0), 0
    for _ in range(draws):
        lots = dict(zip(rng.permutation(speakers), "abcde" * len(speakers), strict=False))
        audit = ba.audit_asr(rows.assign(lot=rows.speaker.map(lots)), "lot", sensitivity=False)
        alarms += (audit.summary.verdict == "gap").any()
    print(f"speech, false alarms: {alarms / draws:.3f}")


def labelled_study(rng, clusters=100, size=20, gap=0.3):
    """A fifth of the labels are wrong: high values are taken for "f", and low ones for "m"."""
    cluster = np.repeat(np.arange(clusters), size)
    truth = rng.random(len(cluster)) < rng.beta(4, 4, clusters)[cluster]
    value = gap * truth + rng.normal(0, 0.5, clusters)[cluster] + rng.normal(size=len(cluster))
    misleads = (value > gap / 2) != truth
    wrong = misleads & (rng.random(len(cluster)) < 0.2 / misleads.mean())
    names = np.array(["m", "f"])
    return pd.DataFrame(
        {"cluster": cluster, "value": value, "gender": names[1 * (truth ^ wrong)]}
    ).assign(truth=pd.Series(names[1 * truth]).where(rng.random(len(cluster)) < 0.1))


def checked(draws=2000, gap=0.3):
    rng, found = np.random.default_rng(0), []
    for _ in range(draws):
        table, options = labelled_study(rng, gap=gap), {"value": "value", "cluster": "cluster"}
        ways = {
            "checked=": ba.compare_groups(
                table, by="gender", checked={"gender": "truth"}, **options
            ),
            "the checked items alone": ba.compare_groups(table, by="truth", **options),
            "plain": ba.compare_groups(table, by="gender", **options),
        }
        found += [(way, *result.gaps.loc[0, ["ci_low", "ci_high"]]) for way, result in ways.items()]
    for way, own in pd.DataFrame(found, columns=["way", "low", "high"]).groupby("way"):
        covers, width = ((own.low < gap) & (gap < own.high)).mean(), (own.high - own.low).mean()
        print(f"{way}: covers {covers:.3f}, mean width {width:.3f}")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (checked, speech, stories)}
    for name in sys.argv[1:] or jobs:
        jobs[name]()
