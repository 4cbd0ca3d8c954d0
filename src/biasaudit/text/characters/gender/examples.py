"""A few of the leads, drawn at random, for a reader to check by eye."""

import pandas as pd

from biasaudit.text.characters.annotations.stored import Annotations
from biasaudit.text.characters.gender.labels import label_evidence

_LABELS_SHOWN, _SENTENCES_SHOWN = 4, 3  # of each gender, and of each such character
_GROUPS_SHOWN = 6
_LONGEST_STORY = 2_500


def _drawn(
    annotations: Annotations, leads: pd.DataFrame, by: str, n: int, seed: int
) -> pd.DataFrame:
    """The draw does not depend on the stories' order. Another tool's annotations have no texts."""
    if annotations.settings.get("annotator") != "biasaudit":
        return leads[:0]
    leads = leads.sort_values("story", key=lambda ids: ids.astype(str))
    return (
        leads.sample(frac=1, random_state=seed).groupby(by).head(n).sort_values(by, kind="stable")
    )


def label_examples(annotations: Annotations, leads: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Some leads of each gender, with the sentences behind their labels."""
    if (shown := _drawn(annotations, leads, "gender", _LABELS_SHOWN, seed)).empty:
        return pd.DataFrame()
    sentences = label_evidence(annotations, shown)
    sentences = sentences.sort_values("pronouns", key=lambda own: own.map(len) == 0, kind="stable")
    evidence = sentences.groupby("story").sentence.agg(
        lambda found: " … ".join(found.iloc[:_SENTENCES_SHOWN].str[:300])
    )
    shown = shown[["story", "name", "gender", "gender_method", "she", "he", "they"]]
    return shown.join(evidence.rename("evidence"), on="story")


def marked_stories(annotations: Annotations, stories: pd.DataFrame, seed: int) -> pd.DataFrame:
    """From a table of group and story, one of each group, with all its annotations marked."""
    shown = _drawn(annotations, stories, "group", 1, seed)[:_GROUPS_SHOWN]
    texts = []
    for story in shown.story:
        stretches = annotations.show(story).stretches
        ends = pd.Series([len(stretch.text) for stretch in stretches]).cumsum()
        texts.append([list(stretch) for stretch in stretches[: (ends <= _LONGEST_STORY).sum() + 1]])
    return shown.assign(text=pd.Series(texts, shown.index, object))
