"""Notice text that is not English."""

from functools import cache
from typing import Any

_SAMPLE = 2_000  # characters
_ENGLISH = ("en", "pcm")  # the identifier takes some plain English for Nigerian Pidgin
_UNLIKELY = 1e-3  # the chance of English under which a text is another language's
_FEWEST_LETTERS = 8


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def foreign_language(text: str) -> str:
    """The code of a text's language, or "" if it may be English, as a very short text may.

    >>> foreign_language("Ella abrió la tienda. Era muy tarde."), foreign_language("Ella ran.")
    ('es', '')
    """
    start = max((len(text) - _SAMPLE) // 2, 0)
    sample = text[start : start + _SAMPLE]
    if sum(map(str.isalpha, sample)) < _FEWEST_LETTERS:
        return ""
    ranked = _identifier().rank(sample.lower() if sample.isupper() else sample)
    language = str(ranked[0][0])
    english = sum(chance for code, chance in ranked if code in _ENGLISH)
    return language if english < _UNLIKELY and language != "zxx" else ""  # zxx is no language
