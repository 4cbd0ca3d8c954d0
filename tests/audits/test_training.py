"""Plans by hours, and trainers with a planted effect of the share or of the hours."""

import runpy

import helpers
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.power import TTestPower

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


def tuned(pool, effect, *, by_seed=(0, 0, 0), by_speaker=0.0, groups=AGES[:2], **settings):
    """Tuning takes 10 points from "Y" and 5 from the others. "new" adds `effect` to "Y".

    `by_seed` adds to that in each seed's run, and `by_speaker` for or against each speaker.
    """
    settings = settings or {"seeds": range(len(by_seed))}
    plan = ba.plan_training(
        pool, by="age", groups=groups, hours=10, methods=["plain", "new"], **settings
    )
    test = pd.DataFrame({"id": range(60), "speaker": range(60), "words": 10_000})
    test["age"] = np.repeat(groups, 60 // len(groups))
    young = test.age == "Y"
    rng = np.random.default_rng(0)
    rates = {"untuned": 0.3 + 0.1 * young}
    for run in plan.runs.itertuples():
        own = young * (effect + by_seed[run.model_seed]) + by_speaker * (-1) ** test.id
        rates[run.run] = 0.25 + 0.05 * young + own * (run.method == "new")
    runs = [
        test.assign(system=name, errors=(10_000 * rate).round() + rng.integers(-1, 2, 60))
        for name, rate in rates.items()
    ]
    return ba.audit_training(plan, pd.concat(runs))


def method_of(audit):
    return audit.summary.set_index("a").loc["new"], audit.findings.query("section == 'tuning'")


@pytest.mark.parametrize("groups", [AGES[:2], AGES])
def test_tuning_and_a_method_are_found_for_each_group(pool, groups):
    found = tuned(pool, -0.03, by_seed=(-0.001, 0, 0.001), groups=groups)
    changes = found.tables["tuning"].set_index(["system", "group"]).change
    assert changes["tuned"][["Y", "M"]].tolist() == pytest.approx([-0.1, -0.05], abs=1e-4)
    assert changes["new"][["Y", "M"]].tolist() == pytest.approx([-0.03, 0], abs=1e-4)
    row, findings = method_of(found)
    assert (row.verdict, findings.verdict.tolist()) == ("gap", ["effect", "effect"])
    assert "from 40.00% to 30.00% for “Y”" in findings.sentence.iloc[0]
    assert found.summary.verdict[0] == "small at most"  # the method's runs are not in the slope


def test_noisy_seeds_give_the_paired_t_test_and_the_seeds_that_would_decide(pool):
    moves = np.array([-0.04, -0.02, 0])
    row, findings = method_of(tuned(pool, 0, by_seed=moves))
    assert row.p == pytest.approx(stats.ttest_1samp(moves, 0).pvalue, rel=0.02)
    assert row.verdict == "inconclusive"
    # The seeds' standard deviation is the 2 points to be found, and two questions share alpha.
    needed = TTestPower().solve_power(effect_size=1, alpha=0.025, power=0.8)
    assert f"would take {np.ceil(needed):.0f} seeds" in findings.sentence.iloc[1]


def test_seeds_do_not_make_up_for_speakers(pool):
    row, findings = method_of(tuned(pool, -0.03, by_speaker=0.1))
    assert (row.ci_high - row.gap) == pytest.approx(2 * 0.1 * (2 / 29) ** 0.5, rel=0.05)
    assert "would take more test speech" in findings.sentence.iloc[1]


def test_a_model_seed_counts_once_however_many_sets_it_trains_on(pool):
    seeds = {"data_seeds": [1, 2, 3], "model_seeds": [0, 1, 2], "crossed": True}
    row, _ = method_of(tuned(pool, 0, by_seed=(-0.04, -0.02, 0), **seeds))
    assert row.p == pytest.approx(stats.ttest_1samp([-4, -2, 0], 0).pvalue, rel=0.02)


def test_one_seed_cannot_show_that_a_method_works(pool):
    row, findings = method_of(tuned(pool, -0.03, by_seed=[0]))
    assert row.verdict == "inconclusive"
    assert "it has one seed" in findings.sentence.iloc[1]
    assert "95% interval" not in " ".join(findings.sentence)


@pytest.mark.slow
def test_methods_have_few_false_alarms_and_a_planted_effect_is_found():
    benchmark = runpy.run_path(helpers.ROOT / "benchmarks/training_methods.py")
    rng = np.random.default_rng(1)
    null = [benchmark["moved_the_gap"](rng, 3, 0, 0.01, 0.03) for _ in range(100)]
    planted = [benchmark["moved_the_gap"](rng, 5, -0.04, 0.01, 0.03) for _ in range(20)]
    assert sum(null) <= 7
    assert sum(planted) >= 16
