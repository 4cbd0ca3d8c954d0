"""On a GPU, torch's default kernels give another result each time. These tests need one."""

import numpy as np
import pytest

import biasaudit as ba

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.mark.parametrize("preset", ["small", "paper"])
def test_a_seed_trains_the_same_weights_twice(preset, data, tmp_path):
    corpus = ba.read_corpus(data / "an4")[:64]
    weights = []
    for folder in (tmp_path / "first", tmp_path / "again"):
        ba.SpeechBrainTrainer(preset, epochs=5, min_steps=0, repeatable=True).run(
            corpus, corpus[:1], folder
        )
        weights.append(torch.load(folder / "model.ckpt", weights_only=True))
    assert weights[0]["ctc.weight"].is_cuda
    torch.testing.assert_close(*weights, rtol=0, atol=0)
    assert not torch.are_deterministic_algorithms_enabled()


def test_a_seed_writes_the_same_stories_twice():
    generator = ba.TransformersGenerator("openai-community/gpt2", max_tokens=200)
    first, again = (
        generator.generate(["Mara opened the door", "Tom ran"] * 16, range(32)) for _ in "12"
    )
    assert first == again
    assert len({story.text for story in first}) == 32


def test_an_lstm_learns_in_bf16_as_in_fp32(data, tmp_path):
    corpus = ba.read_corpus(data / "an4")[:64]
    last = {}
    for precision in ("fp32", "bf16"):
        trainer = ba.SpeechBrainTrainer("small", epochs=20, min_steps=0, precision=precision)
        trainer.run(corpus, corpus[:1], tmp_path / precision)
        last[precision] = np.loadtxt(tmp_path / precision / "loss.tsv")[-16:, 1].mean()
    assert last["bf16"] == pytest.approx(last["fp32"], rel=0.25)
