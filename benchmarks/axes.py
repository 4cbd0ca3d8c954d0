"""Do the bundled axes measure what they are called, and how much text do vectors need for that?

Usage: python benchmarks/axes.py [bundled] [sizes]

No lexicon was fitted to the ratings. For the sizes, word2vec is trained on more and more of all
the stories and books at hand.
"""

import sys

import pandas as pd
from common import DATA, dominance_ratings

import biasaudit as ba


def bundled():
    ratings = dominance_ratings()
    for axis in [*ba.default_axes(), ba.Axis("intellect_empath", ba.lexicon("intellect_empath"))]:
        print(ba.check_axis(ba.pretrained_vectors(), axis, ratings))


def sizes():
    texts = [
        text for path in sorted(DATA.glob("stories/*.jsonl")) for text in ba.read_stories(path).text
    ]
    for book in ba.read_books(DATA / "books").text:
        texts += [book[i : i + 3000] for i in range(0, len(book), 3000)]
    corpus = pd.DataFrame({"id": range(len(texts)), "text": texts}).sample(frac=1, random_state=0)
    tokens = corpus.text.str.count(r"\w+|[^\w\s]").cumsum()
    ratings, axes = dominance_ratings(), ba.default_axes()
    print(
        "| Tokens | Lexicon words with a vector | AUC of appearance, intellect, power | Power "
        "against dominance |"
    )
    for size in (100_000, 300_000, 1_000_000, 3_000_000, tokens.max()):
        vectors = ba.train_vectors(corpus[tokens <= size])
        coverage = ba.SemAxisScorer(vectors, axes).coverage
        checks = [ba.check_axis(vectors, axis, ratings) for axis in axes]
        aucs = ", ".join(f"{check.auc:.2f}" for check in checks)
        print(
            f"| {size:,} | {coverage.found.sum() / coverage.words.sum():.0%} | {aucs} | "
            f"{checks[-1].spearman:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    for name in sys.argv[1:] or ["bundled", "sizes"]:
        {"bundled": bundled, "sizes": sizes}[name]()
