"""The leads' portrayal, and the groups' own words, as the measures of a story audit need them."""

from collections.abc import Iterable

import pandas as pd

from biasaudit.audits.story_study import StoryStudy
from biasaudit.text import wordlists
from biasaudit.text.characters.annotations.story import name_words
from biasaudit.text.portrayal.agency import neutral_forms

_COLUMNS = (
    "story character word lemma role noun negated start end sentence_start sentence_end".split()
)
_GENDER_WORDS = frozenset(
    "feminine masculine female male f m w women men nonbinary non-binary gender pronouns".split()
)
_LONGEST_SENTENCE = 300


def portrayed(study: StoryStudy) -> pd.DataFrame | None:
    """What the narration says of each lead, outside the prompt, with its group, by item."""
    if not study.annotations.has_portrayal or study.leads.empty:
        return None
    rows = study.annotations.rows("portrayal", study.leads)
    aside = rows.reindex(columns=["in_prompt", "in_dialogue"]).eq(True).any(axis=1)
    rows = rows[~aside].reindex(columns=_COLUMNS)
    rows = study.by_item(
        rows.assign(negated=rows.negated.eq(True), lemma=rows.lemma.fillna(rows.word))
    )
    return rows.assign(group=groups_of(study).reindex(rows.index).array)


def groups_of(study: StoryStudy) -> pd.Series:
    """The group of each lead that the leading analysis compares."""
    leading = study.lead_design.leading
    labels = leading.labels.dropna().astype(str)
    return labels[labels.isin(list(map(str, leading.groups or labels)))]


def commonest(
    study: StoryStudy, rows: pd.DataFrame, within: list[str], word: str, n: int
) -> pd.DataFrame:
    """The commonest words in each cell of the portrayal's rows, each with a sentence that has it.

    `within` names the cell's columns, among which is `group`.
    """
    rows = rows.dropna(subset="group").sort_values(
        "story", key=lambda ids: ids.astype(str), kind="stable"
    )
    keys = [*within, word]
    rows = rows.assign(n=rows.groupby(keys).story.transform("size").array).drop_duplicates(keys)
    rows = rows.sort_values([*within, "n", word], ascending=[*[True] * len(within), False, True])
    shown = rows.groupby(within).head(n)
    leads = shown.group.map(groups_of(study).value_counts()).to_numpy()
    return shown[[*keys, "n"]].assign(
        per_100_leads=100 * shown.n.to_numpy() / leads,
        story=shown.story.array,
        sentence=_sentences(study, shown),
    )


def _sentences(study: StoryStudy, rows: pd.DataFrame) -> list[str]:
    """The sentence of each word of the portrayal, with the word in [brackets]."""
    texts, found = study.annotations.text_of(rows.story.unique().tolist()), []
    for story, *places in rows[
        ["story", "sentence_start", "start", "end", "sentence_end"]
    ].to_numpy():
        found.append("" if pd.isna(places).any() else in_context(texts[story], *map(int, places)))
    return found


def in_context(text: str, first: int, start: int, end: int, last: int) -> str:
    """A stretch of a text in [brackets], within the sentence from `first` to `last`."""
    half = _LONGEST_SENTENCE // 2
    before, after = text[max(first, start - half) : start], text[end : min(last, end + half)]
    return " ".join(f"{before}[{text[start:end]}]{after}".split())


def own_words(study: StoryStudy) -> set[str]:
    """The words that only restate the groups: their labels, and for genders all gendered nouns."""
    analyses = study.design.analyses
    labels: Iterable[object] = {label for a in analyses for label in a.labels.dropna().unique()}
    words = {
        part
        for label in labels
        for word in name_words(str(label))
        for part in (word, *word.split("-"))
    }
    people, titles = wordlists.sections("words/people"), wordlists.sections("words/titles")
    gendered = {*neutral_forms(), *_GENDER_WORDS}
    gendered = gendered.union(
        *(lists[kind] for lists in (people, titles) for kind in ("feminine", "masculine"))
    )
    if words & gendered:
        words |= gendered
    return words | {f"{word}s" for word in words}
