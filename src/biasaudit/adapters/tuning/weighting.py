"""How much each group counts in training: by how often it is drawn, and by its weight."""

from collections.abc import Iterator
from itertools import cycle, islice

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor


def draw_batches(groups: NDArray[np.intp], size: int, steps: int, seed: int) -> list[list[int]]:
    """The rows of each step. The groups take turns, and each passes over its rows at random."""
    rng = np.random.default_rng(seed)

    def passes(group: int) -> Iterator[int]:
        while True:
            yield from rng.permutation(np.flatnonzero(groups == group)).tolist()

    rows = map(next, cycle(map(passes, np.unique(groups))))
    return [list(islice(rows, size)) for _ in range(steps)]


def robust_loss(losses: Tensor, groups: Tensor, weights: Tensor, step: float) -> Tensor:
    """Group DRO's loss (Sagawa et al., 2020). It first updates the `weights` in place.

    With L_g the mean loss of a group's utterances in the batch, or 0 if it has none::

        q_g = q_g exp(step L_g) / sum_h q_h exp(step L_h);   loss = sum_g q_g L_g
    """
    members = torch.nn.functional.one_hot(groups, len(weights)).to(losses)
    means = losses @ members / members.sum(0).clamp(min=1)
    weights.copy_((weights.log().cpu() + step * means.detach()).softmax(0))
    return weights.cpu() @ means
