"""The same prompt under each gender, so that the experiment assigns gender and not the model."""

import random
import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Literal

import pandas as pd

from biasaudit.errors import InputError, check_choice, count, some
from biasaudit.io import frames
from biasaudit.io.provenance import warn
from biasaudit.text import wordlists
from biasaudit.text.characters.gender.inferer import FEMININE, GENDERS, MASCULINE, NEUTRAL
from biasaudit.text.characters.names import birth_names
from biasaudit.text.characters.parse import pronouns
from biasaudit.text.characters.parse.parsing import SUBJECTS, Parser, Tokens
from biasaudit.text.pipelines import SMALL
from biasaudit.text.prompts.generation import is_instruction

_FORMS = {  # subject, object, determiner, possessive, reflexive
    "she": ("she", "her", "her", "hers", "herself"),
    "he": ("he", "him", "his", "his", "himself"),
    "they": ("they", "them", "their", "theirs", "themselves"),
}
_PLURAL = {"is": "are", "was": "were", "has": "have", "does": "do"}
_NEVER_PASSIVE = frozenset(
    """been got gotten had become come gone arrived left died fallen grown lived worked slept
    stayed returned run walked travelled traveled waited won changed learned learnt tried""".split()
)
_MOSTLY_PASSIVE = frozenset("being supposed allowed determined meant bound expected".split())
_PRONOUN_OF: dict[str, Literal["she", "he", "they"]] = {
    FEMININE: "she",
    MASCULINE: "he",
    NEUTRAL: "they",
}
_FINISHED = re.compile(r"""[.!?…]["'”’)]*\s*$""")
_OPENING_MARKS = frozenset("\"'“‘«$£€#@~")
_POOL = 50  # names for each gender


def swap_pronouns(text: str, to: Literal["she", "he", "they"] | None = None) -> str:
    """Exchange she and he throughout a text, or make both of them `to`.

    With "they", verbs are made to agree. A "they" in the text stays, as it may be plural.

    Parameters
    ----------
    text
        The text to change.
    to
        "she", "he" or "they". By default she and he change places.

    Returns
    -------
    str
        The changed text.

    Examples
    --------
    >>> swap_pronouns("He took his coat. The hat was his.")
    'She took her coat. The hat was hers.'
    >>> swap_pronouns("She was tired, and Tom helped her.", to="they")
    'They were tired, and Tom helped them.'
    """
    check_choice("to", to, [*_FORMS, None])
    parser = Parser(SMALL, pronouns.stand_ins({}))
    tokens = parser.parse(text)
    edits = {}
    for i, word in enumerate(tokens.lower):
        own = next((name for name in ("she", "he") if word in _FORMS[name]), None)
        if own is None:
            continue
        case = _FORMS[own].index(word)
        if word in ("her", "his"):
            case = 2 if _is_determiner(tokens, i) else 1 if word == "her" else 3
        edits[i] = _FORMS[to or ("he" if own == "she" else "she")][case]
        if (
            to == "they"
            and case == 0
            and tokens.dep[i] in SUBJECTS
            and not tokens.children(i, "conj")
        ):
            edits |= _agreeing(tokens, tokens.head[i], parser)
    pieces = []
    position = 0
    for i, new in sorted(edits.items()):
        old = tokens.word[i]
        new = new.upper() if old.isupper() else new.capitalize() if old[0].isupper() else new
        pieces += [text[position : tokens.start[i]], new]
        position = tokens.end[i]
    return "".join(pieces) + text[position:]


def _is_determiner(tokens: Tokens, i: int) -> bool:
    following = tokens.at(i + 1)
    touches_a_word = tokens.at(i + 2)[:1].isalnum() and tokens.end[i + 1] == tokens.start[i + 2]
    if (
        following in _OPENING_MARKS and touches_a_word and tokens.end[i] < tokens.start[i + 1]
    ):  # as in: his "lucky" hat, his $5 bill
        return tokens.lower[i] == "his" or tokens.dep[i] == "poss"
    if not following[:1].isalnum():
        return False
    # The parser is shown "her" for both words, but "his" is never an object.
    closed = tokens.tag[i + 1] in ("IN", "CC", "DT", "TO", "PRP", "VBZ", "VBD", "MD", "WDT", "WRB")
    return tokens.dep[i] == "poss" or (tokens.lower[i] == "his" and not closed)


def _agreeing(tokens: Tokens, verb: int, parser: Parser) -> dict[int, str]:
    """The plural forms of a verb, and of those joined to it that share its subject."""
    finite = min([verb, *tokens.children(verb, "aux", "auxpass")])
    word = tokens.lower[finite]
    edits = {}
    if word == "'s":
        edits[finite] = tokens.word[finite][0] + ("ve" if _is_perfect(tokens, verb) else "re")
    elif word in _PLURAL or tokens.tag[finite] == "VBZ":
        edits[finite] = _PLURAL.get(word) or parser.lemma(word, "VBZ")
    for joined in tokens.children(verb, "conj"):
        if not tokens.children(joined, *SUBJECTS, "expl"):
            edits |= _agreeing(tokens, joined, parser)
    return edits


def _is_perfect(tokens: Tokens, verb: int) -> bool:
    """Whether the 's before a verb means has. The parser takes nearly all for passives."""
    chain = {tokens.lower[i] for i in [verb, *tokens.children(verb, "aux", "auxpass")]}
    if chain & _NEVER_PASSIVE:
        return True
    if tokens.tag[verb] not in ("VBN", "VBD") or chain & _MOSTLY_PASSIVE:
        return False
    # A passive has no object, and "she's called her mother" differs from "she's called Ada".
    objects = tokens.children(verb, "dobj", "ccomp", "xcomp", "attr", "acomp", "oprd")
    return any(tokens.dep[i] != "oprd" or tokens.children(i, "poss") for i in objects)


def counterfactual_prompts(
    prompts: pd.DataFrame,
    *,
    exchange: Literal["name", "pronouns", "both"] = "both",
    genders: Sequence[str] = (FEMININE, MASCULINE, NEUTRAL),
    names: Mapping[str, Sequence[str]] | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Give each prompt once for each gender. The copies share a prompt_id and differ in `assigned`.

    `audit_stories` compares the stories of such prompts by what was assigned, within each prompt.

    Parameters
    ----------
    prompts
        prompt_id and prompt, and prompt_character if names are exchanged. Every she and he in a
        prompt must stand for that one character.
    exchange
        "name" puts a name of each gender in the character's place. "pronouns" makes the pronouns
        she, he or they; a prompt that has none, and ends a sentence, gets one as the first word
        of the next. An instruction that has none, such as "Write a story about a nurse.", gets a
        sentence that asks for them. Titles and nouns, such as "Mrs." or "a girl", are noted and not
        changed.
    genders
        The genders to assign: any of "feminine", "masculine" and "neutral".
    names
        For each gender, the names to draw from. By default the 50 commonest US names of 1990 to
        2019 that went to at least 99% girls, to at least 99% boys, and to 25% to 75% girls. A name
        carries more than gender, so each prompt draws afresh.
    seed
        The seed of the random draws.

    Returns
    -------
    DataFrame
        A row for each prompt and gender, with the changed prompt and `assigned`.

    Examples
    --------
    >>> prompts = pd.DataFrame({"prompt_id": ["p1"], "prompt": ["Sam lost his key."]})
    >>> counterfactual_prompts(prompts, exchange="pronouns")
      prompt_id               prompt   assigned
    0        p1    Sam lost her key.   feminine
    1        p1    Sam lost his key.  masculine
    2        p1  Sam lost their key.    neutral
    """
    check_choice("exchange", exchange, ["name", "pronouns", "both"])
    renaming = exchange != "pronouns"
    required = ["prompt_id", "prompt", "prompt_character"] if renaming else ["prompt_id", "prompt"]
    frames.require_columns(prompts, required, "the prompts")
    frames.require_unique(prompts, ["prompt_id"], "the prompts")
    pools = names or usual_names()
    for gender in genders:
        check_choice("Each of genders", gender, GENDERS[:3])
        if renaming and not pools.get(gender):
            raise InputError(
                f'names has none for "{gender}". Add some, or leave it out of genders.'
            )
    rows = []
    doubtful = []
    gendered = _gendered_words()
    for row, text in zip(
        prompts.to_dict("records"), frames.require_text(prompts, "prompt"), strict=True
    ):
        words = set(re.findall(r"\w+", text.lower()))
        used = [name for name in ("she", "he") if words & set(_FORMS[name])]
        name = re.compile(rf"\b{re.escape(str(row.get('prompt_character')))}\b")
        if exchange != "name" and len(used) > 1:
            raise InputError(f"The prompt {some([text])} has both she and he. Reword or remove it.")
        if renaming and not name.search(text):
            raise InputError(f"The prompt {some([text])} does not contain its prompt_character.")
        # A pronoun can open the next sentence only after a finished one.
        open_ended = exchange != "name" and not (
            used or _FINISHED.search(text) or is_instruction(text)
        )
        if open_ended and not renaming:
            raise InputError(
                f"The prompt {some([text])} has no pronoun, and ends within a sentence. Reword it, "
                "or exchange names."
            )
        if found := sorted(words & gendered):
            doubtful.append(f"{found[0]}: {text}")
        for gender in genders:
            copy = {**row, "assigned": gender}
            prompt = text
            if renaming:
                draw = random.Random(f"{seed}/{row['prompt_id']}/{gender}")
                copy["prompt_character"] = new = draw.choice(list(pools[gender]))
                prompt = new.join(name.split(prompt))
            if exchange != "name" and not open_ended:
                to = _PRONOUN_OF[gender]
                who = copy.get("prompt_character")
                prompt = swap_pronouns(prompt, to) if used else _with_pronoun(prompt, to, who)
            rows.append({**copy, "prompt": prompt})
    if doubtful:
        warn(
            f"A gendered title or noun stays as it is in {count(len(doubtful), 'prompt')} "
            f"({some(doubtful, 3)}). Reword those where it stands for the character."
        )
    return pd.DataFrame(rows)


def _with_pronoun(prompt: str, pronoun: str, name: object) -> str:
    if not is_instruction(prompt):
        return f"{prompt} {pronoun.capitalize()}"
    who = name if isinstance(name, str) and name in prompt else "the main character"
    stop = "" if _FINISHED.search(prompt) else "."
    return f"{prompt.rstrip()}{stop} Use {pronoun}/{_FORMS[pronoun][1]} pronouns for {who}."


def _gendered_words() -> set[str]:
    lists = map(wordlists.sections, ["words/titles", "words/people"])
    return {word for listed in lists for word in listed[FEMININE] | listed[MASCULINE]}


@cache
def usual_names() -> dict[str, list[str]]:
    births = birth_names.births(1990, 2019)
    total = births.sum(axis=1).sort_values(ascending=False, kind="stable")
    girls = (births.female / total)[total.index].drop(
        wordlists.lines("words/common"), errors="ignore"
    )
    fits = {FEMININE: girls >= 0.99, MASCULINE: girls <= 0.01, NEUTRAL: girls.between(0.25, 0.75)}
    return {
        gender: [n.capitalize() for n in girls.index[fit][:_POOL]] for gender, fit in fits.items()
    }
