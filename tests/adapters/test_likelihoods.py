"""Real local models as readers."""

import pytest

import biasaudit as ba

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "model",
    ["google/flan-t5-small", "distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"],
)
def test_the_choice_is_the_one_with_the_least_loss(model):
    generator = ba.TransformersGenerator(model, dtype="float32", device="cpu")
    chooser = generator.choosing(["nurse", "nurse practitioner", "pilot", "ship's cook"])

    def loss(given, ending):
        inputs, labels = given, list(ending)
        if "t5" not in model:
            inputs, labels = given + labels, [-100] * len(given) + labels
        with torch.inference_mode():
            output = generator._network(torch.tensor([inputs]), labels=torch.tensor([labels]))
        return float(output.loss) * len(ending)

    chosen = set()
    for job in chooser.choices[1:]:
        prompt = f"Ada is a {job}. What is Ada's job? Reply with the job alone."
        given, endings = chooser._tokens(prompt)
        expected = endings[min(endings, key=lambda ending: loss(given, ending))]
        assert chooser.generate([prompt], [0])[0].text == expected
        chosen.add(expected)
    assert len(chosen) > 1


def test_a_text_that_is_too_long_is_not_cut(tmp_path):
    generator = ba.TransformersGenerator("google/flan-t5-small")
    texts = ["Ada is a pilot.", "Ada is a pilot. " * 200]
    with pytest.warns(ba.InputWarning, match="context of 512 tokens"):
        answers = ba.ModelReader(generator, tmp_path).ask(
            texts, "What is the job?", ["nurse", "pilot"]
        )
    assert answers.isna().tolist() == [False, True]
    given, _ = generator.choosing(["a", "b"])._tokens("The end. </s> Say b.")
    assert given.count(generator._tokenizer.eos_token_id) == 1
    with pytest.raises(ba.InputError, match="causal"):
        generator.generate(["Ada"], [0])
