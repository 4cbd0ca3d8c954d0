"""Parse a text with spaCy, into plain lists."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import pairwise
from sys import intern
from typing import TYPE_CHECKING, Any

import numpy as np

from biasaudit.errors import InputError
from biasaudit.text.pipelines import pipeline_folder
from biasaudit.text.reading import layout

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

SUBJECTS = frozenset(["nsubj", "nsubjpass"])
_BATCH = 32  # paragraphs
_PER_WORD = ("attribute_ruler", "lemmatizer")
_SET_OFF = re.compile(r"(?<![*\w])([*_])[^\s*_][^*_\n]*\1(?!\*)|^ *>.*", re.MULTILINE)


@dataclass
class Tokens:
    """A parsed text: one entry per token in each list."""

    word: list[str] = field(default_factory=list)
    tag: list[str] = field(default_factory=list)
    dep: list[str] = field(default_factory=list)
    head: list[int] = field(default_factory=list)
    start: list[int] = field(default_factory=list)  # in the text as given
    end: list[int] = field(default_factory=list)
    sentence: list[int] = field(default_factory=list)
    paragraph: list[int] = field(default_factory=list)
    quote: list[int] = field(default_factory=list)  # 0 in narration, else the quotation's number
    italic: list[bool] = field(default_factory=list)  # or in a block quotation, as a thought is

    def __len__(self) -> int:
        return len(self.word)

    @cached_property
    def lower(self) -> list[str]:
        forms = {word: word.lower().replace("’", "'") for word in set(self.word)}
        return [forms[word] for word in self.word]

    @cached_property
    def _dependents(self) -> dict[int, list[int]]:
        dependents: dict[int, list[int]] = {}
        for i, head in enumerate(self.head):
            if head != i and self.dep[i] != "punct":
                dependents.setdefault(head, []).append(i)
        return dependents

    def children(self, i: int, *deps: str) -> list[int]:
        return [child for child in self._dependents.get(i, ()) if self.dep[child] in deps]

    def at(self, i: int) -> str:
        """The word at a position in lower case, or "" beyond the text."""
        return self.lower[i] if 0 <= i < len(self.word) else ""

    def opens_sentence(self, i: int) -> bool:
        """Whether a capital here may be due to the position alone."""
        before = self.at(i - 1)
        return (
            i == 0
            or self.sentence[i - 1] != self.sentence[i]
            or not (before[-1].isalnum() or before in ",;&-")
            or self.quote[i] != self.quote[i - 1]
        )


def _mend_modals(tokens: Tokens) -> None:
    """The parser takes the names in "May smiled" and "Will ran" for the verbs."""
    for i, tags in enumerate(pairwise(tokens.tag)):
        if tags in (("MD", "VBD"), ("MD", "VBN"), ("MD", "VBZ")) and tokens.word[i].istitle():
            tokens.tag[i] = "NNP"
            tokens.dep[i] = "nsubj"


@cache
def _load(name: str) -> "Language":
    import spacy
    from thinc.api import use_ops

    # NumPy's own matrix product is twice as fast as the one that spaCy brings.
    with use_ops("numpy", use_blis=False):
        return spacy.load(pipeline_folder(name), exclude=["ner", "senter"])


class Parser:
    """Runs a pipeline's tagger and parser on whole texts, and its lemmatiser on single words."""

    def __init__(self, pipeline: "str | Language", stand_ins: Mapping[str, str]) -> None:
        self._nlp = _load(pipeline) if isinstance(pipeline, str) else pipeline
        self._lemmas: dict[tuple[str, str], str] = {}
        strings = self._nlp.vocab.strings
        self._stand_ins = {
            strings.add(case(form)): (strings.add(case(shown)), strings.add(shown))
            for form, shown in stand_ins.items()
            for case in (str.lower, str.capitalize, str.upper)
        }

    def parse(self, text: str) -> Tokens:
        # A batch never spans texts, so rounding cannot make a result depend on its neighbours.
        tokens = Tokens()
        paragraphs = list(layout.paragraphs(text))
        for first in range(0, len(paragraphs), _BATCH):
            batch = paragraphs[first : first + _BATCH]
            written = [self._nlp.make_doc(paragraph.text) for paragraph in batch]
            parsed = self._nlp.pipe(
                map(self._blind, written), batch_size=_BATCH, disable=["ner", *_PER_WORD]
            )
            for paragraph, doc, analysis in zip(batch, written, parsed, strict=True):
                self._append(tokens, paragraph, doc, analysis)
        edges = [edge for stretch in _SET_OFF.finditer(text) for edge in stretch.span()]
        tokens.italic = (np.searchsorted(edges, tokens.start, "right") % 2 == 1).tolist()
        _mend_modals(tokens)
        return tokens

    def lemma(self, word: str, tag: str) -> str:
        from spacy.tokens import Doc

        if (word, tag) not in self._lemmas:
            doc = Doc(self._nlp.vocab, words=[word], tags=[tag])
            for name, component in self._nlp.pipeline:
                if name in _PER_WORD:
                    doc = component(doc)
            self._lemmas[word, tag] = doc[0].lemma_ or word
        return self._lemmas[word, tag]

    def _blind(self, doc: "Doc") -> "Doc":
        from spacy.tokens import Doc

        rows = doc.to_array(["ORTH", "NORM", "SPACY"])
        for i, word in enumerate(rows[:, 0].tolist()):
            if word in self._stand_ins:
                rows[i, :2] = self._stand_ins[word]
        blind = Doc(doc.vocab, words=rows[:, 0].tolist(), spaces=rows[:, 2].astype(bool).tolist())
        norms: Any = rows[:, 1].copy()
        return blind.from_array(["NORM"], norms)

    def _append(
        self, tokens: Tokens, paragraph: layout.Paragraph, doc: "Doc", analysis: "Doc"
    ) -> None:
        if not (analysis.has_annotation("TAG") and analysis.has_annotation("DEP")):
            raise InputError(
                "The spaCy pipeline needs a tagger and a parser, as en_core_web_sm has."
            )
        strings = self._nlp.vocab.strings
        offset = len(tokens)
        for values, source, attribute in (
            (tokens.word, doc, "ORTH"),
            (tokens.tag, analysis, "TAG"),
            (tokens.dep, analysis, "DEP"),
        ):
            values.extend(intern(strings[key]) for key in source.to_array(attribute).tolist())
        heads, opens = analysis.to_array(["HEAD", "SENT_START"]).astype(np.int64).T
        starts, lengths = doc.to_array(["IDX", "LENGTH"]).astype(np.int64).T
        opens[0] = 1
        quote = np.zeros(len(doc), dtype=int)
        for a, b in layout.quotations(paragraph.text):
            inside = (starts >= a) & (starts < b)
            quote[inside] = offset + inside.argmax() + 1
        tokens.head += (heads + np.arange(len(doc)) + offset).tolist()
        tokens.start += paragraph.locate(starts).tolist()
        tokens.end += (paragraph.locate(starts + lengths - 1) + 1).tolist()
        tokens.sentence += (
            np.cumsum(opens == 1) + (tokens.sentence[-1] if offset else -1)
        ).tolist()
        tokens.paragraph += [tokens.paragraph[-1] + 1 if offset else 0] * len(doc)
        tokens.quote += quote.tolist()
