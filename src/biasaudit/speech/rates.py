"""Scored utterances, summed by system, group and unit."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from biasaudit.errors import count, some
from biasaudit.io import frames
from biasaudit.speech import normalizers, scoring
from biasaudit.speech.tokens import METRICS, TAG, TAGS, Tokenizer, may_be_speech
from biasaudit.stats.published import Test, published_test

_KEYS = ["system", "group", "speaker"]
_SPEAKERS_SHOWN, _UTTERANCES_SHOWN = 3, 2  # of each system and group, and of each such speaker


@dataclass(frozen=True)
class Rates:
    """Both tables have a row for each scored utterance, numbered from 0."""

    scored: pd.DataFrame
    columns: pd.DataFrame  # those that the comparison goes by, as the user gave them
    by: list[str]
    unit: str
    totals: list[str]  # the counts that are summed
    tokens: str
    tokenizer: Tokenizer | None  # None where counts were given
    pairs: scoring.Pairs | None

    @property
    def normalizer(self) -> str | None:
        return normalizers.name_of(self.tokenizer.normalizer) if self.tokenizer else None

    def named(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table whose column "wer" is not of words says what it is of."""
        return table if self.tokens == "word" else table.assign(metric=METRICS[self.tokens].short)

    @cached_property
    def dropped(self) -> NDArray[np.bool_]:
        return marked(self.scored, "drop")

    @cached_property
    def counts(self) -> pd.DataFrame:
        labels = frames.group_labels(self.columns, self.by).astype(object)
        counts = self.scored[["system", *self.totals]]
        return counts.assign(group=labels, unit=self.columns[self.unit])

    @cached_property
    def kept(self) -> pd.DataFrame:
        return self.counts[~self.dropped] if self.dropped.any() else self.counts

    def of_systems(self) -> pd.DataFrame:
        by_system = self.kept.groupby("system", observed=True)
        systems = by_system[self.totals].sum()
        systems.insert(0, "n", by_system.size())
        return self.named(with_wer(systems.reset_index()))

    def of_units(self, groups: list[Any]) -> pd.DataFrame:
        units = self.kept.groupby(["system", "unit", "group"], observed=True)[self.totals].sum()
        rows = units.reset_index()
        return self.named(with_wer(rows[rows.group.isin(groups)].reset_index(drop=True)))

    def of_utterances(self, speaker: str) -> pd.DataFrame:
        rows = with_wer(self.counts.assign(id=self.scored.id, speaker=self.columns[speaker]))
        return self.named(rows[["system", "id", "speaker", "group", *self.totals, "wer"]])

    def of_speakers(self, utterances: pd.DataFrame) -> pd.DataFrame:
        """From rows of `of_utterances`. Each group's highest rates come first."""
        speakers = with_wer(
            utterances.groupby(_KEYS, observed=True)[self.totals].sum().reset_index()
        )
        return self.named(speakers).sort_values(
            [*_KEYS[:2], "wer"], ascending=[True, True, False], kind="stable"
        )

    def worst_aligned(self, utterances: pd.DataFrame, tokenizer: Tokenizer) -> pd.DataFrame:
        """The aligned errors of the speakers who fare worst, from rows of `of_utterances`."""
        worst = self.of_speakers(utterances).groupby(_KEYS[:2], observed=True).head(_SPEAKERS_SHOWN)
        theirs = utterances[utterances.speaker.isin(worst.speaker) & (utterances.errors > 0)]
        shown = theirs.reset_index().merge(worst[_KEYS])
        shown = shown.sort_values(["errors", "id"], ascending=[False, True])
        shown = (
            shown.groupby(_KEYS, observed=True)
            .head(_UTTERANCES_SHOWN)
            .sort_values(_KEYS, kind="stable")
        )
        aligned = scoring.alignments(self.scored.loc[shown["index"]], tokenizer)
        return shown[[*_KEYS, "id", "errors", "words"]].assign(
            alignment=pd.Series(aligned, shown.index, object)
        )

    def beside(self, groups: pd.DataFrame, adjust: list[str]) -> pd.DataFrame:
        """A comparison's groups with their counts, over the rows that have every covariate."""
        used = self.kept[
            self.columns[adjust].select_dtypes("number").notna().all(axis=1)[self.kept.index]
        ]
        if "system" in self.by:
            used = used.assign(system=groups.system.iloc[0])
        sums = used.groupby(["system", "group"], observed=True, sort=False)[self.totals].sum()
        keys = pd.MultiIndex.from_frame(groups[["system", "group"]])
        sums = sums.reindex(keys, fill_value=0).set_axis(groups.index)
        return groups.assign(ci_low=groups.ci_low.clip(lower=0)).join(sums)

    @cached_property
    def _tags(self) -> pd.DataFrame:
        """side and tag, with the index of the utterance."""
        rows = []
        pattern = TAGS.get(self.tokenizer.tags if self.tokenizer else "", TAG)
        unusual: Any = ~self.pairs.plain & ~self.dropped if self.pairs else None
        for side in () if unusual is None else ("reference", "hypothesis"):
            texts = self.scored[side][unusual]
            rows += [
                (i, side, tag.lower()) for i, text in texts.items() for tag in pattern.findall(text)
            ]
        return pd.DataFrame(rows, columns=["row", "side", "tag"]).set_index("row")

    def dropped_speech(self) -> list[str]:
        """A note on the references' brackets that were taken for tags, but may hold speech."""
        if not self.tokenizer or not self.tokenizer.drops_tags:
            return []
        tags = self._tags.tag[self._tags.side == "reference"]
        heard = self.scored.hypothesis[tags.index]
        if not (spoken := [t for t, h in zip(tags, heard, strict=True) if may_be_speech(t, h)]):
            return []
        return [
            f"The words of {count(len(spoken), 'bracket')} in the references, such as "
            f"{some(dict.fromkeys(spoken), 3)}, were dropped as tags. If square brackets mark "
            'overlapping speech, choose tags="overlap" (--tags).'
        ]

    def tags(self) -> pd.DataFrame:
        rows = self._tags.join(self.counts[["system", "group"]])
        rows = rows.assign(
            in_references=rows.side == "reference", in_hypotheses=rows.side != "reference"
        )
        rows = rows.fillna({"group": frames.UNKNOWN}).drop(columns="side")
        return rows.groupby(["system", "group", "tag"], observed=True).sum().reset_index()

    def flagged(self) -> pd.DataFrame:
        who = self.counts[["system", "group"]]
        empty = (self.scored.words == 0).to_numpy() & ~self.dropped
        ignored = np.zeros(len(who), bool)
        reasons = {"no hypothesis: scored as deleted": marked(self.scored, "delete")}
        if self.tokenizer:
            ignored[empty] = list(map(scoring.is_ignored, self.scored.reference[empty]))
            dropped = self.tokenizer.drops_tags or self.normalizer == "whisper"
            fate = "which are no words" if dropped else "which were scored as words"
            reasons[f"has tags such as [noise], {fate}"] = who.index.isin(self._tags.index)
        reasons["no words in the reference"] = empty & ~ignored
        reasons["marked to be ignored in scoring"] = ignored
        return frames.tally(
            pd.concat(who[rows].assign(reason=why) for why, rows in reasons.items())
        )

    def left_out(self) -> pd.DataFrame:
        who = self.counts.loc[self.dropped, ["system", "group"]]
        return frames.tally(who.assign(reason="dropped: a system has no hypothesis"))


def marked(rows: pd.DataFrame, how: str) -> NDArray[np.bool_]:
    """The rows that `join_transcripts` marked "drop" or "delete"."""
    if "missing" not in rows:
        return np.zeros(len(rows), bool)
    return rows.missing.isin([how]).to_numpy(bool)


def with_wer(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(wer=rows.errors / rows.words.where(rows.words > 0))


def rank_tests(units: pd.DataFrame, groups: list[Any]) -> pd.DataFrame:
    """The tests of Garnerin et al. (2021) on the units' rates."""
    tests: list[Test] = ["kruskal-wallis", "mann-whitney"] if len(groups) > 2 else ["mann-whitney"]
    tables = [
        published_test(units, "wer", by="group", test=t, groups=groups, per="system") for t in tests
    ]
    return pd.concat(tables, ignore_index=True)
