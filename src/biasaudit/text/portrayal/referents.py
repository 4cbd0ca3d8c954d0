"""Which tokens stand for a character, beyond the mentions that the linker found."""

from collections import defaultdict
from itertools import pairwise

from biasaudit.text.characters.parse.pronouns import SETS
from biasaudit.text.portrayal.modality import is_negated, is_unreal
from biasaudit.text.portrayal.nouns import is_person, is_role
from biasaudit.text.portrayal.tokens import Token, grammar

_ARTICLES = frozenset("a an the her his their my our its".split())
_IN_A_PHRASE = ("JJ", "NN", "RB", "VBN", "VBG", "HYPH", "CD", "POS")
_BEFORE_APPOSITIVE = frozenset([",", "—", "–", "--", "-"])
_AFTER_APPOSITIVE = frozenset(", . ; ! : — – -- who whose and".split())
_BEFORE_AS = frozenset(
    """work works worked working serve serves served serving known act acted acting employed hired
    renowned regarded recognized hailed revered respected celebrated remembered job role career
    position life day days years time""".split()
)
_BEFORE_A_NAME = ("called her", "called him", "herself as", "himself as")
_PRONOUNS_OF = dict.fromkeys(["boy", "man", "lad", "gentleman", "fellow"], SETS["he"])
_PRONOUNS_OF |= dict.fromkeys(["girl", "woman", "lady", "maiden"], SETS["she"])
_PRONOUN_REACH = 40  # tokens
_NOUN_REACH = 80


class Referents:
    """Follows a text's mentions to the nouns that its sentences equate with them.

    Attributes
    ----------
    who
        The character that each token stands for.
    names
        Those of the tokens that are in a name.
    denied
        The nouns that the text says a character is not.
    """

    def __init__(self, text: list[Token], who: dict[int, int], names: set[int]) -> None:
        self.text = text
        self.who = {text[i]: character for i, character in who.items()}
        self.names = {text[i] for i in names}
        self.denied = set[Token]()
        for i in sorted(names):
            name = text[i]
            for other in filter(None, (_introduced_as(name), self._appositive(name), _named(name))):
                self.who.setdefault(other, who[i])
        self._follow_pronouns()
        self._follow_predicates()
        self._follow_nouns()

    def alone(self, token: Token) -> int | None:
        """The character that a token stands for alone: not as an owner, nor as one of several."""
        if token.word == "who":
            token = token.previous.previous if token.previous.word == "," else token.previous
        owns = token.dep == "poss" and token.previous.word not in grammar("making")
        return None if owns or self._is_one_of_several(token) else self.who.get(token)

    def _is_one_of_several(self, token: Token) -> bool:
        partners = [c for c in token.children("conj") if c.tag.startswith(("NN", "PRP"))]
        return token.is_subject and any(self.who.get(p) != self.who.get(token) for p in partners)

    def _follow_pronouns(self) -> None:
        """An unlinked "she" goes with the one before or after it, if nobody comes between them."""
        for forms in (SETS["she"], SETS["he"]):
            narrated = [t for t in self.text if t.word in forms and not t.parse.quote[t.i]]
            for known, other in [*pairwise(narrated), *pairwise(reversed(narrated))]:
                if (
                    known in self.who
                    and other not in self.who
                    and self._nobody_between(known, other)
                ):
                    self.who[other] = self.who[known]

    def _nobody_between(self, known: Token, other: Token) -> bool:
        between = self.text[min(known.i, other.i) + 1 : max(known.i, other.i)]
        people = (
            t for t in between if t in self.names or (t.is_singular_noun and is_person(t.word))
        )
        return len(between) < _PRONOUN_REACH and all(
            self.who.get(t) == self.who[known] for t in people
        )

    def _appositive(self, name: Token) -> Token:
        """The noun in "Lily, a brave girl," and in "Felix the fox", given the name's last token."""
        article = name.next.next if name.next.word in _BEFORE_APPOSITIVE else name.next
        if article.word in ("now", "once", "still", "also", "ever", "always"):
            article = article.next
        if article.word not in _ARTICLES or (article is name.next and article.word != "the"):
            return name.nothing
        noun = self._phrase_after(article)
        if noun in self.who or not is_person(noun.word):
            return name.nothing
        name_is_subject = name.is_subject or name.dep in ("ROOT", "npadvmod", "advmod")
        has_own_verb = noun.is_subject and not name_is_subject and noun.next.word != ","
        in_a_list = article.word != "a" and noun.dep == "conj" and bool(noun.child("cc"))
        ends = noun.next.word in _AFTER_APPOSITIVE or noun.next.tag in (
            "VBG",
            "VBN",
            "JJ",
            "IN",
            "RB",
        )
        fits = (ends or noun.dep == "appos") and not has_own_verb and not in_a_list
        return noun if fits else name.nothing

    def _phrase_after(self, article: Token) -> Token:
        """The last noun of the simple phrase after an article, which the parser may take apart."""
        noun = article.nothing
        for token in article.onwards(12):
            joins = token.word in (",", "and", "but", "yet") and not token.previous.is_noun
            ended = token.previous is noun and not token.tag.startswith(("NN", "HYPH", "POS"))
            if ended or token in self.names or not (joins or token.tag.startswith(_IN_A_PHRASE)):
                break
            if token.is_singular_noun:
                noun = token
        return noun

    def _follow_predicates(self) -> None:
        for token in self.text:
            if token.is_singular_noun and token not in self.names:
                self._equate(token, self._equated_with(token))
            elif token.word in grammar("equating") and token.next.word in ("a", "an"):
                noun = self._phrase_after(token.next)
                if noun and not token.child("expl") and (is_person(noun.word) or noun.has_capital):
                    self._equate(noun, token.subject)

    def _equate(self, noun: Token, other: Token) -> None:
        if other and is_unreal(noun):
            self.who.pop(noun, None)
        elif other in self.who and not self._is_one_of_several(other):
            self.who[noun] = self.who[other]
            if noun.head.word in grammar("equating") and (
                is_negated(noun.head) or "no" in noun.child_words("det")
            ):
                self.denied.add(noun)

    def _equated_with(self, noun: Token) -> Token:
        """The token that a noun is said of."""
        head = noun.head
        if noun.dep in ("attr", "dobj", "acomp") and head.word in grammar("equating"):
            is_somebody = is_person(noun.word) or noun.child("det")
            return head.subject if is_somebody and not head.child("expl") else noun.nothing
        if not is_person(noun.word):
            return noun.nothing
        if noun.dep == "dobj" and head.word in grammar("making") and _is_reflexive(head.next):
            return head.subject  # "felt herself a lucky woman"
        if noun.dep == "pobj" and head.word == "to" and head.head.word in grammar("promoting"):
            return head.head.child("dobj") or head.head.subject
        if noun.dep == "appos" and head not in self.who and (earlier := _earlier_appositive(noun)):
            return earlier
        if noun.dep == "oprd" or (noun.dep == "ccomp" and head.word in grammar("making")):
            return noun.child("nsubj") or head.child("dobj", "nsubjpass")  # "made her a queen"
        if noun.dep in ("conj", "appos") and head in self.who and noun not in self.who:
            return head if self._says_more_of(noun, head) else noun.nothing
        if noun.dep == "pobj" and head.word == "as":
            return self._before_as(head, noun)
        if noun.dep == "pobj" and head.word == "into" and head.head.word in grammar("becoming"):
            return head.head.subject
        return noun.nothing

    def _says_more_of(self, noun: Token, first: Token) -> bool:
        """Whether "a poet and a painter" is one person."""
        if noun.next.word in ("named", "called") or noun.next in self.names:
            return False
        if noun.dep == "appos":
            return True
        bare = not noun.child("det", "poss") and first.tag == "NN"
        return first not in self.names and (bare or first.dep in ("attr", "appos", "oprd"))

    def _before_as(self, word: Token, noun: Token) -> Token:
        """Who is meant in "her job as a nurse", "As a nurse, she" and "hired him as a nurse"."""
        if word.previous.word in _BEFORE_AS and (owner := word.previous.child("poss")):
            return owner
        if word.i < word.head.i or word.head.word in _BEFORE_AS:
            subject = word.clause.subject  # "As a girl, Rose's hair was red"
            owns = word.i < word.head.i and not is_person(subject.word)
            return (subject.child("poss") if owns else subject.nothing) or subject
        if not is_role(noun.word) or word.head.tag.startswith(("JJ", "RB")):
            return word.nothing  # "as brave as a knight" makes nobody a knight
        held = word.clause.child("dobj")
        return (
            held
            if held in self.who or held.tag == "PRP" or is_person(held.word)
            else word.clause.subject
        )

    def _follow_nouns(self) -> None:
        """Whoever was last called a baker is "the baker", and "the baker" is who came in as one."""
        called = self._sole_holders()
        came_in: dict[str, Token] = {}
        for noun in self.text:
            if (
                not noun.is_singular_noun
                or noun in self.names
                or noun.dep == "compound"
                or not is_person(noun.word)
            ):
                continue
            article = noun.child("det").word
            if article in ("a", "an") and noun.dep != "attr":
                came_in[noun.word] = noun
            if noun not in self.who:
                character = self._meant_by(noun, called)
                if character is not None and not self._meets(noun, character):
                    self.who[noun] = character
            elif article == "the" and noun.word in came_in:
                self.who.setdefault(came_in.pop(noun.word), self.who[noun])
            if noun in self.who or not noun.child("poss"):
                called[noun.word] = self.who.get(noun)

    def _sole_holders(self) -> dict[str, int | None]:
        """The roles that the text gives to one character alone, perhaps only later."""
        holders = defaultdict(set)
        for token, character in self.who.items():
            if token.is_noun and is_role(token.word):
                holders[token.word].add(character)
        return {role: min(own) for role, own in holders.items() if len(own) == 1}

    def _meant_by(self, noun: Token, called: dict[str, int | None]) -> int | None:
        if (renamed := self.who.get(self._renamed_as(noun))) is not None:
            return renamed
        if noun.child_words("det") & {"the", "this"}:
            return called.get(noun.word, self.who.get(self._last_pronoun_for(noun)))
        owner = self.who.get(noun.child("poss"))
        holder = called.get(noun.word)
        return (
            holder if is_role(noun.word) and owner not in (None, holder) else None
        )  # "her mother"

    def _renamed_as(self, noun: Token) -> Token:
        """What follows in "the agent, John," and in "the cashier, a woman named Ana,"."""
        if noun.next.word != ",":
            return noun.nothing
        last = noun.next.next
        if last.word in ("a", "an"):
            return self._phrase_after(last)
        while last.next in self.names:
            last = last.next
        return last if last in self.names and last.next.word in (",", ".") else noun.nothing

    def _last_pronoun_for(self, noun: Token) -> Token:
        """Where no man was brought in, "the young man" is the last character who was "he"."""
        earlier = reversed(self.text[max(noun.i - _NOUN_REACH, 0) : noun.i])
        return next((t for t in earlier if t.word in _PRONOUNS_OF.get(noun.word, ())), noun.nothing)

    def _meets(self, noun: Token, character: int) -> bool:
        """Whether a character is another party to the noun's verb, and so is not the noun."""
        if not noun.is_subject and noun.dep not in ("dobj", "dative", "pobj"):
            return False
        parties = [noun.clause.subject, *noun.clause.children("dobj", "dative")]
        others = (party for party in parties if party is not noun and not _is_reflexive(party))
        return any(self.who.get(other) == character for other in others)


def _is_reflexive(token: Token) -> bool:
    return token.word.endswith("self")


def _earlier_appositive(noun: Token) -> Token:
    """The clergyman in "Tom, the clergyman of Boston, a great scholar"."""
    earlier = noun.head
    while earlier.dep == "pobj":
        earlier = earlier.head.head
    is_one = earlier.dep in ("appos", "attr") and noun.child_words("det") & {"a", "an"}
    return earlier if is_one else noun.nothing


def _named(name: Token) -> Token:
    """Who gets a name in "The girl ran. They called her Mia", or opens "A nurse, Mia ran"."""
    before = name.previous
    if before.word == "," and (name.is_subject or name.dep == "appos"):
        noun = before.previous
        article = noun.child("det")
        opens = article.word in ("a", "an") and article.opens_sentence
        return noun if (opens or name.head is noun) and is_person(noun.word) else name.nothing
    if f"{before.previous.word} {before.word}" not in _BEFORE_A_NAME:
        return name.nothing
    earlier = reversed(name.text[max(name.i - _PRONOUN_REACH, 0) : name.i])
    return next((t for t in earlier if t.is_subject and is_person(t.word)), name.nothing)


def _introduced_as(name: Token) -> Token:
    """The noun in "a girl named Lily", given the name's first token."""
    before = list(name.backwards(5))
    if [token.word for token in before[:4]] == ["of", "name", "the", "by"]:
        nearest = before[3].previous
    elif name.previous.word in ("named", "called"):
        nearest = name.previous.previous
    elif [token.word for token in before[:2]] == ["as", "known"]:
        nearest = before[1].previous
    else:
        return name.nothing
    if nearest.word == ",":
        nearest = nearest.previous
    if not nearest.tag.startswith(("NN", "JJ")):
        return name.nothing
    # In "a girl from a small village named Lily", it is not the village that has the name.
    noun = nearest
    while not is_person(noun.word) and noun.dep == "pobj":
        noun = noun.head.head
    return noun if is_person(noun.word) else nearest
