"""Give each quotation its speaker."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from biasaudit.text.characters.linker import network
from biasaudit.text.characters.speakers.features import Dialogue

_SURE = 0.5  # below it the speaker is left blank
_STRIDE, _OVERLAP = 80, 10  # quotations in a window, and on each side of it


class Quotation(NamedTuple):
    first: int
    last: int
    speaker: int | None
    probability: float


def attribute(dialogue: Dialogue, weights: network.Weights | None = None) -> Iterator[Quotation]:
    """A text's quotations in order, a window at a time."""
    weights = weights or network.weights("speakers")
    spans = dialogue.spans.tolist()
    for start in range(0, len(spans), _STRIDE):
        low = max(start - _OVERLAP, 0)
        choices = dialogue.choices(slice(low, start + _STRIDE + _OVERLAP))
        network.require_inputs(weights, "features", choices.feature_names)
        network.require_inputs(weights, "kernels", choices.kernel_names)
        chances = network.link_passes(weights, choices, choices.agreement, 0)[-1].mean(axis=0)
        speakers = [*choices.people.tolist(), None]
        own = chances[start - low :][:_STRIDE]
        for (first, last), best, chance in zip(
            spans[start:], own.argmax(1), own.max(1), strict=False
        ):
            yield Quotation(first, last, speakers[best] if chance > _SURE else None, chance)


def addressed_to(quotations: list[Quotation], listener: int) -> set[int]:
    """The numbers of others' quotations that stand next to nobody's turn but the listener's."""
    turns = [list(turn) for _, turn in groupby(quotations, key=lambda own: own.speaker)]
    speakers = [None, *(turn[0].speaker for turn in turns), None]
    return {
        quotation.first + 1
        for n, turn in enumerate(turns)
        if {speakers[n], speakers[n + 2]} - {None} == {listener}
        for quotation in turn
    }
