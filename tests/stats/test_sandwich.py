"""The estimates against independent tools."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx
from scipy import stats

import biasaudit as ba


@pytest.fixture
def table():
    i = np.arange(1, 61)
    cluster = np.sqrt(2 * i).astype(int)
    return pd.DataFrame(
        {
            "cluster": cluster,
            "group": np.array(list("abc"))[i * i % 7 % 3],
            "age": i * 7 % 11,
            "value": i**3 % 17 + cluster,
        }
    )


@pytest.mark.parametrize(
    ("adjust", "gap", "joint"),
    [
        (
            None,
            [-3.00735294, 1.52885273, 5.90234100, 0.09753711],
            [4.36563081, 5.56663198, 0.07239896],
        ),
        (
            "age",
            [-2.67585057, 1.48957374, 5.85029536, 0.12382523],
            [4.08386374, 5.45998562, 0.08233053],
        ),
    ],
)
def test_gaps_and_the_overall_test_equal_clubsandwich(table, adjust, gap, joint):
    found = ba.compare_groups(table, "value", by="group", cluster="cluster", adjust=adjust)
    assert found.gaps.loc[0, ["gap", "se", "df", "p"]].tolist() == approx(gap)
    assert found.overall.loc[0, ["f", "df2", "p"]].tolist() == approx(joint)


def test_a_slope_equals_clubsandwich(table):
    slope = ba.estimate_slope(table, "value", "age", cluster="cluster", adjust="group")
    assert [slope.slope, slope.se, slope.df] == approx([-0.24502349, 0.23734143, 6.57161124])


def test_independent_rows_give_the_hc2_errors_of_statsmodels(table):
    fit = smf.ols("value ~ group + age", table).fit(cov_type="HC2")
    found = ba.compare_groups(table, "value", by="group", cluster=None, adjust="age").gaps
    assert [-found.gap[0], found.se[0]] == approx([fit.params.iloc[1], fit.bse.iloc[1]])


def test_one_row_of_each_group_in_every_cluster_is_the_paired_t_test():
    a, b = np.array([3.0, 5, 9, 4, 8]), np.array([1.0, 4, 6, 5, 2])
    table = pd.DataFrame(
        {"book": [*range(5)] * 2, "group": ["a"] * 5 + ["b"] * 5, "value": [*a, *b]}
    )
    found = ba.compare_groups(table, "value", by="group", cluster="book").gaps
    paired = stats.ttest_rel(a, b)
    assert [found.p[0], found.ci_low[0]] == approx(
        [paired.pvalue, paired.confidence_interval().low]
    )
