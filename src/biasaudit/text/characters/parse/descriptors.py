"""The verbs and adjectives tied to a mention."""

from collections.abc import Iterator

from biasaudit.text.characters.parse.parsing import SUBJECTS, Tokens

_BE = frozenset("be am is are was were been being 's 're 'm".split())


def descriptors_of(tokens: Tokens, i: int) -> Iterator[tuple[int, str]]:
    """Yield the position and the relation of each word that describes the mention at `i`.

    "nsubj" is a verb that the mention is the subject of. In "Mara was brave" it is the adjective,
    as in the Stanford dependencies that Lucy and Bamman (2021) used. "amod" is an adjective on the
    mention. Words joined to those by "and" count too, and so does a subject joined by "and".
    """
    for adjective in _with_conjuncts(tokens, tokens.children(i, "amod")):
        if tokens.tag[adjective].startswith(("JJ", "VB")):
            yield adjective, "amod"
    while tokens.dep[i] == "conj":
        i = tokens.head[i]
    if tokens.dep[i] != "nsubj":
        return
    for verb in _with_conjuncts(tokens, [tokens.head[i]]):
        complements = tokens.children(verb, "acomp") if tokens.lower[verb] in _BE else []
        for word in _with_conjuncts(tokens, complements) if complements else [verb]:
            if tokens.tag[word].startswith(("JJ", "VB")) and tokens.lower[word] not in _BE:
                yield word, "nsubj"


def _with_conjuncts(tokens: Tokens, words: list[int]) -> Iterator[int]:
    stack = words[::-1]
    while stack:
        yield (word := stack.pop())
        joined = tokens.children(word, "conj")
        stack += [
            c for c in reversed(joined) if not tokens.children(c, *SUBJECTS, "auxpass", "expl")
        ]
