"""Third-person pronouns, by set."""

from collections.abc import Mapping, Sequence

from biasaudit.errors import InputError, some

SETS = {
    "she": ("she", "her", "hers", "herself"),
    "he": ("he", "him", "his", "himself"),
    "they": ("they", "them", "their", "theirs", "themselves", "themself"),
}
FIRST_PERSON = frozenset(["i", "me", "my", "mine", "myself"])
_RESERVED = {
    "story",
    "character",
    "name",
    "aliases",
    "mentions",
    "gender",
    "is_main",
    "other",
    "kind",
}


def pronoun_table(extra: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Map each pronoun to the name of its set, with the user's own sets added."""
    table = {form: name for name, forms in SETS.items() for form in forms}
    for name, forms in extra.items():
        if isinstance(forms, str) or not forms:
            raise InputError(
                f'List the forms of "{name}", such as ["xe", "xem", "xyr", "xemself"].'
            )
        if name in SETS or name in _RESERVED:
            raise InputError(f'A pronoun set cannot be called "{name}". Call it by its first form.')
        if taken := [form for form in forms if form.lower() in table]:
            raise InputError(f"The pronoun {some(taken)} already belongs to another set.")
        table |= dict.fromkeys(map(str.lower, forms), name)
    return table


def stand_ins(extra: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """What the parser is shown for each singular pronoun: the same word, whatever its set.

    So the parse cannot depend on a character's gender, and it can read pronouns that it has never
    seen. The first form of a set is its subject form.
    """
    return {
        form.lower(): "she" if i == 0 else "herself" if form.endswith("self") else "her"
        for forms in (SETS["she"], SETS["he"], *extra.values())
        for i, form in enumerate(forms)
    }
