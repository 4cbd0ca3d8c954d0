"""A parsed text as linked tokens, so that a rule can say ``token.head.word``."""

from collections.abc import Iterator
from functools import cache

from biasaudit.text import wordlists
from biasaudit.text.characters.parse import syntax
from biasaudit.text.characters.parse.parsing import SUBJECTS, Tokens


@cache
def grammar(kind: str) -> frozenset[str]:
    return wordlists.sections("portrayal/grammar")[kind]


class Token:
    """One token. Beyond the ends of the text stands an empty one, which is false."""

    __slots__ = ("dep", "i", "parse", "tag", "text", "word")

    def __init__(self, parse: Tokens, text: list["Token"], i: int) -> None:
        self.parse = parse
        self.text = text
        self.i = i
        self.word, self.tag, self.dep = (
            (parse.lower[i], parse.tag[i], parse.dep[i]) if i >= 0 else ("", "", "")
        )

    def __bool__(self) -> bool:
        return self.i >= 0

    @property
    def nothing(self) -> "Token":
        return self.text[-1]

    @property
    def previous(self) -> "Token":
        return self.text[self.i - 1] if self else self

    @property
    def next(self) -> "Token":
        return self.text[self.i + 1] if self else self

    @property
    def head(self) -> "Token":
        return self.text[self.parse.head[self.i]] if self else self

    @property
    def clause(self) -> "Token":
        """The nearest verb above this token."""
        return self.text[syntax.clause_of(self.parse, self.i)] if self else self

    @property
    def subject(self) -> "Token":
        """This verb's subject, written or understood."""
        return self.text[syntax.subject_of(self.parse, self.i)] if self else self

    def children(self, *deps: str) -> list["Token"]:
        return [self.text[i] for i in self.parse.children(self.i, *deps)]

    def child(self, *deps: str) -> "Token":
        return next(iter(self.children(*deps)), self.nothing)

    def child_words(self, *deps: str) -> set[str]:
        return {child.word for child in self.children(*deps)}

    @property
    def is_noun(self) -> bool:
        return self.tag.startswith("NN")

    @property
    def is_singular_noun(self) -> bool:
        return self.tag in ("NN", "NNP")

    @property
    def is_verb(self) -> bool:
        return self.tag.startswith("VB")

    @property
    def is_subject(self) -> bool:
        return self.dep in SUBJECTS

    @property
    def has_capital(self) -> bool:
        return self.parse.word[self.i][0].isupper()

    @property
    def opens_sentence(self) -> bool:
        return self.parse.opens_sentence(self.i)

    def onwards(self, most: int) -> Iterator["Token"]:
        """The next tokens of the sentence."""
        return self._along(range(self.i + 1, min(self.i + 1 + most, len(self.parse))))

    def backwards(self, most: int) -> Iterator["Token"]:
        """The earlier tokens of the sentence, nearest first."""
        return self._along(range(self.i - 1, max(self.i - 1 - most, -1), -1))

    def _along(self, positions: range) -> Iterator["Token"]:
        sentence = self.parse.sentence
        return (self.text[i] for i in positions if sentence[i] == sentence[self.i])

    @property
    def first_part(self) -> "Token":
        """Where the word starts that this token is in. A word may have hyphens."""
        token = self
        while token.previous._joins:
            token = token.previous.previous
        return token

    @property
    def last_part(self) -> "Token":
        token = self
        while token.next._joins:
            token = token.next.next
        return token

    @property
    def whole_word(self) -> str:
        return "".join(self.parse.lower[self.first_part.i : self.last_part.i + 1])

    @property
    def _joins(self) -> bool:
        if self.word != "-" or not (self.previous and self.next):
            return False
        return self.parse.end[self.i - 1] + 1 == self.parse.start[self.i + 1]


def linked(parse: Tokens) -> list[Token]:
    """A text's tokens, and after them the empty one."""
    text: list[Token] = []
    text += [Token(parse, text, i) for i in (*range(len(parse)), -1)]
    return text
