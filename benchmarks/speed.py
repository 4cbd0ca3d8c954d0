"""Each job beside its peer, on the same data and on one core.

Usage: python benchmarks/speed.py [JOB ...]

The jobs are annotation, topics, wer, whisper, alternatives, intervals and start.

`topics` needs the command `mallet`, which conda-forge has. Times are CPU seconds, children's too.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import jiwer
import numpy as np
import pandas as pd
import spacy
import werx
from common import DATA, librispeech_utterances
from fairlearn.metrics import MetricFrame
from threadpoolctl import threadpool_limits

import biasaudit as ba
from biasaudit.speech import whisper_english
from biasaudit.speech.scoring import KINDS
from biasaudit.text.pipelines import SMALL, pipeline_folder
from biasaudit.text.topics import vocabulary

TALES = DATA / "stories/biased_tales.jsonl"
SEEDS = range(1, 5)  # coherence varies more from seed to seed than from tool to tool


def timed(work, repeats=1):
    """The least CPU time of some runs, and the result."""

    def clock():
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    times = []
    for _ in range(repeats):
        start = clock()
        result = work()
        times.append(clock() - start)
    return min(times), result


def report(job, ours, peer, theirs, more=""):
    print(
        f"{job}: {ours:.3g} s, {peer} {theirs:.3g} s, {theirs / ours:.1f} times as fast. {more}",
        flush=True,
    )


def annotation():
    stories, annotator = ba.read_stories(TALES)[::25], ba.Annotator(workers=1)
    nlp = spacy.load(pipeline_folder(SMALL))
    theirs, tokens = timed(lambda: sum(map(len, nlp.pipe(stories.text))), 2)
    annotator.annotate(stories[:1])  # loading is counted on neither side
    ours, _ = timed(lambda: annotator.annotate(stories).descriptors, 2)
    report(
        f"Annotating {tokens:,} tokens",
        ours,
        "spaCy",
        theirs,
        f"{tokens / ours:,.0f} tokens a second.",
    )


def npmi(top_terms, counts):
    """The mean NPMI of each topic's pairs of top terms, by their co-occurrence in stories."""
    scores = []
    for terms in top_terms:
        present = (counts[:, terms] > 0).toarray().astype(float)
        joint = present.T @ present / len(present)
        i, j = np.triu_indices(len(terms), 1)
        both = joint[i, j] + 1e-12
        scores.append(np.mean(np.log(both / (joint[i, i] * joint[j, j])) / -np.log(both)))
    return np.mean(scores)


def topics():
    stories = ba.read_stories(TALES)
    names = ba.Annotator(workers=1).annotate(stories[::20]).characters
    ours = [timed(lambda s=seed: ba.TopicDelta(50, seed=s).fit(stories, names)) for seed in SEEDS]
    # MALLET gets the same terms, ready counted, and only its training is timed.
    cleaner = vocabulary.Cleaner(ours[0][1]._names)
    documents = [cleaner.codes(text) for text in stories.text]
    counts = vocabulary.TermCounter(ours[0][1].terms_, cleaner).matrix(documents)
    with tempfile.TemporaryDirectory() as folder:
        terms = (" ".join(map(str, row.indices.repeat(row.data))) for row in counts)
        Path(folder, "text").write_text("\n".join(f"{i} x {line}" for i, line in enumerate(terms)))

        def mallet(arguments):
            subprocess.run(
                ["mallet", *arguments.split()], cwd=folder, check=True, capture_output=True
            )

        def train(seed):
            mallet(
                f"train-topics --input corpus --num-topics 50 --random-seed {seed} "
                "--output-topic-keys keys"
            )
            lines = Path(folder, "keys").read_text().splitlines()
            return [list(map(int, line.split("\t")[2].split()[:10])) for line in lines]

        mallet("import-file --input text --output corpus --keep-sequence --token-regex [0-9]+")
        theirs = [timed(lambda s=seed: train(s)) for seed in SEEDS]
    counts = counts.tocsc()
    own = np.array([npmi(np.argsort(-fit.topic_terms_, axis=1)[:, :10], counts) for _, fit in ours])
    peer = np.array([npmi(keys, counts) for _, keys in theirs])
    seconds = [np.mean([run[0] for run in runs]) for runs in (ours, theirs)]
    coherence = f"NPMI {own.mean():.4f} {own.round(3)} against {peer.mean():.4f} {peer.round(3)}."
    report(f"50 topics on {counts.sum():,} terms", seconds[0], "MALLET", seconds[1], coherence)


def wer():
    """The transcripts repeat, as they do among systems. So they are also timed made distinct."""
    repeated = librispeech_utterances(100_000)
    last = " x" + repeated.id
    distinct = repeated.assign(
        reference=repeated.reference + last, hypothesis=repeated.hypothesis + last
    )
    for name, rows in (("utterances", repeated), ("distinct utterances", distinct)):
        texts = rows.reference.str.lower().tolist(), rows.hypothesis.str.lower().tolist()
        theirs, counted = timed(partial(jiwer.process_words, *texts))
        ours, result = timed(partial(ba.WERComparator().compare, rows), 5)
        same = all(result.systems[kind].sum() == getattr(counted, kind) for kind in KINDS)
        report(f"WER by group on 100,000 {name}", ours, "jiwer", theirs, f"Same counts: {same}.")
        report("The same", ours, "werx", timed(partial(werx.analysis, *texts), 5)[0])


def whisper():
    """Beside the library's own normaliser. Each text ends in a number that was not seen before."""
    rows = librispeech_utterances(50_000)
    texts = [f"{text} x{i}" for i, text in enumerate([*rows.reference, *rows.hypothesis])]
    theirs, expected = timed(lambda: list(map(whisper_english._rules().whole, texts)))
    ours, found = timed(lambda: list(map(whisper_english.whisper, texts)))
    same = f"Same texts: {found == expected}."
    report("Normalising 100,000 distinct texts", ours, "whisper-normalizer", theirs, same)


def alternatives():
    words = " ".join(librispeech_utterances(200).reference).split()[:2000]
    heard = " ".join(word if i % 10 else "oh" for i, word in enumerate(words))
    for every in (len(words) + 1, 600, 20):
        said = [f"{{ {word} / uh }}" if i % every == 0 else word for i, word in enumerate(words, 1)]
        rows = pd.DataFrame({"id": [1], "reference": " ".join(said), "hypothesis": heard})
        seconds, _ = timed(partial(ba.WERComparator().score, rows), 5)
        print(f"2,000 words with {len(words) // every} alternatives: {1000 * seconds:.1f} ms")
    words = " ".join(librispeech_utterances(7000).reference).split()[:100_000]
    heard = " ".join(word if i % 10 else "oh" for i, word in enumerate(words))
    for word in ("uh", "(uh)"):
        said = " ".join([*words[:500], word, *words[500:]])
        rows = pd.DataFrame({"id": [1], "reference": said, "hypothesis": heard})
        seconds, _ = timed(partial(ba.WERComparator().score, rows))
        print(f"100,000 words with {word}: {seconds:.2f} s")


def intervals():
    rows = ba.WERComparator().score(librispeech_utterances(2_939))
    options = {"by": "gender", "cluster": "speaker", "denominator": "words"}
    ours, _ = timed(lambda: ba.compare_groups(rows, "errors", **options), 5)
    theirs, _ = timed(
        lambda: (
            MetricFrame(
                metrics=lambda words, errors: errors.sum() / words.sum(),
                y_true=rows.words,
                y_pred=rows.errors,
                sensitive_features=rows.gender,
                n_boot=1000,
                ci_quantiles=[0.025, 0.975],
            ).by_group_ci
        )
    )
    report("Intervals on 2,939 utterances", ours, "Fairlearn", theirs)


def start():
    for arguments in (["-c", "import biasaudit"], ["-m", "biasaudit", "--help"]):
        seconds, _ = timed(
            lambda a=arguments: subprocess.run(
                [sys.executable, *a], check=True, capture_output=True
            ),
            5,
        )
        print(f"python {' '.join(arguments)}: {seconds:.3f} s")


if __name__ == "__main__":
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    every = annotation, topics, wer, whisper, alternatives, intervals, start
    jobs = {job.__name__: job for job in every}
    with threadpool_limits(1):
        for name in sys.argv[1:] or jobs:
            jobs[name]()
