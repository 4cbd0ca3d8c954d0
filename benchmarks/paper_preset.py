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

import biasaudit as ba
from biasaudit.adapters.audio import read_wave
from biasaudit.adapters.speechbrain import training
from biasaudit.adapters.speechbrain.batches import Batches
from biasaudit.adapters.speechbrain.model import BLANK, Model
from biasaudit.adapters.speechbrain.settings import PRESETS
from biasaudit.speech.normalizers import basic

AFTER = replace(PRESETS["paper"], loaders=1)
BEFORE = replace(AFTER, loaders=0, batch_by_duration=False, ctc_on_candidates=False)
GPU_STEP, STEPS = 0.5, 8  # seconds; and how many are timed
MEAN_SECONDS = 7.4  # of test-clean, which has 5.4 hours in 2,620 utterances


def seconds(work, *arguments) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def waiting(batches: Batches) -> float:
    """The mean wait for a batch, once the first has come."""
    stream, waits = iter(batches.from_step(0)), []
    for _ in range(STEPS + 1):
        waits.append(seconds(next, stream))
        time.sleep(GPU_STEP)
    return sum(waits[1:]) / STEPS


def padding(batches: Batches) -> float:
    sizes = [list(map(len, batch.features)) for batch in islice(batches.from_step(0), STEPS)]
    return 1 - sum(map(sum, sizes)) / sum(max(own) * len(own) for own in sizes)


def ctc_loss(frames: int, tokens: int) -> None:
    odds = torch.randn(AFTER.batch_size, frames, AFTER.vocabulary, requires_grad=True)
    targets, whole = torch.randint(4, 5000, (len(odds), tokens)), torch.ones(len(odds))
    losses.ctc_loss(odds.log_softmax(-1), targets, whole, whole, BLANK).backward()


def decoding(model: Model, encoded: torch.Tensor, tokens: int) -> float:
    """A search of as many steps as the true transcript has tokens."""
    searcher = model.searcher()
    searcher.min_decode_ratio = searcher.max_decode_ratio = (tokens + 0.5) / encoded.shape[1]
    return seconds(searcher, encoded, torch.ones(1))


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
    model.eval()
    with torch.no_grad():
        waves = list(map(read_wave, corpus.audio))
        for length in (3, MEAN_SECONDS):
            i = min(range(len(waves)), key=lambda i: abs(len(waves[i]) - 16_000 * length))
            encoded = model.encoder(model.features(waves[i])[None])
            tokens = len(tokenizer.encode(basic(corpus.reference[i]))) + 1
            for name, model.settings in (("before", BEFORE), ("after", AFTER)):
                print(
                    f"{name}: {decoding(model, encoded, tokens):.2f} s to decode {length} s of "
                    f"audio, in {tokens} steps over {tokenizer.vocab_size():,} units"
                )


if __name__ == "__main__":
    main()
