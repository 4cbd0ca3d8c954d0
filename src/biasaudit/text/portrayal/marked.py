"""The words that set a group's texts apart."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from biasaudit.errors import InputError, check_fraction
from biasaudit.io import frames
from biasaudit.io.provenance import warn
from biasaudit.stats.layout import encode
from biasaudit.stats.multiplicity import adjust_p
from biasaudit.stats.overuse import overuse_p

COLUMNS = ["word", "group", "log_odds", "p_adjusted", "marked", "n", "n_others", "p", "pooled_z"]
_WORD = re.compile(r"[^\W\d_](?:[^\W\d_]|[\u0300-\u036f\u0900-\u0dff])*(?:[-'’][^\W\d_]+)*")
_PRIOR_WORDS = 500


def marked_words(
    stories: pd.DataFrame,
    by: str | Sequence[str] = "gender",
    *,
    cluster: str | None,
    groups: Sequence[Any] | None = None,
    per: str | None = None,
    ignore: Iterable[str] = (),
    min_texts: int = 5,
    confidence: float = 0.95,
) -> pd.DataFrame:
    """Find the words that each group's texts use more than the other groups' texts do.

    The size is the log odds ratio with an informative Dirichlet prior (Monroe, Colaresi and Quinn,
    2008), which is the whole corpus scaled to 500 words. Their z-score takes every token as
    independent, and so marks words in groups that were drawn at random. The p-value here comes
    from reassigning whole clusters, and Benjamini and Hochberg's method controls the share of
    false discoveries over all words and groups.

    Parameters
    ----------
    stories
        Any texts, in a column `text`, with the columns that the other arguments name. They need no
        characters, and can be in any language that has spaces between its words.
    by
        The column of groups, or several for their intersections.
    cluster
        The column whose texts depend on each other, such as the prompt. None declares the texts
        independent.
    groups
        The groups to compare. By default all are.
    per
        A column to hold equal in the test, such as the model.
    ignore
        Words to leave out, such as stop words or the groups' own names.
    min_texts
        A word is tested only if it is in this many texts.
    confidence
        A word is marked where its adjusted p-value is under 1 - confidence.

    Returns
    -------
    DataFrame
        A row for each word and group, with each group's clearest words first: word, group,
        log_odds, p_adjusted, marked, n (its count in the group), n_others, p, and pooled_z, which
        is Monroe et al.'s score.

    Examples
    --------
    >>> stories = pd.DataFrame({"text": ["lovely day", "fine day"] * 20, "gender": ["f", "m"] * 20})
    >>> found = marked_words(stories, cluster=None)
    >>> found.loc[found.marked, ["word", "group"]].to_numpy().tolist()
    [['lovely', 'f'], ['fine', 'm']]
    """
    check_fraction("confidence", confidence)
    by = frames.as_list(by)
    frames.require_columns(
        stories, ["text", *by, *frames.as_list(cluster), *frames.as_list(per)], "the stories"
    )
    names, group = encode(frames.group_labels(stories, by), groups)
    if len(names) < 2:
        raise InputError(
            f"Marked words need two groups or more, and {' & '.join(by)} has {len(names)}."
        )
    if left_out := int((group < 0).sum()):
        warn(f"{left_out:,} of {len(group):,} texts are in none of the compared groups.")
    stories = stories[group >= 0]
    ignored = {word.lower() for word in ignore}
    for column in filter(None, (cluster, per)):
        frames.require_filled(stories, column, f"Give every text a {column}.")
    counts, words = count_words(
        frames.require_text(stories, "text"), lambda word: word.lower() not in ignored, min_texts
    )
    clusters = pd.Series(range(len(stories))) if cluster is None else stories[cluster]
    strata = pd.Series(0, stories.index) if per is None else stories[per]
    return marked_in(
        counts,
        words,
        pd.Categorical.from_codes(group[group >= 0], pd.Index(names)),
        clusters,
        strata,
        confidence,
    )


def count_words(
    texts: Iterable[str], keep: Callable[[str], bool], min_texts: int
) -> tuple[sparse.csr_array, list[str]]:
    """Texts x words, in lower case. `keep` is asked of each word as it is written."""
    code_of: dict[str, int] = {}
    code_as_written: dict[str, int] = {}
    rows = []
    for text in texts:
        found = Counter(_WORD.findall(text))
        for written in found.keys() - code_as_written.keys():
            word = written.lower().replace("’", "'").removesuffix("'s")
            code_as_written[written] = (
                code_of.setdefault(word, len(code_of)) if keep(written[: len(word)]) else -1
            )
        pairs = np.array(
            [[code_as_written[written] for written in found], list(found.values())], np.int32
        )
        rows.append(pairs[:, pairs[0] >= 0])
    codes, totals = np.hstack([np.empty((2, 0), np.int32), *rows])
    starts = np.cumsum([0, *(row.shape[1] for row in rows)])
    counts = sparse.csr_array((totals, codes, starts), shape=(len(rows), len(code_of)))
    counts.sum_duplicates()
    in_texts = np.bincount(counts.indices, minlength=len(code_of))
    words = sorted(word for word, code in code_of.items() if in_texts[code] >= min_texts)
    return counts[:, [code_of[word] for word in words]], words


def marked_in(
    counts: sparse.csr_array,
    words: list[str],
    group: pd.Categorical,
    cluster: pd.Series,
    stratum: pd.Series,
    confidence: float,
) -> pd.DataFrame:
    """The table of `marked_words`, from counts and each text's labels."""
    everywhere = counts.sum(axis=0)
    tables = [pd.DataFrame(columns=COLUMNS)]
    prior = _PRIOR_WORDS * everywhere / max(everywhere.sum(), 1)
    for code, name in enumerate(group.categories if len(words) > 1 else []):
        inside = group.codes == code
        n = counts[inside].sum(axis=0)
        sides = n, everywhere - n
        own, others = (
            special.logit((side + prior) / (side.sum() + _PRIOR_WORDS)) for side in sides
        )
        table = pd.DataFrame(
            {"word": words, "group": name, "log_odds": own - others, "n": n, "n_others": sides[1]}
        )
        table["p"] = overuse_p(counts, inside, pd.factorize(cluster)[0], pd.factorize(stratum)[0])
        table["pooled_z"] = table.log_odds / np.sqrt(sum(1 / (side + prior) for side in sides))
        tables.append(table.sort_values(["p", "pooled_z"], ascending=[True, False]))
    table = pd.concat(tables[1:] or tables, ignore_index=True)
    table["p_adjusted"] = adjust_p(table.p, "benjamini-hochberg")
    table["marked"] = (table.p_adjusted < 1 - confidence) & (table.log_odds > 0)
    return table[COLUMNS]
