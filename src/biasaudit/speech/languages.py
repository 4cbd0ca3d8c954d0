"""Which language a corpus is in."""

import re

import pandas as pd

from biasaudit.speech.tokens import language_of


def language_code(locale: str) -> str:
    """A locale without its region.

    >>> language_code("zh-CN"), language_code("pt_BR"), language_code("English")
    ('zh', 'pt', 'en')
    """
    language = re.split("[-_]", locale.strip().lower())[0]
    return "en" if language in ("english", "eng") else language


def languages_of(utterances: pd.DataFrame) -> list[str]:
    """Those that the corpus states; else that of its references; else English."""
    for column in ("locale", "language"):
        if column in utterances and (stated := set(utterances[column].dropna()) - {""}):
            return sorted({language_code(str(locale)) for locale in stated})
    references = utterances.get("reference", pd.Series()).dropna().astype(str)
    return [language_of(references.tolist()) or "en"]
