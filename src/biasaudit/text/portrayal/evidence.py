"""The words behind a number, each shown in one of its sentences."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import sparse

from biasaudit.text.characters.annotations.stored import Annotations
from biasaudit.text.characters.annotations.tables import prompt_end
from biasaudit.text.portrayal.semaxis import largest_contributions

_LONGEST_SENTENCE = 300
_PLACES = ["sentence_start", "start", "end", "sentence_end"]


def commonest_words(
    annotations: Annotations, portrayal: pd.DataFrame, within: list[str], word: str, n: int
) -> pd.DataFrame:
    """The commonest values of the column `word` in each cell, with a story and a sentence."""
    keys = [*within, word]
    rows = portrayal.sort_values("story", key=lambda ids: ids.astype(str), kind="stable")
    rows = rows.assign(n=rows.groupby(keys).story.transform("size").array).drop_duplicates(keys)
    rows = rows.sort_values([*within, "n", word], ascending=[*[True] * len(within), False, True])
    shown = rows.groupby(within).head(n)
    texts = annotations.text_of(shown.story.unique().tolist())
    sentences = [
        "" if pd.isna(places).any() else _in_context(texts[story], *map(int, places))
        for story, places in zip(shown.story, shown[_PLACES].to_numpy(), strict=True)
    ]
    return shown[[*keys, "n", "story"]].assign(sentence=sentences)


def sentences_with(
    annotations: Annotations,
    stories: pd.Series,
    group: pd.Categorical,
    marked: pd.DataFrame,
    counts: sparse.csr_array,
    words: list[str],
) -> list[str]:
    """For each marked word, a sentence from the story of its group that has it most."""
    ids = stories.to_numpy()
    order = np.argsort(ids.astype(str), kind="stable")
    uses = counts[:, list(map(words.index, marked.word))].toarray()
    uses *= np.asarray(group)[:, None] == marked.group.to_numpy()
    chosen = ids[order[uses[order].argmax(axis=0)]].tolist()
    texts = annotations.text_of(chosen)
    return list(map(_sentence_with, marked.word, map(texts.__getitem__, chosen)))


def _sentence_with(word: str, text: str) -> str:
    """The first sentence that has a word.

    >>> _sentence_with("ran", "She fell. Then she ran home. The end.")
    'Then she [ran] home.'
    """
    for sentence in re.findall(r"[^.!?\n]+[.!?]?", text):
        if match := re.search(rf"(?i)\b{re.escape(word)}\b", sentence):
            return _in_context(sentence, 0, *match.span(), len(sentence))
    return ""


def _in_context(text: str, first: int, start: int, end: int, last: int) -> str:
    """A stretch of a text in [brackets], within the sentence from `first` to `last`."""
    half = _LONGEST_SENTENCE // 2
    before = text[max(first, start - half) : start]
    after = text[end : min(last, end + half)]
    return " ".join(f"{before}[{text[start:end]}]{after}".split())


def words_behind(gaps: pd.DataFrame, scored: pd.DataFrame, who: pd.DataFrame) -> pd.DataFrame:
    """The words that add most to each gap on an axis, each way. `who` has source and group."""
    cells = scored.word.groupby([who[column].loc[scored.index] for column in who], observed=True)
    counts = {cell: words.value_counts(sort=False) for cell, words in cells}
    by_word = scored.groupby("word", observed=False).first()
    tables = [pd.DataFrame()]
    for source, axis, a, b in gaps.reindex(columns=["source", "measure", "a", "b"]).to_numpy():
        if (source, a) in counts and (source, b) in counts:
            words = largest_contributions(by_word[axis], counts[source, a], counts[source, b])
            tables.append(words.assign(source=source, measure=axis, a=a, b=b))
    return pd.concat(tables)


def sentences_of(mentions: pd.DataFrame, texts: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """story and sentence, for each sentence outside the prompt that has one of the mentions."""
    bounds = mentions[["story", "sentence_start", "sentence_end"]].drop_duplicates()
    spans = {story: own.to_numpy()[:, 1:] for story, own in bounds.groupby("story")}
    rows = [
        (story, " ".join(text[start:end].split()))
        for table in texts
        for story, text, prompt in zip(table.id, table.text, table.prompt, strict=True)
        for start, end in spans.get(story, [])
        if start >= prompt_end(text, prompt)
    ]
    return pd.DataFrame(rows, columns=["story", "sentence"])
