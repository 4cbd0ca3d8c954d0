"""The example scripts, run as a user would, on small inputs."""

import re
import shutil

import helpers
import pytest
from helpers import ROOT

import biasaudit as ba
from biasaudit import data as bundled
from biasaudit.cli import main

pytestmark = pytest.mark.slow


def run(name, *arguments):
    return helpers.python(ROOT / "examples" / name, *arguments)


@pytest.fixture
def stories(write):
    lines = (bundled.FOLDER / "demo/stories.jsonl").read_text(encoding="utf-8").split("\n")
    return write("stories.jsonl", "\n".join(lines[::12]))


def test_examples_use_public_names_alone():
    for path in ROOT.glob("examples/**/*.py"):
        text = path.read_text(encoding="utf-8")
        assert not re.search(r"from biasaudit|import biasaudit\.", text)
        assert set(re.findall(r"\bba\.(\w+)", text)) <= set(ba.__all__)


def test_the_story_study_goes_from_books_to_a_report(write, tmp_path):
    for name, pronoun in (("Mara", "She"), ("Tom", "He")):
        write(
            f"books/{name}.txt",
            "".join(f"{name} counted {n} boats. {pronoun} smiled. " for n in range(60)),
        )
    sizes = "--prompts-per-character 3 --samples 2 --max-tokens 20 --counterfactual 2".split()
    run(
        "story_study.py",
        "--books",
        tmp_path / "books",
        "--model",
        "distilbert/distilgpt2",
        "--out",
        tmp_path,
        "--quick",
        *sizes,
    )
    sources = ba.Audit.load(tmp_path).tables["sources"]
    stories = ba.StoryStore(next(tmp_path.glob("stories/distil*.jsonl"))).stories()
    told = stories.prompt_id[stories.outcome != "empty"].nunique()
    assert sources.stories.tolist() == [told, 2 * (6 + 2 * 3)]


def test_the_training_study_plans_the_papers_sets(data):
    printed = run("asr_study.py", "--corpus", data / "LibriSpeech", "--plan")
    assert all(size in printed for size in ("1,145", "1,908", "2,671"))


def test_the_training_study_goes_from_audio_to_a_report(tmp_path):
    corpus = ba.write_manifest(helpers.tones(tmp_path, 12), tmp_path / "corpus", format="kaldi")
    run(
        "asr_study.py",
        "--corpus",
        corpus,
        "--out",
        tmp_path / "out",
        "--quick",
        "--test-speakers",
        2,
        "--set",
        "min_steps=2",
    )
    assert len(ba.Audit.load(tmp_path / "out").tables["runs"]) == 7


def test_the_released_descriptors_show_the_papers_directions(data):
    printed = run("released_descriptors.py", data / "lucy_bamman")
    assert re.search(r"appearance +GPT-3 +0\.\d+ .* gap +0", printed)
    assert re.search(r"power +GPT-3 +-0\.\d+ .*\d +gap", printed)


def test_artie_is_audited_three_ways(data, tmp_path):
    run("artie.py", data / "artie", tmp_path)
    for trait in ("gender", "age", "accent"):
        audit = ba.Audit.load(tmp_path / trait)
        assert audit.tables["systems"].n.tolist() == [1712] * 3
        assert set(audit.tables["gaps"].analysis) == {"adjusted", "unadjusted"}


@pytest.mark.parametrize(
    ("name", "expected"), [("lexicon", "the warmth axis"), ("grouping", "one name")]
)
def test_a_new_lexicon_and_a_new_grouping(stories, name, expected):
    assert expected in run(f"extend/{name}.py", stories)


def test_a_new_measure_is_in_the_verdicts_a_figure_the_methods_and_the_gate(stories, tmp_path):
    assert "against the margin" in run("extend/measure.py", stories, tmp_path / "first").lower()
    assert main(["report", str(tmp_path / "first"), "--out", str(tmp_path / "again")]) in (3, 4)
    for folder in ("first", "again"):
        page = (tmp_path / folder / "report.html").read_text(encoding="utf-8")
        assert "hare of the text in quotation marks: feminine" in page
        assert 'id="figure-quoted"' in page
        assert "Dialogue was measured as" in page


def test_a_new_generator(stories, tmp_path):
    assert "30 stories by markov" in run("extend/generator.py", stories, tmp_path)


def test_a_new_corpus(tmp_path, write):
    for row in helpers.tones(tmp_path).itertuples():
        shutil.copy(
            row.audio, write(f"mine/{row.gender}/{row.speaker}/1.txt", "hi").with_suffix(".wav")
        )
    assert "female only" in run("extend/corpus.py", tmp_path / "mine")


def test_a_new_recogniser(few_speakers):
    assert "direct against telephone" in run("extend/recognizer.py", few_speakers)
