"""Each rule at the point where it turns, against a hand calculation or another tool."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import optimize, sparse, special, stats
from statsmodels.stats.power import TTestPower

import biasaudit as ba
from biasaudit.stats.bins import binned
from biasaudit.stats.changes import Changes, PassPlan
from biasaudit.stats.comparison import samples_of
from biasaudit.stats.crossed import joint_codes
from biasaudit.stats.overuse import overuse_p
from biasaudit.stats.pairs import Pair
from biasaudit.stats.pooling import pooled_levels
from biasaudit.stats.power import detectable_gap, growth_needed
from biasaudit.stats.slopes import crossed_slope
from biasaudit.stats.verdicts import DecisionRule
from biasaudit.stats.widening import judged, widening

SPREAD = np.array([-2.0, -1, 0, 1, 2])


def table_of(**groups):
    return pd.concat(
        (pd.DataFrame({"group": name, "score": values}) for name, values in groups.items()),
        ignore_index=True,
    )


def compared(table, **options):
    return ba.compare_groups(table, "score", by="group", **{"cluster": None, **options})


def sample_of(comparison):
    return samples_of(comparison).parts[0].sample


def conditions(before, after):
    """Five speakers of each group, at these levels before and after."""
    rng = np.random.default_rng(0)
    table = (
        pd.concat(
            table_of(
                a=a + 0.1 * rng.permutation(SPREAD), b=b + 0.1 * rng.permutation(SPREAD)
            ).assign(when=when)
            for when, (a, b) in enumerate([before, after])
        )
        .rename_axis("speaker")
        .reset_index()
    )
    found = compared(table, cluster="speaker", per="when")
    rows = pd.DataFrame(widening(Pair(sample_of(found), 0, 1), 0.95))
    return judged(rows, DecisionRule()), table.pivot(
        index=["group", "speaker"], columns="when", values="score"
    )


def test_a_widening_is_a_test_of_the_speakers_changes_in_points_and_as_a_ratio():
    rows, scores = conditions((3, 2), (8, 4))
    figures = ["before", "after", "change"]
    assert rows[figures].to_numpy() == approx(np.array([[1, 4, 3], [1.5, 2, 4 / 3]]))
    change = scores[1] - scores[0]
    assert rows.p[0] == approx(stats.ttest_ind(change["a"], change["b"]).pvalue, rel=1e-6, abs=0)
    relative = scores / scores.groupby("group").transform("mean")
    moved = relative[1] - relative[0]
    error = np.hypot(stats.sem(moved["a"]), stats.sem(moved["b"]))
    assert np.log(rows.ci_high[1] / rows.change[1]) / error == approx(2.3, abs=0.25)  # t, 5 to 8 df


@pytest.mark.parametrize(
    ("before", "after", "verdicts"),
    [
        ((2, 3), (4, 8), ["widened", "widened"]),
        ((2.5, 0.5), (0.6, 0.5), ["narrowed", "narrowed"]),
        ((3, 2), (6, 4), ["widened", "no change detected"]),
        ((3, 2), (2, 3), ["shifted", "shifted"]),
        ((3, -2), (1, 1), ["narrowed"]),
    ],
)
def test_a_gap_widens_narrows_or_only_turns_round(before, after, verdicts):
    assert conditions(before, after)[0].verdict.tolist() == verdicts


@pytest.mark.parametrize(("p", "rivals"), [(0.0080, []), (0.0087, ["b"])])
def test_a_rival_for_the_worst_is_behind_at_a_sixth_of_the_error_rate(p, rivals):
    """Three groups have six ordered pairs, and 0.05 / 6 is 0.00833."""
    gap = stats.t.isf(p, 8)  # the standard error is 1
    worst = compared(table_of(a=SPREAD + gap, b=SPREAD, c=SPREAD - 50)).worst().iloc[0]
    assert worst.rivals == rivals
    assert worst.ci_high - gap == approx(stats.t.isf(0.05 / 6, 4) * 0.5**0.5)


@pytest.mark.parametrize(("p", "is_rival"), [(0.0045, False), (0.0055, True)])
def test_a_group_could_be_the_worst_unless_it_is_behind_at_a_tenth_of_the_error_rate(p, is_rival):
    gap = stats.t.isf(p, 8)
    table = pd.concat(
        [
            table_of(a=SPREAD + gap, b=SPREAD).assign(when=0),
            table_of(a=10 * SPREAD + 80, b=SPREAD).assign(when=1),
        ]
    )
    found = compared(table.rename_axis("speaker").reset_index(), cluster="speaker", per="when")
    row = found.changes(0, highest_is_worst=True).set_index("of").loc["worst group"]
    assert row.change == approx(80 - gap)
    assert Changes(sample_of(found), 0.95)._rivals(0, [0, 1], 1) == ([0, 1] if is_rival else [0])


def test_a_change_of_exactly_nothing_keeps_its_interval_if_the_clusters_moved():
    table = pd.concat(
        [
            table_of(a=SPREAD, b=SPREAD + 9).assign(when=0),
            table_of(a=-SPREAD, b=9 - SPREAD).assign(when=1),
        ]
    )
    found = compared(table.rename_axis("speaker").reset_index(), cluster="speaker", per="when")
    assert found.changes(0).ci_high[0] == approx(stats.t.ppf(0.975, 4) * 2 * 0.5**0.5)


def test_a_group_of_two_clusters_is_in_the_overall_test_and_one_of_one_is_not():
    found = compared(table_of(a=SPREAD, b=SPREAD + 1, c=[1, 2], d=[5]))
    assert found.overall.n_groups[0] == 3


def test_the_published_tests_are_scipys():
    table = table_of(a=[1, 2, 4], b=[3, 5, 9, 7], c=[2, 8])
    welch = ba.published_test(table, "score", by="group", test="welch").iloc[0]
    assert (welch.statistic, welch.p) == approx(
        tuple(stats.ttest_ind([1, 2, 4], [3, 5, 9, 7], equal_var=False))
    )
    kruskal = ba.published_test(table, "score", by="group", test="kruskal-wallis").p[0]
    assert kruskal == approx(stats.kruskal([1, 2, 4], [3, 5, 9, 7], [2, 8]).pvalue)
    assert np.isnan(
        ba.published_test(table.assign(score=1), "score", by="group", test="welch").p[0]
    )


def test_a_plan_allows_for_its_pilots_variance_as_julious_and_owen_do():
    (growth,) = growth_needed(np.array([0.1]), np.array([99.0]), np.array([10.0]), 0.2)
    factor = stats.nct.ppf(0.8, 10, 1.959964) / (1.959964 + 0.841621)
    assert 100 * growth == approx(
        TTestPower().solve_power(0.2 / factor, alpha=0.05, power=0.8), rel=1e-4
    )


def test_a_plans_high_figure_is_brownes():
    plan = compared(table_of(a=np.tile([-1, 1], 10), b=np.tile([-1, 1], 10))).plan(0.1).iloc[0]
    variance = 20 / 19 * 19 / stats.chi2.ppf(0.2, 19)  # known on half of its 38 df
    assert plan.clusters_high == approx(4 * variance * (2.8016 / 0.1) ** 2, rel=0.002)


@pytest.mark.parametrize("many", [False, True])
def test_the_detectable_gap_is_the_noncentral_ts(many):
    df = np.linspace(4.5, 60, 150 if many else 3)
    shift = detectable_gap(np.ones(len(df)), df, 0.01)
    assert stats.nct.sf(stats.t.isf(0.005, df), df, shift) == approx(0.8, abs=1e-6)


def test_on_one_degree_of_freedom_the_detectable_gap_is_still_about_right():
    (shift,) = detectable_gap(np.ones(1), np.ones(1), 0.001)
    assert shift == approx(stats.t.isf(0.0005, 1) * stats.halfnorm.ppf(0.8))


def test_the_chance_to_pass_counts_the_degrees_of_freedom_of_the_larger_study():
    sample = sample_of(compared(table_of(a=[-1, 1], b=[-1, 1])))  # an error of √2, on 2 df
    plan = PassPlan(sample, [(sample, {0: 1, 1: -1})], [], 3, 0.95)
    room = 3 * 2**0.5 / 2**0.5 - stats.t.ppf(0.95, 5)
    assert plan.chance(2) == approx(2 * stats.norm.cdf(room) - 1, abs=0.02)


def test_the_tail_of_overuse_is_bahadur_and_raos():
    counts = np.array([30, 20, 9, 6, 5, 3, 7, 1, 2, 4, 0, 3, 1, 2, 5, 0, 8, 1, 1, 2])
    inside = np.arange(20) < 5
    matrix = sparse.csr_array(np.column_stack([counts, 40 - counts]))
    residuals = counts - counts.mean()

    def exponent(tilt):
        return np.log(0.75 + 0.25 * np.exp(tilt * residuals)).sum() - tilt * inside @ residuals

    best = optimize.minimize_scalar(exponent, bounds=(0, 2), method="bounded")
    tilted = special.expit(special.logit(0.25) + best.x * residuals)
    curvature = (tilted * (1 - tilted) * residuals**2).sum()
    expected = np.exp(best.fun) / (best.x * (2 * np.pi * curvature) ** 0.5)
    assert overuse_p(matrix, inside, np.arange(20), np.zeros(20, int))[0] == approx(
        expected, rel=1e-3
    )


def test_a_number_is_a_trend_only_where_it_groups_alone():
    table = pd.DataFrame({"age": range(12), "gender": list("fm") * 6})
    with pytest.warns(ba.InputWarning, match="gives its trend"):
        assert binned(table, ["age"], None)[1].tolist() == list(range(12))
    with pytest.warns(ba.InputWarning, match="compares it"):
        assert binned(table, ["age", "gender"], None)[1] is None


def test_a_known_figure_without_data_is_noted_and_only_such_figures_are_refused():
    sample = sample_of(compared(table_of(a=SPREAD, b=SPREAD)))
    with pytest.warns(ba.InputWarning, match='no data, for "c"'):
        assert len(pooled_levels(sample, [0], {"a": 1, "c": 1})) == 1
    with pytest.raises(ba.InputError, match="none of the groups"):
        pooled_levels(sample, [0], {"c": 1})


def test_groups_of_two_clusters_each_meet_the_rest():
    table = table_of(a=[1, 3], b=[4, 6], c=[9, 11]).assign(model="x")
    assert compared(table, per="model").pooled().b.tolist() == ["rest"] * 3


@pytest.mark.parametrize("options", [{"adjust": "age"}, {"cluster": ["book", "name"]}])
def test_dropping_a_cluster_refits_an_adjusted_or_crossed_gap(options):
    rng = np.random.default_rng(0)
    table = table_of(a=rng.normal(size=24), b=rng.normal(size=24))
    table = table.assign(book=table.index % 4, name=table.index // 4, age=rng.normal(size=48))
    options = {"cluster": "book", **options}
    refits = pd.concat(compared(table[table.book != b], **options).gaps for b in range(4))
    found = compared(table, **options).drop_one_cluster()
    assert (found.p_min[0], found.p_max[0]) == approx((refits.p.min(), refits.p.max()))


def test_the_slope_in_a_later_stratum_is_that_stratums_own():
    table = table_of(a=[0, 1, 2.5, 3, 0, 3, 7, 9]).assign(
        model=list("xxxxyyyy"), age=[0, 1, 2, 3] * 2
    )
    sample = sample_of(compared(table, per="model", adjust="age"))
    alone = ba.estimate_slope(table[4:], "score", "age", cluster=None)
    assert sample.contrast(sample.slope({1: 1}))[0][:2] == approx((alone.slope, alone.se))
    assert sample.within(0, 1).without(5).without(6).without(7).contrast(sample.slope({1: 1}))[1]


def test_tiny_and_huge_values_give_the_same_test():
    table = table_of(a=SPREAD + 1, b=SPREAD)
    p = [compared(table.assign(score=table.score * k)).gaps.p[0] for k in (1e-9, 1, 1e9)]
    assert p == approx([stats.ttest_ind(SPREAD + 1, SPREAD).pvalue] * 3)


def test_combinations_get_one_code_each():
    assert joint_codes(np.array([0, 0, 1, 1, 0]), np.array([0, 1, 0, 1, 1])).tolist() == [
        0,
        1,
        2,
        3,
        1,
    ]


def test_noise_that_runs_and_speakers_share_is_counted_once():
    """The speakers' variance is all in that noise, so only the runs' regression is left."""
    x = np.arange(5.0)
    rng = np.random.default_rng(0)
    errors = rng.normal(size=(5, 8))
    errors -= np.outer(x - 2, np.polyfit(x, errors, 1)[0]) * 0.5
    first = np.arange(8) < 4
    found = crossed_slope(x, errors, np.ones(8), first * 1.0)
    runs = stats.linregress(x, errors[:, first].mean(1) - errors[:, ~first].mean(1))
    assert (found.se, found.df) == approx((runs.stderr, 3))


def test_a_ratio_needs_values_that_are_never_negative_and_a_positive_second_level():
    assert compared(table_of(a=[0, 0, 0], b=[1, 2, 3])).gaps.ratio[0] == 0
    assert np.isnan(compared(table_of(a=[1, 2, 3], b=[0, 0, 0])).gaps.ratio[0])
    assert compared(table_of(a=[0, 0.1, 0.2], b=[0.1, 0.2, 0.3])).gaps.ratio[0] == approx(0.5)


def test_an_exact_test_counts_the_clusters_of_each_group_and_of_both():
    table = table_of(a=[2.0] * 5, b=[1.0] * 6).assign(book=[0, 1, 2, 3, 4, 3, 4, 5, 6, 7, 8])
    assert compared(table, cluster="book").gaps.p[0] == approx(2 / (4 * special.comb(7, 3)))
    assert np.isnan(compared(table_of(a=[2.0] * 3, b=[1.0] * 3)).gaps.p[0])  # it would be 0.1


def test_the_worst_group_is_the_highest_or_the_lowest_as_asked():
    found = compared(table_of(a=SPREAD + 20, b=SPREAD, c=SPREAD + 10))
    assert (found.worst().group[0], found.worst(highest=False).group[0]) == ("a", "b")


@pytest.mark.parametrize(("each", "tried"), [(50, 100), (51, 10)])
def test_every_cluster_is_dropped_in_turn_up_to_a_hundred(each, tried):
    found = compared(table_of(a=np.arange(each), b=np.arange(each) + 3.0))
    assert found.drop_one_cluster().n_tried[0] == tried


def test_rows_without_a_group_or_of_one_not_asked_for_join_no_group():
    table = table_of(a=SPREAD, b=SPREAD + 1, c=SPREAD + 50, d=SPREAD + 90)
    table["group"] = table.group.where(table.group != "d")
    found = compared(table, groups=["a", "b"])
    assert found.groups[["n", "estimate"]].to_numpy().tolist() == [[5, 0], [5, 1]]


def test_a_huge_gap_still_takes_two_clusters():
    """Ten clusters with nine degrees of freedom shrink to a fifth, which leaves one degree."""
    (growth,) = growth_needed(np.array([1.0]), np.array([9.0]), None, 1e6)
    assert growth == approx(0.2)
