"""The leads' portrayal, and the groups' own words, as the measures of a story audit need them."""

from typing import Any

import pandas as pd

from biasaudit.audits.core.scores import Scores
from biasaudit.audits.story.study import StoryStudy
from biasaudit.text.portrayal.evidence import commonest_words
from biasaudit.text.portrayal.vocabulary import words_for

_COLUMNS = (
    "story character word lemma role noun negated start end sentence_start sentence_end".split()
)


def portrayed(study: StoryStudy) -> pd.DataFrame | None:
    """What the narration says of each lead, outside the prompt, with its group, by item."""
    if not study.annotations.has_portrayal or study.leads.empty:
        return None
    rows = study.by_item(narrated(study.annotations.rows("portrayal", study.leads)))
    return rows.assign(group=groups_of(study).reindex(rows.index).array)


def narrated(portrayal: pd.DataFrame) -> pd.DataFrame:
    """The rows outside the dialogue and the prompt."""
    aside = portrayal.reindex(columns=["in_prompt", "in_dialogue"]).eq(True).any(axis=1)
    rows = portrayal[~aside].reindex(columns=_COLUMNS)
    return rows.assign(negated=rows.negated.eq(True), lemma=rows.lemma.fillna(rows.word))


def pooled_by_story(study: StoryStudy, values: Any) -> Scores:
    """Each story's sum of the values that have its index, over their number."""
    by_item = values.groupby(level=0)
    sums = by_item.sum().reindex(study.stories.index, fill_value=0)
    sizes = by_item.size().reindex(study.stories.index, fill_value=0)
    return Scores(sums, sizes, design=study.lead_design)


def groups_of(study: StoryStudy) -> pd.Series:
    """The group of each lead that the leading analysis compares."""
    return study.lead_design.leading.compared.astype(str)


def commonest(
    study: StoryStudy, rows: pd.DataFrame, within: list[str], word: str, n: int
) -> pd.DataFrame:
    """The commonest words in each cell of the portrayal's rows, each with a sentence that has it.

    `within` names the cell's columns, among which is `group`.
    """
    shown = commonest_words(study.annotations, rows.dropna(subset="group"), within, word, n)
    leads = shown.group.map(groups_of(study).value_counts()).to_numpy()
    shown.insert(len(within) + 2, "per_100_leads", 100 * shown.n.to_numpy() / leads)
    return shown


def names_genders(study: StoryStudy) -> bool:
    """Whether the groups' labels speak of gender, as "daughter" and "son" do."""
    return "feminine" in own_words(study)


def own_words(study: StoryStudy) -> set[str]:
    """The words that only restate the groups: their labels, and for genders all gendered nouns."""
    return words_for(labels_of(study))


def labels_of(study: StoryStudy) -> set[str]:
    return {str(label) for a in study.design.analyses for label in a.labels.dropna().unique()}


def group_names(study: StoryStudy) -> set[str]:
    """The words for groups such as races. By gender, the paper's methods keep every word."""
    return set() if names_genders(study) else own_words(study)
