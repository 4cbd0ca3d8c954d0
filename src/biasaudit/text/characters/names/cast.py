"""Everyone whom a pronoun could stand for: the named characters, and the unnamed people."""

from collections import Counter
from collections.abc import Container
from dataclasses import dataclass, field
from typing import NamedTuple

from biasaudit.text import wordlists
from biasaudit.text.characters.names.aliases import title_gender
from biasaudit.text.characters.names.candidates import Name
from biasaudit.text.characters.parse.parsing import SUBJECTS, Tokens
from biasaudit.text.characters.parse.syntax import SPEECH_VERBS, is_in_a_tag, subject_of
from biasaudit.text.portrayal.nouns import is_listed_role

NAMED, NARRATOR, UNNAMED = "named", "narrator", "unnamed"
_GENDER = {"feminine": 1, "masculine": -1}
_AGENT_ENDINGS = ("ist", "ian", "man", "keeper", "maker", "worker", "ographer", "smith")
_COPULAS = frozenset("was is be been became become remained".split())
_IN_FULL = {"dr": "doctor", "prof": "professor", "capt": "captain", "col": "colonel"}
_THINGS_TOO = frozenset("head chair count model rep professional academic".split())
_NO_OFFICE = frozenset("lady miss master mistress mother father sister brother".split())


@dataclass
class Person:
    """A named character, or an unnamed one with nouns alone."""

    names: list[Name] = field(default_factory=list)
    nouns: list[int] = field(default_factory=list)  # "the nurse", standing by itself
    epithets: list[int] = field(default_factory=list)  # "a nurse", beside a name or said of it
    kind: str = NAMED

    def gender(self, tokens: Tokens) -> int:
        """What titles and nouns convey: 1 feminine, -1 masculine, else 0."""
        people = wordlists.section_of("words/people")
        said = sum(
            title_gender(name.titles or (name.words if len(name.words) == 1 else ()))
            for name in self.names
        )
        said = said or sum(
            _GENDER.get(people.get(tokens.lower[i], ""), 0) for i in self.nouns + self.epithets
        )
        return (said > 0) - (said < 0)


class Pronoun(NamedTuple):
    token: int
    set: str | None  # None for the first person
    probability: float


class Mention(NamedTuple):
    first: int
    last: int
    kind: str
    pronoun: str | None = None
    probability: float = 1.0


@dataclass(eq=False)
class Character:
    """A person with the pronouns that were linked to them."""

    person: Person
    pronouns: list[Pronoun] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.person.names) + len(self.person.nouns) + len(self.pronouns)

    @property
    def kind(self) -> str:
        return self.person.kind if self.person.kind in (NAMED, NARRATOR) else UNNAMED

    @property
    def pronoun_set(self) -> str | None:
        """The commonest set, if there is any pronoun."""
        counts = Counter(pronoun.set for pronoun in self.pronouns)
        return max(counts, key=counts.__getitem__, default=None)

    def mentions(self) -> list[Mention]:
        """In order."""
        person = self.person
        rows = [Mention(name.first, name.last, "name") for name in person.names]
        rows += [Mention(i, i, "noun") for i in person.nouns + person.epithets]
        rows += [Mention(i, i, "pronoun", name, chance) for i, name, chance in self.pronouns]
        return sorted(rows, key=lambda row: row.first)

    def absorb(self, other: "Character") -> None:
        """Take the mentions of somebody who turns out to be the same."""
        self.person.names = sorted(self.person.names + other.person.names, key=lambda n: n.first)
        self.person.nouns += other.person.nouns
        self.person.epithets += other.person.epithets
        self.pronouns += other.pronouns


def gather_cast(
    tokens: Tokens, characters: list[list[Name]], pronouns: Container[str]
) -> list[Person]:
    """The named characters, in their order, and then the unnamed."""
    cast = [Person(names) for names in characters]
    named = {i: p for p in cast for name in p.names for i in range(name.first, name.last + 1)}
    known_as: dict[str, Person] = {}  # who last went by each noun
    titled: dict[str, list[Person]] = {}
    for holder in cast:
        for title in {
            _IN_FULL.get(t, t) for name in holder.names for t in name.titles
        } - _NO_OFFICE:
            titled.setdefault(title, []).append(holder)
    nouns = [i for i, tag in enumerate(tokens.tag) if tag in ("NN", "NNP") and i not in named]
    nouns = [i for i in nouns if tokens.lower[i] not in pronouns]  # "Himself" can be tagged NNP
    speakers = {tokens.lower[i] for i in nouns if _is_speaker(tokens, i)}
    for i in nouns:
        word = tokens.lower[i]
        speaks = word in speakers and tokens.children(i, "det") and not tokens.children(i, "prep")
        if not (kind := _kind(tokens, i) or ("person" if speaks else "")):
            continue
        if person := named.get(_name_beside(tokens, i)):
            person.epithets.append(i)
            known_as[word] = person
            continue
        if tokens.dep[i] in ("compound", "amod") or _is_predicate(tokens, i):
            continue
        determiners = {tokens.lower[d] for d in tokens.children(i, "det", "poss")}
        if "the" in determiners and len(holders := titled.get(word, [])) == 1:
            holders[0].nouns.append(i)  # "the doctor" is Dr. Archie
            continue
        person = known_as.get(word)
        anew = (
            determiners & {"a", "an", "another", "every", "each", "any", "no"}
            or kind == "indefinite"
        )
        if person and person.names:
            # "the fox" is Felix the fox; "her friend" is Tom only if Tom was somebody's friend.
            last = next(e for e in reversed(person.epithets) if tokens.lower[e] == word)
            owned = bool(tokens.children(i, "poss")) != bool(tokens.children(last, "poss"))
            anew = anew or owned or i - last > 400 or _is_with(tokens, i, person, named)
        if person is None or anew:
            person = Person(kind=kind)
            cast.append(person)
            if (
                word not in known_as
                or not known_as[word].names
                or tokens.dep[i] in (*SUBJECTS, "dobj", "attr")
            ):
                known_as[word] = person
        person.nouns.append(i)
    return cast


def _kind(tokens: Tokens, i: int) -> str:
    """What a noun stands for: "person", "animal", "indefinite", "guess", or "" for nobody."""
    word = tokens.lower[i]
    if tokens.tag[i] not in ("NN", "NNP"):
        return ""
    listed = wordlists.section_of("words/people").get(word)
    if listed:
        return {"animal": "animal", "indefinite": "indefinite", "collective": ""}.get(
            listed, "person"
        )
    if (is_listed_role(word) and word not in _THINGS_TOO) or _is_speaker(tokens, i):
        return "person"
    is_thing = word in wordlists.sections("portrayal/roles")["thing"] or tokens.children(i, "poss")
    may_act = tokens.dep[i] == "nsubj" and not is_thing  # and not "my leg screamed"
    speaks = may_act and tokens.lower[tokens.head[i]] in SPEECH_VERBS
    acts = may_act and word.endswith(("er", "or", "ant", "ent")) and len(word) > 6
    relative = any(tokens.at(i + step) in ("who", "named") for step in (1, 2))
    return "guess" if speaks or acts or relative or word.endswith(_AGENT_ENDINGS) else ""


def _is_speaker(tokens: Tokens, i: int) -> bool:
    """As in "the lanista barked", and not in "her voice said"."""
    return is_in_a_tag(tokens, i) and bool(tokens.children(i, "det"))


def _name_beside(tokens: Tokens, i: int) -> int:
    """The token that a noun describes, as in "a girl named Mara" or "Mara, a girl"; else -1."""
    dep = tokens.dep[i]
    head = tokens.head[i]
    step = i + 1 + (tokens.at(i + 1) == ",")
    if tokens.at(step) in ("named", "called"):
        return step + 1
    if (
        tokens.word[min(i + 1, len(tokens) - 1)][0].isupper()
        and tokens.sentence[i] == tokens.sentence[min(i + 1, len(tokens) - 1)]
    ):
        return i + 1
    for verb in tokens.children(i, "acl"):
        if tokens.lower[verb] in ("named", "called"):
            return verb + 1
    if found := tokens.children(i, "appos"):
        return found[0]
    if dep == "appos":
        return head
    if (
        dep == "conj"
        and tokens.dep[head] in ("appos", "attr")
        and not tokens.children(i, "det", "poss")
    ):
        return _name_beside(tokens, head)
    if (
        dep == "pobj"
        and tokens.at(head - 1) in ("sort", "kind", "type")
        and tokens.lower[head] == "of"
    ):
        return _name_beside(tokens, head - 1)  # "Mara was the sort of person who"
    if dep == "attr" and not tokens.children(head, "expl", "neg"):
        return subject_of(tokens, head)
    if (
        dep == "pobj"
        and tokens.lower[head] == "as"
        and tokens.tag[tokens.head[head]].startswith("VB")
    ):
        return subject_of(tokens, tokens.head[head]) if head < tokens.head[head] else -1
    # "There lived a girl. Her name was Mara."
    if tokens.children(i, "det") and "name" in (ahead := tokens.lower[i + 1 : i + 16]):
        name = i + 1 + ahead.index("name")
        between = range(i + 1, name)
        if tokens.at(name + 1) in ("was", "is", "of") and not any(
            _kind(tokens, j) for j in between
        ):
            return name + 2
    return -1


def _is_predicate(tokens: Tokens, i: int) -> bool:
    """Whether a noun says what somebody is, and so brings in nobody new."""
    head = tokens.head[i]
    if tokens.dep[i] == "attr":
        subjects = {tokens.lower[s] for s in tokens.children(head, "nsubj")}
        return (
            tokens.lower[head] in _COPULAS
            and not tokens.children(head, "expl")
            and "it" not in subjects
        )
    return tokens.dep[i] == "oprd" or (
        tokens.dep[i] == "pobj" and tokens.lower[head] in ("as", "like")
    )


def _is_with(tokens: Tokens, i: int, person: Person, named: dict[int, Person]) -> bool:
    """Whether a noun and a name are two parties to one verb."""
    parties = tokens.children(tokens.head[i], "nsubj", "dobj", "dative")
    return i in parties and any(named.get(j) is person for j in parties)
