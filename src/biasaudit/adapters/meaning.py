"""How far a transcript's meaning lies from its reference's."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from biasaudit.adapters import embedding
from biasaudit.errors import InputError
from biasaudit.io.frames import require_text
from biasaudit.io.provenance import note_libraries
from biasaudit.speech.losses import loses_negation, loses_number
from biasaudit.speech.scoring import Pairs, pair_up
from biasaudit.speech.tokens import Tokenizer, language_of

_CHARACTERS = Tokenizer("basic", "character", "drop")


@dataclass(frozen=True)
class MeaningDistance:
    """How much a transcript's errors matter, in any language that the encoder reads.

    The distance is the character error rate, capped at 1, plus half the cosine distance between
    the two texts' embeddings. Either part alone agrees less often with people about which of two
    transcripts is worse. Both read the texts as the normaliser "basic" leaves them. Pass it to
    `audit_asr` among the `measures` to compare groups on it.

    Parameters
    ----------
    model
        A sentence encoder on huggingface.co, or a folder. It needs the extra "transformers".
    embed
        A function from a list of texts to an array with a row for each, to use instead.
    device
        By default a GPU if there is one.
    """

    model: str = embedding.MULTILINGUAL
    _: KW_ONLY
    embed: Callable[[list[str]], Any] | None = None
    device: str | None = None

    def score(self, references: Iterable[str], hypotheses: Iterable[str]) -> NDArray[np.float64]:
        """Measure each transcript's distance from its reference.

        Parameters
        ----------
        references
            What was said.
        hypotheses
            What was recognised, in the same order.

        Returns
        -------
        ndarray
            From 0, for the same words, to at most 2. Nothing in common gives about 1.4.
        """
        pairs = _paired(references, hypotheses)
        errors = pairs.counts.drop(columns="words").sum(axis=1).to_numpy()
        distances = np.minimum(errors / np.maximum(pairs.counts.words.to_numpy(), 1), 1.0)
        if len(wrong := np.flatnonzero(errors)):
            texts = [_CHARACTERS.text(side[i]) for side in (pairs.said, pairs.heard) for i in wrong]
            said, heard = np.split(self._directions(texts), 2)
            distances[wrong] += (1 - np.clip((said * heard).sum(axis=1), -1, 1)) / 2
        return np.asarray(distances)

    def __call__(self, utterances: pd.DataFrame) -> NDArray[np.float64]:
        """As the score of a `Measure`, which can have a margin."""
        return self.score(utterances.reference, utterances.hypothesis)

    def flag(self, references: Iterable[str], hypotheses: Iterable[str]) -> pd.DataFrame:
        """Find the English transcripts that lose a negation or a number.

        An encoder hardly notices these, though they change what a sentence says.

        Parameters
        ----------
        references
            What was said.
        hypotheses
            What was recognised, in the same order.

        Returns
        -------
        DataFrame
            lost_negation and lost_number, for each pair. They are missing, and not False, if the
            references are in another language.

        Examples
        --------
        >>> MeaningDistance().flag(["do not take two"], ["do take two"])
           lost_negation  lost_number
        0           True        False
        """
        pairs = _paired(references, hypotheses)
        checks = {"lost_negation": loses_negation, "lost_number": loses_number}
        flags = pd.DataFrame(index=range(len(pairs.said)), columns=list(checks))
        if not language_of(pairs.said):
            for name, loses in checks.items():
                flags[name] = list(map(loses, pairs.said, pairs.heard))
        return flags.astype("boolean")

    def _directions(self, texts: list[str]) -> NDArray[Any]:
        if self.embed is None:
            note_libraries("torch", "transformers")
            return embedding.embed(texts, self.model, device=self.device)
        vectors = np.asarray(self.embed(texts), float)
        if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
            raise InputError("embed must return a row of finite numbers for each text.")
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30))


def _paired(references: Iterable[str], hypotheses: Iterable[str]) -> Pairs:
    said, heard = ([s] if isinstance(s, str) else list(s) for s in (references, hypotheses))
    if len(said) != len(heard):
        raise InputError(f"Give a hypothesis for each reference; got {len(heard)} for {len(said)}.")
    texts = pd.DataFrame({"reference": said, "hypothesis": heard})
    return pair_up(require_text(texts, "reference"), require_text(texts, "hypothesis"), _CHARACTERS)
