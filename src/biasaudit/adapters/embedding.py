"""Texts as vectors, from a pretrained sentence encoder."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biasaudit.adapters import loading, needs_extra, quiet_transformers

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_BATCH = 64
_WINDOW = 128  # word pieces: the length that such encoders are trained on


def embed(
    texts: Iterable[str], model: str = MULTILINGUAL, *, device: str | None = None
) -> NDArray[np.float32]:
    """A row of length one for each text: the direction of the mean of its word pieces' states.

    A long text is read whole, one window at a time.
    """
    tokenizer, network = _encoder(model, device)
    import torch

    distinct, place = np.unique(np.array(list(texts), object), return_inverse=True)
    sums = np.zeros((len(distinct), network.config.hidden_size), np.float32)
    if not len(distinct):
        return sums
    windows = tokenizer(
        distinct.tolist(), truncation=True, max_length=_WINDOW, return_overflowing_tokens=True
    )
    owners = np.array(windows.overflow_to_sample_mapping)
    shortest_first = np.argsort(list(map(len, windows.input_ids)), kind="stable")
    for first in range(0, len(shortest_first), _BATCH):
        batch = shortest_first[first : first + _BATCH]
        pieces = {"input_ids": [windows.input_ids[i] for i in batch]}
        inputs = tokenizer.pad(pieces, return_tensors="pt").to(network.device)
        with torch.inference_mode():
            states = network(**inputs).last_hidden_state * inputs.attention_mask[..., None]
        np.add.at(sums, owners[batch], states.sum(dim=1).float().cpu().numpy())
    return np.asarray((sums / np.linalg.norm(sums, axis=1, keepdims=True))[place])


@cache
def _encoder(model: str, device: str | None) -> tuple[Any, Any]:
    with needs_extra("transformers"):
        import transformers

        from biasaudit.adapters.devices import best_device
    with loading(model), quiet_transformers():
        tokenizer = transformers.AutoTokenizer.from_pretrained(model)
        network = transformers.AutoModel.from_pretrained(model)
    return tokenizer, network.to(device or best_device()).eval()
