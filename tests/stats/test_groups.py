import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.power import TTestIndPower
from statsmodels.stats.weightstats import ttost_ind

import biasaudit as ba
from biasaudit.stats.slopes import crossed_slope

A, B = np.array([4.0, 6, 5, 7, 3, 5]), np.array([3.0, 4, 2, 5, 6, 1])


def two(a=A, b=B):
    return pd.DataFrame(
        {
            "speaker": range(len(a) + len(b)),
            "group": ["a"] * len(a) + ["b"] * len(b),
            "value": [*a, *b],
        }
    )


def compare(table, **options):
    return ba.compare_groups(table, "value", **{"by": "group", "cluster": "speaker", **options})


def test_repeating_a_speakers_rows_adds_no_certainty():
    once, often = compare(two()).gaps, compare(pd.concat([two()] * 50)).gaps
    assert often.se[0] == approx(once.se[0])
    assert often.p[0] == approx(stats.ttest_ind(A, B).pvalue)


def test_rows_or_clusters_can_have_equal_weight():
    table = pd.DataFrame({"speaker": [1, 1, 1, 2], "group": "a", "value": [0, 0, 0, 4]})
    assert [compare(table, weight=w).groups.estimate[0] for w in ("row", "cluster")] == [1, 2]


def test_a_group_of_one_speaker_has_an_estimate_no_interval_and_the_reason():
    found = compare(two(np.arange(30.0), [2.0]))
    assert found.groups.estimate[1] == 2
    assert np.isnan(found.groups.ci_low[1])
    assert found.gaps.gap[0] == 12.5
    assert found.gaps.verdict[0] == "not enough data"
    assert '"b" has 1 speaker' in found.gaps.reason[0]


def test_excluded_rows_are_counted_by_group_and_reason():
    extra = pd.DataFrame(
        {"speaker": [20, 21, 22, 23], "group": [None, " ", "c", "a"], "value": [1, 1, 1, None]}
    )
    found = compare(pd.concat([two(), extra]), groups=["b", "a"])
    assert found.gaps.gap[0] == approx(-1.5)
    assert found.excluded.to_numpy().tolist() == [
        ["a", "no value", 1],
        ["c", "not among the compared groups", 1],
        ["unknown", "no group", 2],
    ]


def test_intersections_join_their_labels():
    found = compare(two().assign(accent=["x", "y"] * 6), by=["group", "accent"])
    assert found.groups.group.tolist() == ["a & x", "a & y", "b & x", "b & y"]
    assert found.groups.estimate[0] == approx(4)
    assert "6 tests" in found.family


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("holm", "holm"), ("bonferroni", "bonferroni"), ("benjamini-hochberg", "fdr_bh")],
)
def test_corrections_equal_statsmodels_and_pass_over_missing_values(ours, theirs):
    p = [0.04, 0.001, 0.5, 0.02, 0.02, 0.011]
    assert ba.adjust_p([*p, np.nan], ours)[:-1] == approx(multipletests(p, method=theirs)[1])


def test_the_equivalence_test_equals_statsmodels():
    assert compare(two(), margin=3.5).gaps.p_within[0] == approx(ttost_ind(A, B, -3.5, 3.5)[0])


@pytest.mark.parametrize(
    ("margin", "verdict"),
    [(5, "beyond the margin"), (11, "not enough data"), (20, "within the margin")],
)
def test_a_margin_gives_one_of_three_verdicts(margin, verdict):
    assert compare(two(A + 10), margin=margin).gaps.margin_verdict[0] == verdict


def test_the_detectable_gap_and_the_plan_agree_with_statsmodels():
    found, spread = compare(two()), np.sqrt((A.var(ddof=1) + B.var(ddof=1)) / 2)
    solve = TTestIndPower().solve_power
    assert found.gaps.detectable[0] == approx(solve(None, 6, 0.05, 0.8) * spread, rel=1e-3)
    known = solve(0.5 / spread, None, 0.05, 0.8)  # for a variance that is known
    assert known < found.plan(0.5).clusters_a[0] < 1.6 * known
    large = compare(two(np.tile(A, 200), np.tile(B, 200))).plan(0.5).clusters_a[0]
    assert large == approx(solve(0.5 / np.sqrt((A.var() + B.var()) / 2), None, 0.05, 0.8), abs=2)


def test_a_gap_between_gaps_is_paired_on_the_speakers():
    change = np.array([1.0, 1.2, 0.9, 1.1, 0.8, 1.0, 0.1, -0.1, 0.0, 0.2, -0.2, 0.0])
    both = pd.concat(
        [two().assign(system="old"), two().assign(system="new", value=two().value - change)]
    )
    found = compare(both, per="system").gap_differences(baseline="old")
    assert found.difference[0] == approx(-1)
    assert found.p[0] == approx(stats.ttest_ind(change[:6], change[6:]).pvalue)


def test_one_significant_gap_and_one_that_is_not_need_not_differ():
    first, second = two(A + 0.8), two()
    both = pd.concat(
        [first.assign(source="x"), second.assign(source="y", speaker=second.speaker + 50)]
    )
    found = compare(both, per="source", correction="none")
    assert found.gaps.verdict.tolist() == ["gap", "no gap detected"]
    assert found.gap_differences().verdict[0] == "no gap detected"


def test_a_covariate_that_is_the_group_in_disguise_gives_no_gap_and_says_so():
    found = compare(two().assign(studio=["p"] * 6 + ["q"] * 6), adjust="studio").gaps
    assert np.isnan(found.gap[0])
    assert "covariates" in found.reason[0]


def test_the_worst_group_names_its_rivals():
    table = pd.concat([two(), two(A - 20, B - 20).assign(group="c", speaker=range(20, 32))])
    assert compare(table).worst().loc[0, ["group", "rivals"]].tolist() == ["a", ["b"]]


def test_dropping_each_cluster_equals_comparing_without_it():
    table = two(A + 0.7)
    again = pd.concat(compare(table[table.speaker != s]).gaps for s in table.speaker)
    found = compare(table).drop_one_cluster().iloc[0]
    assert [found.gap_min, found.gap_max, found.p_max] == approx(
        [again.gap.min(), again.gap.max(), again.p.max()]
    )
    assert (found.verdict, found.survives) == ("gap", False)


def test_among_many_clusters_the_influential_one_is_found():
    values = np.random.default_rng(0).normal(size=300)
    values[7] = 90
    found = compare(two(values[:150], values[150:]).assign(age=np.arange(300) % 7), adjust="age")
    assert found.drop_one_cluster().most_influential[0] == 7


def test_the_slope_across_runs_is_the_regression_where_speakers_add_nothing():
    share, gaps = np.array([0.3, 0.5, 0.5, 0.5, 0.7]), np.array([9.0, 4, 6, 5, 2])
    errors = np.column_stack([10 + gaps, 10 + gaps, np.full(5, 10), np.full(5, 10)])
    found = crossed_slope(share, errors, np.full(4, 100.0), np.array([1.0, 1, 0, 0]))
    fit = stats.linregress(share, gaps / 100)
    assert [found.slope, found.se, found.p] == approx([fit.slope, fit.stderr, fit.pvalue])


@given(st.permutations(range(24)))
def test_the_order_of_the_rows_does_not_matter(order):
    table = pd.concat([two(), two(B, A / 2)], ignore_index=True).assign(age=np.arange(24) % 5)
    before = table.copy()
    pd.testing.assert_frame_equal(
        compare(table.iloc[order], adjust="age").gaps, compare(table, adjust="age").gaps
    )
    pd.testing.assert_frame_equal(table, before)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"value": "high"}, {}, "finite numbers"),
        ({"speaker": None}, {}, "blank"),
        ({}, {"by": "sex"}, 'no column "sex"'),
        ({}, {"groups": ["F", "M"]}, "None of the groups"),
        ({}, {"confidence": 95}, "between 0 and 1"),
        ({}, {"margin": -1}, "above 0"),
    ],
)
def test_bad_input_is_refused(change, options, message):
    with pytest.raises(ba.InputError, match=message):
        compare(two().assign(**change), **options)


def test_runs_that_line_up_by_luck_are_no_surer_than_their_repeats_allow():
    share, gaps = np.array([0.3, 0.5, 0.7]), np.array([9.0, 5.01, 1])
    errors = np.column_stack([10 + gaps, 10 + gaps, np.full(3, 10), np.full(3, 10)])
    found = crossed_slope(
        share, errors, np.full(4, 100.0), np.array([1.0, 1, 0, 0]), noise=np.full(3, 0.04**2)
    )
    assert found.se == approx(0.04 / np.sqrt(0.08))


def test_labels_that_differ_only_in_case_stay_apart_with_a_warning():
    with pytest.warns(ba.InputWarning, match='"US", "us"'):
        assert len(compare(two().replace({"group": {"a": "us", "b": "US"}})).groups) == 2


def test_a_small_group_without_a_rare_event_is_not_known_exactly():
    """Fisher's exact test gives p = 1. The error is that of a share of 2% in both groups."""
    table = pd.DataFrame({"group": ["a"] * 20 + ["b"] * 1000, "event": [0] * 1000 + [1] * 20})
    gap = ba.compare_groups(table, "event", by="group", cluster=None, margin=0.03).gaps.iloc[0]
    assert gap.se == pytest.approx((0.02 * 0.98 * (1 / 20 + 1 / 1000)) ** 0.5, rel=0.01)
    assert (gap.verdict, gap.margin_verdict) == ("no gap detected", "not enough data")
