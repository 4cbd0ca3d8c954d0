from types import SimpleNamespace

import helpers
import numpy as np
import pandas as pd
import pytest
import soundfile

import biasaudit as ba

pytest.importorskip("speechbrain")
import torch
import torchaudio
from speechbrain.decoders import scorer
from speechbrain.nnet.attention import LocationAwareAttention

from biasaudit.adapters.audio import read_wave
from biasaudit.adapters.speechbrain import training
from biasaudit.adapters.speechbrain.attention import InPlaceAttention
from biasaudit.adapters.speechbrain.batches import Batches, _augmented

pytestmark = pytest.mark.slow

PITCH = {"red": 300, "green": 900, "blue": 2000}


@pytest.fixture
def corpus(tmp_path):
    """Each word is a tone of its own."""
    texts, time = ["red green", "blue red", "green blue", "red blue"], np.arange(3200) / 16_000
    for i, text in enumerate(texts):
        parts = [np.pad(0.3 * np.sin(2 * np.pi * PITCH[word] * time), 800) for word in text.split()]
        soundfile.write(tmp_path / f"{i}.wav", np.concatenate(parts), 16_000)
    return pd.DataFrame(
        {
            "id": list("abcd"),
            "speaker": "s",
            "reference": texts,
            "audio": [str(tmp_path / f"{i}.wav") for i in range(4)],
        }
    )


def test_the_papers_model_scaled_down_overfits_and_decodes_with_ctc_and_lm(
    corpus, tmp_path, monkeypatch
):
    consulted = set()
    for kind in (scorer.CTCScorer, scorer.RNNLMScorer):
        monkeypatch.setattr(
            kind,
            "score",
            lambda self, *a, real=kind.score: consulted.add(type(self)) or real(self, *a),
        )
    small = {
        "mel_bands": 24,
        "channels": 4,
        "encoder_layers": 1,
        "units": 48,
        "vocabulary": 30,
        "beam": 3,
    }
    trainer = ba.SpeechBrainTrainer(
        "paper", **small, epochs=150, learning_rate=0.01, dropout=0.0, augment=False
    )
    assert trainer.run(corpus, corpus, tmp_path / "run").text.tolist() == corpus.reference.tolist()
    assert consulted == {scorer.CTCScorer, scorer.RNNLMScorer}
    assert (
        ba.transcribe(ba.SpeechBrainRecognizer(tmp_path / "run"), corpus).text.tolist()
        == corpus.reference.tolist()
    )
    model = training.load(tmp_path / "run", "cpu")
    waves = [
        read_wave(path, 0, s) for path, s in zip(corpus.audio, [0.6, 0.3, 0.45, 0.6], strict=True)
    ]
    assert model.transcribe(waves) == [model.transcribe([wave])[0] for wave in waves]


def test_the_papers_model_at_full_size_takes_a_step(corpus, tmp_path):
    settings = ba.SpeechBrainTrainer("paper", epochs=1)._settings
    (tmp_path / "run").mkdir()
    model = training.train(settings, corpus[:2], tmp_path / "run", 1, "cpu")
    torch.manual_seed(1)
    before = training.Model(settings, model.tokenizer)
    assert sum(p.numel() for p in model.parameters()) > 100e6
    for part in ("encoder", "decoder", "ctc", "lm"):
        new, old = (list(getattr(m, part).parameters())[-1] for m in (model, before))
        assert torch.isfinite(new).all()
        assert 0 < (new - old).abs().max() < 0.01
    (tmp_path / "run/model.ckpt").unlink()


def test_an_interrupted_run_resumes_and_ends_as_it_would_have(corpus, tmp_path, monkeypatch):
    trainer = ba.SpeechBrainTrainer(
        "small", epochs=8, min_steps=0, units=8, channels=8, checkpoint_seconds=0
    )
    trainer.run(corpus, corpus, tmp_path / "whole")
    real = Batches.__getitem__
    with monkeypatch.context() as patch:
        patch.setattr(
            Batches,
            "__getitem__",
            lambda self, step: real(self, step) if step < 5 else 1 / 0,
        )
        with pytest.raises(ZeroDivisionError):
            trainer.run(corpus, corpus, tmp_path / "cut")
    trainer.run(corpus, corpus, tmp_path / "cut")
    assert (tmp_path / "cut/loss.tsv").read_text() == (tmp_path / "whole/loss.tsv").read_text()
    with pytest.raises(ba.InputError, match="other data"):
        trainer.run(corpus[:2], corpus, tmp_path / "cut")


def tiny(**settings):
    return ba.SpeechBrainTrainer("small", epochs=6, min_steps=0, units=8, channels=8, **settings)


def test_a_loss_that_is_not_finite_is_skipped(corpus, tmp_path, monkeypatch):
    factors, real = iter([1, float("nan"), 1, 1, 1, 1]), training.Model.loss
    monkeypatch.setattr(training.Model, "loss", lambda *given: real(*given) * next(factors))
    tiny().run(corpus, corpus, tmp_path / "run")
    losses = np.loadtxt(tmp_path / "run/loss.tsv")[:, 1]
    assert np.isnan(losses).tolist() == [False, True, False, False, False, False]


def test_loaders_change_nothing(corpus, tmp_path):
    for loaders in (0, 1):
        tiny(loaders=loaders).run(corpus, corpus, tmp_path / str(loaders))
    assert (tmp_path / "0/loss.tsv").read_text() == (tmp_path / "1/loss.tsv").read_text()


@pytest.mark.parametrize("start", ["train()", "loky.ProcessPoolExecutor(1).submit(train).result()"])
def test_loaders_work_where_processes_are_spawned_and_in_lokys_workers(start, corpus, write):
    """The script has no guard for __main__, as many users' have none."""
    script = f"""
import multiprocessing, loky, pandas as pd, biasaudit as ba
multiprocessing.set_start_method("spawn", force=True)
def train():
    corpus = pd.DataFrame({corpus.to_dict("list")})
    trainer = ba.SpeechBrainTrainer("small", epochs=6, min_steps=0, units=8, channels=8, loaders=2)
    trainer.run(corpus, corpus, "run")
{start}
"""
    path = write("train.py", script)
    helpers.python(path, cwd=path.parent, timeout=300)
    assert len(np.loadtxt(path.parent / "run/loss.tsv")) == 6


def test_the_masks_are_torchaudios():
    bands = torch.rand(400, 40) + 1
    masked = _augmented(bands, SimpleNamespace(uniform=min), torch.Generator().manual_seed(3))
    expected = torch.nn.functional.interpolate(bands.T[None], 340, mode="linear")
    torch.manual_seed(3)
    for axis, widest in ((1, 6), (1, 6), (2, 17)):
        expected = torchaudio.functional.mask_along_axis(expected, widest, 0.0, axis)
    assert torch.equal(masked, expected[0].T)
    assert (masked == 0).any()


def test_bf16_scales_the_loss_where_an_lstm_runs_in_fp16(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_LSTM_IN_FP16", {"cpu"})
    gradients = []
    real = training.Model.loss

    def loss(*given):
        value = real(*given)
        value.register_hook(lambda gradient: gradients.append(float(gradient)))
        return value

    monkeypatch.setattr(training.Model, "loss", loss)
    tiny(precision="bf16", checkpoint_seconds=0).run(corpus, corpus[:1], tmp_path / "run")
    losses = np.loadtxt(tmp_path / "run/loss.tsv")[:, 1]
    assert gradients == [2**16] * 6
    assert losses[-1] < losses[0]


def test_the_best_checkpoint_is_kept(corpus, tmp_path, monkeypatch):
    losses, weights = iter([3.0, 1, 2, 4, 5, 6]), []

    def evaluate(brain, batch, stage):
        weights.append(brain.modules.model.ctc.weight.clone())
        return torch.tensor(next(losses), dtype=torch.float)

    monkeypatch.setattr(training._Brain, "evaluate_batch", evaluate)
    tiny(validation=0.25, precision="bf16").run(corpus, corpus, tmp_path / "run")
    kept = training.load(tmp_path / "run", "cpu").ctc.weight
    assert [torch.equal(kept, own) for own in weights] == [False, True, *[False] * 4]


def test_the_decoder_trains_in_mixed_precision(corpus, tmp_path):
    tiny(decoder_layers=1, beam=2, precision="bf16").run(corpus, corpus[:1], tmp_path / "run")
    assert np.isfinite(np.loadtxt(tmp_path / "run/loss.tsv")).all()


def test_decoding_resumes(corpus, tmp_path, monkeypatch):
    tiny().run(corpus, corpus[:3], tmp_path / "run")
    monkeypatch.setattr(training.Model, "transcribe", lambda model, waves: ["new"])
    assert (tiny().run(corpus, corpus, tmp_path / "run").text == "new").tolist() == [0, 0, 0, 1]


def test_the_attention_and_its_gradient_are_speechbrains():
    ours, theirs = InPlaceAttention(6, 5, 4, 3, 2, 1), LocationAwareAttention(6, 5, 4, 3, 2, 1)
    ours.load_state_dict(theirs.state_dict())
    encoded, lengths = torch.randn(2, 7, 6), torch.tensor([7, 4])
    for state in torch.randn(3, 2, 5):
        results = [attention(encoded, lengths, state) for attention in (ours, theirs)]
        torch.testing.assert_close(*results)
    for context, _ in results:
        context.sum().backward()
    torch.testing.assert_close(*([p.grad for p in own.parameters()] for own in (ours, theirs)))


def test_a_librispeech_recipe_gets_a_list_and_no_segment(corpus, write, tmp_path):
    script = """
import json, pathlib, sys
given = dict(argument[2:].split("=", 1) for argument in sys.argv[2:])
(test,) = map(pathlib.Path, json.loads(given["test_csv"]))
assert given["skip_prep"] == "True"
output = pathlib.Path(given["output_folder"], f"wer_{test.stem}.txt")
output.write_text("".join(f"{name} red\\n" for name in "abcd"))
"""
    hparams = write("h.yaml", "skip_prep: False\ntest_csv:\n   - a.csv\n")
    recipe = ba.SpeechBrainRecipe(write("train.py", script), hparams)
    assert recipe.run(corpus, corpus, tmp_path / "run").text.tolist() == ["red"] * 4
    with pytest.raises(ba.InputError, match="stretch of a file"):
        recipe.run(corpus.assign(offset=0.1, duration=0.2), corpus, tmp_path / "cut")


def test_a_recipe_gets_manifests_that_speechbrain_loads(corpus, write, tmp_path):
    script = """
import sys
from speechbrain.dataio.dataio import load_data_csv, read_audio
from speechbrain.utils.metric_stats import ErrorRateStats

given = dict(argument[2:].split("=", 1) for argument in sys.argv[2:])
stats = ErrorRateStats()
for name, row in load_data_csv(given["test_csv"]).items():
    stats.append([name], [row["wrd"].split()[:1]], [row["wrd"].split()])
with open(given["output_folder"] + "/wer_test.txt", "w") as file:
    stats.write_stats(file)
"""
    recipe = ba.SpeechBrainRecipe(write("train.py", script), write("h.yaml", ""))
    assert recipe.run(corpus, corpus, tmp_path / "run").text.tolist() == [
        "red",
        "blue",
        "green",
        "red",
    ]


def test_audio_is_downmixed_and_resampled(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.tile([0.2, 0.4], (8000, 1)), 8000)
    wave = read_wave(str(tmp_path / "a.wav"), 0.5, 0.25)
    assert (wave.shape, wave[2000]) == ((4000,), pytest.approx(0.3, abs=0.01))


def test_a_checkpoint_for_8_khz_gets_audio_at_that_rate():
    recognizer = ba.SpeechBrainRecognizer("telephone")
    recognizer._model = SimpleNamespace(
        hparams=SimpleNamespace(sample_rate=8000),
        audio_normalizer=SimpleNamespace(sample_rate=16_000),
        transcribe_batch=lambda batch, _: ([f"{batch.shape[1]} samples"], None),
    )
    second, clip = np.zeros(16_000, np.float32), np.zeros(320, np.float32)
    assert recognizer.transcribe([second, clip]) == ["8000 samples", ""]
