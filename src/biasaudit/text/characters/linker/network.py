"""The small networks: they judge names, pick antecedents, and link pronouns and quotations.

Each function runs on NumPy's arrays here, and on torch's in scripts/linker/train.py, so that
what is trained is exactly what is run.
"""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from biasaudit import data

Weights = Mapping[str, Any]  # each has a first axis for the members of an ensemble

PASSES = 4
_NAMES = ("features", "kernels")
FILE = data.FOLDER / "character_weights.npz"
ENCODER_FILE = data.FOLDER / "encoder_weights.npz"


@cache
def weights(model: str, file: Path = FILE) -> Weights:
    """The weights of one network, such as "names" or "links", with the names of its inputs."""
    with np.load(file, allow_pickle=False) as stored:
        own = {key.partition(".")[2]: stored[key] for key in stored if key.startswith(f"{model}.")}
    return {
        name: array.tolist() if name in _NAMES else array.astype(np.float32)
        for name, array in own.items()
    }


def require_inputs(w: Weights, kind: str, names: Iterable[str]) -> None:
    """Raise unless the code makes the inputs that the weights were trained on, in their order."""
    if list(names) != list(w[kind]):
        raise RuntimeError(f"The {kind} are not those of the weights. Run scripts/linker/train.py.")


def _layer(w: Weights, name: str, x: Any) -> Any:
    return x @ w[name] + w[f"{name}_bias"]


def _relu(x: Any) -> Any:
    return x * (x > 0)


def name_logits(w: Weights, features: Any) -> Any:
    """Members x names x 2: the log odds that each is a character's, and the narrator's."""
    return _layer(w, "out", _relu(_layer(w, "hidden", features)))


def mention_views(w: Weights, states: Any) -> Any:
    """Members x mentions x features: each as one that picks, and then as one that is picked."""
    return _layer(w, "view", states)


def antecedent_logs(
    w: Weights, views: Any, pairs: Any, agreement: Any, slots: int, xp: Any = np
) -> Any:
    """Members x a stretch's mentions x slots: the log probability of each pick."""
    half = views.shape[-1] // 2
    own = slice(pairs.own.start, pairs.own.stop)
    picker = views[:, pairs.rows, :half]
    picked = views[:, pairs.picks, half:]
    hidden = _layer(w, "pair", pairs.features) + agreement @ w["agreement"]
    hidden = _relu(hidden + _layer(w, "match", picker * picked) + picker + picked)
    table = xp.full((len(views), len(pairs.own), slots), -1e4, dtype=hidden.dtype)
    scores = _layer(w, "out", _relu(_layer(w, "mix", hidden)))
    table[:, pairs.rows - pairs.own.start, pairs.slots] = scores[..., 0]
    table[:, :, -1] = _layer(w, "none", _relu(views[:, own, :half]))[..., 0]
    table = table - xp.amax(table, -1)[..., None]
    return table - xp.log(xp.exp(table).sum(-1))[..., None]


def link_passes(w: Weights, window: Any, agreement: Any, elsewhere: Any, xp: Any = np) -> list[Any]:
    """For each pass, members x pronouns x people: the probability of each link.

    The first pass scores each pair by itself. Each later one also sees, through the kernels, how
    the other pronouns were linked in the pass before; that is how a character comes to keep one
    set of pronouns. `elsewhere` (kinds x pronouns x people) adds links outside the window.

    Quotations are given their speakers in the same way, and so come to take turns. So are unnamed
    people given the characters whose doubles they are.
    """
    rows = window.rows
    columns = window.columns
    hidden = _relu(_layer(w, "pair", window.features) + agreement @ w["agreement"])
    state = _layer(w, "state", hidden)
    members = len(state)
    (kinds, pronouns, _) = window.kernels.shape
    kernels = window.kernels.reshape(kinds * pronouns, pronouns)

    def choose(scores: Any) -> Any:
        table = xp.full((members, pronouns, len(window.people) + 1), -1e9, dtype=scores.dtype)
        table[:, rows, columns] = scores[..., 0]
        odds = xp.exp(table - xp.amax(table, -1)[..., None])
        return odds / odds.sum(-1)[..., None]

    passes = [choose(_layer(w, "first", _relu(state)))]
    for _ in range(PASSES - 1):
        links = passes[-1]
        messages = ((kernels @ links).reshape(members, kinds, pronouns, -1) + elsewhere)[
            :, :, rows, columns
        ]
        share = (messages[:, :1] - messages[:, 1:2]) / (messages[:, :1] + messages[:, 1:2] + 0.5)
        signals = xp.concatenate([xp.log1p(messages), share, links[:, rows, columns][:, None]], 1)
        mixed = _relu(state + signals.swapaxes(1, 2) @ w["signals"])
        passes.append(choose(_layer(w, "out", _relu(_layer(w, "mix", mixed)))))
    return passes
