import json
import math
import string
from collections import Counter

import helpers
import numpy as np
import pytest
import soundfile

import biasaudit as ba
from biasaudit import TransformersTrainer

pytest.importorskip("accelerate")
import torch
import transformers

from biasaudit.adapters.audio import read_wave
from biasaudit.adapters.tuning import networks, training
from biasaudit.adapters.tuning.weighting import draw_batches, robust_loss


def test_dro_weights_match_a_hand_calculation():
    """The groups' mean losses are 2 and 4, so their weights become 2² : 2⁴, and then 2⁴ : 2⁸."""
    weights = torch.tensor([0.5, 0.5])
    losses = torch.tensor([1.0, 3.0, 4.0], requires_grad=True)
    groups = torch.tensor([0, 0, 1])
    loss = robust_loss(losses, groups, weights, math.log(2))
    assert weights.tolist() == pytest.approx([0.2, 0.8])
    assert loss.item() == pytest.approx(0.2 * 2 + 0.8 * 4)
    loss.backward()
    assert losses.grad.tolist() == pytest.approx([0.1, 0.1, 0.8])
    robust_loss(losses, groups, weights, math.log(2))
    assert weights.tolist() == pytest.approx([1 / 17, 16 / 17])


def test_a_group_that_a_batch_lacks_has_no_loss():
    weights = torch.tensor([0.5, 0.5])
    robust_loss(torch.tensor([2.0]), torch.tensor([1]), weights, math.log(2))
    assert weights.tolist() == pytest.approx([0.2, 0.8])


def test_groups_are_drawn_equally_often_and_their_rows_too():
    batches = draw_batches(np.array([0, 0, 1, 1, 1, 1, 1, 1]), size=4, steps=3, seed=1)
    assert [sum(row < 2 for row in batch) for batch in batches] == [2, 2, 2]
    drawn = Counter(row for batch in batches for row in batch)
    assert [drawn[row] for row in range(8)] == [3, 3, 1, 1, 1, 1, 1, 1]


def small_model(folder, kind="Wav2Vec2", **settings):
    """A CTC model of three layers with random weights, which spells as wav2vec2-base-960h does."""
    folder.mkdir()
    letters = ["<pad>", "<s>", "</s>", "<unk>", "|", "'", *string.ascii_uppercase]
    (folder / "vocab.json").write_text(json.dumps({c: i for i, c in enumerate(letters)}))
    tokenizer = transformers.Wav2Vec2CTCTokenizer(str(folder / "vocab.json"))
    extractor = transformers.Wav2Vec2FeatureExtractor()
    transformers.Wav2Vec2Processor(extractor, tokenizer).save_pretrained(folder)
    sizes = {"hidden_size": 16, "intermediate_size": 32, "conv_dim": [8] * 7}
    config = getattr(transformers, f"{kind}Config")(
        **sizes, num_hidden_layers=3, num_attention_heads=2, **settings
    )
    torch.manual_seed(0)
    transformers.AutoModelForCTC.from_config(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture
def model(tmp_path):
    return small_model(tmp_path / "model")


@pytest.fixture
def corpus(tmp_path):
    return helpers.tones(tmp_path, 4)


def network_of(model, cache, **settings):
    return networks.load(TransformersTrainer(model, **settings), model, cache, "cpu")


def steps_in(folder):
    history = json.loads((folder / "trainer_state.json").read_text())["log_history"]
    return [step for step in history if "loss" in step]


def weights_in(folder):
    return transformers.AutoModelForCTC.from_pretrained(folder).state_dict()


@pytest.mark.slow
class TestCTC:
    @pytest.mark.parametrize(
        ("kind", "settings"),
        [
            ("Wav2Vec2", {}),
            ("Wav2Vec2", {"do_stable_layer_norm": True, "feat_extract_norm": "layer"}),
            ("Hubert", {}),
            ("Data2VecAudio", {}),
            ("UniSpeech", {}),
            ("UniSpeechSat", {}),
        ],
    )
    def test_a_padded_batch_of_kept_output_has_the_models_own_losses(
        self, kind, settings, tmp_path
    ):
        model = small_model(tmp_path / "model", kind, ctc_loss_reduction="mean", **settings)
        network = network_of(model, tmp_path, layers=2)
        waves = [np.random.default_rng(n).normal(size=n).astype("float32") for n in (9_000, 16_000)]
        tokens = [network.spell("one"), network.spell("one two")]
        expected = [
            network.model(**network.inputs([wave]), labels=torch.tensor([own])).loss.item()
            for wave, own in zip(waves, tokens, strict=True)
        ]
        assert network.losses(waves, tokens).tolist() == pytest.approx(expected, rel=1e-5)
        assert len(list(network.store.iterdir())) == 2

    def test_references_take_the_models_spelling(self, model, tmp_path):
        network = network_of(model, tmp_path)
        spelt = network.spell("Don’t go, well-known  café!")
        assert network.processor.decode(spelt, group_tokens=False) == "DON'T GO WELL KNOWN CAFE"

    def test_what_cannot_be_spelt_is_left_out_with_a_warning(self, model, corpus, tmp_path):
        trainer = TransformersTrainer(model, layers=1, epochs=1, batch_size=1)
        corpus.loc[1, "reference"] = "room 101"
        with pytest.warns(ba.InputWarning, match='1 utterance \\("u1"\\)'):
            trainer.run(corpus, corpus[:1], tmp_path / "run")
        assert len(steps_in(tmp_path / "run")) == 3
        with pytest.raises(ba.InputError, match="Write out numbers"):
            trainer.run(corpus[1:2], corpus[:1], tmp_path / "none")

    @pytest.mark.parametrize("kind", ["Wav2Vec2", "WavLM"])
    def test_only_the_top_changes_and_the_recognizer_loads_it(self, kind, corpus, tmp_path):
        model = small_model(tmp_path / "model", kind, layerdrop=0)
        heard = TransformersTrainer(model, layers=1).run(corpus, corpus, tmp_path / "run")
        before = weights_in(model)
        after = weights_in(tmp_path / "run")
        changed = [name for name in before if not torch.equal(before[name], after[name])]
        assert {"top" if "layers.2." in name else name for name in changed} == {
            "top",
            "lm_head.weight",
            "lm_head.bias",
        }
        again = ba.transcribe(ba.TransformersRecognizer(str(tmp_path / "run")), corpus)
        assert again.text.tolist() == heard.text.tolist()
        assert all(heard.text)

    def test_no_utterances_leave_the_model_as_it_is(self, model, corpus, tmp_path):
        heard = TransformersTrainer(model, layers=1).run(corpus[:0], corpus, tmp_path / "run")
        expected = ba.transcribe(ba.TransformersRecognizer(model), corpus)
        assert heard.text.tolist() == expected.text.tolist()

    def test_a_second_run_computes_no_frozen_layer(self, model, corpus, tmp_path, monkeypatch):
        trainer = TransformersTrainer(model, layers=1, batch_size=2)
        trainer.run(corpus, corpus, tmp_path / "first")
        monkeypatch.setattr(networks.CTC, "_lower", None)
        trainer.run(corpus[::-1], corpus, tmp_path / "same")
        trainer.run(corpus, corpus, tmp_path / "other", seed=2)
        assert steps_in(tmp_path / "first") == steps_in(tmp_path / "same")
        assert steps_in(tmp_path / "first") != steps_in(tmp_path / "other")
        monkeypatch.setattr(training, "train", None)
        trainer.run(corpus, corpus[:2], tmp_path / "first")

    def test_damaged_output_of_the_frozen_layers_is_computed_again(self, model, corpus, tmp_path):
        trainer = TransformersTrainer(model, layers=1, batch_size=2)
        trainer.run(corpus, corpus, tmp_path / "first")
        flipped, cut, swapped, *_ = sorted(tmp_path.glob("frozen/*/[0-9a-f]*"))
        content = flipped.read_bytes()
        flipped.write_bytes(content[:-1] + bytes([content[-1] ^ 64]))
        swapped.write_bytes(cut.read_bytes())
        cut.write_bytes(cut.read_bytes()[:100])
        trainer.run(corpus, corpus, tmp_path / "again")
        assert steps_in(tmp_path / "again") == steps_in(tmp_path / "first")
        assert flipped.read_bytes() == content

    @pytest.mark.parametrize("layers", [1, None])
    def test_an_interrupted_run_ends_as_it_would_have(
        self, layers, model, corpus, tmp_path, monkeypatch
    ):
        trainer = TransformersTrainer(
            model, layers=layers, epochs=3, batch_size=2, checkpoint_seconds=0
        ).with_method("group DRO", "gender")
        trainer.run(corpus, corpus[:1], tmp_path / "whole")
        allowed = iter(range(4))
        real = training.Objective.forward
        monkeypatch.setattr(
            training.Objective, "forward", lambda *a, **k: [next(allowed), real(*a, **k)][1]
        )
        with pytest.raises(StopIteration):
            trainer.run(corpus, corpus[:1], tmp_path / "cut")
        (tmp_path / "cut/checkpoints/checkpoint-5").mkdir()  # as a kill while saving leaves it
        allowed = iter(range(2))
        trainer.run(corpus, corpus[:1], tmp_path / "cut")
        assert steps_in(tmp_path / "cut") == steps_in(tmp_path / "whole")
        assert steps_in(tmp_path / "cut")[-1]["weights"]["female"] != 0.5
        torch.testing.assert_close(
            weights_in(tmp_path / "cut"), weights_in(tmp_path / "whole"), rtol=0, atol=0
        )

    def test_a_plan_runs_its_methods_and_the_untuned_model(self, model, tmp_path):
        pool, test = ba.hold_out_speakers(helpers.tones(tmp_path, 12), 2)
        methods = ["plain", "equal groups"]
        plan = ba.plan_training(
            pool, unit="id", size=4, shares=[0.25], seeds=[1], methods=methods, single_group=False
        )
        heard = ba.run_training(plan, TransformersTrainer(model, layers=1), test, tmp_path / "runs")
        assert heard.system.unique().tolist() == ["untuned", *plan.runs.run]
        losses = [str(steps_in(path.parent)) for path in tmp_path.glob("runs/*/config.json")]
        assert len(set(losses)) == 3


@pytest.mark.slow
class TestWhisper:
    def test_it_trains_and_its_loss_falls(self, data, tmp_path):
        corpus = ba.read_corpus(data / "an4")[:2]
        trainer = TransformersTrainer("openai/whisper-tiny", layers=2, epochs=5, batch_size=2)
        heard = trainer.run(corpus, corpus[:1], tmp_path / "run")
        losses = [step["loss"] for step in steps_in(tmp_path / "run")]
        assert losses[-1] < losses[0] / 2
        assert heard.text[0]

    def test_its_spelling_and_its_loss(self, corpus, tmp_path):
        network = network_of("openai/whisper-tiny", tmp_path)
        tokens = [network.spell("SO I'M HERE"), network.spell("Is Mara in Oslo or in Rome?")]
        start = "<|startoftranscript|><|en|><|transcribe|><|notimestamps|>"
        assert [network.processor.decode(own) for own in tokens] == [
            f"{start} So I'm here.<|endoftext|>",
            f"{start} Is Mara in Oslo or in Rome?<|endoftext|>",
        ]
        waves = [read_wave(path) for path in corpus.audio[:2]]
        expected = network.model(
            **network.inputs(waves[:1], "max_length"),
            decoder_input_ids=torch.tensor([tokens[0][:-1]]),
            labels=torch.tensor([[-100] * 3 + tokens[0][4:]]),
        ).loss
        assert network.losses(waves, tokens)[0].item() == pytest.approx(expected.item(), rel=1e-4)

    def test_a_clip_that_it_cannot_hear_whole_is_refused(self, corpus, tmp_path):
        soundfile.write(corpus.audio[0], np.zeros(31 * 16_000), 16_000)
        with pytest.raises(ba.InputError, match="30 or less"):
            TransformersTrainer("openai/whisper-tiny").run(corpus[:1], corpus, tmp_path / "run")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "group dro"}, 'Did you mean "group DRO"'),
        ({"method": "equal groups"}, "needs by"),
        ({"layers": 0}, "layers must be above 0"),
    ],
)
def test_wrong_settings_are_refused_at_once(settings, message):
    with pytest.raises(ba.InputError, match=message):
        TransformersTrainer("any", **settings)


@pytest.mark.slow
def test_the_study_is_killed_goes_on_and_then_trains_nothing(model, tmp_path):
    corpus = helpers.tones(tmp_path, 20).assign(age=[8, 30] * 10)
    folder = ba.write_manifest(corpus, tmp_path / "corpus", format="kaldi")
    command = [helpers.ROOT / "examples/finetune_study.py", "--corpus", folder, "--model", model]
    command += "--by age --cut 16 --quick --layers 1 --test-speakers 2 --hours 0.0014 --out".split()
    command.append(tmp_path / "out")

    def trained():
        return {path: path.stat().st_mtime_ns for path in tmp_path.glob("out/runs/*/trainer_*")}

    helpers.kill_when(lambda: len(trained()) >= 3, *command)
    before = trained()
    printed = helpers.python(*command)
    after = trained()
    assert before.items() < after.items()
    assert len(after) == 9
    assert printed.index("Cost: 8 runs") < printed.index("Tuning took the word error rate")
    assert helpers.python(*command) == printed
    assert trained() == after
