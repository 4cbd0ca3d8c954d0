"""The words that a recogniser gets wrong more often for one group than for the others."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from rapidfuzz.distance import Levenshtein
from scipy import sparse

from biasaudit.speech.scoring import Pairs
from biasaudit.stats.guards import gap_in_events
from biasaudit.stats.multiplicity import adjust_p
from biasaudit.stats.verdicts import GAP, NO_GAP

ANYTHING, NOTHING = "(any error)", "(nothing)"  # what a word was heard as
COMMONEST = 100
FEWEST_ERRORS = 8
FEWEST_SPEAKERS = 5
_COLUMNS = "group word heard_as errors said rate rate_of_rest gap ci_low ci_high p".split()


def confusions(
    pairs: Pairs, who: pd.DataFrame, groups: list[Any], confidence: float
) -> pd.DataFrame:
    """For one system, each of some groups against the rest, on the errors that are commonest.

    `who` has group and speaker, and its index is the place of each utterance in `pairs`. A rate is
    the share of a word's uses that met the error, so groups that say different things compare
    fairly. The errors are chosen without regard to the groups, which keeps the tests valid.
    """
    speaker, voices = pd.factorize(pd.MultiIndex.from_frame(who[["group", "speaker"]]))
    errors = _errors(pairs, who.index.tolist(), speaker)
    both = pd.concat([errors, errors.assign(heard="")])
    totals = both.groupby(["word", "heard"], sort=False).size()
    common = totals[totals >= FEWEST_ERRORS].nlargest(COMMONEST).index
    counts = both.groupby(["word", "heard", "speaker"]).size()
    said = _uses(pairs, who.index.tolist(), speaker, {word for word, _ in common})
    cluster, _ = pd.factorize(voices.get_level_values(1))
    cells = {group: 2 * cluster + (voices.get_level_values(0) != group) for group in groups}
    rows = []
    for word, heard in common:
        wrong = np.zeros(len(voices))
        by_voice = counts[word, heard]
        wrong[by_voice.index] = by_voice
        heard_as = {"": ANYTHING, "--": NOTHING}.get(heard) or pairs.token(heard)
        for group, *figures in _against_the_rest(wrong, said[word], cells, confidence):
            rows.append((group, pairs.token(word), heard_as, *figures))
    table = pd.DataFrame(rows, columns=_COLUMNS)
    table["p_adjusted"] = adjust_p(table.p, "benjamini-hochberg")
    table["verdict"] = np.where(table.p_adjusted < 1 - confidence, GAP, NO_GAP)
    return table[table.gap > 0].sort_values("p", kind="stable")


def _errors(pairs: Pairs, rows: list[int], speaker: Any) -> pd.DataFrame:
    """word, heard and speaker. A code is one character, so two can stand for a deletion."""
    errors = []
    for row, voice in zip(rows, speaker.tolist(), strict=True):
        said = pairs.references[row]
        heard = pairs.hypotheses[row]
        if said == heard:
            continue
        edits: list[Any] = Levenshtein.editops(said, heard).as_list()
        for kind, i, j in edits:
            if kind != "insert":
                errors.append((said[i], heard[j] if kind == "replace" else "--", voice))
    table = pd.DataFrame(errors, columns=["word", "heard", "speaker"], dtype=object)
    return table.astype({"speaker": int})


def _uses(pairs: Pairs, rows: list[int], speaker: Any, words: set[str]) -> dict[str, Any]:
    """How often each speaker said each of the words."""
    texts = [pairs.references[row] for row in rows]
    codes = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), "<u4")
    voice = np.repeat(speaker, list(map(len, texts)))
    shape = (codes.max(initial=0) + 1, speaker.max() + 1)
    uses = sparse.csr_array((np.ones(len(codes), int), (codes, voice)), shape=shape)
    return {word: uses[[ord(word)]].toarray()[0] for word in words}


def _against_the_rest(
    wrong: Any, said: Any, cells: dict[Any, Any], confidence: float
) -> Iterator[tuple[Any, ...]]:
    """`cells` gives each voice's place in a table of speakers x (the group, the rest)."""
    for group, cell in cells.items():
        shape = (cell.max() // 2 + 1, 2)
        totals, weights = (np.bincount(cell, v, 2 * shape[0]).reshape(shape) for v in (wrong, said))
        if (weights > 0).sum(axis=0).min() >= FEWEST_SPEAKERS:
            gap = gap_in_events(totals, weights)
            rates = totals.sum(axis=0) / weights.sum(axis=0)
            sums = int(totals[:, 0].sum()), int(weights[:, 0].sum())
            yield group, *sums, *rates, gap.value, *gap.interval(confidence), gap.p
