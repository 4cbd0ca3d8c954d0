"""From a transcript to the tokens whose errors are counted."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from biasaudit.io.language import foreign_language
from biasaudit.speech import normalizers

TokenKind = Literal["auto", "word", "character", "mixed"]
TagRule = Literal["drop", "keep"]

TAG = re.compile(r"\[[^\[\]]{1,60}\]|<(?!\s)[^<>]{1,60}(?<!\s)>")
_WITHOUT_SPACES = re.compile(
    "(["
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Myanmar and Khmer
    "\u3040-\u312f\u31f0-\u31ff\uff66-\uff9f"  # kana and bopomofo
    "\u3005-\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"  # Han
    "])"
)
_TEXTS_SAMPLED = 60


class Metric(NamedTuple):
    """What the error rate of one kind of token is called."""

    short: str
    name: str
    token: str


METRICS = {
    "word": Metric("WER", "word error rate", "word"),
    "character": Metric("CER", "character error rate", "character"),
    "mixed": Metric("MER", "mixed error rate", "token"),
}


@dataclass(frozen=True)
class Tokenizer:
    normalizer: normalizers.Normalizer
    kind: str
    tags: TagRule

    @cached_property
    def drops_tags(self) -> bool:
        return self.tags == "drop" and is_like_basic(self.normalizer)

    @cached_property
    def _normalize(self) -> Callable[[str], str]:
        return normalizers.function_of(self.normalizer)

    @property
    def separator(self) -> str:
        return "" if self.kind == "character" else " "

    def text(self, transcript: str) -> str:
        """The normalised text. Its tokens are its characters, or lie between its spaces."""
        if ("[" in transcript or "<" in transcript) and self.drops_tags:
            transcript = TAG.sub(" ", transcript)
        text = self._normalize(transcript)
        if self.kind == "mixed":
            text = " ".join(_WITHOUT_SPACES.split(text))
        if self.kind == "character" and is_like_basic(self.normalizer):
            return " ".join(text.split())  # punctuation leaves several spaces in a row
        return text.strip()

    def split(self, transcript: str) -> list[str]:
        """The tokens.

        >>> Tokenizer("basic", "mixed", "drop").split("我的 iPhone [noise] 坏了")
        ['我', '的', 'iphone', '坏', '了']
        """
        text = self.text(transcript)
        return list(text) if self.kind == "character" else text.split()


def is_like_basic(normalizer: normalizers.Normalizer) -> bool:
    return isinstance(normalizer, str) and normalizer in normalizers.LIKE_BASIC


def lacks_spaces(texts: Iterable[str]) -> bool:
    """Whether any of the texts has a script that is written without spaces."""
    return any(not text.isascii() and _WITHOUT_SPACES.search(text) for text in texts)


def language_of(texts: Sequence[str]) -> str:
    """The code of a corpus's language, or "" if it may be English."""
    step = max(len(texts) // _TEXTS_SAMPLED, 1)
    return foreign_language(TAG.sub(" ", " ".join(dict.fromkeys(texts[::step]))))
