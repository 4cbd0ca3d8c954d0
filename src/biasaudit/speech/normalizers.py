"""What counts as the same words."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from biasaudit.errors import InputError, check_choice
from biasaudit.speech.whisper_english import whisper

Normalizer = str | Callable[[str], Any]

_JOINERS = "\u200c\u200d"
_SCRIPTS_WITH_JOINERS = "\u0600-\u0dff"  # Arabic to Sinhala, where a joiner is part of the spelling
_IDLE_JOINER = re.compile(
    rf"(?<![{_SCRIPTS_WITH_JOINERS}])[{_JOINERS}]|[{_JOINERS}](?![{_SCRIPTS_WITH_JOINERS}])"
)
_OUTER_APOSTROPHE = re.compile(r"'(?:(?<![^\W\d]')|(?![^\W\d]))")
_ELISION = r"(?:tis|twas|twere|twill|twould|em|im|n|til|till|cause|bout|round|neath|tween)\b"
_QUOTED = re.compile(rf"(?<!\S)'(?!{_ELISION})(\w(?:[^']|\b'\b)*)'(?!\S)")
_TWINS = {  # one letter that is typed in two ways, which Unicode does not make equal
    **dict(zip("șț", "şţ", strict=True)),  # Romanian
    **dict(zip("\u06cc\u06a9", "\u064a\u0643", strict=True)),  # Persian's yeh and kaf
    **{f"{old}\u0d4d\u200d": new for old, new in zip("ണനരലളക", "ൺൻർൽൾൿ", strict=True)},  # Malayalam
    "ত\u09cd\u200d": "ৎ",  # Bengali
}
_TWIN = re.compile("|".join(_TWINS))
_ARABIC = str.maketrans(
    "أإآٱىة٠١٢٣٤٥٦٧٨٩",
    "اااايه0123456789",
    "".join(map(chr, [*range(0x064B, 0x0653), 0x0670, 0x0640])),  # short vowels, and the tatweel
)


class _Punctuation(dict[int, str]):
    """A table for str.translate that learns each character on first sight."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(chr(code))
        if character in "'’‘ʼʻ":
            character = "'"
        elif category.startswith("P") or character.isspace():
            character = " "
        elif (category == "Cf" and character not in _JOINERS) or 0xFE00 <= code <= 0xFE0F:
            character = ""
        self[code] = character
        return character


_PUNCTUATION = _Punctuation()
ASCII = bytes(range(128)).decode().lower().translate(_PUNCTUATION).encode().ljust(256)  # faster


def basic(text: str) -> str:
    """Apply NFKC and case folding, drop invisible marks, and make punctuation a space.

    Combining marks stay, and so does an apostrophe that touches a letter and quotes nothing.

    >>> basic("Don’t GO, ' the dogs' well-known 'tis 'so true'").split()
    ["don't", 'go', 'the', "dogs'", 'well', 'known', "'tis", 'so', 'true']
    """
    if text.isascii():
        text = text.encode().translate(ASCII).decode()
    else:
        text = unicodedata.normalize("NFKC", text).casefold().replace("i\u0307", "i")
        text = _TWIN.sub(lambda twin: _TWINS[twin[0]], text)
        text = _IDLE_JOINER.sub("", text.translate(_PUNCTUATION))
        text = unicodedata.normalize("NFKC", text)  # folding can undo a composition
    if "'" in text and _OUTER_APOSTROPHE.search(text):
        text = _OUTER_APOSTROPHE.sub(_if_touching_a_letter, _QUOTED.sub(r"\1", text))
    return text


def _if_touching_a_letter(apostrophe: re.Match[str]) -> str:
    around = apostrophe.string[max(apostrophe.start() - 1, 0) : apostrophe.end() + 1]
    return "'" if any(unicodedata.category(c)[0] in "LM" for c in around) else " "


def chinese(text: str) -> str:
    """`basic`, with traditional characters, Taiwan's too, written as simplified ones.

    Taiwan's rules would garble simplified text, so every text is first written as Taiwan's.

    >>> chinese("看著什麼"), chinese("看着什么"), chinese("显著")
    ('看着什么', '看着什么', '显著')
    """
    return str(_opencc("tw2s").convert(_opencc("s2tw").convert(basic(text))))


@cache
def _opencc(conversion: str) -> Any:
    import opencc

    return opencc.OpenCC(conversion)


def arabic(text: str) -> str:
    """`basic`, without short vowels, and with one form each of alef, yeh, heh and the digits."""
    return basic(text).translate(_ARABIC)


def turkish(text: str) -> str:
    """`basic`, in which the lower case of I has no dot.

    >>> turkish("İZMİR ILIK")
    'izmir ılık'
    """
    return basic(unicodedata.normalize("NFC", text).replace("I", "ı"))


LIKE_BASIC = {f.__name__: f for f in (basic, chinese, arabic, turkish)}
_BY_NAME: dict[str, Callable[[str], str]] = {"none": str, **LIKE_BASIC, "whisper": whisper}


def name_of(normalizer: Normalizer) -> str:
    """The name that results give a normaliser. Raises for one that does not exist."""
    if callable(normalizer):
        return str(getattr(normalizer, "__name__", type(normalizer).__name__))
    check_choice("normalizer", normalizer, _BY_NAME)
    return normalizer


def function_of(normalizer: Normalizer) -> Callable[[str], str]:
    return partial(_as_text, normalizer) if callable(normalizer) else _BY_NAME[normalizer]


def _as_text(normalizer: Callable[[str], Any], text: str) -> str:
    result = normalizer(text)
    if isinstance(result, str):
        return result
    if isinstance(result, list):  # jiwer's transforms end in a list of lists of words
        parts = [[part] if isinstance(part, str) else part for part in result]
        return " ".join(word for part in parts for word in part)
    raise InputError(f"The normaliser must return text; it returned {type(result).__name__}.")
