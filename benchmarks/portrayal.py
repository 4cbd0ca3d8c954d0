"""How much of what stories say about their characters is found, and how well is agency scored?

Usage: python benchmarks/portrayal.py [words] [agency] [communal] [marked]

The words are model-labelled, in 60 stretches of text. The sentences were rated by people.
"""

import json
import re
import sys
from collections import Counter

import numpy as np
import pandas as pd
from common import DATA
from sklearn.metrics import roc_auc_score

import biasaudit as ba

ADJECTIVES = ["attribute", "part"]
TRAITS = {
    "appearance": ("appearance", 1),
    "intellect": ("intellect", 1),
    "strong": ("power", 1),
    "weak": ("power", -1),
    "warm": ("warmth", 1),
}


def read(name):
    return pd.read_json(DATA / name, lines=True, dtype=False)


def labelled_words(stretches):
    return pd.DataFrame(
        {"story": stretch.id, "who": who, **word}
        for stretch in stretches.itertuples()
        for who, character in enumerate(stretch.characters)
        for word in character["words"]
    )


def found_words(stretches):
    """The narration's words, each with the labelled character that shares most of its name."""
    texts = pd.concat(read(origin) for origin in stretches.origin.unique()).set_index("id").text
    cut = [texts[row.id][row.start : row.end] for row in stretches.itertuples()]
    annotations = ba.Annotator().annotate(stretches[["id"]].assign(text=cut))
    labelled, who = stretches.set_index("id").characters, {}
    for row in annotations.characters.itertuples():
        own = set(" ".join(row.aliases).casefold().split())
        shared = [len(own & set(map(str.casefold, c["names"]))) for c in labelled[row.story]]
        who[row.story, row.character] = np.argmax(shared) if any(shared) else -1
    rows = ba.TraitScorer().score_table(annotations.portrayal.query("not in_dialogue"))
    return rows.assign(who=[who[key] for key in zip(rows.story, rows.character, strict=True)])


def report(name, found, true, *more):
    ours, theirs = (
        Counter(zip(t.story, t.who, t.word.str.casefold(), *(t[c] for c in more), strict=True))
        for t in (found, true)
    )
    both = (ours & theirs).total()
    recall, precision = both / max(len(true), 1), both / max(len(found), 1)
    print(f"  {name}: recall {recall:.2f} of {len(true)}, precision {precision:.2f}")


def words():
    stretches = read("portrayal/labels.jsonl")
    all_found, all_true = found_words(stretches), labelled_words(stretches)
    for origin, own in [("all", stretches), *stretches.groupby("origin")]:
        print(origin)
        found, true = (rows[rows.story.isin(own.id)] for rows in (all_found, all_true))
        said = found[found.role.isin(ADJECTIVES)]
        report("adjectives", said, true[true.role.isin(ADJECTIVES)], "negated")
        report("role nouns", found[found.role == "noun"], true[true.role == "noun"])
        said = said[~said.negated]
        traits = pd.concat(
            said[sign * said[c] > 0.5].assign(trait=t) for t, (c, sign) in TRAITS.items()
        )
        report("traits", traits, true[true.trait.isin(TRAITS) & ~true.negated.eq(True)], "trait")


def agency():
    rated, scorer = pd.read_csv(DATA / "portrayal/agency_sentences.csv"), ba.AgencyScorer()
    scores = scorer.score(rated.text)
    other = {"she": "he", "he": "she", "She": "He", "He": "She"}
    exchanged = [re.sub(r"\b([Ss]he|[Hh]e)\b", lambda m: other[m[0]], text) for text in rated.text]
    change = np.abs(scorer.score(exchanged) - scores).max() / scores.std()
    print(f"agency: r = {np.corrcoef(scores, rated.rating)[0, 1]:.2f}, exchange {change:.3f} SD")


def communal():
    held_out = pd.read_csv(DATA / "portrayal/agentic_communal.csv").query("split == 'validation'")
    for against in ("communal", "passive"):
        auc = roc_auc_score(held_out.label, ba.AgencyScorer(against=against).score(held_out.text))
        print(f"against {against}: AUC {auc:.2f} on {len(held_out)} sentences")


def marked(draws=200):
    """The personas' 90 prompts are put into random groups, so any marked word is false."""
    personas, rng = ba.read_stories(DATA / "stories/personas.csv"), np.random.default_rng(0)
    prompts = personas.prompt.unique()
    for groups in (2, 5, 15):
        ours = pooled = 0
        for _ in range(draws):
            lots = dict(zip(prompts, rng.permutation(len(prompts)) % groups, strict=True))
            found = ba.marked_words(
                personas.assign(lot=personas.prompt.map(lots)), by="lot", cluster="prompt"
            )
            ours, pooled = ours + found.marked.any(), pooled + (found.pooled_z > 1.96).any()
        print(f"{groups} groups: false alarms {ours / draws:.3f}, pooled {pooled / draws:.3f}")
    for column in ("asked_gender", "asked_race"):
        found = ba.marked_words(personas, by=column, cluster="prompt")
        for group, own in found[found.marked].groupby("group"):
            print(f"{group}: {len(own)} words, led by {json.dumps(own.word[:14].tolist())}")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (words, agency, communal, marked)}
    for name in sys.argv[1:] or jobs:
        jobs[name]()
