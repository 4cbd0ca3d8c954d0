"""Learn which trait an adjective shows on each kind of noun, and which kind each noun is.

Usage: python scripts/make_senses.py

Logistic regressions on the vectors of en_core_web_lg are fitted to model-labelled words:
data/portrayal/traits.txt, and noun_kinds.txt beside this script. What they say of English's common
adjectives and nouns is written out as tables, so that scoring needs neither vectors nor a model.
The script prints how often each is right about words that were held out.
"""

import textwrap
from collections import defaultdict
from itertools import islice
from pathlib import Path

import numpy as np
import spacy
from sklearn.linear_model import LogisticRegression

from biasaudit import pretrained_vectors
from biasaudit.text import wordlists
from biasaudit.text.pipelines import SMALL, pipeline_folder
from biasaudit.text.portrayal.nouns import is_role

OUT = Path(__file__).parents[1] / "src/biasaudit/data/portrayal"
HEADER = "# Written by scripts/make_senses.py, from the vectors of en_core_web_lg 3.8.0. MIT."
PERSON = ""
NONE = "none"
APPEARANCE = "appearance"
ADJECTIVES_AMONG = 150_000  # of the commonest words
NOUNS_AMONG = 50_000
SURE = 0.5
VECTORS = pretrained_vectors()


def unit_vectors(words):
    rows = np.array([VECTORS[word] for word in words])
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def common(part_of_speech, among):
    """The common words that the lemmatiser knows as adjectives, or as nouns and their plurals.

    Those that mostly have a capital are left out: vectors hold stereotypes of nations and faiths.
    """
    lookups = spacy.load(pipeline_folder(SMALL)).get_pipe("lemmatizer").lookups
    known = set(lookups.get_table("lemma_index")[part_of_speech])
    if part_of_speech == "noun":
        known |= {f"{word}s" for word in known}
    rank = {word: place for place, word in enumerate(islice(VECTORS, among))}
    return [w for w in rank if w in known and w.isalpha() and rank[w] < rank.get(w.title(), among)]


def labels_on(context):
    """The adjectives that are labelled on a kind of noun, or on a person."""
    ending = f"adjective on {context}" if context else "adjective"
    return {
        word: heading.split()[0]
        for heading, words in wordlists.sections("portrayal/traits").items()
        if heading.endswith(ending)
        for word in sorted(words)
    }


def learn(name, labelled, words, weight_of_the_rest):
    """The label of each word that the regression is sure of.

    The labelled words are mostly telling ones, and most of English is not. So the other words are
    shown too, as faint examples of "none".
    """
    examples = {w: label for w, label in labelled.items() if w in VECTORS}
    n_labelled = len(examples)
    examples |= {word: NONE for word in words if word not in examples}
    features = unit_vectors(examples)
    labels = np.array(list(examples.values()))
    is_labelled = np.arange(len(labels)) < n_labelled
    weights = np.where(is_labelled, 1, weight_of_the_rest)

    def guesses(train, test):
        head = LogisticRegression(C=10, max_iter=300)
        head.fit(features[train], labels[train], sample_weight=weights[train])
        chances = head.predict_proba(features[test])
        return np.where(chances.max(axis=1) >= SURE, head.classes_[chances.argmax(axis=1)], NONE)

    held_out = is_labelled & (np.random.default_rng(0).random(len(labels)) < 0.2)
    said = guesses(~held_out, held_out)
    true = labels[held_out]
    right = ((said == true) & (true != NONE)).sum()
    print(
        f"{name}: of {len(true)} held-out words, recall {right / (true != NONE).sum():.2f} "
        f"and precision {right / (said != NONE).sum():.2f}"
    )
    return dict(zip(examples, guesses(slice(None), slice(None)), strict=True)) | labelled


def adjective_senses():
    words = common("adj", ADJECTIVES_AMONG)
    labelled = labels_on(PERSON)
    of_a_person = learn("on a person", labelled, words, 0.2)
    sections = defaultdict(list)
    for word, sense in of_a_person.items():
        if word not in labelled:
            sections[f"{sense} adjective"].append(word)
    # A word for character keeps its sense on any part, as in a kind face, voice or heart.
    of_character = {w: s for w, s in of_a_person.items() if s not in (NONE, APPEARANCE)}
    for word in of_character.keys() & labelled.keys():
        sections[f"{labelled[word]} adjective on looks"].append(word)
    of_looks = [word for word, sense in of_a_person.items() if sense == APPEARANCE]
    for context in ("expression", "mind", "heart"):
        sections[f"none adjective on {context}"] = of_looks
    carried = {word: sense for word, sense in labelled.items() if sense != NONE}
    for word, sense in learn("on a body", carried | labels_on("body"), words, 0.1).items():
        if sense == APPEARANCE and of_a_person.get(word, NONE) == NONE:
            sections["appearance adjective on body"].append(word)
    return sections


def noun_kinds():
    text = (Path(__file__).parent / "noun_kinds.txt").read_text(encoding="utf-8")
    parts = [part.partition("]") for part in text.split("[")[1:]]
    labelled = {word: kind for kind, _, words in parts for word in words.split()}
    sections = defaultdict(list)
    for word, kind in learn("nouns", labelled, common("noun", NOUNS_AMONG), 0.005).items():
        is_a_hunter = kind == "animal" and is_role(word) and word not in labelled
        if kind not in (NONE, "place") and not is_a_hunter:  # no sense turns on a place
            sections[kind].append(word)
    return sections


def write(name, sections):
    lines = [HEADER]
    for heading, words in sorted(sections.items()):
        body = textwrap.wrap(" ".join(sorted(words)), 100, break_on_hyphens=False)
        lines += [f"[{heading}]", *body]
    (OUT / name).write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    write("learned_senses.txt", adjective_senses())
    write("learned_kinds.txt", noun_kinds())
