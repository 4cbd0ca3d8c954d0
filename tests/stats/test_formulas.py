"""Whole formulas on uneven data, against the same written out plainly, a cluster at a time."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import linalg, sparse, stats

import biasaudit as ba
from biasaudit.stats.blocks import block_means
from biasaudit.stats.changes import Changes
from biasaudit.stats.comparison import samples_of
from biasaudit.stats.crossed import combined
from biasaudit.stats.guards import Guards
from biasaudit.stats.multiplicity import adjust_together
from biasaudit.stats.overuse import overuse_p
from biasaudit.stats.pooling import pooled_gaps, pooled_interaction
from biasaudit.stats.sandwich import Estimate, fit_cells, gaps_without_each
from biasaudit.stats.slopes import crossed_slope
from biasaudit.stats.verdicts import DecisionRule

SPREAD = np.array([-2.0, -1, 0, 1, 2])


def table_of(**groups):
    parts = (pd.DataFrame({"group": name, "score": values}) for name, values in groups.items())
    return pd.concat(parts, ignore_index=True)


def compared(table, **options):
    return ba.compare_groups(table, "score", by="group", **{"cluster": None, **options})


def sample_of(comparison):
    return samples_of(comparison).parts[0].sample


def cr2(design, values, cluster, contrast):
    """Bell and McCaffrey's error and degrees of freedom, with whole matrices."""
    bread = np.linalg.inv(design.T @ design)
    residual_maker = np.eye(len(values)) - design @ bread @ design.T
    columns = []
    for c in np.unique(cluster):
        own = cluster == c
        correction = linalg.fractional_matrix_power(residual_maker[np.ix_(own, own)], -0.5).real
        columns.append(residual_maker[:, own] @ correction @ design[own] @ bread @ contrast)
    columns = np.array(columns)
    moments = columns @ columns.T
    return np.linalg.norm(columns @ values), np.trace(moments) ** 2 / (moments**2).sum()


@pytest.fixture
def uneven():
    """Eight clusters of two to five rows, of which most have both groups."""
    rng = np.random.default_rng(3)
    cluster = np.repeat(np.arange(8), [2, 3, 4, 5, 5, 4, 3, 4])
    group = np.arange(len(cluster)) % 2
    return cluster, group, rng.normal(size=len(cluster)) + rng.normal(size=8)[cluster] + group


def sums_of(cluster, group, values):
    return np.bincount(2 * cluster + group, values, 16).reshape(8, 2)


def test_a_gap_of_cells_and_its_refits_have_the_error_of_whole_matrices(uneven):
    cluster, group, values = uneven
    totals = sums_of(cluster, group, values)
    weights = sums_of(cluster, group, np.ones(len(values)))
    design = np.eye(2)[group]
    gap = fit_cells(totals, weights).estimate({0: 1, 1: -1})
    assert (gap.se, gap.df) == approx(cr2(design, values, cluster, [1, -1]))
    for left_out, refit in enumerate(gaps_without_each(totals.T, weights.T, np.arange(8))):
        kept = cluster != left_out
        assert refit[1:] == approx(cr2(design[kept], values[kept], cluster[kept], [1, -1]))


def test_a_weighted_contrast_has_the_error_of_whole_matrices(uneven):
    cluster, group, values = uneven
    fit = fit_cells(sums_of(cluster, group, values), sums_of(cluster, group, np.ones(len(values))))
    found = fit.estimate({0: 30, 1: -70})
    assert (found.se, found.df) == approx(cr2(np.eye(2)[group], values, cluster, [30, -70]))


def figures_of(table, design):
    """Every p-value that a comparison can give."""
    found = compared(table, per="model", **design)
    return np.hstack(
        [
            found.gaps.p,
            found.overall.p,
            found.gap_differences().p,
            found.pooled()[["p", "p_sources_differ"]].to_numpy().ravel(),
            found.changes("x").p.dropna(),
            found.drop_one_cluster()[["p_min", "p_max"]].to_numpy(float).ravel(),
        ]
    )


@pytest.mark.parametrize("unit", [1e-12, 1e12])
@pytest.mark.parametrize(
    "design",
    [{"cluster": "book"}, {"cluster": "book", "adjust": "age"}, {"cluster": ["book", "name"]}],
)
def test_no_p_value_depends_on_the_unit_of_the_scores(design, unit):
    rng = np.random.default_rng(0)
    table = table_of(**{name: rng.gamma(2, size=40) for name in "abc"})
    table = table.assign(
        book=rng.integers(6, size=120),
        name=rng.integers(5, size=120),
        model=np.tile(["x", "y"], 60),
        age=rng.normal(size=120),
    )
    usual = figures_of(table, design)
    assert np.isfinite(usual).all()
    rescaled = table.assign(score=table.score * unit, age=table.age / unit)
    assert figures_of(rescaled, design) == approx(usual, rel=1e-5)


@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
@pytest.mark.parametrize("adjust", [None, "age"])
def test_what_only_rounding_sets_apart_has_no_error_in_any_unit(unit, adjust):
    table = table_of(a=[0.1] * 7, b=[0.7] * 7, c=[0.3] * 7).assign(age=np.arange(21) % 4)
    found = compared(table.assign(score=table.score * unit), adjust=adjust)
    assert found.gaps.se.isna().all() and found.overall.p.isna().all()
    exact = np.nan if adjust else 2 / 3432  # 14 choose 7
    assert found.gaps.p.tolist() == approx([exact] * 3, nan_ok=True)


@pytest.mark.parametrize("shift", [1.6, 2.6, 3.4, 4.5])
@pytest.mark.parametrize("margin", [None, 3.2, 6])
def test_a_verdict_survives_if_it_holds_without_each_cluster_in_its_family(shift, margin):
    table = table_of(a=SPREAD + shift, b=SPREAD, c=SPREAD * 1.1 + shift / 2)
    whole = compared(table, margin=margin)
    found = whole.drop_one_cluster()
    for row, gap in enumerate(whole.gaps.itertuples()):
        same = True
        for left_out in table.index[table.group.isin([gap.a, gap.b])]:
            refit = compared(table.drop(left_out), margin=margin).gaps.iloc[row]
            p = ba.adjust_p(whole.gaps.p.mask(whole.gaps.index == row, refit.p))[row]
            same &= (p < 0.05) == (gap.verdict == "gap")
            if margin:
                same &= (refit.p_within < 0.05) == (gap.margin_verdict == "within the margin")
        assert found.survives[row] == same
    only_gaps = whole.drop_one_cluster(only_gaps=True)
    assert (only_gaps.n_tried > 0).tolist() == (whole.gaps.verdict == "gap").tolist()


def test_overuse_is_a_z_test_of_units_within_strata_widened_for_clusters_that_disagree():
    rng = np.random.default_rng(5)
    cluster = np.repeat(np.arange(12), 4)
    stratum = cluster % 2
    inside = np.where(cluster < 6, cluster < 2, np.arange(48) % 4 <= cluster % 3)
    leaning = np.where(cluster >= 6, inside == (cluster % 4 < 2), 0)
    word = rng.poisson(2 + 5 * leaning)
    lengths = word + rng.integers(5, 30, 48)
    texts = pd.DataFrame({"word": word, "length": lengths, "inside": inside, "cluster": cluster})
    texts = texts.assign(stratum=stratum, mixed=cluster >= 6)

    # A mixed cluster is its own standard, and any other is held to those of its stratum.
    block = texts.groupby(np.where(texts.mixed, 100 + cluster, stratum))
    rate = block.word.transform("sum") / block.length.transform("sum")
    texts["residual"] = texts.word - texts.length * rate
    texts["chance"] = block.inside.transform("mean")
    texts["term"] = (texts.inside - texts.chance) * texts.residual
    mixed = texts[texts.mixed]
    whole = texts[~texts.mixed].groupby("cluster").agg({"residual": "sum", "chance": "first"})
    by_text = (mixed.chance * (1 - mixed.chance) * mixed.residual**2).sum()
    by_cluster = (mixed.groupby("cluster").term.sum() ** 2).sum()
    assert by_cluster > by_text
    variance = by_cluster + (whole.chance * (1 - whole.chance) * whole.residual**2).sum()

    counts = sparse.csr_array(np.column_stack([word, lengths - word]))
    z = texts.term.sum() / variance**0.5
    assert overuse_p(counts, inside, cluster, stratum) == approx(stats.norm.sf([z, -z]))


def test_a_slope_across_runs_has_the_variance_and_the_freedom_of_its_three_parts():
    rng = np.random.default_rng(1)
    x = np.array([0.1, 0.3, 0.4, 0.7, 0.9, 1.0])
    words = rng.integers(50, 200, 11).astype(float)
    first = np.arange(11) < 5
    errors = words * (0.2 + np.outer(x, rng.normal(0, 0.1, 11)) + rng.normal(0, 0.01, (6, 11)))

    def rate(side):
        return errors[:, side].sum(axis=1) / words[side].sum()

    runs = stats.linregress(x, rate(first) - rate(~first))
    both = 0
    parts = []
    for side in (first, ~first):
        share = words[side] / words[side].sum()
        terms = (errors[:, side] / words[side] - rate(side)[:, None]) * share / (1 - share) ** 0.5
        fits = [stats.linregress(x, term) for term in terms.T]
        both += sum(fit.stderr**2 for fit in fits)
        parts.append((sum(fit.slope**2 for fit in fits), 1 / (share**2).sum() - 1))
    by_runs = runs.stderr**2
    by_speakers = sum(variance for variance, _ in parts)
    df = (by_runs + by_speakers) ** 2 / (by_runs**2 / 4 + sum(v**2 / own for v, own in parts))
    found = crossed_slope(x, errors, words, first * 1.0)
    expected = runs.slope, (by_runs + by_speakers - both) ** 0.5, df
    assert (found.slope, found.se, found.df) == approx(expected)


def test_among_many_groups_a_small_one_is_guarded_as_it_is_against_the_others():
    rng = np.random.default_rng(0)
    values = [np.array([0.1, 0.2, 0.15, 0.3]), rng.lognormal(size=60), rng.lognormal(size=40)]
    totals = linalg.block_diag(*values)
    guards = Guards(totals, (totals > 0) * 1.0, 1)
    signs = np.array([1, -0.6, -0.4])
    of_others = sum(
        w**2 * stats.sem(own) ** 2 for w, own in zip(signs[1:], values[1:], strict=True)
    )
    guarded = guards.each([0, 1, 2])
    assert guarded[0] == approx(guards._for_skew([0, 1, 2], signs, 3) - of_others)
    assert guarded[0] > 10 * stats.sem(values[0]) ** 2
    assert guarded[1] == approx(stats.sem(values[1]) ** 2)  # it is over half of the data


def twice(**groups):
    """The same speakers before and after."""
    parts = (
        table_of(**dict(zip(groups, own, strict=True)))
        for own in zip(*groups.values(), strict=True)
    )
    table = pd.concat(part.assign(when=when) for when, part in enumerate(parts))
    return compared(table.rename_axis("speaker").reset_index(), cluster="speaker", per="when")


@pytest.mark.parametrize(("p", "rivals"), [(0.0024, [0]), (0.0026, [0, 1])])
def test_the_error_rate_for_rivals_is_shared_among_the_other_groups(p, rivals):
    gap = stats.t.isf(p, 8)  # the standard error is 1
    found = twice(a=[SPREAD + gap, SPREAD], b=[SPREAD, -SPREAD], c=[SPREAD - 50, SPREAD])
    assert Changes(sample_of(found), 0.95)._rivals(0, [0, 1, 2], 1) == rivals


def test_a_sign_test_is_only_for_several_clusters_that_all_changed_alike():
    found = twice(a=[SPREAD, SPREAD + 1], b=[[1, 2], [2, 3]], c=[[1], [2]], d=[SPREAD, -SPREAD])
    changes = Changes(sample_of(found), 0.95)
    exact = [changes.of_group(g)[1].exact_p for g in range(4)]
    assert exact == approx([2 / 32, 2 / 4, np.nan, np.nan], nan_ok=True)


def test_no_plan_is_made_for_crossed_clusters_for_no_gap_or_without_an_error():
    rng = np.random.default_rng(0)
    table = table_of(a=rng.normal(size=24), b=rng.normal(size=24))
    table = table.assign(book=table.index % 4, name=table.index // 4)

    def needed(rows, cluster, gap):
        return pooled_gaps(sample_of(compared(rows, cluster=cluster)), [0], None)[0].clusters_for(
            gap
        )

    assert needed(table, "book", 0.1) > 4
    assert np.isnan([needed(table, ["book", "name"], 0.1), needed(table, "book", 0)]).all()
    assert np.isnan(needed(table.assign(score=1), "book", 0.1))


@pytest.mark.parametrize(("against", "pairs"), [("b", ["a b", "c b"]), ("rest", ["a b", "c rest"])])
def test_pooled_gaps_are_against_a_group_only_if_it_is_one(against, pairs):
    sample = sample_of(compared(table_of(a=SPREAD, b=SPREAD, c=[1])))
    assert [" ".join(gap.names) for gap in pooled_gaps(sample, [0], against)] == pairs


def test_a_group_without_data_in_the_pool_meets_nobody():
    table = table_of(a=SPREAD, b=SPREAD, c=[1, 2, 3], d=[4]).assign(model="x")
    table.loc[table.group == "c", "model"] = "y"
    gaps = pooled_gaps(sample_of(compared(table, per="model")), [0], None)
    assert [gap.names for gap in gaps] == [("a", "b"), ("d", "rest")]


@pytest.mark.parametrize(
    ("value", "per", "varied"),
    [(["score"], "model", "model"), (["score", "age"], "model", "measure and model")],
)
def test_the_family_names_what_varies_in_it(value, per, varied):
    table = table_of(a=np.arange(8), b=np.arange(8) % 3).assign(model=list("xy") * 8, age=range(16))
    found = ba.compare_groups(table, value, by="group", per=per, cluster=None)
    assert found.family.endswith(f"for every {varied}.")


def test_strata_of_unequal_size_are_pooled_by_the_product_over_the_sum():
    small = table_of(a=[1, 3], b=[0, 2]).assign(model="x")  # a gap of 1, with a weight of 4 / 4
    large = table_of(a=[4, 6, 5], b=[0, 2] * 3).assign(model="y")  # 4, with 18 / 9
    assert compared(pd.concat([small, large], ignore_index=True), per="model").pooled().gap[
        0
    ] == approx(3)


def test_a_pooled_interaction_takes_the_groups_with_two_clusters_in_every_stratum():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"x": list("aabbcc") * 8, "y": list("uv") * 24, "model": np.repeat(["m", "n"], 24)}
    )
    table["score"] = rng.normal(size=48)

    def p_with(rows):
        """One group keeps this many rows in the second model."""
        of_group = table.index[(table.model == "n") & (table.x == "c") & (table.y == "v")]
        found = ba.compare_groups(
            table.drop(of_group[rows:]), "score", by=["x", "y"], per="model", cluster=None
        )
        return pooled_interaction(sample_of(found), [0, 1], samples_of(found).factors)["p"]

    assert p_with(1) == approx(p_with(0)) and p_with(2) != approx(p_with(0))


def test_refits_keep_the_guards_of_the_whole_sample():
    table = table_of(a=[0.1, 0.2, 0.15, 0.3], b=np.random.default_rng(0).lognormal(size=60))
    sample = sample_of(compared(table))
    factor = sample.estimate({0: 1, 1: -1}).se / sample.fit.estimate({0: 1, 1: -1}).se
    plain = np.hypot(stats.sem([0.2, 0.15, 0.3]), stats.sem(table.score[4:]))
    assert factor > 1.5
    assert sample.gaps_without(0, 1, np.array([0]))[0, 1] == approx(factor * plain)


def test_the_sign_matters_to_a_gap_and_not_to_its_absence():
    assert compared(table_of(a=SPREAD + 0.1, b=SPREAD)).drop_one_cluster().survives[0]
    assert compared(table_of(a=SPREAD + 9, b=SPREAD)).drop_one_cluster().survives[0]


@pytest.mark.parametrize("tied", ["group", "age"])
def test_groups_that_a_covariate_gives_away_have_no_joint_test(tied):
    rng = np.random.default_rng(0)
    table = table_of(**{name: rng.normal(size=8) for name in "abc"}).assign(age=rng.normal(size=24))
    found = compared(table.assign(room=table[tied].rank(method="dense") == 1), adjust="room")
    assert np.isnan(found.overall.p[0]) == (tied == "group")


def test_a_covariate_given_twice_is_held_equal_once(uneven):
    cluster, group, values = uneven
    table = pd.DataFrame(
        {"group": group, "score": values, "book": cluster, "age": np.arange(30) ** 2}
    )
    found = compared(table.assign(again=table.age), cluster="book", adjust=["age", "again"]).gaps
    design = np.column_stack([np.eye(2)[group], table.age])
    assert (found.se[0], found.df[0]) == approx(cr2(design, values, cluster, [1, -1, 0]))


def test_the_spread_is_between_the_highest_group_and_the_lowest():
    found = twice(
        a=[SPREAD + 50, 10 - SPREAD], b=[SPREAD, 4 - SPREAD], c=[SPREAD + 20, SPREAD - 90]
    )
    row = found.changes(0).set_index("of").loc["gap between best and worst"]
    assert (row.before, row.after, row.verdict) == (approx(50), approx(100), "widened")
    changes = Changes(sample_of(found), 0.95)
    assert [changes._rivals(1, [0, 1, 2], sign) for sign in (1, -1)] == [[0], [2]]


def test_three_clusters_give_a_slope_and_two_do_not():
    table = pd.DataFrame({"x": [0, 1, 3], "y": [1, 3, 4]})
    slopes = [ba.estimate_slope(table[:n], "y", "x", cluster=None).slope for n in (2, 3)]
    assert slopes == approx([np.nan, stats.linregress(table.x, table.y).slope], nan_ok=True)


def test_a_negated_estimate_has_the_mirrored_interval():
    estimate = Estimate(0.1, 0.2, 9, np.nan, 0.03, 0.01, -0.05, 0.3)
    low, high = estimate.interval(0.95)
    assert (low, high) == (-0.05, 0.3)
    assert estimate.negated.interval(0.95) == (-high, -low)


@pytest.mark.parametrize("p", [-0.01, 1.01])
def test_a_p_value_outside_its_range_is_refused(p):
    assert ba.adjust_p([0, 1]).tolist() == [0, 1]
    with pytest.raises(ba.InputError, match="between 0 and 1"):
        ba.adjust_p([p])


def test_a_blank_label_and_one_that_was_not_chosen_are_in_no_group():
    table = table_of(a=SPREAD, b=SPREAD + 1, c=[90, 91], d=[70])
    found = compared(table.replace({"group": {"d": None}}), groups=["a", "b"])
    assert (found.groups.n.tolist(), found.gaps.gap[0]) == ([5, 5], approx(-1))


def test_a_blocks_rate_counts_only_the_words_of_rows_with_a_value():
    keys = pd.DataFrame({"model": "x", "prompt": 0, "gender": list("ffm")})
    values = pd.Series([3, np.nan, 1])
    _, means = block_means(keys, values, pd.Series([6, 10, 4]), "model", "gender")
    assert means.tolist() == [0.5, 0.25]


def test_a_cluster_of_under_a_tenth_of_its_group_does_not_dominate_however_large():
    for others, dominates in ((170, True), (190, False)):
        weights = np.array([[20.0, *[1] * others]])
        assert (0 in Guards(weights, weights, 1)._dominant) == dominates


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_checked_labels_correct_a_gap_alike_in_any_unit(unit):
    rng = np.random.default_rng(0)
    table = table_of(a=rng.normal(size=40), b=rng.normal(size=40))
    table["people"] = (table.score + rng.normal(0, 0.5, 80)).where(table.index % 2 == 0)

    def p_of(rows):
        return compared(rows, checked={"score": "people"}).gaps.p[0]

    rescaled = table.assign(score=table.score * unit, people=table.people * unit)
    assert p_of(rescaled) == approx(p_of(table))


def test_overuse_of_a_word_that_is_used_once_is_still_tested():
    counts = sparse.csr_array(np.column_stack([np.arange(4) == 0, 10 - (np.arange(4) == 0)]) * 1)
    p = overuse_p(counts, np.arange(4) < 2, np.arange(4), np.zeros(4, int))[0]
    assert p == approx(stats.norm.sf(0.5 / (0.75 / 4) ** 0.5))


def test_an_adjusted_gaps_influences_make_up_its_error(uneven):
    cluster, group, values = uneven
    table = pd.DataFrame({"group": group, "score": values, "book": cluster, "age": np.arange(30)})
    influence = sample_of(compared(table, cluster="book", adjust="age")).influence({0: 1, 1: -1})
    se, _ = cr2(np.column_stack([np.eye(2)[group], table.age]), values, cluster, [1, -1, 0])
    assert np.linalg.norm(influence) == approx(se)


def test_independent_tests_step_down_as_sidaks_do():
    p = np.array([0.3, 0.02, 0.1])
    assert adjust_together(p, [None] * 3) == approx([0.3, 1 - 0.98**3, 1 - 0.9**2], abs=0.006)


def test_the_score_slopes_weigh_each_share_by_its_variance():
    """Shares of 1 in 10 and 12 in 40, whose rows vary less than a binomial's design effect of 1."""
    totals = linalg.block_diag(np.full(5, 0.2), np.full(8, 1.5))
    weights = linalg.block_diag(np.full(5, 2.0), np.full(8, 5.0))
    slopes = np.array([0.8 / 10, -0.4 / 40])
    rising = np.array([3 / 14 * 11 / 14 / 10, 0.3 * 0.7 / 40])  # the first moves towards a half
    expected = np.average(slopes, weights=rising), 0
    assert Guards(totals, weights, 1).score_slopes([0, 1], np.array([1, -1])) == approx(expected)


def test_without_any_event_each_cluster_counts_as_one_chance():
    weights = np.full((1, 6), 5.0)
    assert Guards(0 * weights, weights, 1).score_slopes([0], np.ones(1))[0] == approx(1 / 6)


@pytest.mark.parametrize("level", [0, 1])
def test_a_share_at_either_end_keeps_its_limits(level):
    table = table_of(a=[level] * 8, b=[0, 1] * 4)
    found = sample_of(compared(table)).estimate({0: 1})
    assert (found.least, found.most) == (0, 1)


def test_groups_that_leave_no_interaction_to_test_give_none():
    table = pd.DataFrame({"x": list("aab") * 4, "y": list("uvu") * 4, "score": np.arange(12) ** 2})
    found = ba.compare_groups(table, "score", by=["x", "y"], cluster=None)
    assert np.isnan(pooled_interaction(sample_of(found), [0], samples_of(found).factors)["p"])


def test_a_joint_test_of_cells_is_wald_with_the_freedom_of_hotelling(uneven):
    cluster, group, values = uneven
    table = pd.DataFrame({"group": group, "score": values, "book": cluster})
    found = compared(table, cluster="book")
    se, df = cr2(np.eye(2)[group], values, cluster, [1, -1])
    row = found.overall.iloc[0]
    assert (row.f, row.df2) == approx(((found.gaps.gap[0] / se) ** 2, df))


@pytest.mark.parametrize("value", [-3, -0.5, 0.5, 3])
def test_a_rise_is_tested_on_each_side_of_the_margin(value):
    rule = DecisionRule(margin=1)
    below, above = rule.p_values_of_rises([Estimate(value, 2, 7), Estimate(value, exact_p=0.02)])
    assert (below[0], above[0]) == approx(
        (stats.t.cdf((value - 1) / 2, 7), stats.t.sf((value - 1) / 2, 7))
    )
    exact = (0.01, np.nan) if value < 1 else (np.nan, 0.01)
    assert (below[1], above[1]) == approx(exact, nan_ok=True)


@pytest.mark.parametrize(("correction", "tests"), [("holm", 3), ("none", 1)])
def test_the_detectable_gap_allows_for_the_tests_that_were_made(correction, tests):
    gaps = compared(table_of(a=SPREAD, b=SPREAD, c=SPREAD, d=[1]), correction=correction).gaps
    critical = stats.t.isf(0.025 / tests, 8)  # the standard error is 1
    assert stats.nct.sf(critical, 8, gaps.detectable[0]) == approx(0.8)


@pytest.mark.parametrize(("shared", "variance"), [(0.5, 12.5), (6, 9)])
def test_crossed_variances_add_up_less_what_they_share(shared, variance):
    found = combined([Estimate(1, 3, 5), Estimate(1, 2, 40)], shared)
    df = max(variance**2 / (81 / 5 + 16 / 40), 5)
    assert (found.se**2, found.df) == approx((variance, df))


def test_events_that_come_in_clumps_count_as_fewer_chances():
    """Two of eight clusters have all five of their chances, so the design effect is 40 / 7."""
    totals = np.array([[5.0, 5, 0, 0, 0, 0, 0, 0]])
    rise, _ = Guards(totals, np.full((1, 8), 5.0), 1).score_slopes([0], np.ones(1))
    assert rise == approx((1 - 2 * 0.25) / 7)
