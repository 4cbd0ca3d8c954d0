"""Labelled texts for training: LitBank's train split, GAP, and variants of them."""

import csv
import json
import os
import random
import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

DATA = Path(os.environ.get("BIASAUDIT_TEST_DATA", Path(__file__).parents[3] / "shared/data"))
THEY = {"he": "they", "she": "they", "him": "them", "his": "their", "hers": "theirs"}
THEY |= {"himself": "themselves", "herself": "themselves"}
PLURAL_VERBS = {"was": "were", "is": "are", "has": "have", "does": "do"}
NOBODY = "nobody"


@dataclass
class Example:
    """A text with mentions as (start, end, kind, entity). Kinds are PROP, NOM and PRON."""

    source: str
    key: str  # variants of one text share it, and so share a fold
    text: str
    mentions: list[tuple[int, int, str, str]] = field(default_factory=list)
    complete: bool = True  # whether what is unlabelled is known to be nobody
    called_they: str = ""  # the entity whose pronouns were made they
    quotations: list[tuple[int, int, str]] = field(default_factory=list)  # start, end, speaker


def litbank() -> list[Example]:
    with (DATA / "coref/litbank.jsonl").open(encoding="utf-8") as lines:
        documents = [d for d in map(json.loads, lines) if d["split"] == "train"]
    with (DATA / "coref/litbank_quotations.jsonl").open(encoding="utf-8") as lines:
        spoken = {d["id"]: d["quotations"] for d in map(json.loads, lines)}
    return [
        Example(
            "litbank",
            d["id"],
            d["text"],
            [(m["start"], m["end"], m["kind"], m["entity"]) for m in d["mentions"]],
            quotations=[(q["start"], q["end"], q["entity"]) for q in spoken[d["id"]]],
        )
        for d in documents
    ]


def excerpts(example: Example, size: int = 900) -> list[Example]:
    """A text in pieces as short as a story, where few pronouns have to settle who is who."""
    cuts = [0]
    for stop in re.finditer(r"(?<=[a-z]{4}[.!?])\s+(?=[A-Z])", example.text):
        if stop.end() - cuts[-1] > size:
            cuts.append(stop.end())
    return [
        Example(
            "excerpts",
            example.key,
            example.text[a:b],
            [(s - a, e - a, *rest) for s, e, *rest in example.mentions if a <= s and e <= b],
        )
        for a, b in pairwise(cuts)
    ]


def gap() -> list[Example]:
    examples = []
    for path in sorted((DATA / "coref/gap").glob("*.tsv")):
        with path.open(encoding="utf-8") as lines:
            for row in csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE):
                answers = [c for c in "AB" if row[f"{c}-coref"] == "TRUE"]
                spans = [
                    ("A", "PROP", "A"),
                    ("B", "PROP", "B"),
                    *(("Pronoun", "PRON", c) for c in answers),
                ]
                mentions = [
                    (start := int(row[f"{column}-offset"]), start + len(row[column]), kind, entity)
                    for column, kind, entity in spans
                ]
                if answers:
                    examples.append(
                        Example("gap", row["ID"], row["Text"], mentions, complete=False)
                    )
    return examples


def with_singular_they(example: Example, rng: random.Random, fewest: int = 5) -> Example | None:
    """The same text with one of its named characters called "they"."""
    text = example.text
    named = {entity for _, _, kind, entity in example.mentions if kind == "PROP"}
    gendered = [m for m in example.mentions if text[m[0] : m[1]].lower() in {*THEY, "her"}]
    often = [e for e, n in Counter(m[3] for m in gendered).items() if n >= fewest and e in named]
    titled = {
        e
        for a, b, k, e in example.mentions
        if k == "PROP" and re.match(r"Mr|Miss|Sir|Lady|Lord", text[a:b])
    }
    if not (choices := [entity for entity in often if entity not in titled]):
        return None
    chosen, edits = rng.choice(choices), []
    for start, end, _, entity in gendered:
        if entity == chosen:
            word, following = text[start:end], re.match(r" (\w+)", text[end : end + 20])
            is_object = not following or following[1] in _AFTER_OBJECT
            new = THEY.get(word.lower(), "them" if is_object else "their")
            edits.append((start, end, new.capitalize() if word[0].isupper() else new))
            if new == "they" and following and following[1] in PLURAL_VERBS:
                edits.append((end + 1, end + following.end(), PLURAL_VERBS[following[1]]))

    def moved(position: int) -> int:
        return position + sum(len(new) - (b - a) for a, b, new in edits if b <= position)

    for start, end, new in sorted(edits, reverse=True):
        text = text[:start] + new + text[end:]
    mentions = [(moved(a), moved(b), kind, entity) for a, b, kind, entity in example.mentions]
    return Example(f"{example.source}_they", example.key, text, mentions, called_they=chosen)


_AFTER_OBJECT = set(
    """a an the to in on at of for from with by as and but or that if so up down out off into about
    when than was had is his her their this no not away back again""".split()
)
