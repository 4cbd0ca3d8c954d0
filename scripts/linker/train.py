"""Train both linkers, and cross-validate them. Run train_cast.py afterwards.

Usage: python scripts/linker/train.py FOLDER [--only-validate]     (needs torch, and the coref data)

The texts are LitBank's train split, half of GAP, the stories and chapters beside this script, and
the demo's. The fast linker also learns from the encoder's links in novels. Each step is kept in
FOLDER, so a run that is stopped goes on; remove a file there to repeat its step. It takes hours.
"""

import argparse
import pickle
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path

import corpus
import fitting
import torch
from corpus import FOLDS, PRONOUNS, Parsed

from biasaudit.adapters.encoder import encoder
from biasaudit.text.characters.annotations.story import Cast, find_characters, set_scene
from biasaudit.text.characters.linker import antecedents, linker, network

ALL = FOLDS  # stands for the models that no fold is held out from
MEMBERS, EPOCHS, PICKERS, PICKER_EPOCHS = 6, 12, 3, 8
_SCORED = ("litbank", "litbank_they", "stories", "chapters")


class Training:
    """A text's names and picks always come from models that were trained without its fold."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.texts = self.kept(
            "texts", lambda: corpus.labelled() + corpus.model_stories() + corpus.books()
        )
        self.names = [
            self.kept(f"names-{fold}", partial(self.names_without, fold)) for fold in range(FOLDS)
        ]
        self.scenes = [set_scene(t.tokens, PRONOUNS, "", self.names[t.fold])[0] for t in self.texts]
        self.mentions = list(map(antecedents.Mentions.of, self.scenes))
        self.usable = [i for i, s in enumerate(self.scenes) if len(s.pronouns) and s.cast]
        self.books = [i for i in self.usable if self.texts[i].example.source == "books"]

    def kept(self, name: str, make: Callable):
        path = self.folder / f"{name}.pickle"
        if not path.exists():
            print("Making", name, flush=True)
            torch.manual_seed(0)
            path.with_suffix(".part").write_bytes(pickle.dumps(make()))
            path.with_suffix(".part").rename(path)
        return pickle.loads(path.read_bytes())

    def names_without(self, fold: int) -> fitting.Weights:
        texts = self.kept("names-texts", corpus.for_names_and_speakers)
        return fitting.train_names([text for text in texts if text.fold != fold], MEMBERS)

    def labelled(self, fold: int) -> list[int]:
        return [i for i in self.usable if self.texts[i].fold != fold and i not in self.books]

    @cached_property
    def stretches(self) -> dict[int, list[antecedents.Pairs]]:
        def encode(numbers: list[int]) -> dict:
            return {
                i: [
                    pairs._replace(
                        states=pairs.states.astype("f2"), features=pairs.features.astype("f2")
                    )
                    for pairs in antecedents.pairs_in(self.mentions[i], encoder())
                ]
                for i in numbers
            }

        parts = [self.kept(f"encoded-{k}", partial(encode, self.usable[k::10])) for k in range(10)]
        return {i: stretches for part in parts for i, stretches in part.items()}

    def picker(self, fold: int) -> fitting.Weights:
        def make() -> fitting.Weights:
            examples = [
                (
                    self.texts[i].example.source,
                    fitting.pick_example(self.texts[i], self.mentions[i], self.stretches[i]),
                )
                for i in self.labelled(fold)
            ]
            return fitting.train_antecedents(examples, PICKERS if fold == ALL else 1, PICKER_EPOCHS)

        return self.kept(f"antecedents-{fold}", make)

    def picks_by(self, fold: int, numbers: list[int]) -> dict[int, dict]:
        def make() -> dict:
            weights = self.picker(fold)
            found = {
                i: antecedents.pick(self.mentions[i], self.stretches[i], weights) for i in numbers
            }
            return {i: {trust: p.chances for trust, p in own.items()} for i, own in found.items()}

        return {
            i: {trust: antecedents.Picks(self.mentions[i], c) for trust, c in own.items()}
            for i, own in self.kept(f"picks-{fold}-{len(numbers)}", make).items()
        }

    @cached_property
    def picks(self) -> dict[int, dict]:
        folds = [[i for i in self.labelled(ALL) if self.texts[i].fold == f] for f in range(FOLDS)]
        return {i: p for f, own in enumerate(folds) for i, p in self.picks_by(f, own).items()}

    def with_encoder(self, fold: int) -> fitting.Weights:
        def make() -> fitting.Weights:
            examples = [
                (
                    self.texts[i].example.source,
                    fitting.link_example(self.texts[i], self.scenes[i], self.picks[i]),
                )
                for i in self.labelled(fold)
            ]
            return fitting.train_links(examples, MEMBERS, EPOCHS // 2)

        return self.kept(f"encoder-links-{fold}", make)

    def fast(self, fold: int) -> fitting.Weights:
        def make() -> fitting.Weights:
            teacher, picks = self.with_encoder(fold), self.picks_by(fold, self.books)
            texts = {i: self.texts[i] for i in self.labelled(fold)}
            texts |= {
                i: corpus.as_linked(self.texts[i], self.cast(i, teacher, picks[i]))
                for i in self.books
            }
            examples = [
                (t.example.source, fitting.link_example(t, self.scenes[i]))
                for i, t in texts.items()
            ]
            return fitting.train_links(examples, MEMBERS, EPOCHS)

        return self.kept(f"fast-links-{fold}", make)

    def cast(self, i: int, weights: fitting.Weights, picks: dict | None = None) -> Cast:
        text, link = self.texts[i], partial(linker.link, weights=weights, picks=picks)
        return find_characters(text.tokens, PRONOUNS, "", link, self.names[text.fold])

    def cross_validate(self, name: str) -> None:
        totals = defaultdict(Counter)
        for fold in range(FOLDS):
            weights = self.fast(fold) if name == "fast" else self.with_encoder(fold)
            for i, text in enumerate(self.texts):
                if text.fold == fold and text.example.source in _SCORED:
                    picks = None if name == "fast" else self.picks.get(i)
                    totals[text.example.source] += tally(text, self.cast(i, weights, picks))
        for source, counts in totals.items():
            for kind, sets in (
                ("he/she", ["he", "she"]),
                *((s, [s]) for s in ("she", "he", "they")),
            ):
                right, found, true = (
                    sum(counts[s, part] for s in sets) for part in ("right", "predicted", "true")
                )
                f1, recall = 2 * right / max(found + true, 1), right / max(true, 1)
                print(
                    f"{name:8}{source:13}{kind:7} F1 {f1:.3f}, recall {recall:.3f} of {true:,}",
                    flush=True,
                )


def tally(text: Parsed, cast: Cast) -> Counter:
    """Count the links to named characters: true, predicted and right, for each set."""
    example, tokens, counts = text.example, text.tokens, Counter()
    named = {entity for _, _, kind, entity in example.mentions if kind == "PROP"}
    gold = {
        a: (e, PRONOUNS[w])
        for a, b, _, e in example.mentions
        if (w := example.text[a:b].lower()) in PRONOUNS and e in named
    }
    counts.update((name, "true") for _, name in gold.values())
    for character in cast.named:
        votes = Counter(text.entity_at(n.first, n.last, ("PROP",)) for n in character.person.names)
        for i, name, _ in character.pronouns:
            counts[name, "predicted"] += 1
            counts[name, "right"] += gold.get(tokens.start[i]) == (votes.most_common(1)[0][0], name)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only-validate", action="store_true", help="write no weights")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    training = Training(arguments.folder)
    training.cross_validate("encoder")
    training.cross_validate("fast")
    if not arguments.only_validate:
        with_encoder = {"antecedents": training.picker(ALL), "links": training.with_encoder(ALL)}
        fitting.save(network.ENCODER_FILE, **with_encoder)
        fitting.save(network.FILE, links=training.fast(ALL))


if __name__ == "__main__":
    main()
