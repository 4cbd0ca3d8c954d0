"""Rebuild the list of words that English usually writes in lower case.

Usage: python scripts/make_common_words.py

The name finder uses it to tell "Suddenly" from "Zephyrine". The vectors of en_core_web_lg are
stored in order of frequency, so a word is common if its lower-case form comes before its
capitalised one.
"""

from pathlib import Path

from biasaudit import pretrained_vectors

OUT = Path(__file__).parents[1] / "src/biasaudit/data/words/common.txt"
SIZE = 25_000


def main() -> None:
    rank = {word: place for place, word in enumerate(pretrained_vectors())}
    words = [
        word
        for word in rank
        if word.isascii() and word.isalpha() and word.islower()
        if rank[word] < rank.get(word.capitalize(), len(rank))
    ]
    header = "# Derived from the word order of en_core_web_lg 3.8.0 (Explosion; MIT)"
    OUT.write_text("\n".join([header, *sorted(words[:SIZE])]) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
