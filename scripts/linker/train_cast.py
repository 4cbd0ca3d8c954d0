"""Train the name finder, and the networks that find doubles and give quotations their speakers.

Usage: python scripts/linker/train_cast.py [--only-validate]     (needs torch, and the coref data)

The texts are LitBank's train split, a part of GAP, and the templates beside this script. The
doubles and the speakers are learnt on the casts that the shipped linker finds, errors and all. It
takes a few minutes, and needs no encoder.
"""

import argparse
from collections import Counter, defaultdict

import corpus
import fitting
import torch
from corpus import FOLDS, PRONOUNS, Parsed

from biasaudit.text.characters.annotations.story import everyone_in, set_scene, with_pronouns
from biasaudit.text.characters.linker import linker, network
from biasaudit.text.characters.speakers.attribution import attribute
from biasaudit.text.characters.speakers.features import Dialogue
from examples import NOBODY

MEMBERS, EPOCHS = 5, 12


def train_doubles(texts: list[Parsed], names: fitting.Weights) -> fitting.Weights:
    examples = []
    for text in texts:
        if text.example.source in fitting.DOUBLES_PER_EPOCH:
            scene, _ = set_scene(text.tokens, PRONOUNS, "", names)
            doubles = with_pronouns(scene, linker.link(scene))
            examples.append((text.example.source, fitting.doubles_example(text, doubles)))
    return fitting.train_links(examples, MEMBERS, EPOCHS, fitting.DOUBLES_PER_EPOCH)


def dialogues_of(
    texts: list[Parsed], names: fitting.Weights, doubles: fitting.Weights
) -> list[tuple[Parsed, Dialogue]]:
    found = []
    for text in texts:
        if text.example.quotations and text.example.source in fitting.SPEAKERS_PER_EPOCH:
            scene, own_names = set_scene(text.tokens, PRONOUNS, "", names)
            cast = everyone_in(scene, linker.link(scene), own_names, doubles)
            found.append((text, Dialogue(scene, cast)))
    return found


def train_speakers(dialogues: list[tuple[Parsed, Dialogue]]) -> fitting.Weights:
    examples = [(text.example.source, fitting.speaker_example(text, d)) for text, d in dialogues]
    return fitting.train_links(examples, MEMBERS, EPOCHS, fitting.SPEAKERS_PER_EPOCH)


def cross_validate(dialogues: list[tuple[Parsed, Dialogue]]) -> None:
    """The speakers alone are held out: the other networks have seen these texts."""
    totals = defaultdict(Counter)
    for fold in range(FOLDS):
        weights = train_speakers([pair for pair in dialogues if pair[0].fold != fold])
        for text, dialogue in (pair for pair in dialogues if pair[0].fold == fold):
            entities = dict(enumerate(map(text.entity_of, dialogue.cast)))
            for first, last, speaker, _ in attribute(dialogue, weights):
                if (true := text.speaker_of(first, last)) != NOBODY:
                    outcome = "right" if entities.get(speaker) == true else "wrong"
                    totals[text.example.source]["blank" if speaker is None else outcome] += 1
    for source, counts in totals.items():
        print(source, {name: round(n / counts.total(), 3) for name, n in sorted(counts.items())})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only-validate", action="store_true", help="write no weights")
    only_validate = parser.parse_args().only_validate
    torch.set_num_threads(1)
    torch.manual_seed(0)
    texts = corpus.for_names_and_speakers()
    names = fitting.train_names(texts, MEMBERS)
    doubles = train_doubles(texts, names)
    dialogues = dialogues_of(texts, names, doubles)
    if only_validate:
        cross_validate(dialogues)
    else:
        fitting.save(network.FILE, names=names, doubles=doubles, speakers=train_speakers(dialogues))


if __name__ == "__main__":
    main()
