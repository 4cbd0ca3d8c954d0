"""The training texts, parsed, and the links that count as right in them."""

import random
import zlib
from collections import Counter
from dataclasses import dataclass

import stories

import biasaudit as ba
import examples
from biasaudit import data
from biasaudit.text.characters.annotations.story import Cast, find_characters
from biasaudit.text.characters.linker.features import Scene
from biasaudit.text.characters.names.cast import NAMED, Character
from biasaudit.text.characters.names.narrator import pronouns_of
from biasaudit.text.characters.parse import pronouns
from biasaudit.text.characters.parse.parsing import Parser, Tokens
from biasaudit.text.pipelines import SMALL
from examples import NOBODY, Example

PRONOUNS = pronouns.pronoun_table({})
FOLDS = 3
TELLINGS = {"stories": 10, "scenes": 5, "chapters": 4}  # of each template
LONG_ONES = 120
_SINGULAR = ("he", "she", "his", "her", "him")


@dataclass
class Parsed:
    example: Example
    tokens: Tokens

    def entity_at(self, first: int, last: int, kinds: tuple[str, ...]) -> str | None:
        """The entity of the shortest labelled mention that these tokens head."""
        tokens = self.tokens
        start, end = tokens.start[first], tokens.end[last]
        hits = [m for m in self.example.mentions if m[2] in kinds and m[0] < end and start < m[1]]
        a, b, kind, entity = min(hits, key=lambda m: m[1] - m[0], default=(0, 0, "", None))
        above = tokens.start[tokens.head[last]]
        inner = a <= above < b and tokens.head[last] != last and not start <= above < end
        return None if inner and (kind == "NOM" or tokens.dep[last] == "pobj") else entity

    @property
    def fold(self) -> int:
        return zlib.crc32(self.example.key.encode()) % FOLDS

    @property
    def narrator(self) -> str | None:
        """The entity that says "I" outside the quotations."""
        votes = Counter(self.entity_at(i, i, ("PRON",)) for i in pronouns_of(self.tokens))
        return max(votes, key=votes.get, default=None)

    def entity_of(self, character: Character) -> str | None:
        kinds = {"name": ("PROP", "NOM"), "noun": ("NOM", "PROP"), "pronoun": ("PRON",)}
        mentions = character.mentions()
        names = [mention for mention in mentions if mention.kind == "name"]
        own = names if character.kind == NAMED else mentions
        votes = Counter(self.entity_at(m.first, m.last, kinds[m.kind]) for m in own)
        return max(votes.keys() - {None}, key=lambda e: (votes[e], e), default=None)

    def speaker_of(self, first: int, last: int) -> str:
        start, end = self.tokens.start[first], self.tokens.end[last]
        return next((who for a, b, who in self.example.quotations if a < end and start < b), NOBODY)

    def entities_of(self, scene: Scene) -> list[str | None]:
        """The labelled entity that each of a scene's people is."""
        entities = []
        for person in scene.cast:
            votes = [self.entity_at(n.first, n.last, ("PROP", "NOM")) for n in person.names]
            votes = votes or [self.entity_at(i, i, ("NOM", "PROP")) for i in person.nouns]
            found = Counter(filter(None, votes)).most_common(1)
            entities.append(found[0][0] if found else None)
        return entities

    def referents_of(self, scene: Scene) -> list[str | None]:
        """The entity of each pronoun: NOBODY for a plural, and None where it is not known."""
        example = self.example
        gold = {a: entity for a, _, kind, entity in example.mentions if kind == "PRON"}
        singular = {e for a, b, _, e in example.mentions if example.text[a:b].lower() in _SINGULAR}
        referents = []
        for i in scene.pronouns:
            entity = gold.get(self.tokens.start[i], NOBODY if example.complete else None)
            groups_are_labelled = example.source in ("litbank", "excerpts", "litbank_they")
            plural = groups_are_labelled and entity not in singular | {example.called_they}
            referents.append(NOBODY if plural else entity)
        return referents


def parse(texts: list[Example]) -> list[Parsed]:
    parser = Parser(SMALL, pronouns.stand_ins({}))
    return [Parsed(example, parser.parse(example.text)) for example in texts]


def labelled() -> list[Parsed]:
    rng, novels = random.Random(0), examples.litbank()
    they = [examples.with_singular_they(novel, rng) for novel in novels]
    excerpts = [piece for novel in novels for piece in examples.excerpts(novel)]
    return parse(
        [
            *novels,
            *excerpts,
            *filter(None, they),
            *examples.gap()[::2],
            *stories.dealt("stories", TELLINGS["stories"]),
            *stories.dealt("chapters", TELLINGS["chapters"]),
        ]
    )


def for_names_and_speakers() -> list[Parsed]:
    told = [text for source, n in TELLINGS.items() for text in stories.dealt(source, min(n, 5))]
    return parse([*examples.litbank(), *examples.gap()[::8], *told, *stories.long_ones(LONG_ONES)])


def as_linked(text: Parsed, cast: Cast) -> Parsed:
    """A text with a linker's links as its labels."""
    kinds, tokens = {"name": "PROP", "noun": "NOM", "pronoun": "PRON"}, text.tokens
    mentions = [
        (tokens.start[m.first], tokens.end[m.last], kinds[m.kind], str(number))
        for number, character in enumerate(cast.everyone)
        for m in character.mentions()
    ]
    example = Example(text.example.source, text.example.key, text.example.text, mentions)
    return Parsed(example, tokens)


def model_stories() -> list[Parsed]:
    """The demo's stories that are beyond doubt, as they are and with their lead as "they".

    Such a story has one character who is she or he. So every "they" in it is taken for a plural.
    """
    table, rng, texts = ba.read_stories(data.FOLDER / "demo/stories.jsonl"), random.Random(0), []
    for text in parse([Example("demo", row.id, row.text) for row in table.itertuples()]):
        cast = find_characters(text.tokens, PRONOUNS)
        gendered = [w for w in text.tokens.lower if PRONOUNS.get(w) in ("she", "he")]
        for character in cast.everyone:
            character.pronouns = [p for p in character.pronouns if p.set != "they"]
        if len({PRONOUNS[word] for word in gendered}) == 1 and any(
            len(character.pronouns) == len(gendered) for character in cast.named
        ):
            texts.append(as_linked(text, cast))
    they = [examples.with_singular_they(text.example, rng, fewest=2) for text in texts]
    return texts + parse(list(filter(None, they)))


def books() -> list[Parsed]:
    """Stretches of novels, without labels. Their openings are in LitBank, and are skipped."""
    stretches = []
    for book in ba.read_books(examples.DATA / "books").itertuples():
        pieces = examples.excerpts(Example("books", book.id, book.text[40_000:]), size=7_000)
        stretches += [
            Example("books", book.id, piece.text)
            for piece in pieces[:: max(len(pieces) // 7, 1)][:7]
        ]
    return parse(stretches)
