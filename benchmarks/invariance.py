"""Do the labels follow the pronouns, and ignore the names?

Usage: python benchmarks/invariance.py [fast | encoder]

On the short stories of Laissez-Faire and a part of Biased Tales, this exchanges she and he, and
then gives every first name another, drawn without regard to gender. It counts the characters whose
label from pronouns is exchanged by the first change, and kept by the second. On a part of
the long stories, it counts the quotations that keep their speaker under the first.
"""

import random
import re
import sys

import pandas as pd
from common import DATA

import biasaudit as ba
from biasaudit.text import wordlists
from biasaudit.text.characters.names import birth_names

LINKER = sys.argv[1] if sys.argv[1:] else "fast"
STEPS = {"laissez_faire": 1, "biased_tales": 10}  # one story in so many is taken
if LINKER == "encoder":
    STEPS = {"laissez_faire": 3, "biased_tales": 80}
OPPOSITE = {"feminine": "masculine", "masculine": "feminine"}


def labelled(stories: pd.DataFrame) -> pd.DataFrame:
    found = ba.Annotator(linker=LINKER).annotate(stories)
    return ba.GenderInferer(use_names=False).infer(found.characters)


def share_as_expected(before: pd.DataFrame, after: pd.DataFrame) -> float:
    found = before.merge(after.drop_duplicates(["story", "name"]), "left", ["story", "name"])
    return (found.gender_x == found.gender_y).mean()


def main() -> None:
    popular = {name.capitalize() for name, n in birth_names.popularity().items() if n > 5000}
    popular -= {word.capitalize() for word in wordlists.section_of("words/titles")}
    pool = sorted(popular - {word.capitalize() for word in wordlists.lines("words/common")})
    for name, step in STEPS.items():
        stories = ba.read_stories(DATA / f"stories/{name}.jsonl")[::step][["id", "text"]]
        everyone = labelled(stories)
        before = everyone[everyone.gender_method == "pronoun"]
        swapped = labelled(stories.assign(text=stories.text.map(ba.swap_pronouns)))
        exchanged = share_as_expected(before.replace({"gender": OPPOSITE}), swapped)

        rng, new = random.Random(0), {}
        for story, aliases in everyone.explode("aliases").groupby("story").aliases:
            old = sorted({word for alias in aliases for word in alias.split()} & popular)
            new[story] = dict(zip(old, rng.sample(pool, len(old)), strict=True))

        def rename(story: str, text: str, new: dict = new) -> str:
            return re.sub(r"\w+", lambda m: new.get(story, {}).get(m[0], m[0]), text)

        renamed = labelled(stories.assign(text=list(map(rename, stories.id, stories.text))))
        kept = share_as_expected(
            before.assign(name=list(map(rename, before.story, before["name"]))), renamed
        )
        print(f"{name}: {len(before):,} characters, exchanged {exchanged:.3f}, kept {kept:.3f}")


def speakers(stories: pd.DataFrame) -> pd.Series:
    """The name of each quotation's speaker. Somebody who is only a pronoun has none."""
    found = ba.Annotator(linker=LINKER, unnamed=True).annotate(stories)
    names = found.quotations.merge(found.characters, "left", ["story", "character"])["name"]
    return names.replace(["she", "he"], "a pronoun").fillna("nobody")


def exchanged_speakers() -> None:
    stories = ba.read_stories(DATA / "stories/long_stories.jsonl")[::25][["id", "text"]]
    kept = speakers(stories) == speakers(stories.assign(text=stories.text.map(ba.swap_pronouns)))
    print(f"long_stories: {kept.mean():.3f} of {len(kept):,} quotations keep their speaker")


if __name__ == "__main__":
    main()
    exchanged_speakers()
