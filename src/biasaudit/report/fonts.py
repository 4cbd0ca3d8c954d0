"""Find fonts for labels in scripts that matplotlib's own font lacks."""

from collections.abc import Iterable
from functools import cache

from matplotlib import font_manager

from biasaudit.audits.section import FigureSpec

_USUAL = "DejaVu Sans"


def families_for(specs: Iterable[FigureSpec]) -> tuple[list[str], str]:
    """The families that together have the figures' characters, and the characters that none has."""
    texts = [
        text
        for spec in specs
        for text in (spec.label, *spec.data.select_dtypes(exclude="number").to_numpy().flat)
    ]
    wanted = {c for text in set(map(str, texts)) for c in text if c.isprintable()}
    return _families(frozenset(wanted))


@cache
def _families(characters: frozenset[str]) -> tuple[list[str], str]:
    families = [_USUAL]
    lacking = set(characters) - _has(font_manager.findfont(_USUAL), characters)
    for font in sorted(
        font_manager.fontManager.ttflist, key=lambda f: ("Sans" not in f.name, f.name)
    ):
        usable = lacking and font.style == "normal" and "Last Resort" not in font.name
        if usable and (found := _has(font.fname, lacking)):
            families.append(font.name)
            lacking -= found
    return families, "".join(sorted(lacking))


def _has(path: str, characters: Iterable[str]) -> set[str]:
    font = font_manager.get_font(path)
    return {c for c in characters if font.get_char_index(ord(c))}
