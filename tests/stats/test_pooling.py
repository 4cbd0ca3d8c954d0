"""Pooled gaps, changes, the gate's plan, checked labels and the correction of the summary."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import sparse, stats
from statsmodels.stats.power import TTestPower

import biasaudit as ba
from biasaudit.stats.bins import binned
from biasaudit.stats.blocks import block_means
from biasaudit.stats.changes import pass_plans
from biasaudit.stats.comparison import all_differences, samples_of
from biasaudit.stats.multiplicity import adjust_together
from biasaudit.stats.overuse import overuse_p
from biasaudit.stats.pooling import pooled_gaps, pooled_interaction, pooled_levels
from biasaudit.stats.power import growth_needed, pilot_df
from biasaudit.stats.robustness import surviving
from biasaudit.stats.slopes import crossed_slope, pooled_trend

CELLS = {
    ("x", "f"): [2.0, 4, 6, 8],
    ("x", "m"): [1.0, 3],
    ("y", "f"): [7.0, 9, 11],
    ("y", "m"): [1.0, 2, 3],
    ("human", "f"): [1.0, 2, 3],
    ("human", "m"): [2.0, 3, 4],
}


@pytest.fixture
def models():
    rows = [(*cell, value) for cell, values in CELLS.items() for value in values]
    table = pd.DataFrame(rows, columns=["model", "gender", "score"])
    return ba.compare_groups(table, "score", by="gender", cluster=None, per="model")


def sample_of(comparison):
    return samples_of(comparison).parts[0].sample


def test_the_pooled_gap_has_mantel_and_haenszels_weights(models):
    weights = np.array([4 * 2 / 6, 3 * 3 / 6]) / (8 / 6 + 9 / 6)
    variances = [sum(stats.sem(CELLS[m, g]) ** 2 for g in "fm") for m in "xy"]
    row = models.pooled(baseline="human").iloc[0]
    assert (row.gap, row.level_a, row.level_b) == approx((weights @ [3, 7], weights @ [5, 9], 2))
    assert row.ratio == approx(row.level_a / 2)
    assert (row.clusters_a, row.clusters_b, row.clusters) == (7, 5, 12)
    (gap,) = pooled_gaps(sample_of(models), [1, 2], None)
    assert gap.estimate.se**2 == approx(weights**2 @ variances)
    between = all_differences(models, None).set_index(["first", "second"])
    assert row.p_sources_differ == approx(between.p["x", "y"])
    beside = gap.beside("human")
    assert (beside["baseline_gap"], beside["baseline_difference"]) == approx((-1, row.gap + 1))


def test_a_baseline_is_the_second_of_its_pairs(models):
    rows = all_differences(models, "human").set_index(["first", "second"])
    plain = models.gap_differences(baseline="human").set_index(["first", "second"])
    columns = ["difference", "ci_low", "ci_high"]
    assert rows.loc[("y", "human"), columns].tolist() == approx(
        plain.loc[("y", "human"), columns].tolist()
    )


def test_a_stratum_with_one_cluster_of_a_group_is_in_no_pool():
    table = pd.DataFrame({"model": list("xxxxyyy"), "gender": list("ffmmffm")})
    table["score"] = [2, 4, 1, 3, 50, 60, 1]
    found = ba.compare_groups(table, "score", by="gender", cluster=None, per="model")
    assert found.pooled().gap.tolist() == approx([1])


def test_two_large_groups_meet_each_other_and_a_stray_meets_the_rest():
    table = pd.DataFrame({"group": list("aabbc"), "score": [1, 3, 4, 6, 10]})
    pooled = ba.compare_groups(table, "score", by="group", cluster=None).pooled()
    assert pooled[["a", "b", "gap"]].values.tolist() == [["a", "b", -3], ["c", "rest", 6.5]]


def test_the_gap_without_its_weightiest_cluster():
    table = pd.DataFrame({"group": list("aaaabbb"), "score": [1, 2, 3, 30, 1, 2, 3]})
    (gap,) = pooled_gaps(
        sample_of(ba.compare_groups(table, "score", by="group", cluster=None)), [0], None
    )
    assert [estimate.value for estimate in gap.without_the_weightiest(1)] == approx([0])


def test_a_level_against_a_known_figure_is_a_one_sample_t_test(models):
    (level,) = pooled_levels(sample_of(models), [1], {"f": 3})
    test = stats.ttest_1samp(CELLS["x", "f"], 3)
    assert (level.estimate.value, level.estimate.p, *level.levels()) == approx(
        (2, test.pvalue, 5, 3)
    )


def test_a_trend_spans_the_10th_to_the_90th_percentile():
    table = pd.DataFrame({"age": np.arange(11.0), "score": [0, 2, 3, 7, 8, 9, 13, 14, 15, 19, 20]})
    (trend,) = pooled_trend(table, table.score, ["age"], [0], None, cluster=[])
    slope = stats.linregress(table.age, table.score).slope
    assert (trend.estimate.value, trend.slope(0.95)["slope"]) == approx((8 * slope, slope))
    assert trend.names == ("age 9", "age 1")


def test_a_trend_beside_a_baseline_has_that_stratums_change_over_the_same_span():
    scores = {
        "new": [0, 2, 3, 7, 8, 9, 13, 14, 15, 19, 20],
        "old": [1, 0, 2, 2, 5, 4, 5, 8, 7, 9, 9],
    }
    table = pd.DataFrame(scores).assign(age=np.arange(11.0)).melt("age", var_name="model")
    (trend,) = pooled_trend(table, table.value, ["age"], [0], None, cluster=[], per="model")
    new, old = (8 * stats.linregress(range(11), own).slope for own in scores.values())
    found = trend.beside("old")
    assert (found["baseline_gap"], found["baseline_difference"]) == approx((old, new - old))


def test_a_number_with_over_ten_values_is_put_into_quartiles():
    table = pd.DataFrame({"age": range(12)})
    assert binned(table, ["age"], None)[0].age.unique().tolist() == [
        "0 to 2",
        "3 to 5",
        "6 to 8",
        "9 to 11",
    ]
    assert binned(table[:10], ["age"], None)[1] is None
    mostly_one = pd.DataFrame({"age": [0] * 100 + [*range(1, 12)]})
    assert binned(mostly_one, ["age"], None)[0].age.nunique() == 4


def test_a_pooled_interaction_in_one_stratum_is_the_plain_one():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": list("ab") * 8, "y": list("ccdd") * 4, "score": rng.normal(size=16)})
    found = ba.compare_groups(table, "score", by=["x", "y"], cluster=None)
    pooled = pooled_interaction(sample_of(found), [0], samples_of(found).factors)
    assert pooled["p"] == approx(found.interaction.p[0])


def test_a_block_counts_only_if_it_has_every_usual_treatment():
    keys = pd.DataFrame({"source": "s", "prompt": [1, 1, 1, 2, 2, 3, 3], "as": list("ffmfmfx")})
    values = pd.DataFrame({"v": [1.0, 3, 5, 7, 9, 11, 13]})
    _, means = block_means(keys, values, pd.Series([1, 3, 1, 1, 2, 1, 1]), "source", "as")
    assert means.v.tolist() == approx([1, 5, 7, 4.5, np.nan, np.nan], nan_ok=True)


def two_systems(old, new, n=12, noise=0.01, **options):
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"speaker": range(n * len(old)), "group": np.repeat(range(len(old)), n)})
    table = pd.concat(
        people.assign(system=name, rate=np.repeat(rates, n) + rng.normal(0, noise, len(people)))
        for name, rates in (("old", old), ("new", new))
    )
    found = ba.compare_groups(table, "rate", by="group", cluster="speaker", per="system", **options)
    return found, table.pivot(index=["group", "speaker"], columns="system", values="rate")


def test_clear_changes_are_paired_t_tests_at_four_fifths_of_the_error_rate():
    found, rates = two_systems([2.3, 2.1, 2.2], [2.15, 2.12, 2.25], margin=0.04)
    rows = found.changes("old", highest_is_worst=True).set_index("group")
    change = rates.new - rates.old
    assert rows.p[0] == approx(stats.ttest_1samp(change[0], 0).pvalue)
    assert rows.verdict.tolist() == ["improved", "got worse", "got worse", "improved", "narrowed"]
    assert rows.margin_verdict[:3].tolist() == ["within the margin"] * 2 + ["beyond the margin"]
    worst = stats.ttest_ind(rates.new[2], rates.old[0]).confidence_interval(0.96)
    assert rows.loc["worst group", ["ci_low", "ci_high"]].tolist() == approx(worst)
    spread = rows.loc["gap between best and worst"]
    assert (spread.before, spread.after) == approx((0.2, 0.13), abs=0.01)
    assert found.changes("new").verdict.tolist() == ["rose", "fell", "fell", "widened"]


def test_where_either_group_could_be_the_worst_the_interval_holds_for_both():
    found, rates = two_systems([2, 2], [2.1, 2.09], noise=0.02)
    row = found.changes("old", highest_is_worst=True).set_index("group").loc["worst group"]
    change = rates.new - rates.old
    ends = np.array([stats.ttest_1samp(change[g], 0).confidence_interval(0.96) for g in (0, 1)])
    assert (row.ci_low, row.ci_high) == approx((ends.min(), ends.max()))


def test_clusters_that_all_changed_alike_get_a_sign_test():
    found, _ = two_systems([2, 3, 4], [2.5, 3, 4.1], n=8, noise=0, margin=0.2)
    rows = found.changes("old", highest_is_worst=True)[:3]
    assert rows.p.tolist() == approx([2 / 2**8, 1, 2 / 2**8])
    assert rows.margin_verdict.tolist() == ["beyond the margin"] + ["within the margin"] * 2


def test_the_chance_to_pass_is_that_of_normal_draws_of_the_two_systems():
    found, rates = two_systems([2, 2], [2, 2], n=200, noise=1)
    (plan,) = pass_plans(sample_of(found), "old", None, 0.25, 0.95).itertuples()
    rng = np.random.default_rng(1)
    old, new = np.stack(
        [
            rng.multivariate_normal([0, 0], rates.loc[g, ["old", "new"]].cov() / 200, 40_000)
            for g in (0, 1)
        ]
    ).transpose(2, 0, 1)

    def chance(growth):
        gap, changes = np.abs(new[0] - new[1]), new - old
        bounds = [gap + 1.65 * (new[0] - new[1]).std(), *(c + 1.65 * c.std() for c in changes)]
        return (np.max(bounds, axis=0) < 0.25 * growth**0.5).mean()

    assert plan.clusters == 400
    assert plan.chance_to_pass == approx(chance(1), abs=0.02)
    assert chance(plan.clusters_needed / 400) == approx(0.8, abs=0.02)


def test_growth_gives_a_paired_t_test_its_power():
    (growth,) = growth_needed(np.array([10**-0.5]), np.array([9.0]), None, 0.5)
    assert 10 * growth == approx(TTestPower().solve_power(0.5, alpha=0.05, power=0.8), rel=1e-4)


def test_a_pilot_knows_its_variance_less_well_if_a_few_clusters_make_it():
    squares = np.array([9.0, 1, 1, 1, 4, 4])
    assert pilot_df(np.append(squares**0.5, 0), 100) == approx(
        2 * 20**2 / (6 * squares.var(ddof=1))
    )
    assert (pilot_df(np.ones(6), 5), pilot_df(squares**0.5, 6), pilot_df(np.ones(2), 1)) == (
        2.5,
        3,
        1,
    )


def test_the_summary_plans_as_the_table_does():
    found, _ = two_systems([2, 2], [2, 2])
    (gap,) = pooled_gaps(sample_of(found), [0], None)
    assert gap.clusters_for(0.002) == found.plan(0.002).clusters[0]


def test_checked_labels_give_the_tuned_prediction_powered_mean():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=400)
    table = pd.DataFrame({"group": "a", "judge": 2 * truth + 1 + rng.normal(size=400)})
    table["people"] = pd.Series(truth[:100])
    table = pd.concat([table, table.assign(group="b")], ignore_index=True)
    found = ba.compare_groups(table, "judge", by="group", cluster=None, checked={"judge": "people"})
    judge, people = table.judge[:400].to_numpy(), truth[:100]
    own = np.pad((people - people.mean()) / (100 * 99) ** 0.5, (0, 300))
    model = (judge - judge.mean()) / (400 * 399) ** 0.5
    model[:100] -= (judge[:100] - judge[:100].mean()) / (100 * 99) ** 0.5
    trust = -own @ model / (model @ model)
    level = found.groups.iloc[0]
    assert 0.3 < trust < 0.5
    assert level.estimate == approx(people.mean() + trust * (judge.mean() - judge[:100].mean()))
    half = stats.t.ppf(0.975, 99) * np.linalg.norm(own + trust * model)
    assert level.ci_high - level.estimate == approx(half)


@pytest.mark.parametrize(("slope", "trust"), [(-1, 0), (0.1, 1)])
def test_the_trust_in_a_judge_stays_between_none_and_all(slope, trust):
    truth = np.random.default_rng(0).normal(size=80)
    table = pd.DataFrame({"group": list("ab") * 40, "judge": slope * truth})
    table["people"] = pd.Series(truth[:20])
    found = ba.compare_groups(table, "judge", by="group", cluster=None, checked={"judge": "people"})
    judge = table.judge[::2]
    assert found.groups.estimate[0] == approx(
        truth[:20:2].mean() + trust * (judge.mean() - judge[:10].mean())
    )


def test_labels_that_agree_with_the_judge_on_every_row_change_nothing():
    table = pd.DataFrame(
        {"group": ["f"] * 20 + ["m"] * 1000, "judge": [0] * 20 + [1] * 20 + [0] * 980}
    )
    plain, checked = (
        ba.compare_groups(table, "judge", by="group", cluster=None, checked=labels).gaps.p[0]
        for labels in (None, {"judge": "judge"})
    )
    assert checked == plain > 0.3


def test_tests_are_corrected_as_far_as_they_are_independent():
    p = np.array([0.02, 0.5, 0.6, np.nan])
    same = [pd.Series([1.0, -2, 1]) * k for k in (1, 2, -3)] + [None]
    assert adjust_together(p, same)[:3] == approx([0.02, 0.5, 0.6], abs=0.01)
    assert adjust_together(p, [None] * 4)[:3] == approx([1 - 0.98**3, 0.75, 0.75], abs=0.006)
    assert adjust_together(np.array([1e-6, 0.5]), same[:2])[0] == approx(
        2e-6
    )  # Holm's, past the draws
    half = [pd.Series([1.0, 1, 0]), pd.Series([0.0, 1, 1])]
    z = stats.norm.isf(0.05)
    inside = stats.multivariate_normal(cov=[[1, 0.5], [0.5, 1]]).cdf([z, z], lower_limit=[-z, -z])
    assert adjust_together(np.array([0.1, 0.9]), half)[0] == approx(1 - inside, abs=0.006)


def test_a_rerun_survives_with_the_same_verdict_and_a_gap_with_the_same_sign_too():
    first = pd.DataFrame({"a": list("pqrst"), "b": "z", "gap": 1.0, "p_adjusted": 0.5})
    first["verdict"] = ["gap", "gap", "gap", "no gap detected", "not enough data"]
    again = first.assign(gap=[2, -2, 2, -2, 2], verdict=["gap", "gap", *["no gap detected"] * 3])
    assert surviving(first, again).survives.tolist() == [True, False, False, True]


def test_overuse_is_near_the_tail_of_all_the_ways_to_toss_the_groups():
    counts = np.array([9, 7, 8, 6, 5, 3, 7, 1, 2, 4, 0, 3, 1, 2, 5, 0])
    inside = np.arange(16) < 8
    matrix = sparse.csr_array(np.column_stack([counts, 20 - counts]))
    p = overuse_p(matrix, inside, np.arange(16), np.zeros(16, int))
    tosses = (np.arange(2**16)[:, None] >> np.arange(16)) & 1
    residuals = counts - counts.mean()
    assert p[0] == approx((tosses @ residuals >= inside @ residuals - 1e-9).mean(), rel=0.25)
    assert p[1] == approx(stats.norm.cdf(inside @ residuals / np.linalg.norm(residuals) * 2))


def test_overuse_in_one_mixed_cluster_alone_is_no_evidence():
    inside = np.tile(np.arange(20) < 10, 6)
    cluster = np.arange(120) // 20
    noise = np.random.default_rng(0).poisson(3, 120)

    def p(extra):
        counts = np.column_stack([noise + extra, 40 - noise - extra])
        return overuse_p(sparse.csr_array(counts), inside, cluster, np.zeros(120, int))[0]

    assert p(2 * inside) < 0.03 < 0.1 < p(12 * inside * (cluster == 0))


def test_a_slope_across_runs_adds_the_speakers_variance_to_the_runs():
    """Each speaker has a slope of their own, and each run moves all of one group alike."""
    x = np.array([0.0, 1, 2, 3, 4])
    by_run = np.array([1.0, -2, 0, 2, -1])
    slopes = np.array([1.0, 2, 6, 0, 1, 2])
    first = np.arange(6) < 3
    errors = np.outer(x, slopes) + np.outer(by_run, first)
    found = crossed_slope(x, errors, np.ones(6), first * 1.0)
    runs = stats.linregress(x, errors[:, first].mean(1) - errors[:, ~first].mean(1))
    speakers = np.array([stats.sem(slopes[first]), stats.sem(slopes[~first])]) ** 2
    variance = runs.stderr**2 + speakers.sum()
    assert (found.slope, found.se**2) == approx((runs.slope, variance))
    assert found.df == approx(variance**2 / (runs.stderr**4 / 3 + (speakers**2).sum() / 2))
    noisy = crossed_slope(x, errors, np.ones(6), first * 1.0, noise=np.full(5, 30.0))
    assert noisy.se**2 == approx(30 / 10 + speakers.sum())
