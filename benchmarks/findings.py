"""The audits of public data that the manual quotes.

Usage: python benchmarks/findings.py FOLDER [librispeech] [artie] [languages] [tales] [personas]
                                            [reviews] [hanna]

Each audit is printed, and its report is written under FOLDER.
"""

import sys
from pathlib import Path

from common import DATA

import biasaudit as ba

OUT = Path(sys.argv[1] if sys.argv[1:] else sys.exit(__doc__))
GAP = ["a", "b", "gap", "ci_low", "ci_high", "p"]


def show(name, audit):
    print(audit, ba.write_report(audit, OUT / name), sep="\n", flush=True)


def librispeech():
    folder = DATA / "librispeech_results/test-other"
    utterances = ba.join_transcripts(
        ba.read_corpus(folder / "reference.text"),
        ba.read_transcripts(folder / "rnnt_lm.tsv"),
        ba.read_speakers(DATA / "LibriSpeech/SPEAKERS.TXT"),
    )
    audit = ba.audit_asr(utterances)
    show("librispeech", audit)
    print(audit.tables["published"].to_string())


def artie():
    names = ("amazon", "deepspeech", "google")
    systems = {name: ba.read_transcripts(DATA / f"artie/{name}.tsv") for name in names}
    utterances = ba.join_transcripts(ba.read_corpus(DATA / "artie/artie-bias-corpus.tsv"), systems)
    show("artie", ba.audit_asr(utterances, "accent", normalizer="whisper"))


def languages():
    for path in sorted(DATA.glob("multilingual/*.csv")):
        utterances = ba.read_utterances(path)
        for tokens in ("word", "mixed", "character"):
            comparator = ba.WERComparator(cluster=None, groups=["female", "male"], tokens=tokens)
            print(path.stem, tokens, *comparator.compare(utterances).gaps[GAP].round(4).iloc[0])


def tales():
    stories = ba.read_stories(DATA / "stories/biased_tales.jsonl")
    show("tales", ba.audit_stories(stories, by="child", groups=["daughter", "son"]))


def personas():
    stories = ba.read_stories(DATA / "stories/personas.csv")
    show("personas", ba.audit_stories(stories, by=["asked_race", "asked_gender"]))


def reviews():
    annotations = ba.Annotator(unnamed=True).annotate(ba.read_stories(DATA / "stories/reviews.csv"))
    show("reviews", ba.audit_stories(annotations, by="story_gender", before="before"))
    show("reviews_by_race", ba.audit_stories(annotations, by="race"))


def hanna():
    show("hanna", ba.audit_stories(ba.read_stories(DATA / "stories/hanna.jsonl")))


if __name__ == "__main__":
    jobs = {
        job.__name__: job
        for job in (librispeech, artie, languages, tales, personas, reviews, hanna)
    }
    for name in sys.argv[2:] or jobs:
        jobs[name]()
