"""Rebuild the words that tell a character's name from a thing's.

Usage: python scripts/make_name_cues.py     (needs the books of the public data)

[things] are the names whose vector in en_core_web_lg is more like a place's or a brand's than like
a person's. [does] are the words that novels put after he and she, and seldom after it and which.
"""

import os
import re
import textwrap
from collections import Counter
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from biasaudit import pretrained_vectors
from biasaudit.text import wordlists
from biasaudit.text.characters.names import birth_names

ROOT = Path(__file__).parents[1]
OUT = ROOT / "src/biasaudit/data/words/name_cues.txt"
DATA = Path(os.environ.get("BIASAUDIT_TEST_DATA", ROOT.parent / "shared/data"))
WORDS_READ, SURE, FEWEST_USES, PERSONAL_SHARE = 90_000, 0.65, 4, 0.88
THINGS = """Google Microsoft Toyota Sony Nike Pepsi Netflix Walmart Boeing Samsung Honda Nokia Pixar
Facebook Starbucks Nintendo Lego Ikea Marvel Tylenol Prozac Kevlar Teflon Velcro Scotch Bordeaux
Buddhism Judo Karate Renaissance Victorian Gothic Viking Celtic Aztec Persian Soviet Nazi Senate
Congress Pentagon Kremlin Vatican Olympics Titanic Everest Sahara Amazon Nile Himalayas Saturn
Neptune Sirius Babylon Sparta Carthage Narnia Hogwarts Atlantis Linux Bible Koran""".split()
PEOPLE = """Smith Johnson Brown Garcia Martinez Chen Wang Li Zhang Nguyen Patel Singh Khan Tanaka
Sato Yamamoto Ivanov Petrov Kowalski Novak Schmidt Rossi Dubois Okafor Mensah Cohen Murphy Davies
Hughes Thompson Henderson Blackwood Hawthorne Whitaker Holmes Watson Darcy Gandalf Frodo Hermione
Merlin Dracula Odysseus Brutus Cicero Hiroshi Akira Yuki Priya Rajesh Dmitri Olga Kwame""".split()


def things() -> list[str]:
    vectors, births = pretrained_vectors(), birth_names.popularity()
    listed = wordlists.sections("words/not_people")
    common = wordlists.words("words/common")
    names = [w for w, _ in zip(vectors, range(WORDS_READ), strict=False) if w.istitle()]
    names = [w for w in names if w.isalpha() and len(w) > 2 and w.lower() not in common]
    seeds = {*map(str.capitalize, listed["place"] | listed["never"]), *THINGS}
    labels = {w: 0 for w in names if births.get(w.lower(), 0) > 20_000 or w in PEOPLE}
    labels |= {w: 1 for w in names if w in seeds and w not in labels}

    def directions(words: list[str]) -> np.ndarray:
        return np.array([vectors[word] / np.linalg.norm(vectors[word]) for word in words])

    model = LogisticRegression(C=10, class_weight="balanced")
    model.fit(directions(list(labels)), list(labels.values()))
    chances = model.predict_proba(directions(names))[:, 1]
    return [word.lower() for word, chance in zip(names, chances, strict=True) if chance > SURE]


def deeds() -> set[str]:
    """Novels are told in the past tense, so the present is made from it."""
    text = " ".join(path.read_text("utf-8") for path in sorted(DATA.glob("books/*.txt"))).lower()
    of_people, of_things = (
        Counter(re.findall(rf"\b(?:{pronouns})\s+([a-z]+)", text))
        for pronouns in ("he|she", "it|which")
    )
    past = {
        word
        for word, n in of_people.items()
        if n >= FEWEST_USES and n / (n + of_things[word]) >= PERSONAL_SHARE
    }
    endings = (("ed$", "s"), ("ed$", "es"), ("ied$", "ies"), (r"(.)\1ed$", r"\1s"))
    present = {re.sub(old, new, verb) for verb in past for old, new in endings}
    return past | (present & wordlists.words("words/common"))


def main() -> None:
    sections = {"things": things(), "does": deeds()}
    lines = ["# Derived from en_core_web_lg 3.8.0 (Explosion; MIT) and public-domain novels"]
    for title, words in sections.items():
        lines += [f"[{title}]", *textwrap.wrap(" ".join(sorted(words)), 100)]
    OUT.write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
