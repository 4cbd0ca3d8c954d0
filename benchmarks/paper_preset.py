"""What do a training step and decoding of the `paper` preset cost?

Usage: python benchmarks/paper_preset.py

The model has its full size and 5,000 units, and random weights. Each line compares the preset
with the settings that it replaced. The loader is timed against a pause that stands for a GPU's
step, since on a CPU the model is so slow that any loader would hide behind it.
"""

import tempfile
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path

import torch
from common import DATA
from speechbrain.nnet import losses
from speechbrain.nnet.attention import LocationAwareAttention

import biasaudit as ba
from biasaudit.adapters.audio import read_wave
from biasaudit.adapters.speechbrain import training
from biasaudit.adapters.speechbrain.batches import Batches
from biasaudit.adapters.speechbrain.model import BLANK, Model, padded
from biasaudit.adapters.speechbrain.settings import PRESETS
from biasaudit.speech.normalizers import basic

AFTER = replace(PRESETS["paper"], loaders=1)
BEFORE = replace(AFTER, loaders=0, batch_by_duration=False, ctc_on_candidates=False)
GPU_STEP, STEPS = 0.5, 8  # seconds; and how many are timed
MEAN_SECONDS = 7.4  # of test-clean, which has 5.4 hours in 2,620 utterances


def seconds(work, *arguments, clock=time.process_time) -> float:
    start = clock()
    work(*arguments)
    return clock() - start


def waiting(batches: Batches) -> float:
    """The mean wait for a batch, once the first has come."""
    stream, waits = iter(batches.from_step(0)), []
    for _ in range(STEPS + 1):
        waits.append(seconds(next, stream, clock=time.perf_counter))
        time.sleep(GPU_STEP)
    return sum(waits[1:]) / STEPS


def padding(batches: Batches) -> float:
    sizes = [list(map(len, batch.features)) for batch in islice(batches.from_step(0), STEPS)]
    return 1 - sum(map(sum, sizes)) / sum(max(own) * len(own) for own in sizes)


def ctc_loss(frames: int, tokens: int) -> None:
    odds = torch.randn(AFTER.batch_size, frames, AFTER.vocabulary, requires_grad=True)
    targets, whole = torch.randint(4, 5000, (len(odds), tokens)), torch.ones(len(odds))
    losses.ctc_loss(odds.log_softmax(-1), targets, whole, whole, BLANK).backward()


def decoding(model: Model, batches: list[list[tuple[torch.Tensor, int]]]) -> float:
    """Each batch is searched for as many steps as its longest true transcript has tokens."""
    total = 0.0
    for batch in batches:
        encoded, lengths = padded([frames for frames, _ in batch], "cpu")
        steps, searcher = max(tokens for _, tokens in batch), model.searcher()
        searcher.min_decode_ratio = searcher.max_decode_ratio = (steps + 0.5) / encoded.shape[1]
        total += seconds(searcher, encoded, lengths)
    return total / sum(map(len, batches))


@torch.no_grad()
def compare_decoding(model: Model, corpus) -> None:
    """On the batch of utterances that are nearest to the corpus's mean length."""
    model.eval()
    waves = dict(zip(corpus.reference, map(read_wave, corpus.audio), strict=True))
    nearest = sorted(waves, key=lambda text: abs(len(waves[text]) - 16_000 * MEAN_SECONDS))
    batch = [
        (
            model.encoder(model.features(waves[text])[None])[0],
            len(model.tokenizer.encode(basic(text))) + 1,
        )
        for text in nearest[: AFTER.batch_size]
    ]
    singly = [[one] for one in batch]
    print(f"after: {decoding(model, singly):.2f} s to decode an utterance")
    print(f"after, in one batch as on a GPU: {decoding(model, [batch]):.2f} s")
    model.settings, model.decoder.attn.__class__ = BEFORE, LocationAwareAttention
    print(f"before: {decoding(model, singly):.2f} s")


def main() -> None:
    torch.set_num_threads(1)
    corpus = ba.read_corpus(DATA / "LibriSpeech/test-clean")
    text = ba.read_corpus(DATA / "librispeech_results/test-other/reference.text").reference
    with tempfile.TemporaryDirectory() as folder:
        training._train_tokenizer(list(map(basic, text)), AFTER.vocabulary, Path(folder))
        tokenizer = training._tokenizer(Path(folder))
    many = corpus.sample(6_000, replace=True, random_state=0)  # too many to be kept in memory
    model = Model(AFTER, tokenizer)
    for name, settings in (("before", BEFORE), ("after", AFTER)):
        batches = Batches(settings, tokenizer, many, 0)
        print(f"{name}: waited {waiting(batches):.3f} s a step; {padding(batches):.0%} is padding")
    few = [part[:2] for part in batches[0]]
    step = seconds(lambda: model.loss(*few).backward()) * AFTER.batch_size / 2
    frames = max(map(len, few[0])) // 4
    print(f"model: {step:.0f} s a step on one core, from 2 of its 16 utterances")
    print(f"CTC loss on the CPU: {seconds(ctc_loss, frames, len(few[1][0])):.2f} s a step")
    compare_decoding(model, corpus)


if __name__ == "__main__":
    main()
