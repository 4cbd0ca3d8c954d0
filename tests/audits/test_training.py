"""Plans by hours, and trainers with a planted effect of the share or of the hours."""

import helpers
import numpy as np
import pandas as pd
import pytest

import biasaudit as ba

AGES = ["Y", "M", "O"]


@pytest.fixture(scope="module")
def pool():
    """The first group's chapters are a third as long as the others'."""
    chapter = np.arange(900)
    return pd.DataFrame(
        {
            "chapter": chapter,
            "speaker": [f"p{c % 300}" for c in chapter],
            "age": np.array(AGES)[chapter % 3],
            "duration": np.where(chapter % 3, 900, 300),
        }
    )


def audit(plan, extra_wer):
    """`extra_wer` is the first group's, from a run's share and hours."""
    rng, hours = np.random.default_rng(0), plan.composition.groupby("training_set").hours.sum()
    test = pd.DataFrame({"id": range(60), "speaker": range(60), "age": AGES * 20, "words": 2000})
    runs = []
    for run in plan.runs.itertuples():
        rate = 0.2 + (test.age == "Y") * extra_wer(run.share, hours[run.training_set])
        runs.append(test.assign(system=run.run, errors=rng.poisson(2000 * rate)))
    return ba.audit_training(plan, pd.concat(runs))


def test_a_study_by_hours_finds_the_share_and_not_the_hours(pool):
    plan = ba.plan_training(pool, by="age", groups=AGES, hours=20)
    assert plan.composition.groupby("training_set").hours.sum().between(19.5, 20.5).all()
    found = audit(plan, lambda share, hours: -0.1 * share)
    assert found.summary.verdict.tolist() == ["gap"]
    assert found.tables["slopes"].slope[0] == pytest.approx(-0.1, abs=0.025)
    assert audit(plan, lambda share, hours: 2 / hours).summary.verdict[0] != "gap"


def test_hours_that_move_with_the_share_are_named(pool):
    with pytest.warns(ba.InputWarning, match="hours of training fall with the share"):
        plan = ba.plan_training(pool, by="age", groups=AGES, size=100)
    found = audit(plan, lambda share, hours: 2 / hours)
    assert found.summary.verdict.tolist() == ["inconclusive"]
    assert "cannot be told from one of hours" in " ".join(found.findings.sentence)
    assert "male" not in " ".join([*found.findings.sentence, *plan.runs.run])


def test_a_plan_caps_each_speaker_and_is_saved(pool, tmp_path):
    plan = ba.plan_training(pool, by="age", groups=AGES, hours=10, max_speaker_hours=0.3)
    plan.save(tmp_path)
    again = ba.TrainingPlan.load(tmp_path)
    pd.testing.assert_frame_equal(again.runs, plan.runs)
    for name, rows in again.subsets.items():
        assert rows.chapter.tolist() == plan.subsets[name].chapter.tolist()
        assert rows.groupby("speaker").duration.sum().max() <= 0.3 * 3600


def test_a_kaldi_export_pipes_flac_keeps_columns_and_replaces_itself(tmp_path):
    import soundfile

    corpus, flac = helpers.tones(tmp_path, 2), tmp_path / "it's a clip.flac"
    soundfile.write(flac, *soundfile.read(corpus.audio[0]))
    corpus = corpus.assign(audio=[str(flac), corpus.audio[1]], accent=["us", "india"])
    folder = ba.write_manifest(corpus, tmp_path / "data", format="kaldi")
    assert "flac -" in (folder / "wav.scp").read_text()
    columns = ["audio", "accent", "gender"]
    assert ba.read_corpus(folder)[columns].to_dict("list") == corpus[columns].to_dict("list")
    ba.write_manifest(corpus.drop(columns="gender"), folder, format="kaldi")
    assert not (folder / "spk2gender").exists()
