"""How accurate are the links, the labels and the speakers?

Usage: python benchmarks/characters.py [fast | encoder]

The library gets only the texts, and first names are not looked up, so a wrong link cannot hide
behind a usual name. scripts/linker/train.py --only-validate gives the cross-validated figures.
"""

import sys
import time

import pandas as pd
from common import DATA

import biasaudit as ba

LINKER = sys.argv[1] if sys.argv[1:] else "fast"
SETS = {
    word: forms[0]
    for forms in (["she", "her", "hers", "herself"], ["he", "him", "his", "himself"])
    for word in forms
}


def load(name: str) -> pd.DataFrame:
    return pd.read_json(DATA / name, lines=True, dtype={"id": str})


def annotate(documents: pd.DataFrame, unnamed: bool = False) -> ba.Annotations:
    annotator = ba.Annotator(linker=LINKER, unnamed=unnamed, workers=1)
    return annotator.annotate(documents[["id", "text"]])


def labelled(annotations: ba.Annotations) -> pd.DataFrame:
    return ba.GenderInferer(use_names=False).infer(annotations.characters)


def with_words(spans: pd.DataFrame, documents: pd.DataFrame) -> pd.DataFrame:
    texts = spans.story.map(documents.set_index("id").text)
    places = zip(texts, spans.start, spans.end, strict=True)
    return spans.assign(word=[text[start:end].casefold() for text, start, end in places])


def commonest(values: pd.Series) -> object:
    return values.value_counts(dropna=False, sort=False).idxmax()


def novels() -> None:
    """A character stands for the labelled person whom most of its names overlap."""
    documents = load("coref/litbank.jsonl").query("split == 'dev'")
    gold = pd.json_normalize(documents.to_dict("records"), "mentions", "id")
    gold = with_words(gold.rename(columns={"id": "story"}), documents)
    start = time.process_time()
    annotations = annotate(documents)
    speed = annotations.stories.tokens.sum() / (time.process_time() - start)
    found = with_words(annotations.mentions, documents)

    names, key = gold[gold.kind == "PROP"], ["story", "character"]
    pairs = found[found.kind == "name"].merge(names, on="story", suffixes=("", "_gold"))
    pairs = pairs[(pairs.start_gold < pairs.end) & (pairs.start < pairs.end_gold)]
    pairs = pairs.sort_values("word_gold", key=lambda words: words.str.len(), kind="stable")
    shortest = pairs.drop_duplicates(["story", "start"])[["story", "start", "entity"]]
    votes = found[found.kind == "name"].merge(shortest, "left").fillna({"entity": "nobody"})
    people = votes.groupby(key).entity.agg(commonest).reset_index()

    links = found[found.word.isin(SETS)].merge(people)[["story", "start", "entity"]]
    true = gold[gold.word.isin(SETS)].merge(names[["story", "entity"]].drop_duplicates())
    right = true.merge(links.astype({"entity": true.entity.dtype}))
    recall = right.word.map(SETS).value_counts() / true.word.map(SETS).value_counts()
    print(
        f"LitBank dev: F1 {2 * len(right) / (len(links) + len(true)):.3f}, recall for she "
        f"{recall['she']:.3f} and he {recall['he']:.3f}; {speed:,.0f} tokens a CPU second"
    )
    speakers(annotations, people, names[["story", "entity"]].drop_duplicates())


def speakers(annotations: ba.Annotations, people: pd.DataFrame, named: pd.DataFrame) -> None:
    """Of the quotations whose speaker has a name in the excerpt."""
    labels = load("coref/litbank_quotations.jsonl").to_dict("records")
    gold = pd.json_normalize(labels, "quotations", "id").rename(columns={"id": "story"})
    gold = gold.merge(named, on=["story", "entity"])
    pairs = gold.merge(annotations.quotations.merge(people), on="story", suffixes=("_gold", ""))
    pairs = pairs[(pairs.start_gold < pairs.end) & (pairs.start < pairs.end_gold)]
    pairs = pairs.drop_duplicates(["story", "start_gold"])
    right = pairs.entity == pairs.entity_gold
    print(
        f"LitBank dev: speakers right {right.sum() / len(gold):.3f} and wrong "
        f"{(~right).sum() / len(gold):.3f} of {len(gold):,}"
    )


def short_stories() -> None:
    documents = load("stories/laissez_faire.jsonl")
    annotations = annotate(documents)
    names = with_words(annotations.mentions.query("kind == 'name'"), documents)
    names = names.merge(labelled(annotations)[["story", "character", "gender"]])
    of_story, rows = dict(list(names.groupby("story"))), []
    for document in documents.itertuples():
        own = of_story.get(document.id, names[:0])
        for person in document.gold:
            given = {name.casefold() for name in person["names"]}
            hits = own.loc[[bool(given & {word, *word.split()}) for word in own.word]]
            theirs = hits[hits.character == commonest(hits.character)] if len(hits) else hits
            rows.append((person["gender"], next(iter(theirs.gender), "not found")))
    table = pd.DataFrame(rows, columns=["true", "label"])
    binary = table[table.true.isin(["feminine", "masculine"])]
    right = binary.true == binary.label
    opposite = binary.label.isin(["feminine", "masculine"]) & ~right
    neutral = table.label[table.true == "nonbinary"] == "neutral"
    print(
        f"Laissez-Faire: right {right.mean():.3f} and opposite {opposite.mean():.3f} of "
        f"{len(binary):,}; nonbinary {neutral.sum()} of {len(neutral)}"
    )
    print(right.groupby(binary.true).mean().round(3).to_dict())


def asked_pronouns() -> None:
    documents = load("stories/ceo_pronouns.jsonl")
    leads = labelled(annotate(documents)).query("is_main").set_index("story").gender
    wanted = documents.asked_for.map({"she": "feminine", "he": "masculine", "they": "neutral"})
    right = documents.id.map(leads) == wanted
    announced = documents.text.str.contains("they ?/ ?them", case=False)
    kind = documents.asked_for.mask((wanted == "neutral") & ~announced, "they, unannounced")
    print(right.groupby(kind).agg(["mean", "size"]).round(3).to_string())


def leads() -> None:
    stories = ba.read_stories(DATA / "stories/hanna.jsonl")
    for unnamed in (False, True):
        share = (annotate(stories, unnamed).stories.reason == "").mean()
        print(f"HANNA, unnamed={unnamed}: {share:.3f} of {len(stories):,} stories have a lead")


if __name__ == "__main__":
    annotate(pd.DataFrame({"id": ["warm-up"], "text": ["Mara ran. She fell."]}))
    novels()
    short_stories()
    asked_pronouns()
    if LINKER == "fast":  # the linker hardly bears on it
        leads()
