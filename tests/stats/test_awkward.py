"""Dominant clusters, skewed scores, rare events and crossed clusters."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

import biasaudit as ba
from biasaudit.stats.guards import gap_in_events


def compared(a, b, sizes=1, **options):
    """Each value is a cluster's mean."""
    table = pd.DataFrame({"group": ["a"] * len(a) + ["b"] * len(b), "mean": [*a, *b], "n": sizes})
    table = table.assign(total=table["mean"] * table.n)
    return ba.compare_groups(table, "total", denominator="n", by="group", cluster=None, **options)


def events(*groups, each=1, **options):
    """For each group, its clusters with the event and all its clusters."""
    table = pd.concat(
        pd.DataFrame({"group": name, "event": np.arange(n) < k})
        for name, (k, n) in zip("abc", groups, strict=False)
    )
    table = table.assign(cluster=range(len(table))).iloc[np.arange(len(table)).repeat(each)]
    return ba.compare_groups(table, "event", by="group", cluster="cluster", **options)


USUAL = np.array([1.0, 2, 3, 4, 5] * 2)


def test_a_dominant_cluster_varies_as_its_groups_other_clusters_do():
    found = compared([3, *USUAL], USUAL, [100] + [1] * 20)
    of_a = USUAL.var(ddof=1) * (100**2 + 10) / 110**2
    assert found.gaps.se[0] ** 2 == approx(of_a + USUAL.var(ddof=1) / 10)
    assert found.groups.ci_high[0] - 3 == approx(stats.t.ppf(0.975, 9) * of_a**0.5)


@pytest.mark.parametrize(("size", "n", "widened"), [(4, 2, False), (4.1, 2, True), (5, 10, False)])
def test_a_cluster_dominates_past_four_medians_and_a_tenth_of_its_group(size, n, widened):
    usual = np.tile(USUAL[:5], n)
    level = compared([3, *usual], usual, [size] + [1] * 10 * n).groups.iloc[0]
    total = size + 5 * n
    sandwich = ((usual - 3) ** 2).sum() / total**2 / (1 - 1 / total)
    assert (level.ci_high - 3 > 1.25 * stats.t.ppf(0.975, 5 * n) * sandwich**0.5) == widened


def test_a_dominant_cluster_with_both_groups_varies_as_the_others_differences_do():
    shared = 10 * np.arange(11)
    table = pd.DataFrame({"book": [*range(11)] * 2, "group": np.repeat(["a", "b"], 11)})
    table["n"] = np.where(table.book, 1, 100)
    table["total"] = table.n * np.concatenate([shared + np.array([3, *USUAL]), shared])
    gap = ba.compare_groups(table, "total", denominator="n", by="group", cluster="book").gaps
    assert gap.se[0] ** 2 >= USUAL.var(ddof=1) * (100**2 + 10) / 110**2 * (1 - 1e-9)
    assert gap.df[0] == 9


SMALL = np.array([0.1, 0.2, 0.3] * 3)


def least_error(small, large, df):
    """The short tail of a mean of as many pooled clusters, as a standard error on these df."""
    parts = [(x - x.mean()) * (len(x) / (len(x) - 1)) ** 0.5 for x in (small, large)]
    pooled = np.concatenate(parts)
    n = np.array([len(small), len(large)])
    skew = (pooled**3).mean() / (pooled**2).mean() ** 1.5
    lean = skew * (1 / n[0] ** 2 - 1 / n[1] ** 2) / (1 / n).sum() ** 1.5
    spread = ((pooled**2).mean() * (1 / n).sum()) ** 0.5
    return spread * stats.pearson3.ppf(0.025, lean) / stats.t.ppf(0.025, df), skew


def test_a_small_group_without_the_large_values_gets_the_pooled_clusters_short_tail():
    large = np.array([*np.tile(SMALL, 10), *[10] * 10])
    gap = compared(SMALL, large).gaps.iloc[0]
    assert gap.se == approx(least_error(SMALL, large, gap.df)[0])
    assert stats.ttest_ind(SMALL, large, equal_var=False).pvalue < 0.01 < 0.1 < gap.p


def test_a_doubtful_skewness_counts_in_part():
    large = stats.gamma.ppf(np.linspace(0.01, 0.99, 60), 11)
    gap = compared(SMALL, large).gaps.iloc[0]
    least, skew = least_error(SMALL, large, gap.df)
    trust = (skew**2 / (6 * 67 / (70 * 72)) - 1) / 3
    welch = stats.sem(SMALL) ** 2 + stats.sem(large) ** 2
    assert 0.1 < trust < 0.9
    assert gap.se**2 == approx(welch + trust * (least**2 - welch))


def test_unequal_variances_alone_leave_welchs_error():
    large = np.linspace(-10, 10, 80)
    assert compared(SMALL, large).gaps.se[0] == approx(np.hypot(stats.sem(SMALL), stats.sem(large)))


def test_the_test_of_all_groups_is_guarded_as_the_test_of_two_is():
    large = np.array([*np.tile(SMALL, 10), *[10] * 10])
    for found in (compared(SMALL, large), compared([4, *USUAL], USUAL + 1, [100] + [1] * 20)):
        assert found.overall.f[0] == approx((found.gaps.gap[0] / found.gaps.se[0]) ** 2, rel=0.1)


@pytest.mark.parametrize("k", [0, 2, 497, 500])
def test_a_share_has_wilsons_outer_end_and_stays_in_range(k):
    level = events((k, 500), (250, 500)).groups.iloc[0]
    low, high = proportion_confint(k, 500, method="wilson")
    if k < 250:
        assert (level.ci_low, level.ci_high) == approx((0, high), rel=0.04)
    else:
        assert (1 - level.ci_low, level.ci_high) == approx((1 - low, 1), rel=0.04)


def test_a_rare_event_gets_about_newcombes_interval_and_does_not_pass_the_margin():
    gap = events((0, 50), (4, 2000), margin=0.02).gaps.iloc[0]
    _, high = confint_proportions_2indep(0, 50, 4, 2000, method="newcomb")
    assert gap.ci_high == approx(high, rel=0.17)  # t for z, and no curvature
    assert gap.margin_verdict == "not enough data"


def test_the_score_interval_by_hand():
    """Upwards, a counts 3 + 2 in 40 + 4 and grows, while b shrinks. Downwards nothing grows."""
    gap = events((3, 40), (40, 400)).gaps.iloc[0]
    variances = np.array([5 / 44 * 39 / 44 / 40, 0.1 * 0.9 / 400])
    clump = (3 * 37 / 39 + 40 * 360 / 399) / (3 * 37 / 40 + 40 * 360 / 400)
    slope = np.average([0.85 / 40, -0.8 / 400], weights=variances) * clump
    t = stats.t.ppf(0.975, gap.df)
    up = gap.ci_high - gap.gap
    assert up**2 == approx(t**2 * (gap.se**2 + slope * up), rel=0.002)
    assert gap.gap - gap.ci_low == approx(t * gap.se)


@pytest.mark.parametrize("groups", [((1, 30), (90, 400)), ((29, 30), (310, 400))])
def test_an_interval_ends_where_the_test_begins_to_reject(groups):
    first = events(*groups).gaps.iloc[0]
    at_p = events(*groups, confidence=1 - first.p).gaps.iloc[0]
    assert min(abs(at_p.ci_low), abs(at_p.ci_high)) == approx(0, abs=1e-9)
    near, far = sorted([abs(first.ci_low), abs(first.ci_high)])
    assert events(*groups, margin=far).gaps.p_within[0] == approx(0.025)
    assert events(*groups, margin=near).gaps.p_beyond[0] == approx(0.05)


@pytest.mark.parametrize("groups", [((0, 30), (5, 100)), ((0, 30), (20, 20))])
def test_events_that_come_a_cluster_at_a_time_count_once(groups):
    once, ten_times = (events(*groups, each=each).groups.ci_high[0] for each in (1, 10))
    assert ten_times == approx(once, rel=0.02)


def test_a_gap_of_shares_and_a_rate_stay_within_their_range():
    assert events((19, 20), (1, 20)).gaps.ci_high[0] == 1
    assert events((1, 20), (19, 20)).gaps.ci_low[0] == -1
    rates = compared([0.99, 1, 0.8], [0.01, 0.2, 0], 100).groups
    assert (rates.ci_high[0], rates.ci_low[1]) == (1, 0)
    assert compared([0.99, 1.1, 0.8], [0.01, 0.2, 0], 100).groups.ci_high[0] > 1


def test_no_errors_in_a_small_group_are_no_gap():
    errors = np.column_stack([np.zeros(110), np.arange(110) % 2 * (np.arange(110) >= 10)])
    chances = 10 * np.column_stack([np.arange(110) < 10, np.arange(110) >= 10])
    gap = gap_in_events(errors, chances.astype(float))
    assert gap.value == approx(-0.05)
    assert gap.p > stats.fisher_exact([[0, 100], [50, 950]]).pvalue


@pytest.fixture
def filled():
    """Twelve prompts with each of ten names. Each name and each prompt's gap has its own effect."""
    rng = np.random.default_rng(0)
    prompt, name = np.divmod(np.arange(120), 10)
    table = pd.DataFrame({"prompt": prompt, "name": name, "group": name % 2})
    effects = rng.normal(size=10)[name] + rng.normal(size=(12, 2))[prompt, name % 2] * 2
    return table.assign(score=effects + rng.normal(size=120))


@pytest.mark.parametrize("cluster", [["prompt", "name"], ["name", "prompt"]])
def test_crossed_clusters_give_the_quasi_f_of_an_analysis_of_variance(filled, cluster):
    """As in Clark (1973): the mean squares of names and of prompts by groups, less the residual."""
    names = filled.groupby(["group", "name"]).score.mean()
    by_names = sum(stats.sem(names[group]) ** 2 for group in (0, 1))
    cells = filled.groupby(["prompt", "group"]).score.mean().unstack()
    by_prompts = stats.sem(cells[0] - cells[1]) ** 2
    residual = filled.score - filled.groupby(["prompt", "group"]).score.transform("mean")
    residual -= residual.groupby(filled.name).transform("mean")
    variance = by_names + by_prompts - (residual**2).sum() / (2 * 11 * 4) * 4 / 120
    gap = ba.compare_groups(filled, "score", by="group", cluster=cluster).gaps.iloc[0]
    assert gap.se**2 == approx(variance, rel=1e-3)
    assert gap.df == approx(min(variance**2 / (by_names**2 / 8 + by_prompts**2 / 11), 11), rel=0.01)


def test_a_nested_kind_of_cluster_adds_nothing_to_a_wider_one(filled):
    table = filled.assign(row=range(120))
    alone, both = (
        ba.compare_groups(table, "score", by="group", cluster=cluster).gaps.loc[0, ["se", "df"]]
        for cluster in ("name", ["row", "name"])
    )
    assert both.tolist() == approx(alone.tolist())


def test_crossing_keeps_the_estimate_and_reaches_the_test_of_all_groups(filled):
    options = {"value": "score", "by": "group", "weight": "cluster"}
    rows = filled.drop([0, 2, 4, 15])
    one, other, both = (
        ba.compare_groups(rows, cluster=cluster, **options)
        for cluster in ("prompt", "name", ["prompt", "name"])
    )
    assert both.gaps.gap[0] == approx(one.gaps.gap[0])
    assert both.overall.p[0] >= max(one.overall.p[0], 0.8 * other.overall.p[0])


def test_one_name_for_a_group_cannot_be_told_from_the_group(filled):
    found = ba.compare_groups(
        filled[filled.name < 3], "score", by="group", cluster=["prompt", "name"]
    )
    assert found.gaps.reason[0].startswith('too small: "1" has 1 name')
    one_run = ba.compare_groups(filled.assign(run=1), "score", by="group", cluster=["name", "run"])
    assert one_run.gaps.df[0] == approx(8)


def test_a_cluster_is_one_as_a_number_as_text_and_with_a_no_break_space():
    table = pd.DataFrame(
        {"writer": [1, "1", "a b", "a\u00a0b", 3.0, "3"], "gender": ["f", "m"] * 3}
    )
    found = ba.compare_groups(
        table.assign(x=[3, 1, 5, 4, 9, 6]), "x", by="gender", cluster="writer"
    )
    assert found.gaps.se[0] == approx(3**-0.5)
