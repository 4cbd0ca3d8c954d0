"""Which groups are set against which."""

from itertools import combinations
from typing import Any, NamedTuple

from biasaudit.errors import InputError, some
from biasaudit.io.labels import label_key
from biasaudit.stats.sample import REST, Sample
from biasaudit.stats.sandwich import Signs


class Pair(NamedTuple):
    """Two groups of a sample, by their numbers."""

    sample: Sample
    a: int
    b: int

    @property
    def names(self) -> tuple[Any, Any]:
        return self.sample.groups[self.a], self.sample.groups[self.b]

    @property
    def signs(self) -> Signs:
        """The gap in the first stratum."""
        return {self.a: 1, self.b: -1}


def pairs_of(sample: Sample, against: Any) -> list[Pair]:
    """Every pair; or each group against one of them, or against all the others together."""
    numbers = range(len(sample.groups))
    written = list(map(label_key, sample.groups))
    if against is not None and label_key(against) in written:
        reference = written.index(label_key(against))
        return [Pair(sample, g, reference) for g in numbers if g != reference]
    if against not in (None, REST) and sample.groups:
        raise InputError(
            f'against must be "rest" or a group ({some(sample.groups, 20)}); got {against!r}.'
        )
    if against is None or len(numbers) < 3:
        return [Pair(sample, a, b) for a, b in combinations(numbers, 2)]
    return [Pair(sample.against_the_rest[g], 0, 1) for g in numbers]


def describe_pairs(against: Any) -> str:
    if against is None:
        return "every pair of groups"
    return f"each group against {'the rest' if against == REST else against}"
