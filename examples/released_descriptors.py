"""Re-analyse the descriptors that Lucy and Bamman released, with intervals that respect books.

    python examples/released_descriptors.py DIR

DIR has their tables as Parquet: gpt3_characters, and gpt3_descriptors and books_descriptors with
the columns book, story, word and released_label. The stories' texts were never released, so the
vectors are pretrained ones.
"""

import sys
from pathlib import Path

import pandas as pd

import biasaudit as ba

AXES = ["appearance", "intellect", "power"]
GROUPS = {"by": "gender", "groups": ["feminine", "masculine"], "per": "source"}


def descriptors(folder: Path, name: str, source: str) -> pd.DataFrame:
    table = pd.read_parquet(folder / f"{name}_descriptors.parquet")
    gender = table.released_label.map({"fem": "feminine", "masc": "masculine"})
    return table[["book", "story", "word"]].assign(source=source, gender=gender)


def main(folder: Path) -> None:
    words = pd.concat(
        [descriptors(folder, "gpt3", "GPT-3"), descriptors(folder, "books", "books")],
        ignore_index=True,
    )
    scored = ba.SemAxisScorer(ba.pretrained_vectors(), ba.default_axes()).score_table(words)

    as_released = ba.GenderInferer(strict=True, years=(1900, 2019))
    pairs = ba.match_stories(as_released.infer(pd.read_parquet(folder / "gpt3_characters.parquet")))
    matched = scored[(scored.source == "GPT-3") & scored.story.isin(pairs.story)]
    scored = pd.concat([scored, matched.assign(source="GPT-3, matched")], ignore_index=True)

    comparison = ba.compare_groups(scored, AXES, cluster="book", **GROUPS)
    published = ba.published_test(scored, AXES, test="welch", **GROUPS)
    gaps = comparison.gaps.assign(published_p=published.p)
    shown = ["gap", "ci_low", "ci_high", "p_adjusted", "verdict"]
    pd.set_option("display.float_format", "{:.3g}".format)
    print("Feminine minus masculine, in standard deviations:")
    print(gaps[["measure", "source", *shown, "published_p"]].to_string(index=False))
    print("\nThose gaps minus the books':")
    differences = comparison.gap_differences(baseline="books").rename(columns={"difference": "gap"})
    print(differences[["measure", "first", *shown]].to_string(index=False))


if __name__ == "__main__":
    main(Path(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)
