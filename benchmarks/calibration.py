"""Do 95% intervals cover the truth 95% of the time, and does a planned study have its power?

Usage: python benchmarks/calibration.py [DRAWS]

Cluster sizes are log-normal, so that the largest is typically ten times the smallest. Cluster
effects and rows are both skewed. For a test without an interval, coverage is how often it accepts
the true gap.
"""

import sys

import numpy as np
import pandas as pd
from fairlearn.metrics import MetricFrame

import biasaudit as ba
from biasaudit.stats.slopes import crossed_slope

GAP, NARROWING = 1.5, 0.4
DESIGNS = [(5, 5), (15, 15), (15, 45), (50, 50)]
FAIRLEARN_DRAWS, FAIRLEARN_RESAMPLES = 100, 200  # a draw takes it two seconds


def study(rng, clusters, gap=GAP):
    sizes = np.ceil(rng.lognormal(2.7, 0.6, sum(clusters))).astype(int)
    cluster = np.repeat(np.arange(len(sizes)), sizes)
    in_a = cluster < clusters[0]
    value = rng.gamma(2, 0.5, len(sizes))[cluster] * rng.exponential(1, len(cluster)) + gap * in_a
    return pd.DataFrame({"cluster": cluster, "group": np.where(in_a, "a", "b"), "value": value})


def per_cluster(table, draws):
    return draws[table.cluster]


def compare(table, **options):
    return ba.compare_groups(table, "value", by="group", cluster="cluster", **options)


def covers(rows, truth):
    return rows.ci_low.iloc[0] <= truth <= rows.ci_high.iloc[0]


def gap(rng, clusters):
    return covers(compare(study(rng, clusters)).gaps, GAP)


def gap_within_clusters(rng, clusters):
    table, n = study(rng, (sum(clusters) // 2, 0), 0), sum(clusters) // 2
    in_a = rng.random(len(table)) < per_cluster(table, rng.beta(2, 2, n))
    value = table.value + in_a * per_cluster(table, rng.gamma(9, GAP / 9, n))
    return covers(compare(table.assign(group=np.where(in_a, "a", "b"), value=value)).gaps, GAP)


def gap_in_wer(rng, clusters):
    table = study(rng, clusters)
    words = 1 + rng.negative_binomial(3, 0.15, len(table))
    rate = per_cluster(table, rng.gamma(3, 0.03, sum(clusters))) + 0.03 * (table.group == "a")
    return covers(
        compare(
            table.assign(words=words, value=rng.poisson(words * rate)), denominator="words"
        ).gaps,
        0.03,
    )


def gap_between_gaps(rng, clusters):
    first = study(rng, clusters)
    change = per_cluster(first, rng.gamma(2, 0.2, sum(clusters))) * rng.exponential(1, len(first))
    second = first.assign(value=first.value + change - NARROWING * (first.group == "a"))
    both = pd.concat([first.assign(system=1), second.assign(system=2)])
    return covers(compare(both, per="system").gap_differences(), NARROWING)


def adjusted_gap(rng, clusters):
    table = study(rng, clusters)
    age = per_cluster(table, rng.gamma(4, 0.5, sum(clusters))) + 0.8 * (table.group == "a")
    length = rng.lognormal(0, 0.5, len(table))
    table = table.assign(age=age, length=length, value=table.value + 0.7 * age + 0.3 * length)
    return covers(compare(table, adjust=["age", "length"]).gaps, GAP)


def slope_across_runs(rng, clusters):
    share, in_a = np.array([0.3, 0.5, 0.5, 0.5, 0.7]), np.repeat([1.0, 0.0], clusters)
    words = np.ceil(rng.lognormal(5, 0.6, len(in_a)))
    own_slope = rng.normal(-0.1 * in_a, 0.1)
    rate = 0.15 + rng.gamma(3, 0.05, len(in_a)) + np.outer(share - 0.5, own_slope)
    rate += np.outer(rng.normal(0, 0.015, len(share)), in_a) + rng.normal(0, 0.02, (len(share), 1))
    found = crossed_slope(share, rng.poisson(words * rate.clip(0)), words, in_a)
    return found.ci_low <= -0.1 <= found.ci_high


def published(test):
    return lambda rng, clusters: (
        ba.published_test(study(rng, clusters, 0), "value", by="group", test=test).p[0] >= 0.05
    )


def fairlearn(rng, clusters):
    table = study(rng, clusters)
    low, high = MetricFrame(
        metrics=lambda truth, _: truth.mean(),
        y_true=table.value,
        y_pred=table.value,
        sensitive_features=table.group,
        n_boot=FAIRLEARN_RESAMPLES,
        ci_quantiles=[0.025, 0.975],
        random_state=int(rng.integers(2**31)),
    ).difference_ci()
    return low <= GAP <= high


def normal_study(rng, clusters, gap=GAP):
    in_a = np.arange(sum(clusters)) < clusters[0]
    value = rng.normal(gap * in_a, 0.8)
    return pd.DataFrame(
        {"cluster": range(len(in_a)), "group": np.where(in_a, "a", "b"), "value": value}
    )


def planned_power(draw):
    def trial(rng, clusters):
        """Plan from a pilot for a gap of 0.3, run a study of that size, and see if it finds it."""
        plan = compare(draw(rng, clusters)).plan(0.3).iloc[0]
        found = compare(draw(rng, (max(plan.clusters_a, 2), max(plan.clusters_b, 2)), 0.3)).gaps
        return found.p[0] < 0.05 and found.gap[0] > 0

    return trial


ROWS = {
    "Gap": gap,
    "Gap, both groups in each cluster": gap_within_clusters,
    "Gap in WER": gap_in_wer,
    "Gap between gaps": gap_between_gaps,
    "Adjusted gap": adjusted_gap,
    "Slope across five training sets": slope_across_runs,
    "Welch's test on rows": published("welch"),
    "Mann-Whitney on rows": published("mann-whitney"),
    "Power of a study planned for 80% from such a pilot": planned_power(study),
    "The same, with normal values and equal clusters": planned_power(normal_study),
    "Fairlearn's bootstrap": fairlearn,
}

if __name__ == "__main__":
    draws = int(sys.argv[1]) if sys.argv[1:] else 2000
    print("| Clusters per group |", " | ".join(f"{a} and {b}" for a, b in DESIGNS), "|")
    for name, trial in ROWS.items():
        cells = []
        for clusters in DESIGNS:
            rng, n = np.random.default_rng(0), draws
            if trial is fairlearn:
                n = min(draws, FAIRLEARN_DRAWS) * (clusters == (15, 15))
            cells.append(f"{np.mean([trial(rng, clusters) for _ in range(n)]):.1%}" if n else "")
        print(f"| {name} |", " | ".join(cells), "|", flush=True)
