import numpy as np
import pandas as pd
import pytest
import soundfile

import biasaudit as ba

pytest.importorskip("speechbrain")
import torch
from speechbrain.decoders import scorer

from biasaudit.adapters.audio import read_wave
from biasaudit.adapters.speechbrain import training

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
    real = training._Batches.__getitem__
    with monkeypatch.context() as patch:
        patch.setattr(
            training._Batches,
            "__getitem__",
            lambda self, step: real(self, step) if step < 5 else 1 / 0,
        )
        with pytest.raises(ZeroDivisionError):
            trainer.run(corpus, corpus, tmp_path / "cut")
    trainer.run(corpus, corpus, tmp_path / "cut")
    assert (tmp_path / "cut/loss.tsv").read_text() == (tmp_path / "whole/loss.tsv").read_text()
    with pytest.raises(ba.InputError, match="other data"):
        trainer.run(corpus[:2], corpus, tmp_path / "cut")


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
