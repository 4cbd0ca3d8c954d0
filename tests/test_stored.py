"""What a release stored opens in every later one. Never rewrite the files in stored/."""

import html
from pathlib import Path

import pandas as pd
import pytest

import biasaudit as ba
from biasaudit.io import storage

STORED = Path(__file__).parent / "stored"
V1 = STORED / "v1"


def test_stories():
    stories = ba.StoryStore(V1 / "stories.jsonl").stories()
    assert stories[["text", "outcome"]].to_numpy().tolist() == [["Mara ran. She fell.", "complete"]]


def test_annotations():
    annotations = ba.Annotations.load(V1 / "annotations")
    assert annotations.characters[["name", "she"]].to_numpy().tolist() == [["Mara", 1]]
    assert annotations.descriptors.word.tolist() == ["ran", "fell"]
    assert ba.label_evidence(annotations, annotations.characters).sentence[1] == "[She] fell."


def test_topics():
    topics = ba.TopicDelta.load(V1 / "topics")
    soup = topics.top_words(1).index(["soup"])
    assert topics.transform(pd.DataFrame({"id": [1], "text": ["soup " * 40]}))[soup][1] > 0.9


def test_a_runs_transcripts():
    (path,) = V1.glob("runs/*/transcripts-*.json")
    assert storage.read_json("run", path)["transcripts"]["text"] == ["go", "go"]


def test_an_audit(tmp_path):
    audit = ba.Audit.load(V1 / "audit")
    assert audit.tables["gaps"].gap.tolist() == pytest.approx([0.05])
    assert "+5.00 points" in ba.write_report(audit, tmp_path).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "gate", "figures"),
    [
        (
            "story_audit",
            "beyond the margin",
            "main_characters topics persistence axes axis_gaps counterfactual steering",
        ),
        (
            "training_audit",
            None,
            "slope model_seed data_seed data_seed_by_group share single_group voices",
        ),
        ("demo/asr", None, "wer gaps units errors"),
    ],
)
@pytest.mark.parametrize("version", ["v1", "v2"])
@pytest.mark.slow
def test_an_audit_is_drawn_whole(version, name, gate, figures, tmp_path):
    audit = ba.Audit.load(STORED / version / name)
    page = html.unescape(ba.write_report(audit, tmp_path).read_text(encoding="utf-8"))
    assert audit.gate == gate
    assert set(figures.split()) <= {path.stem for path in tmp_path.glob("figures/*.svg")}
    assert all(sentence in page for sentence in audit.findings.sentence)
    assert "Bell and McCaffrey, 2002" in page
    assert set(audit.tables) == {path.stem for path in tmp_path.glob("*.csv")}
