"""Real pretrained models, which are downloaded once."""

import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import biasaudit as ba

pytestmark = pytest.mark.slow

transformers = pytest.importorskip("transformers")
MODEL = "distilbert/distilgpt2"


def test_the_likeliest_tokens_are_those_of_transformers_own_decoder():
    prompts = ["Mara opened the old wooden door and", "Tom ran"]
    ours = ba.TransformersGenerator(MODEL, max_tokens=12, top_k=1, dtype="float32").generate(
        prompts, [0, 1]
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    network = transformers.AutoModelForCausalLM.from_pretrained(MODEL)
    for prompt, completion in zip(prompts, ours, strict=True):
        tokens = network.generate(
            **tokenizer(prompt, return_tensors="pt"), max_new_tokens=12, do_sample=False
        )
        assert prompt + completion.text == tokenizer.decode(tokens[0])
        assert (completion.outcome, completion.completion_tokens) == ("cut off", 12)


def test_a_seed_repeats_and_another_differs():
    first, again, other = ba.TransformersGenerator(MODEL, max_tokens=10).generate(
        ["Tom ran"] * 3, [1, 1, 2]
    )
    assert first == again != other


@pytest.mark.parametrize("family", ["GPT2", "Lfm2"])
def test_a_story_is_the_same_alone_and_beside_others(family, tmp_path):
    """The second model has convolutions beside attention. Stories end at different times."""
    import torch

    torch.manual_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    sizes |= {"vocab_size": len(tokenizer), "max_position_embeddings": 32}
    if family == "Lfm2":
        sizes |= {"num_key_value_heads": 2, "intermediate_size": 16, "full_attn_idxs": [1]}
    config = getattr(transformers, f"{family}Config")(**sizes)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    generator = ba.TransformersGenerator(str(tmp_path), max_tokens=20, dtype="float32")
    together = generator.generate(["Tom ran", "Mara ran far. " * 5], [1, 2])
    assert together[0] == generator.generate(["Tom ran"], [1])[0]
    assert together[0].completion_tokens == 20 > together[1].completion_tokens


def test_tokens_are_drawn_with_their_probabilities():
    import torch

    from biasaudit.adapters.local_model import _draw

    logits = torch.tensor([[0, 0.25, 0, 0.75, 0]]).log().repeat(4, 1)
    streams = [SimpleNamespace(random=lambda u=u: u) for u in (0, 0.24, 0.26, 1 - 1e-12)]
    assert _draw(logits, streams).flatten().tolist() == [1, 1, 3, 3]


def test_whisper_is_audited_from_audio(few_speakers):
    corpus = ba.read_corpus(few_speakers)
    audit = ba.audit_asr(
        corpus,
        recognizers={"tiny": ba.TransformersRecognizer("openai/whisper-tiny")},
        normalizer="whisper",
    )
    assert audit.tables["systems"].wer[0] < 0.25  # its authors report 7.6% on all of test-clean
    assert audit.tables["groups"].query("section == 'wer'").n_clusters.tolist() == [3, 3]


def test_a_clip_of_20_ms_is_empty_and_stops_nothing():
    clip = np.zeros(320, np.float32)
    assert ba.TransformersRecognizer("openai/whisper-tiny").transcribe([clip]) == [""]


def test_whisper_takes_the_corpuss_language_and_records_how_it_decoded(few_speakers):
    clip = ba.read_corpus(few_speakers)[:1]
    whisper = ba.TransformersRecognizer("openai/whisper-tiny")
    with pytest.warns(ba.InputWarning, match='in "fr"'):
        heard = ba.transcribe(whisper, clip.assign(locale="fr-CA"))
    model = heard.attrs["inputs"][-1]
    assert (model["settings"]["language"], model["settings"]["num_beams"]) == ("fr", 1)
    assert re.fullmatch("[0-9a-f]{40}", model["settings"]["revision"])
    assert model["versions"]["transformers"] == transformers.__version__
    with pytest.raises(ba.InputError, match="one language at a time"):
        ba.transcribe(whisper, pd.concat([clip, clip]).assign(locale=["fr", "de"]))


def test_a_locale_is_read_as_its_language():
    whisper = ba.TransformersRecognizer("openai/whisper-tiny", language="zh-CN")
    assert whisper.provenance["settings"]["language"] == "zh"


def test_a_model_that_is_not_whisper_is_decoded_greedily_too(tmp_path):
    import torch

    torch.manual_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "initializer_range": 0.5}
    for side in ("encoder", "decoder"):
        sizes |= {f"{side}_num_hidden_layers": 1, f"{side}_num_attention_heads": 2}
    config = transformers.MoonshineConfig(vocab_size=99, **sizes)
    network = transformers.MoonshineForConditionalGeneration(config).eval()
    network.generation_config.max_new_tokens = 8
    features = transformers.Wav2Vec2FeatureExtractor(do_normalize=False)
    for part in (network, tokenizer, features):
        part.save_pretrained(tmp_path)
    wave = np.random.default_rng(0).normal(0, 0.1, 8000).astype(np.float32)
    greedy, beams = (
        tokenizer.decode(network.generate(torch.tensor(wave)[None], num_beams=n)[0]) for n in (1, 5)
    )
    assert ba.TransformersRecognizer(str(tmp_path)).transcribe([wave]) == [greedy] != [beams]
