"""Fit each of the networks."""

import random
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from corpus import Parsed

from biasaudit.text.characters.linker import antecedents, network
from biasaudit.text.characters.linker.antecedents import NAME, PRONOUN, Mentions, Pairs, Picks
from biasaudit.text.characters.linker.doubles import Doubles
from biasaudit.text.characters.linker.features import THEY, Scene
from biasaudit.text.characters.linker.windows import Choices, Window, window_of, with_picks
from biasaudit.text.characters.names import candidates as names
from biasaudit.text.characters.names import finder
from biasaudit.text.characters.names.cast import UNNAMED
from biasaudit.text.characters.speakers.features import Dialogue
from examples import NOBODY

HIDDEN, STATE, MIX = 48, 32, 24
VIEW, VIEW_MIX = 64, 48
PER_EPOCH = {
    "litbank": 70,
    "litbank_they": 15,
    "excerpts": 250,
    "gap": 150,
    "stories": 1200,
    "chapters": 250,
    "demo": 120,
    "demo_they": 120,
    "books": 100,
}
PICKS_PER_EPOCH = PER_EPOCH | {"litbank_they": 25, "excerpts": 150, "gap": 1200, "stories": 700}
DOUBLES_PER_EPOCH = {"litbank": 70, "stories": 300, "scenes": 150, "chapters": 300}
SPEAKERS_PER_EPOCH = {"litbank": 70, "scenes": 200, "chapters": 250}
NAME_IMPORTANCE = {"litbank": 1, "stories": 0.7, "gap": 0.1}
NAME_IMPORTANCE |= dict.fromkeys(["scenes", "long", "chapters"], 1.2)
NARRATOR_IMPORTANCE, NAME_DECAY = 3, 1e-3
BATCH_PRONOUNS = 150
Weights = dict[str, np.ndarray]


def layers(members: int, shapes: dict[str, tuple[int, int]]) -> dict[str, torch.Tensor]:
    weights = {}
    for name, (inputs, outputs) in shapes.items():
        weights[name] = torch.randn(members, inputs, outputs) / max(inputs, 16) ** 0.5
        if name not in ("agreement", "signals"):
            weights[f"{name}_bias"] = torch.zeros(members, 1, outputs)
    return {name: weight.requires_grad_() for name, weight in weights.items()}


def arrays_of(weights: dict[str, torch.Tensor], **inputs: list[str]) -> Weights:
    """The weights for NumPy, beside the names of what they were trained on."""
    arrays = {name: weight.detach().numpy() for name, weight in weights.items()}
    return arrays | {kind: np.array(names) for kind, names in inputs.items()}


def save(file: Path, **models: Weights) -> None:
    """Replace some of the models in a file."""
    with np.load(file) as stored:
        arrays = {key: stored[key] for key in stored if key.partition(".")[0] not in models}
    arrays |= {
        f"{model}.{name}": w.astype(np.float16) if w.dtype.kind == "f" else w
        for model, weights in models.items()
        for name, w in weights.items()
    }
    np.savez_compressed(file, **arrays)


def train_names(texts: list[Parsed], members: int) -> Weights:
    """Each name has two labels: the share of its uses that are a person's, and the narrator's."""
    rows, labels, importance = [], [], []
    for text in texts:
        candidates = names.propose(text.tokens)
        if not candidates or text.example.source not in NAME_IMPORTANCE:
            continue
        features = finder.describe(text.tokens, list(candidates.values()))
        narrator = text.narrator or NOBODY
        for row, uses in zip(
            np.column_stack(list(features.values())), candidates.values(), strict=True
        ):
            entities = [text.entity_at(n.first, n.last, ("PROP",)) for n in uses]
            label = np.mean([entity is not None for entity in entities])
            if text.example.complete or label:
                rows.append(row)
                is_narrators = np.mean([entity == narrator for entity in entities])
                labels.append([label if text.example.complete else 1, is_narrators])
                repeats = len(uses) ** 0.5 if text.example.source == "litbank" else 1
                importance.append([NAME_IMPORTANCE[text.example.source] * repeats])
    x, y, w = (torch.tensor(np.array(a), dtype=torch.float32) for a in (rows, labels, importance))
    weights = layers(members, {"hidden": (x.shape[1], 24), "out": (24, 2)})
    w = w * torch.tensor([1, NARRATOR_IMPORTANCE])
    optimiser = torch.optim.Adam(weights.values(), lr=0.02, weight_decay=NAME_DECAY)
    for _ in range(200):
        optimiser.zero_grad()
        logits = network.name_logits(weights, x)
        losses = torch.nn.functional.binary_cross_entropy_with_logits(
            logits, y.expand_as(logits), reduction="none"
        )
        ((losses * w).sum() / w[:, 0].sum()).backward()
        optimiser.step()
    return arrays_of(weights, features=list(features))


def _epoch(pools: dict[str, list], sizes: dict[str, int], rng: random.Random) -> list:
    items = [
        x for source, pool in pools.items() for x in rng.sample(pool, min(sizes[source], len(pool)))
    ]
    rng.shuffle(items)
    return items


def link_example(
    text: Parsed, scene: Scene, picks: dict[int, Picks] | None = None
) -> tuple[list[Window], torch.Tensor] | None:
    """A text's window, and pronouns x people: which links are right. An empty row is unlabelled.

    With picks, there is a window with the nouns' genders and one without.
    """
    if not len(scene.pronouns) or not scene.cast:
        return None
    window = window_of(scene, 0, len(scene.pronouns))
    entities = np.array(text.entities_of(scene), dtype=object)[window.people]
    is_named = scene.person_features["named"][window.people] > 0
    allowed = np.zeros((len(scene.pronouns), len(entities) + 1), dtype=bool)
    allowed[window.rows, window.columns] = True
    right = np.zeros_like(allowed)
    for row, entity in enumerate(text.referents_of(scene)):
        matches = (entities == entity) & allowed[row, :-1]
        if entity is None or not (text.example.complete or matches.any()):
            continue
        # The encoder can see that "the boy" is Tom, so its links must reach the name. The fast
        # linker leaves that to the doubles. For an unnamed "they", "none" will do.
        if (matches & is_named).any():
            right[row, :-1] = matches & is_named if picks else matches
        else:
            right[row] = [*matches, not matches.any() or scene.sets[row] == THEY]
    windows = [with_picks(window, scene.pronouns, picks[t]) for t in (1, 0)] if picks else [window]
    return _as_tensors(windows, right)


def doubles_example(text: Parsed, doubles: Doubles) -> tuple[list[Choices], torch.Tensor] | None:
    """A text's first run of unnamed people, and unnamed x people: whom each may pick."""
    run, choices = next(doubles.windows(), (None, None))
    if choices is None or not text.example.complete:
        return None
    entities = np.array([text.entity_of(character) for character in doubles.cast], dtype=object)
    is_named = np.array([bool(doubles.cast[c].person.names) for c in choices.people])
    allowed = np.zeros((len(run), len(choices.people) + 1), dtype=bool)
    allowed[choices.rows, choices.columns] = True
    same = (entities[run, None] == entities[choices.people]) & allowed[:, :-1]
    same &= np.not_equal(entities[run, None], None)
    same = np.where((same & is_named).any(axis=1, keepdims=True), same & is_named, same)
    return _as_tensors([choices], np.column_stack([same, ~same.any(axis=1)]))


def speaker_example(text: Parsed, dialogue: Dialogue) -> tuple[list[Choices], torch.Tensor] | None:
    """A text's quotations, and quotations x people: which speakers are right."""
    if not len(dialogue.spans) or not text.example.quotations:
        return None
    choices = dialogue.choices(slice(None))
    entities = [text.entity_of(dialogue.cast[c]) for c in choices.people]
    # Where "the boy" is also Tom, it is Tom who speaks.
    unnamed = [dialogue.cast[c].kind == UNNAMED for c in choices.people]
    named = {entity for entity, lacks in zip(entities, unnamed, strict=True) if not lacks}
    entities = [None if u and e in named else e for e, u in zip(entities, unnamed, strict=True)]
    speakers = [text.speaker_of(first, last) for first, last in dialogue.spans]
    # A speaker who was not found teaches nothing, and LitBank leaves some speech unlabelled.
    is_speech = [
        text.example.source == "litbank" and not text.tokens.at(first - 1).isalpha()
        for first, _ in dialogue.spans
    ]
    right = [
        [*(entity == who for entity in entities), who == NOBODY and not speech]
        for who, speech in zip(speakers, is_speech, strict=True)
    ]
    return _as_tensors([choices], np.array(right))


def _as_tensors(windows: list, right: np.ndarray) -> tuple[list, torch.Tensor] | None:
    names = ("rows", "columns", "features", "agreement", "kernels")
    tensors = [replace(w, **{n: torch.from_numpy(getattr(w, n)) for n in names}) for w in windows]
    return (tensors, torch.from_numpy(right)) if right.any() else None


def train_links(
    examples: list[tuple[str, tuple]], members: int, epochs: int, sizes: dict = PER_EPOCH
) -> Weights:
    """From each text's source, and its `link_example`, `doubles_example` or `speaker_example`."""
    pools = defaultdict(list)
    for source, item in examples:
        if item:
            pools[source].append(item)
    first = pools["litbank"][0][0][0]
    shapes = {
        "pair": (first.features.shape[1], HIDDEN),
        "agreement": (2, HIDDEN),
        "state": (HIDDEN, STATE),
        "first": (STATE, 1),
        "signals": (len(first.kernels) + 2, STATE),
        "mix": (STATE, MIX),
        "out": (MIX, 1),
    }
    weights = layers(members, shapes)
    rng = random.Random(0)
    optimiser = torch.optim.AdamW(weights.values(), weight_decay=0.3)
    for epoch in range(epochs):
        optimiser.param_groups[0]["lr"] = 6e-3 * min(1, 1.6 * (1 - epoch / epochs))
        waiting = 0
        for windows, right in _epoch(pools, sizes, rng):
            # Often without the nouns' genders, since the linker's first round goes without them.
            trusts = rng.random() > 0.3
            window = windows[0 if trusts else -1]
            agreement = window.agreement * trusts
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


def right_picks(text: Parsed, mentions: Mentions) -> tuple[np.ndarray, np.ndarray]:
    """Mentions x slots: the picks that are right, and those that are known to be wrong."""
    scene, complete = mentions.scene, text.example.complete
    of_person = text.entities_of(scene)
    referent = dict(zip(scene.pronouns, text.referents_of(scene), strict=True))
    entities = []
    for at, kind, person, settled in zip(
        mentions.at, mentions.kind, mentions.person, mentions.is_settled, strict=True
    ):
        if kind == PRONOUN:
            entities.append(referent[at])
        else:
            entities.append(
                of_person[person] if settled else text.entity_at(at, at, ("NOM", "PROP"))
            )
    own = np.array(entities, dtype=object)
    known, present = np.not_equal(own, None), mentions.candidates >= 0
    somebody = known & (own != NOBODY)
    same = (own[:, None] == own[mentions.candidates]) & present & somebody[:, None]
    right = np.column_stack([same, ~same.any(axis=1)])
    right[mentions.is_settled | ~(complete | same.any(axis=1))] = False
    told_apart = (
        complete | known[mentions.candidates] | (mentions.kind[mentions.candidates] == NAME)
    )
    return right, np.column_stack([~same & present & told_apart, same.any(axis=1)])


def pick_example(text: Parsed, mentions: Mentions, stretches: list[Pairs]) -> tuple:
    """A text's stretches as one, with the agreement of its pairs and `right_picks`."""
    arrays = [np.concatenate(parts) for parts in list(zip(*stretches, strict=True))[1:]]
    pairs = Pairs(range(len(mentions.at)), *arrays)
    right, wrong = right_picks(text, mentions)
    labelled = right.any(axis=1)[pairs.rows]
    pairs = Pairs(pairs.own, pairs.states, *(array[labelled] for array in pairs[2:]))
    rest = mentions.agreement(pairs.rows, pairs.picks, 1), right, wrong
    importance = np.where(mentions.kind == PRONOUN, 1, 0.5)
    return Pairs(pairs.own, *map(torch.from_numpy, pairs[1:])), *map(
        torch.from_numpy, (*rest, importance)
    )


def train_antecedents(examples: list[tuple[str, tuple]], members: int, epochs: int) -> Weights:
    """From each text's source and `pick_example`."""
    pools = defaultdict(list)
    for source, item in examples:
        pools[source].append(item)
    first = pools["litbank"][0][0]
    states = torch.cat([item[0].states.float() for item in pools["litbank"]])
    mean, scale = states.mean(0), states.std(0)
    shapes = {
        "view": (len(mean), 2 * VIEW),
        "pair": (first.features.shape[1], VIEW),
        "agreement": (2, VIEW),
        "match": (VIEW, VIEW),
        "mix": (VIEW, VIEW_MIX),
        "out": (VIEW_MIX, 1),
        "none": (VIEW, 1),
    }
    weights, rng, dropout = layers(members, shapes), random.Random(0), torch.nn.functional.dropout
    weights["view"].data *= 0.3
    small = [weight for name, weight in weights.items() if name != "view"]
    optimiser = torch.optim.AdamW(
        [{"params": [weights["view"]], "weight_decay": 2}, {"params": small}],
        weight_decay=0.1,
        fused=True,
    )
    for epoch in range(epochs):
        for group, rate in zip(optimiser.param_groups, (3e-4, 3e-3), strict=True):
            group["lr"] = rate * min(1, 1.6 * (1 - epoch / epochs))
        waiting = 0
        for pairs, agreement, right, wrong, importance in _epoch(pools, PICKS_PER_EPOCH, rng):
            views = network.mention_views(
                weights, dropout((pairs.states.float() - mean) / scale, 0.3)
            )
            kept = (torch.rand(members, pairs.features.shape[1], 1) > 0.1) / 0.9
            logs = network.antecedent_logs(
                {**weights, "pair": weights["pair"] * kept},
                dropout(views, 0.2),
                pairs._replace(features=pairs.features.float()),
                agreement * (rng.random() > 0.3),
                antecedents.SLOTS,
                torch,
            )
            labelled = right.any(dim=1)
            good, judged = (
                logs.masked_fill(~these, -1e4).logsumexp(-1) for these in (right, right | wrong)
            )
            (((judged - good) * importance)[:, labelled].sum() / BATCH_PRONOUNS).backward()
            waiting += int(labelled.sum())
            if waiting >= BATCH_PRONOUNS:
                torch.nn.utils.clip_grad_norm_(weights.values(), 2 * members**0.5)
                optimiser.step()
                optimiser.zero_grad()
                waiting = 0
    with torch.no_grad():  # so that the shipped weights take the states as they come
        weights["view"] /= scale[:, None]
        weights["view_bias"] -= mean[None] @ weights["view"]
    return arrays_of(weights)
