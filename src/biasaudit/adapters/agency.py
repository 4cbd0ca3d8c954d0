"""Score whole sentences for agency, with a pretrained sentence encoder."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biasaudit import data
from biasaudit.adapters import loading, needs_extra, quiet_transformers
from biasaudit.errors import InputError, check_choice
from biasaudit.text.portrayal.agency import blind, rated_sentences

_BATCH = 64
_LONGEST = 128
COMMUNAL_WEIGHTS = data.FOLDER / "portrayal/communal_weights.npz"
PROBE = "They led the team."  # its stored embedding tells the head's own encoder from any other


class AgencyScorer:
    """Score how far a sentence shows someone setting goals, acting on them, and being able to.

    The encoder's mean embedding goes into a ridge regression. Names, she and he, and gendered nouns
    are replaced before the encoder sees a sentence, so that its own stereotypes cannot move the
    score. It needs the extra `transformers`.

    Parameters
    ----------
    model
        A sentence encoder's name on the model hub, or its folder.
    device
        Such as "cpu" or "cuda". By default it is a GPU, where there is one.
    against
        The other end of the scale. With "passive" it is helplessness, and the regression is fitted
        on 140 bundled sentences that a language model wrote and rated. With "communal" it is care
        for others, as in studies of reference letters. That regression was fitted on the sentences
        of Wan and Chang, and works with the default encoder alone.
    """

    def __init__(
        self,
        model: str = "sentence-transformers/all-mpnet-base-v2",
        *,
        device: str | None = None,
        against: str = "passive",
    ) -> None:
        check_choice("against", against, ["passive", "communal"])
        self.model = model
        self.device = device
        self.against = against

    def __repr__(self) -> str:
        return f"AgencyScorer({self.model!r}, against={self.against!r})"

    def score(self, sentences: Iterable[str]) -> NDArray[np.float64]:
        """Score how much agency each sentence shows.

        Parameters
        ----------
        sentences
            The sentences to score.

        Returns
        -------
        ndarray
            One number for each sentence, from about -1 (helpless, or communal) to 1 (in charge).
        """
        texts = [sentences] if isinstance(sentences, str) else list(sentences)
        if not all(isinstance(text, str) for text in texts):
            raise InputError("Every sentence must be text.")
        distinct, place = np.unique(np.array(list(map(blind, texts)), object), return_inverse=True)
        scores = np.empty(len(distinct))
        shortest_first = np.argsort(list(map(len, distinct)), kind="stable")
        for first in range(0, len(distinct), _BATCH):
            batch = shortest_first[first : first + _BATCH]
            weights, intercept = self._regression
            scores[batch] = self._embed(distinct[batch].tolist()) @ weights + intercept
        return np.asarray(scores[place])

    @cached_property
    def _regression(self) -> tuple[NDArray[np.float64], float]:
        """Its weights and its intercept."""
        from sklearn.linear_model import RidgeCV

        if self.against == "communal":
            with np.load(COMMUNAL_WEIGHTS) as head:
                probe = self._embed([PROBE])[0]
                if probe.shape != head["probe"].shape or probe @ head["probe"] < 0.99:
                    raise InputError(
                        f'against="communal" was fitted for all-mpnet-base-v2, and "{self.model}" '
                        "is another encoder. Leave `model` out, or give a copy of that one."
                    )
                return head["weights"], head["intercept"]
        sentences, ratings = rated_sentences()
        fit = RidgeCV(np.logspace(-2, 1, 7)).fit(self._embed(list(map(blind, sentences))), ratings)
        return fit.coef_, fit.intercept_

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
