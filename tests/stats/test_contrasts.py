"""References, ratios, exact tests, interactions and checked labels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx
from scipy import stats

import biasaudit as ba


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"book": rng.integers(30, size=300), "group": rng.choice(list("abc"), 300)})
    return rows.assign(age=rng.choice(["old", "young"], 300), value=rng.gamma(2, size=300))


@pytest.mark.parametrize("adjust", [None, "age"])
def test_against_the_rest_is_a_comparison_of_two_groups(table, adjust):
    options = {"by": "group", "cluster": "book", "adjust": adjust}
    found = ba.compare_groups(table, "value", against="rest", **options).gaps.set_index("a")
    two = table.assign(group=table.group.where(table.group == "b", "rest"))
    columns = ["gap", "se", "df", "ratio"]
    expected = ba.compare_groups(two, "value", **options).gaps.loc[0, columns]
    assert found.loc["b", columns].tolist() == approx(expected.tolist())


def test_against_a_reference_is_a_smaller_family(table):
    found = ba.compare_groups(table, "value", by="group", cluster="book", against="a")
    assert found.gaps[["a", "b"]].values.tolist() == [["b", "a"], ["c", "a"]]
    assert len(found.plan(0.1)) == len(found.drop_one_cluster()) == 2
    with pytest.raises(ba.InputError, match='"rest" or a group'):
        ba.compare_groups(table, "value", by="group", cluster="book", against="x")


@pytest.mark.parametrize("weight", ["row", "cluster"])
def test_dropping_each_cluster_at_once_equals_dropping_them_in_turn(table, weight):
    options = {"value": "value", "by": "age", "cluster": "book", "weight": weight}
    refits = pd.concat(ba.compare_groups(table[table.book != b], **options).gaps for b in range(30))
    found = ba.compare_groups(table, **options).drop_one_cluster()
    expected = refits[["gap", "p"]].agg(["min", "max"]).T.to_numpy().ravel()
    assert found.loc[0, ["gap_min", "gap_max", "p_min", "p_max"]].tolist() == approx(expected)


def test_a_ratios_interval_is_the_delta_methods():
    """The means are 4 and 2, with standard errors of 2 and 1 over the root of 3."""
    rows = pd.DataFrame({"group": list("aaabbb"), "value": [2, 4, 6, 1, 2, 3]})
    gap = ba.compare_groups(rows, "value", by="group", cluster=None).gaps.iloc[0]
    df = (1 + 4) ** 2 / (1 / 2 + 16 / 2)  # the weights 1/4 and 1/2, squared, are as 1 to 4
    half = stats.t.ppf(0.975, df) * (1 / 6) ** 0.5
    assert gap.ratio == 2
    assert np.log([gap.ratio_low, gap.ratio_high]).mean() == approx(np.log(2))
    assert np.log(gap.ratio_high / 2) == approx(half, rel=0.01)
    negative = rows.assign(value=rows.value - 2)
    assert ba.compare_groups(negative, "value", by="group", cluster=None).gaps.ratio.isna().all()


def test_clusters_that_all_agree_get_an_exact_test():
    rows = pd.DataFrame({"group": ["a"] * 6 + ["b"] * 6, "value": [1] * 6 + [0] * 6})
    apart = ba.compare_groups(rows, "value", by="group", cluster=None, margin=0.5).gaps.iloc[0]
    paired = ba.compare_groups(
        rows.assign(book=[*range(6)] * 2), "value", by="group", cluster="book"
    )
    assert apart.p == approx(stats.fisher_exact([[6, 0], [0, 6]]).pvalue)
    assert (apart.verdict, apart.margin_verdict) == ("gap", "beyond the margin")
    assert paired.gaps.p[0] == approx(stats.binomtest(6, 6).pvalue)


def test_an_interaction_of_two_by_two_is_that_of_a_regression(table):
    rows = table[table.group != "c"]
    found = ba.compare_groups(rows, "value", by=["group", "age"], cluster=None).interaction
    fit = smf.ols("value ~ group * age", rows).fit(cov_type="HC2")
    assert (found.f[0], found.df1[0]) == approx((fit.tvalues.iloc[-1] ** 2, 1))


def test_with_every_row_checked_the_models_labels_play_no_part(table):
    rows = table.assign(truth=table.group, group=table.group.sample(frac=1, random_state=0).array)
    found = ba.compare_groups(rows, "value", by="group", cluster="book", checked={"group": "truth"})
    expected = ba.compare_groups(table, "value", by="group", cluster="book")
    assert found.gaps[["gap", "se"]].to_numpy() == approx(expected.gaps[["gap", "se"]].to_numpy())


def test_a_perfect_model_gives_nearly_the_interval_of_all_rows(table):
    rows = table.assign(truth=table.value.where(table.index % 3 == 0))
    options = {"by": "age", "cluster": None}
    found = ba.compare_groups(rows, "value", checked={"value": "truth"}, **options).gaps
    expected = ba.compare_groups(rows, "value", **options).gaps
    assert found.se[0] == approx(expected.se[0], rel=0.02)
    assert found.gap[0] == approx(expected.gap[0], abs=0.2 * expected.se[0])


def test_checked_labels_undo_errors_that_depend_on_the_value():
    rng = np.random.default_rng(0)
    truth, value = rng.choice(["f", "m"], 6000), rng.normal(size=6000)
    label = np.where((value > 0.25) & (rng.random(6000) < 0.9), "f", truth)
    rows = pd.DataFrame({"book": np.arange(6000) // 10, "gender": label, "value": value})
    rows["truth"] = pd.Series(truth).where(rng.random(6000) < 0.1)
    options = {"value": "value", "by": "gender", "cluster": "book"}
    found = ba.compare_groups(rows, checked={"gender": "truth"}, **options).gaps.iloc[0]
    assert found.ci_low < 0 < found.ci_high < ba.compare_groups(rows, **options).gaps.ci_low[0]


@pytest.mark.parametrize(
    ("checked", "message"), [({"age": "x"}, "neither a value"), ({"group": "x"}, "No row has")]
)
def test_checked_labels_that_cannot_be_used_are_refused(table, checked, message):
    with pytest.raises(ba.InputError, match=message):
        ba.compare_groups(
            table.assign(x=None), "value", by="group", cluster="book", checked=checked
        )
