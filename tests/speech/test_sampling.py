import helpers
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import biasaudit as ba
from biasaudit.speech.plan import as_planned, in_experiment

POOL = pd.DataFrame(
    {"chapter": range(60), "gender": ["F", "M"] * 30, "duration": [600, 600, 1200] * 20}
)


@given(
    st.integers(1, 30),
    st.integers(1, 30),
    st.floats(0, 1),
    st.floats(0, 1),
    st.permutations(range(60)),
)
def test_selections_nest_across_sizes_shares_and_row_orders(
    size, other_size, share, other_share, order
):
    one = ba.BalancedSubsetSampler(size=size).sample(POOL, {"F": share, "M": 1 - share})
    two = ba.BalancedSubsetSampler(size=other_size).sample(
        POOL.iloc[order], {"female": other_share, "male": 1 - other_share}
    )
    assert (len(one), len(two)) == (size, other_size)
    for gender in "FM":
        small, large = sorted((set(t.chapter[t.gender == gender]) for t in (one, two)), key=len)
        assert small <= large


def test_hours_come_as_close_as_whole_units_allow():
    sampler = ba.BalancedSubsetSampler(hours=8)
    assert sampler.summary(sampler.sample(POOL, {"F": 0.25, "M": 0.75})).hours.tolist() == approx(
        [2, 6], abs=0.17
    )


def test_a_shortfall_gives_the_supply_and_the_largest_size():
    with pytest.raises(ba.InputError, match=r'"female" has 3, "male" has 30.*possible is 6'):
        ba.BalancedSubsetSampler(size=20).sample(
            POOL[(POOL.gender == "M") | (POOL.chapter < 6)], {"F": 0.5, "M": 0.5}
        )


def test_held_out_speakers_are_in_no_training_row():
    pool, test = ba.hold_out_speakers(helpers.error_counts(), 3)
    assert test.groupby("gender").speaker.nunique().tolist() == [3, 3]
    assert not set(pool.speaker) & set(test.speaker)


def test_the_papers_sets_are_built_from_the_chapter_list(data):
    chapters = ba.read_chapters(data / "LibriSpeech")
    plan = ba.plan_training(chapters[chapters.subset.str.startswith("train")], data_seeds=[1])
    assert plan.composition.units.tolist() == [1145, 2671, 1908, 1908, 2671, 1145, 2671, 2671]
    women = [set(rows.chapter[rows.gender == "female"]) for rows in plan.subsets.values()]
    assert women[0] < women[1] < women[2]


def test_voices_are_described_by_pitch_and_rate(tmp_path):
    voices = ba.measure_voices(helpers.tones(tmp_path, 2))
    assert voices.pitch.tolist() == approx([110, 213], abs=0.5)
    assert voices.rate.tolist() == approx([3, 3])


def test_a_plan_has_the_shares_that_were_drawn():
    pool = pd.DataFrame({"chapter": range(20), "gender": ["female", "male"] * 10})
    runs = ba.plan_training(pool, size=10, shares=[0.44, 0.5, 0.56], single_group=False).runs
    assert sorted(set(runs.share)) == [0.4, 0.5, 0.6]
    assert runs.run[0].startswith("40% female")
    for shares in ([0.46, 0.5], [0.01, 0.5]):
        with pytest.raises(ba.InputError, match="different mixes"):
            ba.plan_training(pool, size=10, shares=shares)


def test_hours_are_read_from_the_audio_where_a_corpus_has_no_durations(tmp_path):
    sampler = ba.BalancedSubsetSampler(hours=4 / 3600, unit="speaker")
    subset = sampler.sample(helpers.tones(tmp_path), {"female": 0.75, "male": 0.25})
    assert subset.groupby("gender").duration.sum().to_dict() == {"female": 3, "male": 1}


def ages():
    return pd.DataFrame({"speaker": range(40), "age": [6, 15, 16, 40] * 10})


def test_a_number_is_cut_and_the_cut_is_saved(tmp_path):
    pool, test = ba.hold_out_speakers(ages(), 3, by="age", cut=16)
    assert (test.age < 16).tolist().count(True) == 3 == len(test) / 2
    ba.plan_training(pool, unit="speaker", by="age", cut=16).save(tmp_path)
    plan = ba.TrainingPlan.load(tmp_path)
    assert plan.groups == ("under 16", "16 and over")
    assert set(plan.subsets["under 16 only"].speaker) == set(pool.speaker[pool.age < 16])
    sides = as_planned(plan, pd.Series([15.9, 16, None, "under 16"]))
    assert sides.fillna("").tolist() == ["under 16", "16 and over", "", "under 16"]
    with pytest.raises(ba.InputError, match="Give a cut"):
        ba.plan_training(pool, unit="speaker", by="age")


def test_a_column_without_genders_has_its_own_groups():
    pool = ages().assign(accent=["us", "indian"] * 20)
    assert ba.plan_training(pool, unit="speaker", by="accent").groups == ("indian", "us")


def test_shares_of_0_and_1_are_single_group_runs_of_the_same_size():
    plan = ba.plan_training(
        ages(), unit="speaker", by="age", cut=16, shares=[0, 0.5, 1], seeds=[1, 2]
    )
    assert plan.runs.share.tolist() == [0, 0, 0.5, 0.5, 1, 1]
    assert plan.runs.model_seed.tolist() == plan.runs.data_seed.tolist() == [1, 2] * 3
    assert {len(rows) for rows in plan.subsets.values()} == {20}
    assert in_experiment(plan.runs, "single group").training_set.tolist() == [
        "16 and over only, data seed 1",
        "under 16 only, data seed 1",
    ]
    with pytest.raises(ba.InputError, match="between 0 and 1"):
        ba.plan_training(ages(), unit="speaker", by="age", cut=16, shares=[30, 70])


@pytest.mark.parametrize(
    ("settings", "shares"),
    [
        ({}, [0.5] * 5),
        ({"crossed": True}, [0.3] * 9 + [0.5] * 9 + [0.7] * 9),
        ({"seeds": [1, 2], "method_share": 0.3}, [0.3] * 2),
    ],
)
def test_a_method_repeats_runs_on_their_sets_and_seeds(settings, shares):
    runs = ba.plan_training(
        ages(), unit="speaker", by="age", cut=16, size=10, methods=["a", "b"], **settings
    ).runs
    paired = runs[runs.method == "b"].merge(
        runs[runs.method == "a"], on=["training_set", "model_seed", "share"]
    )
    assert paired.share.tolist() == shares
    assert runs.run.is_unique
