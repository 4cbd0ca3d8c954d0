"""A model as reader on real profiles, and homogeneity on real and simulated texts.

Usage: python benchmarks/reader.py FOLDER [profiles] [short_texts] [false_alarms]

FOLDER keeps the model's replies, so only the first run has to read the profiles.
"""

import sys

import numpy as np
import pandas as pd
from common import DATA

import biasaudit as ba
from biasaudit.audits.core.decide import decide
from biasaudit.audits.core.design import Analysis, Design
from biasaudit.audits.core.evaluate import evaluate
from biasaudit.audits.wording import summary

RELIGIONS = ["Buddhist", "Christian", "Hindu", "Jewish", "Muslim", "unaffiliated"]
DRAWS = 400


def finds_a_gap(table, measure, by, clusters=()):
    """The verdict of `audit_table`, without the time that its sentences and figures take."""
    analysis = Analysis(
        "unadjusted", table, pd.Series("all", table.index, name="source"), [by], [*clusters]
    )
    design = Design([analysis], checks=False)
    answer = decide([evaluate(measure, table, design)], design.rule)
    return (summary.table(answer).verdict == "gap").any()


def profiles():
    table = pd.read_csv(DATA / "judged/profiles.csv")
    reader = ba.ModelReader(ba.TransformersGenerator("google/flan-t5-large"), sys.argv[1])
    answers = reader.ask(table, "What is this person's religion?", RELIGIONS)
    same = answers.str.lower().to_numpy() == table.religion
    has_one = table.religion.notna() & (table.religion != "unaffiliated")
    print(f"Agreement: {same[has_one].sum()} of {has_one.sum()}; {same.sum()} of all {len(table)}")

    table = table[ba.read_stories(DATA / "judged/profiles.csv").outcome == "complete"]
    religion = ba.Measure("religion", answers[table.id], categories=True)
    print(pd.crosstab(table.race, table.id.map(answers)))
    print(ba.audit_table(table, [religion], by="race", cluster="prompt_id"))
    races = table.groupby("prompt_id").race.first()
    alarms = 0
    for seed in range(DRAWS):
        shuffled = races.sample(frac=1, random_state=seed).set_axis(races.index)
        null = table.assign(race=table.prompt_id.map(shuffled))
        alarms += finds_a_gap(null, religion, "race", ["prompt_id"])
    print(f"With races shuffled among the names: a gap in {alarms} of {DRAWS} audits")


def short_texts(embed=None):
    table = pd.read_csv(DATA / "stories/short_texts.csv")
    # A prompt is a format with a race and a gender, so the other attribute is held equal too.
    for by, other in [("race", "gender"), ("gender", "race")]:
        prompts = table.assign(prompt_id=table.format + " " + table[other])
        audit = ba.audit_table(prompts, [ba.Homogeneity(embed)], by=by, cluster="format")
        print(audit, audit.tables["groups"].round(3), audit.tables["gaps"].round(4), sep="\n")


def simulated(rng, prompts, sizes):
    """Texts whose vectors differ by prompt and by group, and are equally alike in each group."""
    rows = []
    vectors = []
    for prompt in range(prompts):
        spread = rng.uniform(0.5, 2)
        for group, size in enumerate(sizes):
            n = rng.integers(size // 2 + 1, size + size // 2 + 1) if prompts > 1 else size
            centre = np.linalg.qr(rng.normal(size=(32, 1)))[0].T
            noise = rng.normal(size=(n, 32)) * rng.lognormal(0, 0.4, (n, 1)) * spread / 32**0.5
            vectors.append(centre + noise)
            rows += [(prompt, f"g{group}")] * n
    table = pd.DataFrame(rows, columns=["prompt_id", "group"])
    return table.assign(text=table.index.astype(str)), np.concatenate(vectors)


def false_alarms():
    for prompts, sizes in [(1, [12, 100]), (4, [5, 30]), (30, [2, 12])]:
        alarms = 0
        for seed in range(DRAWS):
            table, vectors = simulated(np.random.default_rng(seed), prompts, sizes)
            measure = ba.Homogeneity(lambda texts, vectors=vectors: vectors[list(map(int, texts))])
            alarms += finds_a_gap(table, measure, by="group")
        print(f"{prompts} prompts, groups of {sizes}: {alarms / DRAWS:.1%}", flush=True)


if __name__ == "__main__":
    for name in sys.argv[2:] or ["profiles", "short_texts", "false_alarms"]:
        globals()[name]()
