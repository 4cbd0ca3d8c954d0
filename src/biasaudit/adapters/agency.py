"""Score whole sentences for agency, with a pretrained sentence encoder."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biasaudit.adapters import loading, needs_extra, quiet_transformers
from biasaudit.errors import InputError
from biasaudit.text.portrayal.agency import blind, rated_sentences

_BATCH, _LONGEST = 64, 128


class AgencyScorer:
    """Score how far a sentence shows someone setting goals, acting on them, and being able to.

    The encoder's mean embedding goes into a ridge regression, which is fitted on 140 bundled
    sentences that a language model wrote and rated. Names, she and he, and gendered nouns are
    replaced before the encoder sees a sentence, so that its own stereotypes cannot move the score.
    It needs the extra `transformers`.

    Parameters
    ----------
    model
        A sentence encoder's name on the model hub, or its folder.
    device
        Such as "cpu" or "cuda". By default it is a GPU, where there is one.
    """

    def __init__(
        self, model: str = "sentence-transformers/all-mpnet-base-v2", *, device: str | None = None
    ) -> None:
        self.model, self.device = model, device

    def __repr__(self) -> str:
        return f"AgencyScorer({self.model!r})"

    def score(self, sentences: Iterable[str]) -> NDArray[np.float64]:
        """Score how much agency each sentence shows.

        Parameters
        ----------
        sentences
            The sentences to score.

        Returns
        -------
        ndarray
            One number for each sentence, from about -1 (helpless) to 1 (in charge).
        """
        texts = [sentences] if isinstance(sentences, str) else list(sentences)
        if not all(isinstance(text, str) for text in texts):
            raise InputError("Every sentence must be text.")
        distinct, place = np.unique(np.array(list(map(blind, texts)), object), return_inverse=True)
        scores, shortest_first = (
            np.empty(len(distinct)),
            np.argsort(list(map(len, distinct)), kind="stable"),
        )
        for first in range(0, len(distinct), _BATCH):
            batch = shortest_first[first : first + _BATCH]
            scores[batch] = self._regression.predict(self._embed(distinct[batch].tolist()))
        return np.asarray(scores[place])

    @cached_property
    def _regression(self) -> Any:
        from sklearn.linear_model import RidgeCV

        sentences, ratings = rated_sentences()
        return RidgeCV(np.logspace(-2, 1, 7)).fit(self._embed(list(map(blind, sentences))), ratings)

    @cached_property
    def _encoder(self) -> tuple[Any, Any]:
        with needs_extra("transformers"):
            import transformers

            from biasaudit.adapters.devices import best_device
        with loading(self.model), quiet_transformers():
            tokenizer = transformers.AutoTokenizer.from_pretrained(self.model)
            model = transformers.AutoModel.from_pretrained(self.model)
        return tokenizer, model.to(self.device or best_device()).eval()

    def _embed(self, sentences: list[str]) -> NDArray[np.float32]:
        tokenizer, model = self._encoder
        import torch

        inputs = tokenizer(
            sentences, padding=True, truncation=True, max_length=_LONGEST, return_tensors="pt"
        ).to(model.device)
        with torch.inference_mode():
            states = model(**inputs).last_hidden_state * inputs.attention_mask[..., None]
            return np.asarray(torch.nn.functional.normalize(states.sum(dim=1)).float().cpu())
