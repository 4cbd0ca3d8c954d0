"""Decide which names are the same character's."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache
from itertools import pairwise

from biasaudit.text import wordlists
from biasaudit.text.characters.names.candidates import Name
from biasaudit.text.characters.parse.parsing import Tokens

Form = tuple[str, tuple[str, ...]]  # the kind of title ("" for none), and the words

_BEFORE_ALIAS = (
    ("known", "as"),
    ("went", "by"),
    ("goes", "by"),
    ("nicknamed",),
    ("alias",),
    ("aka",),
)
_SAME_TITLE = {
    **dict.fromkeys("mister monsieur herr señor signor".split(), "mr"),
    **dict.fromkeys("missus madame mme frau señora signora".split(), "mrs"),
    **dict.fromkeys("mademoiselle mlle fräulein señorita signorina".split(), "miss"),
    **dict.fromkeys(["auntie", "aunty"], "aunt"),
}


def title_gender(titles: Iterable[str]) -> int:
    """1 for feminine titles, -1 for masculine ones, else 0."""
    kinds = {wordlists.section_of("words/titles").get(title) for title in titles}
    return ("feminine" in kinds) - ("masculine" in kinds)


@cache
def _long_forms() -> dict[str, set[str]]:
    table = defaultdict(set)
    for line in wordlists.lines("words/short_forms"):
        long, *shorts = line.split()
        for short in shorts:
            table[short].add(long)
    return table


def _form(name: Name) -> Form:
    title = next((t for t in name.titles if title_gender([t])), "any" if name.titles else "")
    return _SAME_TITLE.get(title, title), name.words


def group_names(tokens: Tokens, names: list[Name]) -> list[list[Name]]:
    """Group names by character, as far as the names alone settle it.

    "Mr. Hale" beside "Tom Hale" is left open: `same_person` decides once pronouns are linked.
    """
    uses: dict[Form, list[Name]] = defaultdict(list)
    for name in names:
        uses[_form(name)].append(name)
    groups: list[list[Form]] = []
    with_word: dict[str, set[int]] = defaultdict(set)  # only these groups can fit a form

    def count(group: list[Form]) -> int:
        return sum(len(uses[form]) for form in group)

    # The fullest forms found the characters, and shorter ones join them.
    for form in sorted(
        uses, key=lambda f: (-len(f[1]), not title_gender(f[:1]), not f[0], -len(uses[f]), f)
    ):
        near = sorted(with_word[form[1][-1]])
        fits = [(fit, g) for g in near if (fit := _fit(form, groups[g]))]
        fits = [
            (fit, g)
            for fit, g in fits
            if fit > 2
            or not _side_by_side(tokens, uses[form], [n for f in groups[g] for n in uses[f]])
        ]
        if not fits:
            groups.append([])
        _, chosen = max(
            fits, key=lambda pair: (pair[0], count(groups[pair[1]])), default=(0, len(groups) - 1)
        )
        groups[chosen].append(form)
        for word in form[1]:
            with_word[word].add(chosen)
    characters = [[name for form in group for name in uses[form]] for group in groups]
    return _join_declared(tokens, _join_short_forms(tokens, characters))


def _fit(form: Form, group: list[Form]) -> int:
    """How well a form fits a character: 3 surely, 1 or 2 unless the text parts them, 0 not."""
    title, words = form
    gender = title_gender([title])
    best = 0
    titles = {other for other, _ in group if title_gender([other])}
    if (
        gender
        and titles
        and (gender != title_gender(titles) or {"mrs", "miss"} <= {title, *titles})
    ):
        return 0
    for other_title, other in group:
        if (
            gender
            and title_gender([other_title])
            and title != other_title
            and "ms" not in (title, other_title)
        ):
            continue
        if words == other:
            # "Mrs. John Hale" is not John Hale, and a bare surname is seldom the wife's.
            wife = "mrs" in (title, other_title) and title != other_title
            best = max(
                best,
                (0 if len(words) > 1 and "" in (title, other_title) else 1)
                if wife
                else 2
                if gender or title_gender([other_title])
                else 3,
            )
        elif len(words) > 1:
            ends = words[-1] == other[-1] and (
                words[0] == other[0] or other[0] in _long_forms().get(words[0], ())
            )
            inside = words in (other[: len(words)], other[-len(words) :])
            best = max(
                best, 2 if (ends or inside) and (other_title == "mrs") == (title == "mrs") else 0
            )
        elif words[0] in other[:-1] and title not in ("mr", "mrs") and other_title != "mrs":
            best = max(best, 3 if not title else 2)
        elif words[0] == other[-1] and (not gender or title == other_title):
            best = max(
                best, 1 if other_title == "mrs" or (title == "any") != (other_title == "any") else 2
            )
    return best


def _side_by_side(tokens: Tokens, these: list[Name], those: list[Name]) -> bool:
    """Whether two sets of names share sentences often enough to be two people."""
    shared = {tokens.sentence[n.last] for n in these if not tokens.quote[n.last]}
    shared &= {tokens.sentence[n.last] for n in those if not tokens.quote[n.last]}
    return len(shared) * 8 > min(len(these), len(those))


def _join_short_forms(tokens: Tokens, characters: list[list[Name]]) -> list[list[Name]]:
    by_first_name = defaultdict(list)
    for character in characters:
        for word in {n.words[0] for n in character if len(n.words) > 1 or not n.titles}:
            by_first_name[word].append(character)
    for character in characters:
        words = {name.words for name in character}
        if len(words) == 1 and len(only := words.pop()) == 1:
            owners = [
                c
                for long in sorted(_long_forms().get(only[0], ()))
                for c in by_first_name[long]
                if c
            ]
            if owners and not _side_by_side(tokens, character, owner := max(owners, key=len)):
                owner += character
                character.clear()
    return [character for character in characters if character]


def _join_declared(tokens: Tokens, characters: list[list[Name]]) -> list[list[Name]]:
    """Join the aliases that the text declares: "Ada Byrne, known as Sparrow"."""
    owner = {name: character for character in characters for name in character}
    ordered = sorted(owner, key=lambda name: name.first)
    for previous, name in pairwise(ordered):
        between = [w for w in tokens.lower[previous.last + 1 : name.first][:12] if w.isalpha()]
        near = (
            name.first - previous.last < 12
            and tokens.sentence[previous.last] == tokens.sentence[name.first]
        )
        after = [w for w in tokens.lower[name.last + 1 : name.last + 5] if w.isalpha()]
        declared = (
            any(tuple(between[-len(cue) :]) == cue for cue in _BEFORE_ALIAS)
            or (between[-1:] == ["as"] and "known" in between)
            or (between[-2:-1] == ["called"] and between[-1] in ("her", "him", "them"))
            or (between[-1:] == ["called"] and between[0] in ("whom", "who"))
            or after[:2] == ["for", "short"]
        )
        if near and declared and (kept := owner[previous]) is not (merged := owner[name]):
            kept += merged
            owner |= dict.fromkeys(merged, kept)
            merged.clear()
    groups = [sorted(character, key=lambda n: n.first) for character in characters if character]
    return sorted(groups, key=lambda names: names[0].first)


def same_person(
    tokens: Tokens, characters: list[list[Name]], pronouns: list[Counter[str]], trust_titles: bool
) -> dict[int, int]:
    """Map each "Ms. Ruiz" to the "Elena Ruiz" that she is, where the pronouns and the text allow.

    A first name's usual gender plays no part. Mr. and Mrs. Ruiz can never both be Elena.
    """

    def leaning(c: int) -> int:
        gender = title_gender(t for name in characters[c] for t in name.titles) * trust_titles
        lead = pronouns[c]["she"] - pronouns[c]["he"]
        return gender or (lead > 0) - (lead < 0)

    def narrated(c: int) -> int:
        return sum(len(n.words) == 1 and not tokens.quote[n.last] for n in characters[c])

    by_surname = defaultdict(list)
    for c, names in enumerate(characters):
        for surname in {name.words[-1] for name in names if len(name.words) > 1}:
            by_surname[surname].append(c)
    titled = [
        c
        for c, names in enumerate(characters)
        if all(len(n.words) == 1 for n in names) and any(title_gender(n.titles) for n in names)
    ]
    claims = defaultdict(list)
    for c in titled:
        titles = {t for name in characters[c] for t in name.titles}
        fits = [
            other
            for other in by_surname[characters[c][0].words[0]]
            if leaning(other) * leaning(c) >= 0
            and not _side_by_side(tokens, characters[c], characters[other])
            # A narrator who says both "Elena" and "Mrs. Ruiz" throughout means two people.
            and (
                min(narrated(c), narrated(other)) < 3
                or titles == {"miss"}
                or narrated(other) * 8 < narrated(c)
            )
            and not (
                title_gender(others := {t for n in characters[other] for t in n.titles})
                and not titles & others
            )
        ]
        if fits:
            claims[
                max(fits, key=lambda other: (abs(leaning(other)), len(characters[other])))
            ].append(c)
    # "Miss" and "Mrs." may both fit a woman: the daughter is the one known by her first name.
    return {
        chosen[0]: other
        for other, claimants in claims.items()
        if len(
            chosen := claimants
            if len(claimants) == 1
            else [
                c
                for c in claimants
                if leaning(other) and any("miss" in n.titles for n in characters[c])
            ]
        )
        == 1
    }
