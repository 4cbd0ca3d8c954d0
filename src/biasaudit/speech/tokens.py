"""From a transcript to the tokens whose errors are counted."""

import html
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import pandas as pd

from biasaudit.io.language import foreign_language
from biasaudit.speech import normalizers

TokenKind = Literal["auto", "word", "character", "mixed"]
TagRule = Literal["drop", "keep", "overlap"]

_BRACKETED = r"\[[^\[\]]{1,60}\]"
_OTHER_TAGS = (
    r"<(?!\s)[^<>]{1,60}(?<!\s)>"
    r"|(?<!\S)/(?!\s)[^/]{1,60}(?<!\s)/(?!\w)"  # /unintelligible/
    r"|\((?i:pause:? ?\d[\d.]* ?s?|\d*\.\d*)\)"  # (pause 0.63), (0.5) and (.)
    r"|>>+|[♩♪♫♬🎵🎶]"  # a caption's new speaker, and its music
)
TAG = re.compile(f"{_BRACKETED}|{_OTHER_TAGS}")
TAGS = {"drop": TAG, "overlap": re.compile(_OTHER_TAGS)}
_ENTITY = re.compile(r"&#?\w+;")
_UNSPACED = (
    "["
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Myanmar and Khmer
    "\u3040-\u312f\u31f0-\u31ff\uff66-\uff9f"  # kana and bopomofo
    "\u3005-\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"  # Han
    "]"
)
_WITHOUT_SPACES = re.compile(f"({_UNSPACED})")
_IDLE_SPACE = re.compile(f"(?<={_UNSPACED}) | (?={_UNSPACED})")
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
        return self.tags != "keep" and is_like_basic(self.normalizer)

    @cached_property
    def _normalize(self) -> Callable[[str], str]:
        return normalizers.function_of(self.normalizer)

    @property
    def separator(self) -> str:
        return "" if self.kind == "character" else " "

    def without_tags(self, transcript: str) -> str:
        if not is_like_basic(self.normalizer):
            return transcript
        transcript = _ENTITY.sub(lambda entity: html.unescape(entity[0]), transcript)
        return TAGS[self.tags].sub(" ", transcript) if self.drops_tags else transcript

    def text(self, transcript: str) -> str:
        """The normalised text. Its tokens are its characters, or lie between its spaces."""
        text = self._normalize(self.without_tags(transcript))
        if self.kind == "mixed":
            text = " ".join(_WITHOUT_SPACES.split(text))
        if self.kind == "character" and is_like_basic(self.normalizer):  # punctuation is spaces
            return _IDLE_SPACE.sub("", " ".join(text.split()))
        return text.strip()

    def split(self, transcript: str) -> list[str]:
        """The tokens.

        >>> Tokenizer("basic", "mixed", "drop").split("我的 iPhone [noise] 坏了")
        ['我', '的', 'iphone', '坏', '了']
        """
        text = self.text(transcript)
        return list(text) if self.kind == "character" else text.split()


def may_be_speech(tag: str, hypothesis: str) -> bool:
    """Whether a reference's tag has several words, or one that the recogniser heard."""
    words = normalizers.basic(tag).split()
    heard = normalizers.basic(TAG.sub(" ", hypothesis)).split()
    return tag[0] == "[" and (" " in tag or (len(words) == 1 and words[0] in heard))


def is_like_basic(normalizer: normalizers.Normalizer) -> bool:
    return isinstance(normalizer, str) and normalizer in normalizers.LIKE_BASIC


def lacks_spaces(texts: pd.Series) -> bool:
    """Whether any of the texts has a script that is written without spaces."""
    return bool(texts.str.contains(_UNSPACED).any())


def language_of(texts: Sequence[str]) -> str:
    """The code of a corpus's language, or "" if it may be English."""
    step = max(len(texts) // _TEXTS_SAMPLED, 1)
    return foreign_language(TAG.sub(" ", " ".join(dict.fromkeys(texts[::step]))))
