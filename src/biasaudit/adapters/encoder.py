"""Read a text with a pretrained encoder, for the linker."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from biasaudit.adapters import loading, needs_extra, quiet_transformers
from biasaudit.text.characters.linker.antecedents import Reading

MODEL = "FacebookAI/roberta-base"
_STATES = (4, 8, 10)  # layers; the later ones are not run
_FIRST_ATTENTION = 2
_WIDTH, _LEFT, _RIGHT = 510, 120, 30  # word pieces: in a window, and as context at its ends
_WINDOWS_ON_A_GPU = 16


class _Window(NamedTuple):
    seen: range  # word pieces
    own: range


class RobertaEncoder:
    """Batches the windows of a text. A batch never spans texts, so that none depends on another."""

    def __init__(self, device: str | None = None) -> None:
        with needs_extra("transformers"):
            import transformers

            from biasaudit.adapters.devices import best_device, best_dtype
        self.device = device or best_device()
        options = {"num_hidden_layers": max(_STATES), "attn_implementation": "eager"}
        with loading(MODEL), quiet_transformers():
            self._tokenizer: Any = transformers.AutoTokenizer.from_pretrained(MODEL)
            model: Any = transformers.AutoModel.from_pretrained(
                MODEL, add_pooling_layer=False, dtype=best_dtype(self.device), **options
            )
        self._model = model.to(self.device).eval()

    def read(self, words: Sequence[str], mentions: NDArray[Any]) -> Iterator[Reading]:
        distinct = list(set(words))
        encoded = self._tokenizer(distinct, add_special_tokens=False).input_ids
        pieces_of = dict(zip(distinct, encoded, strict=True))
        pieces = [piece for word in words for piece in pieces_of[word]]
        # A name's stand-in is its last piece, after any title.
        at = np.cumsum([len(pieces_of[word]) for word in words])[mentions] - 1
        windows = (w for w in _windows(len(pieces)) if _between(at, w.own))
        while batch := list(islice(windows, 1 if self.device == "cpu" else _WINDOWS_ON_A_GPU)):
            yield from self._read_batch(batch, pieces, at)

    def _read_batch(self, batch: list[_Window], pieces: list[int], at: Any) -> Iterator[Reading]:
        import torch

        ends = self._tokenizer.cls_token_id, self._tokenizer.sep_token_id
        ids = [[ends[0], *pieces[w.seen.start : w.seen.stop], ends[1]] for w in batch]
        with torch.inference_mode():  # a text's windows all have one length, so none is padded
            output = self._model(
                torch.tensor(ids, device=self.device),
                output_hidden_states=True,
                output_attentions=True,
            )
        for row, window in enumerate(batch):
            seen = _between(at, window.seen)
            own = _between(at, window.own)
            places, own_places = (torch.tensor(at[r] - window.seen.start + 1) for r in (seen, own))
            states = [output.hidden_states[layer][row, own_places] for layer in _STATES]
            heads = [a[row][:, places][:, :, places] for a in output.attentions[_FIRST_ATTENTION:]]
            attention = torch.cat(heads).permute(1, 2, 0).float().cpu().numpy()
            yield Reading(seen.start, own, torch.cat(states, 1).float().cpu().numpy(), attention)


def _windows(length: int) -> Iterator[_Window]:
    done = 0
    while done < length:
        start = max(min(done - _LEFT, length - _WIDTH), 0)
        stop = min(start + _WIDTH, length)
        own = range(done, stop if stop == length else stop - _RIGHT)
        yield _Window(range(start, stop), own)
        done = own.stop


def _between(at: NDArray[Any], pieces: range) -> range:
    return range(*np.searchsorted(at, [pieces.start, pieces.stop]))


@cache
def encoder() -> RobertaEncoder:
    """One for each process."""
    return RobertaEncoder()
