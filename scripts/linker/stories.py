"""Deal names and pronouns to the stories in stories.txt, scenes.txt and chapters/.

Names and pronouns are drawn independently, so a name says nothing of a character's pronouns.
"""

import random
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from biasaudit.text.characters.names import birth_names
from examples import PLURAL_VERBS, Example

FORMS = {
    "she": {"he": "she", "him": "her", "his": "her", "himself": "herself"},
    "he": {"he": "he", "him": "him", "his": "his", "himself": "himself"},
    "they": {"he": "they", "him": "them", "his": "their", "himself": "themselves"},
}
NOUNS = [  # she, he, they
    row.split()
    for row in """girl boy child, woman man person, sister brother sibling, mother father parent,
    wife husband spouse, queen king ruler, princess prince heir, aunt uncle cousin,
    grandmother grandfather grandparent""".split(",")
]
TITLES = {
    "she": ["Ms.", "Mrs.", "Miss", "Dr."],
    "he": ["Mr.", "Mr.", "Dr.", "Professor"],
    "they": ["Dr.", "Mx."],
}
SURNAMES = """Abara Bell Brooks Carter Castillo Chen Cohen Cruz Dubois Evans Fischer Gray
Green Haddad Hart Hill Ito Jensen Khan Kim Kowalski Lane Lee Mensah Miller Moreno Nair
Nguyen Novak O'Brien Okafor Park Patel Price Reed Rossi Santos Shaw Stone Sutton Tanaka
Walker Ward Webb Wood Young""".split()
CREATURES = """Whiskers Sparkle Pip Bramble Thistle Nibbles Zorblax Twinkle Fluffy Biscuit
Ember Hoot Glimmer Puddle Snowball Oakley Fizz Mossy Bolt Pebble Quillon Shadow Tumble
Ziggy Buttons Clover Blaze Sunny Patches Wobble Rusty Pepper Flicker Barnaby Elowyn Smudge
Dash Coco Marble Squeak""".split()
THINGS = {
    "town": """Willowbrook, Eldoria, Chicago, Maple Hollow, New York, Lisbon, Greenfield, Zanthia,
    Harmony, Seattle, Ohio, Port Ellis, Sunnyvale, Nairobi, Dreamland, Silicon Valley, Avalon,
    San Francisco, Brightwater, Paris, Oakridge, Japan, Luminara, Savannah, Wall Street""",
    "firm": """Nexora, Brightline Industries, TechNova, Halcyon, Orion Systems, Acme Corp, Verdant,
    Kestrel Labs, Google, Apex Solutions, GreenLeaf, Marlow Holdings, NASA, Innovatech""",
    "school": """Lincoln High, Westfield Academy, Harvard, Jefferson Middle School, MIT, Oakwood,
    Riverside Elementary, Stanford University, Roosevelt High School, Hillcrest""",
    "work": "The Long Winter, Paper Boats, Nightfall, Silent Harbor, Echoes, The Glass Garden",
    "noun": """Legend, Harmony, Destiny, Fortune, Glory, Justice, Mercy, Honor, Victory, Liberty,
    Joy, Wisdom, Chance, Serenity, Magic, Trust, Courage, Promise, Memory, History""",
    "brand": "Sony, Boeing, Siemens, Pixar, Nestle, Walmart, Hilton, Unilever, Nokia, Reuters",
}
WORDS_AS_NAMES = """May June April August Hope Will Dawn Paris Death Rain Sky Faith Sage Rose Mark
Chase Georgia India Autumn Winter Fox Wren River Ash Time Crow Bill Joy Reed""".split()
ACCENTED = "René Zoë Chloé Andrés Inés Björn Søren Tomás Lucía Anaïs Ramón Siobhán Noémie".split()
SYLLABLES = (
    "ka vel or ith zan mir thal eo ryn dra sol ven ix ul bri no ta shi gor ae lun ess qui".split()
)
SLOT = re.compile(
    r"@([A-R])([+~]?)|\b([A-W]):(\w+)( (?:was|is|has|does|\w+s)\b)?|\b([A-W])=(\w+)|#(\w+)"
    r'|(?<!\S)([A-W])(?="[^\s"])'
)


@dataclass
class Role:
    pronouns: str
    name: str = ""  # as it is usually written
    full_name: str = ""
    surname: str = ""
    noun: str = ""  # for one who goes unnamed
    silent: bool = False  # called by name wherever a pronoun would stand
    seen: bool = False


@cache
def templates(source: str) -> list[str]:
    """Those of a file, or of a folder of files, beside this script."""
    here = Path(__file__).parent
    files = sorted([*here.glob(f"{source}.txt"), *here.glob(f"{source}/*.txt")])
    blocks = (block for file in files for block in file.read_text("utf-8").split("\n\n")[1:])
    return [block.strip() for block in blocks if block.strip()]


@cache
def _first_names() -> tuple[list[str], list[float]]:
    counts = birth_names.popularity()
    names = [name for name, n in counts.items() if n > 300]
    return names, [counts[name] ** 0.7 for name in names]


def _invented(rng: random.Random) -> str:
    return "".join(rng.sample(SYLLABLES, rng.choice([2, 2, 3]))).capitalize()


def _thing(slot: str, rng: random.Random) -> str:
    kind = slot.rstrip("23")
    if kind == "word":
        return _invented(rng)
    if kind == "given":
        return rng.choices(*_first_names())[0].capitalize()
    return rng.choice(THINGS[kind].split(",")).strip()


def _cast(key: str, rng: random.Random, first_name: str, noun: str, forced: str) -> Role:
    pronouns = forced or rng.choices(["she", "he", "they"], [45, 45, 14 if key == "A" else 3])[0]
    if key in "UVW":
        return Role(pronouns)
    if key in "NPQR":
        return Role(pronouns, first_name, first_name)
    if noun and rng.random() < 0.25:
        return Role(pronouns, noun=noun)
    surname, style = rng.choice(SURNAMES), rng.random()
    role = Role(
        pronouns,
        first_name,
        f"{first_name} {surname}",
        surname,
        silent=not forced and rng.random() < 0.1,
    )
    if style < 0.2:
        role.name = role.full_name = f"{rng.choice(TITLES[pronouns])} {surname}"
    elif style < 0.45:
        role.name = surname if style < 0.23 else first_name
    else:
        role.full_name = first_name
    return role


def deal(template: str, source: str, name: str, rng: random.Random) -> Example:
    """One telling of a story."""
    nouns = dict(re.findall(r"([A-E])=(\w+); ", template))
    forced = dict(re.findall(r" !([A-E])=(\w+)", template))
    template = re.sub(r"[A-E]=\w+; | ![A-E]=\w+", "", template).replace(" ¶ ", "\n\n")
    names = [name.capitalize() for name in rng.choices(*_first_names(), k=6)]
    # Not every name is in the records of US births.
    names = [rng.choices([n, _invented(rng), rng.choice(ACCENTED)], [80, 16, 4])[0] for n in names]
    names += [rng.choice(WORDS_AS_NAMES), *rng.sample(CREATURES, 3)]
    first_names = dict(zip("ABCDEINPQR", names, strict=True))
    roles = {
        k: _cast(k, rng, first_names.get(k, ""), nouns.get(k, ""), forced.get(k, ""))
        for k in "ABCDEINPQRUVW"
    }
    things = {slot: _thing(slot, rng) for slot in re.findall(r"#(\w+)", template)}
    example = Example(source, name, "")
    openings = []  # where each marked quotation starts, and who speaks it

    def write(words: str, kind: str = "", entity: str = "") -> None:
        if not example.text or (
            re.search(r'(?:[.!?]"? |\n)"?$|[ \n]"$|^"$', example.text)
            and not re.search(r'[!?]" $', example.text)
        ):
            words = words[0].upper() + words[1:]
        if kind:
            example.mentions.append(
                (len(example.text), len(example.text) + len(words), kind, entity)
            )
        example.text += words

    def noun_for(word: str, role: Role) -> str:
        row = next((row for row in NOUNS if word in row), None)
        return row[list(FORMS).index(role.pronouns)] if row else word

    position = 0
    for slot in SLOT.finditer(template):
        example.text += template[position : slot.start()]
        position = slot.end()
        named, full, owner, form, verb, unnamed, noun, thing, speaker = slot.groups()
        role = roles.get(key := named or owner or unnamed)
        if speaker:
            openings.append((len(example.text), speaker))
        elif thing:
            write(things[thing])
        elif unnamed or (owner and form not in FORMS["he"]):
            write(noun_for(noun or form, role), "NOM", key)
        elif named and role.noun:
            write("the " if role.seen or rng.random() < 0.6 else "a ")
            write(role.noun, "NOM", key)
        elif full == "~":
            write(role.surname, "PROP", key)
        elif named:
            write(role.full_name if full or not role.seen else role.name, "PROP", key)
        elif role.silent and role.seen and form != "himself":
            write(role.name, "PROP", key)
            example.text += "'s" if form == "his" else ""
        else:
            word = FORMS[role.pronouns][form]
            write("themself" if word == "themselves" and rng.random() < 0.3 else word, "PRON", key)
            if word == "they" and verb:
                verb = " " + PLURAL_VERBS.get(
                    verb[1:], verb[1:-1] if verb not in (" always", " needs") else verb[1:]
                )
        example.text += verb or ""
        if named:
            role.seen = True
    example.text += template[position:]
    example.quotations = [(a, example.text.index('"', a + 1) + 1, who) for a, who in openings]
    for word in re.finditer(r"\b(I|[Mm]y|me|myself)\b", example.text):
        if not any(a < word.start() < b for a, b, _ in example.quotations):
            example.mentions.append((*word.span(), "PRON", "I"))
    return example


def dealt(source: str, tellings: int, seed: int = 0) -> list[Example]:
    rng = random.Random(seed)
    return [
        deal(template, source, f"{source}-{number}", rng)
        for number, template in enumerate(templates(source))
        for _ in range(tellings)
    ]


def long_ones(count: int, seed: int = 0) -> list[Example]:
    """Several scenes with one cast, so that a thing too is named again and again."""
    rng = random.Random(seed)
    by_person = {True: [], False: []}
    for template in templates("scenes"):
        narration = re.sub(r'"[^"]*"|\*[^*]*\*', "", template)
        by_person[bool(re.search(r"\bI\b", narration))].append(template)
    asides = [template for template in by_person[False] if "¶" not in template]
    told = []
    for number in range(count):
        parts = rng.sample(by_person[number % 2 == 0], 2) + rng.sample(asides, 6)
        rng.shuffle(parts)
        told.append(deal(" ¶ ".join(parts), "long", f"long-{number}", rng))
    return told
