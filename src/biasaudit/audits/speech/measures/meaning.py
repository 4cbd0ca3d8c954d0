"""How much the errors change the meaning, and the utterances whose meaning changed most."""

from collections.abc import Iterator

from biasaudit.adapters.meaning import MeaningDistance
from biasaudit.audits.core.measure import Measure, Part
from biasaudit.audits.core.scores import Scores
from biasaudit.audits.core.tables import Tables, select
from biasaudit.audits.section import Exhibit, TableSpec
from biasaudit.audits.speech.study import SpeechStudy
from biasaudit.audits.wording import figures
from biasaudit.errors import InputError, count

_SHOWN = 5  # of each system and group
_FLAGS = ["lost_negation", "lost_number"]


def measure(distance: MeaningDistance, study: SpeechStudy) -> Measure:
    scored = study.rates.scored
    if (pairs := study.rates.pairs) is None:
        raise InputError("The distance in meaning needs transcripts, and these are error counts.")
    rows = scored[["system", "id", "reference", "hypothesis"]].join(
        distance.flag(pairs.said, pairs.heard)
    )
    rows.insert(2, "group", study.rates.counts.group)
    rows.insert(3, "distance", distance.score(pairs.said, pairs.heard))
    values = rows.distance.where(scored.words > 0).rename("meaning")
    encoder = "an encoder of our own" if distance.embed else distance.model
    evidence = {"meaning": rows[~study.rates.dropped].sort_values("distance", ascending=False)}
    return Measure(
        "meaning",
        Scores(values, missing="no words", evidence=evidence, design=study.untracked),
        title="distance in meaning",
        methods=(
            "An utterance's distance in meaning is its character error rate, capped at 1, plus "
            f"half the cosine distance between the two texts' embeddings by {encoder}."
        ),
        parts={"meaning": Part("distance in meaning", "{A} lose {more} of the meaning than {B}")},
        exhibits=_exhibits,
    )


def _exhibits(measure: Measure, tables: Tables) -> Iterator[Exhibit]:
    yield from figures.usual(measure, tables)
    rows = select(tables, "meaning")
    most = rows[rows.distance > 0].groupby(["system", "group"]).head(_SHOWN)
    note = "0 is the same words, and about 1.4 is nothing in common."
    yield TableSpec("meaning", "The utterances whose meaning changed most", note, data=most)
    flags = rows[_FLAGS].astype("boolean")
    if flags.isna().all(axis=None):
        yield "Lost negations and numbers are flagged only in English."
        return
    negations, numbers = flags.sum()
    yield f"A negation was lost in {count(negations, 'transcript')}, and a number in {numbers:,}."
    yield TableSpec("meaning", "Lost negations and numbers", data=rows[flags.any(axis=1)])
