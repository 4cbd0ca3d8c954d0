"""Questions about a parse: who is the subject here, and who is speaking?"""

from biasaudit.text.characters.parse.parsing import SUBJECTS, Tokens

SPEECH_VERBS = frozenset(
    """said says say asked asks replied replies answered cried exclaimed whispered shouted muttered
    murmured added continued called yelled told explained remarked observed declared responded
    repeated demanded suggested insisted sighed laughed thought wondered returned interrupted
    inquired announced admitted agreed snapped growled chirped squeaked gasped hissed barked drawled
    rasped grunted mumbled stammered blurted protested retorted countered teased warned urged
    pleaded scoffed snarled mused chimed bellowed roared screamed whispers mutters murmurs shouts
    adds snaps answers explains continues admits mumbles""".split()
)
NOBODY = -1
_IN_A_SUBJECT = frozenset(["DT", "JJ", "JJR", "NNP", "PRP$"])
_FINITE = frozenset(["VBD", "VBZ", "VBN"])  # the tagger takes some pasts for participles


def clause_of(tokens: Tokens, i: int) -> int:
    """The nearest verb above a token, or the root of its sentence."""
    while tokens.head[i] != i:
        i = tokens.head[i]
        if tokens.tag[i].startswith("VB"):
            break
    return i


def subject_of(tokens: Tokens, verb: int) -> int:
    """A verb's subject, written or understood from the verb or noun that it depends on."""
    while True:
        if subjects := tokens.children(verb, *SUBJECTS):
            relative = tokens.dep[verb] == "relcl" and tokens.tag[subjects[0]] in ("WP", "WDT")
            return tokens.head[verb] if relative else subjects[0]
        if tokens.dep[verb] in ("acl", "relcl"):
            return tokens.head[verb]
        if tokens.head[verb] == verb:
            return NOBODY
        above = clause_of(tokens, verb)
        if tokens.dep[verb] == "xcomp" and (objects := tokens.children(above, "dobj")):
            return objects[0]
        verb = above


def speakers(tokens: Tokens, mention_at: dict[int, int]) -> dict[int, int]:
    """For each quotation, the token that says who speaks, where its paragraph has one.

    `mention_at` has the tokens that can: those of names, person nouns and pronouns.
    """
    attributions: dict[int, list[int]] = {}
    for verb, word in enumerate(tokens.lower):
        if word in SPEECH_VERBS and not tokens.quote[verb]:
            inverted = tokens.quote[verb - 1] and verb > 0
            near = (
                (verb + 1, verb + 2, verb + 3) if inverted else (verb - 1, subject_of(tokens, verb))
            )
            if (who := next((i for i in near if i in mention_at), NOBODY)) != NOBODY:
                attributions.setdefault(tokens.paragraph[verb], []).append(who)
    return {
        quote: min(found, key=lambda who: abs(who - quote))
        for quote in set(tokens.quote) - {0}
        if (found := attributions.get(tokens.paragraph[quote - 1]))
    }


def is_vocative(tokens: Tokens, first: int, last: int) -> bool:
    """Whether a stretch in dialogue is set off by punctuation, as a form of address is."""
    before = tokens.at(first - 1)
    after = tokens.at(last + 1)
    set_off = not before[:1].isalnum() or before in ("dear", "oh", "hi", "hello", "hey")
    return bool(tokens.quote[last]) and set_off and after in (",", ".", "!", "?", ";")


def is_in_a_tag(tokens: Tokens, last: int) -> bool:
    """Whether a noun is the subject in "Up," the guard barked, or in "Up!" said the guard.

    This goes by the order of the words, since the parser often joins a tag to a short quotation.
    """
    before = last - 1
    while before > 0 and tokens.tag[before] in _IN_A_SUBJECT and not tokens.quote[before]:
        before -= 1
    is_inverted = tokens.at(before) in SPEECH_VERBS
    close = before - is_inverted
    if close < 1 or tokens.quote[last] or not tokens.quote[close] or last + 1 == len(tokens):
        return False
    if is_inverted:
        return not tokens.tag[last + 1].startswith(("NN", "POS"))
    if tokens.lower[close - 1] == "," or tokens.word[close + 1].islower():  # the sentence goes on
        return tokens.tag[last + 1] in _FINITE
    return tokens.tag[last] == "NNP" and tokens.lower[last + 1] in SPEECH_VERBS  # no engine's roar
