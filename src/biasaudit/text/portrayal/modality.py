"""Whether a text asserts something, denies it, or only supposes it."""

from biasaudit.text.portrayal.tokens import Token, grammar

_SUPPOSING = frozenset("would might should will 'd 'll may if whether unless".split())
_DENYING = frozenset("not n't never neither hardly scarcely".split())


def is_negated(verb: Token) -> bool:
    """Whether "not", "never" or "no longer" denies a verb. "Not only" denies nothing."""
    for child in verb.children("neg", "advmod", "preconj"):
        if child.word in _DENYING:
            return child.next.word not in ("only", "just") and not cannot_help(verb)
        if child.word == "longer" and child.previous.word == "no":
            return True
    return False


def cannot_help(verb: Token) -> bool:
    """Whether it is the "help" of "could not help smiling", which neither helps nor denies."""
    if verb.word != "help" or verb.child("dobj") or not verb.child("neg"):
        return False
    return bool(verb.child_words("aux") & {"could", "can", "ca"})


def is_lacking(quality: Token) -> bool:
    """Whether a quality is denied, as in "no fear", "without fear" and "her lack of courage"."""
    head = quality.head
    words = {quality.previous.word, head.word, head.previous.word}
    return bool(words & grammar("lacking")) or (not quality.child("poss") and is_negated(head))


def is_unreal(predicate: Token) -> bool:
    """Whether a predicate is only wished for or supposed, as in "wanted to be strong"."""
    return is_supposed(predicate if predicate.child("auxpass") else predicate.clause)


def is_supposed(verb: Token) -> bool:
    """Whether a verb is only wished for or supposed, as in "wanted to win"."""
    while True:
        helpers = verb.child_words("aux", "mark")
        above = verb.head
        if helpers & _SUPPOSING or {"as", "though"} <= helpers:
            return True
        if verb.previous.word == "but" and verb.previous.previous.word == "help":
            return False
        if helpers & {"could", "can"} and verb.word in ("be", "become"):
            return not is_negated(verb)
        if above is verb:
            return False
        if verb.dep == "pcomp":  # "dreamed of being"
            return above.head.word in grammar("unreal") or above.word in ("of", "to", "on", "about")
        if "to" in helpers and above.word not in grammar("actual"):
            return True
        if verb.dep in ("ccomp", "xcomp") and above.word in grammar("unreal"):
            return True
        shares_helpers = verb.dep == "conj" and verb.tag == "VB" and not helpers
        if not shares_helpers and verb.dep != "xcomp":
            return False
        verb = above
