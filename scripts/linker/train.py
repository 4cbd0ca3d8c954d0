"""Train the name finder and the pronoun linker, or cross-validate them.

Usage: python scripts/linker/train.py [--folds 3]        (needs torch, and the coref data)

The texts are LitBank's train split, GAP, and the stories beside this script. With --folds, each
part of them is scored by models trained on the rest, and no weights are written.
"""

import argparse
import random
import zlib
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import stories
import torch

import examples
from biasaudit.text.characters import aliases, name_finder, names, network, pronouns
from biasaudit.text.characters.cast import gather_cast
from biasaudit.text.characters.features import Scene
from biasaudit.text.characters.parsing import Parser, Tokens
from biasaudit.text.characters.story import find_characters
from biasaudit.text.characters.windows import Window, window_of
from biasaudit.text.pipelines import SMALL
from examples import NOBODY, Example

PRONOUNS = pronouns.pronoun_table({})
TELLINGS = 16
HIDDEN, STATE, MIX = 48, 32, 24
PER_EPOCH = {"litbank": 70, "litbank_they": 12, "excerpts": 250, "gap": 150, "stories": 1800}
BATCH_PRONOUNS = 150


@dataclass
class Parsed:
    example: Example
    tokens: Tokens

    def entity_at(self, first: int, last: int, kinds: tuple[str, ...]) -> str | None:
        """The entity of the shortest labelled mention that these tokens head."""
        tokens = self.tokens
        start, end = tokens.start[first], tokens.end[last]
        hits = [m for m in self.example.mentions if m[2] in kinds and m[0] < end and start < m[1]]
        a, b, kind, entity = min(hits, key=lambda m: m[1] - m[0], default=(0, 0, "", None))
        above = tokens.start[tokens.head[last]]
        inner = a <= above < b and tokens.head[last] != last and not start <= above < end
        return None if inner and (kind == "NOM" or tokens.dep[last] == "pobj") else entity


def load() -> list[Parsed]:
    rng, novels = random.Random(0), examples.litbank()
    they = [examples.with_singular_they(novel, rng) for novel in novels]
    parser = Parser(SMALL, pronouns.stand_ins({}))
    texts = [
        *novels,
        *(piece for novel in novels for piece in examples.excerpts(novel)),
        *filter(None, they),
        *examples.gap(),
        *stories.dealt(TELLINGS),
    ]
    return [Parsed(example, parser.parse(example.text)) for example in texts]


def layers(members: int, shapes: dict[str, tuple[int, int]]) -> dict[str, torch.Tensor]:
    weights = {}
    for name, (inputs, outputs) in shapes.items():
        weights[name] = torch.randn(members, inputs, outputs) / max(inputs, 16) ** 0.5
        if name not in ("agreement", "signals"):
            weights[f"{name}_bias"] = torch.zeros(members, 1, outputs)
    return {name: weight.requires_grad_() for name, weight in weights.items()}


def arrays_of(weights: dict[str, torch.Tensor], **inputs: list[str]) -> dict[str, np.ndarray]:
    """The weights for NumPy, beside the names of what they were trained on."""
    arrays = {name: weight.detach().numpy() for name, weight in weights.items()}
    return arrays | {kind: np.array(names) for kind, names in inputs.items()}


def train_names(texts: list[Parsed], members: int) -> dict[str, np.ndarray]:
    rows, labels, importance = [], [], []
    for text in texts:
        candidates = names.propose(text.tokens)
        if not candidates or text.example.source in ("litbank_they", "excerpts"):
            continue
        features = name_finder.describe(text.tokens, candidates)
        for row, uses in zip(
            np.column_stack(list(features.values())), candidates.values(), strict=True
        ):
            label = np.mean([text.entity_at(n.first, n.last, ("PROP",)) is not None for n in uses])
            if text.example.complete or label:
                rows.append(row)
                labels.append(label if text.example.complete else 1)
                importance.append(
                    {"litbank": len(uses) ** 0.5, "stories": 0.5, "gap": 0.05}[text.example.source]
                )
    x, y, w = (torch.tensor(np.array(a), dtype=torch.float32) for a in (rows, labels, importance))
    weights = layers(members, {"hidden": (x.shape[1], 16), "out": (16, 1)})
    optimiser = torch.optim.Adam(weights.values(), lr=0.02, weight_decay=5e-4)
    for _ in range(300):
        optimiser.zero_grad()
        logits = network.name_logits(weights, x)
        losses = torch.nn.functional.binary_cross_entropy_with_logits(
            logits, y.expand_as(logits), reduction="none"
        )
        ((losses * w).sum() / w.sum()).backward()
        optimiser.step()
    return arrays_of(weights, features=list(features))


def link_example(text: Parsed, name_weights: network.Weights) -> tuple[Window, torch.Tensor] | None:
    """A text's window, and pronouns x people: which links are right. An empty row is unlabelled."""
    found = name_finder.find_names(text.tokens, (), name_weights)
    scene = Scene(
        text.tokens, gather_cast(text.tokens, aliases.group_names(text.tokens, found)), PRONOUNS
    )
    if not len(scene.pronouns) or not scene.cast:
        return None
    window = window_of(scene, 0, len(scene.pronouns))
    entities = []
    for person in (scene.cast[p] for p in window.people):
        votes = [text.entity_at(n.first, n.last, ("PROP", "NOM")) for n in person.names]
        votes = votes or [text.entity_at(i, i, ("NOM", "PROP")) for i in person.nouns]
        entities.append(Counter(filter(None, votes)).most_common(1)[0][0] if any(votes) else None)
    is_named = np.array([bool(scene.cast[p].names) for p in window.people], dtype=bool)
    allowed = np.zeros((len(scene.pronouns), len(entities) + 1), dtype=bool)
    allowed[window.rows, window.columns] = True
    gold = {a: entity for a, _, kind, entity in text.example.mentions if kind == "PRON"}
    singular = {
        entity
        for a, b, _, entity in text.example.mentions
        if text.example.text[a:b].lower() in ("he", "she", "his", "her", "him")
    }
    right = np.zeros_like(allowed)
    for row, i in enumerate(scene.pronouns):
        entity = gold.get(text.tokens.start[i], NOBODY if text.example.complete else None)
        plural = (
            scene.sets[row] == 2
            and text.example.source in ("litbank", "excerpts")
            and entity not in singular
        )
        matches = (
            np.array([e == entity and not plural for e in entities], dtype=bool) & allowed[row, :-1]
        )
        if entity is None or not (text.example.complete or matches.any()):
            continue
        # Only a link to the name counts, where there is one; and for the unnamed, "none" will do.
        by_name = (matches & is_named).any()
        right[row] = [
            *(matches & is_named if by_name else matches),
            not by_name and not (matches.any() and scene.sets[row] < 2),
        ]
    tensors = {
        name: torch.from_numpy(getattr(window, name))
        for name in ("rows", "columns", "features", "agreement", "kernels")
    }
    return (replace(window, **tensors), torch.from_numpy(right)) if right.any() else None


def train_links(
    texts: list[Parsed], name_weights: network.Weights, members: int, epochs: int
) -> dict[str, np.ndarray]:
    pools = defaultdict(list)
    for text in texts:
        if item := link_example(text, name_weights):
            pools[text.example.source].append(item)
    first = pools["litbank"][0][0]
    shapes = {
        "pair": (first.features.shape[1], HIDDEN),
        "agreement": (2, HIDDEN),
        "state": (HIDDEN, STATE),
        "first": (STATE, 1),
        "signals": (len(first.kernels) + 2, STATE),
        "mix": (STATE, MIX),
        "out": (MIX, 1),
    }
    weights, rng = layers(members, shapes), random.Random(0)
    optimiser = torch.optim.AdamW(weights.values(), weight_decay=0.3)
    for epoch in range(epochs):
        optimiser.param_groups[0]["lr"] = 6e-3 * min(1, 1.6 * (1 - epoch / epochs))
        items = [
            item
            for source, n in PER_EPOCH.items()
            for item in rng.sample(pools[source], min(n, len(pools[source])))
        ]
        rng.shuffle(items)
        waiting = 0
        for window, right in items:
            # Often without the nouns' genders, since the linker's first round goes without them.
            agreement = window.agreement * (torch.rand(members, 1, 1) > 0.3)
            kept = torch.rand(members, 1, window.features.shape[1]) > 0.2
            thinned = {**weights, "pair": weights["pair"] * kept.swapaxes(1, 2)}
            passes = network.link_passes(thinned, window, agreement, 0, torch)
            labelled = right.any(dim=1)
            losses = [
                -((links * right).sum(-1)[:, labelled] + 1e-3).log().sum() for links in passes
            ]
            ((losses[-1] + 0.2 * sum(losses[:-1])) / BATCH_PRONOUNS).backward()
            waiting += int(labelled.sum())
            if waiting >= BATCH_PRONOUNS:
                torch.nn.utils.clip_grad_norm_(weights.values(), 2 * members**0.5)
                optimiser.step()
                optimiser.zero_grad()
                waiting = 0
    return arrays_of(weights, features=first.feature_names, kernels=first.kernel_names)


def train(texts: list[Parsed], members: int, epochs: int) -> dict[str, network.Weights]:
    torch.manual_seed(0)
    name_weights = train_names(texts, members)
    return {"names": name_weights, "links": train_links(texts, name_weights, members, epochs)}


def tally(text: Parsed, weights: dict[str, network.Weights]) -> Counter:
    """Count the links to named characters: true, predicted and right, for he/she and for they."""
    example, tokens, counts = text.example, text.tokens, Counter()
    named = {entity for _, _, kind, entity in example.mentions if kind == "PROP"}
    gold = {
        a: (e, PRONOUNS[w])
        for a, b, _, e in example.mentions
        if (w := example.text[a:b].lower()) in PRONOUNS and e in named
    }
    counts.update(("they" if name == "they" else "he/she", "true") for _, name in gold.values())
    for character in find_characters(tokens, PRONOUNS, weights=weights):
        votes = Counter(text.entity_at(n.first, n.last, ("PROP",)) for n in character.person.names)
        for i, name, _ in character.pronouns:
            kind = "they" if name == "they" else "he/she"
            counts[kind, "predicted"] += 1
            counts[kind, "right"] += gold.get(tokens.start[i]) == (votes.most_common(1)[0][0], name)
    return counts


def cross_validate(texts: list[Parsed], folds: int, fit) -> None:
    totals = defaultdict(Counter)
    for fold in range(folds):
        held = [zlib.crc32(text.example.key.encode()) % folds == fold for text in texts]
        weights = fit([text for text, out in zip(texts, held, strict=True) if not out])
        for text, out in zip(texts, held, strict=True):
            if out and text.example.source not in ("gap", "excerpts"):
                totals[text.example.source] += tally(text, weights)
    for source, counts in totals.items():
        for kind in ("he/she", "they"):
            right, predicted, true = (counts[kind, part] for part in ("right", "predicted", "true"))
            print(
                f"{source:13}{kind:7} F1 {2 * right / max(predicted + true, 1):.3f}  ({right} "
                f"right, {predicted} predicted, {true} true)"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folds", type=int)
    parser.add_argument("--members", type=int, default=6)
    parser.add_argument("--epochs", type=int, default=12)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    fit = partial(train, members=arguments.members, epochs=arguments.epochs)
    if arguments.folds:
        cross_validate(load(), arguments.folds, fit)
        return
    models = fit(load())
    arrays = {
        f"{model}.{name}": w.astype(np.float16) if w.dtype.kind == "f" else w
        for model in models
        for name, w in models[model].items()
    }
    np.savez_compressed(network.FILE, **arrays)


if __name__ == "__main__":
    main()
