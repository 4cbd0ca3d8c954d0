"""The figures of the speech audits. Each function returns None where the audit lacks its data."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from biasaudit.audits.audit import Audit
from biasaudit.audits.wording import UNADJUSTED
from biasaudit.report import marks
from biasaudit.report.selection import select
from biasaudit.speech.plan import DATA_SEED, MODEL_SEED, SHARE, SINGLE, in_experiment
from biasaudit.speech.scoring import COUNTS

_MOST_ROWS = 40


def _by_group(table: pd.DataFrame) -> pd.DataFrame:
    """A row per system with a series per group; or the other way round where groups are many."""
    rows, series = ("group", "system") if table.group.nunique() > 3 else ("system", "group")
    largest = table.groupby(rows, sort=False).words.sum().nlargest(_MOST_ROWS).index
    return table.assign(row=table[rows], series=table[series])[table[rows].isin(largest)]


def _estimates(audit: Audit, name: str) -> pd.DataFrame:
    """A table whose analysis is named only where there are two."""
    table = select(audit, name)
    return table if table.analysis.nunique() > 1 else table.assign(analysis="")


def wer(audit: Audit) -> Figure | None:
    table = _by_group(_estimates(audit, "groups").rename(columns={"analysis": "panel"}))
    table = table.assign(ci_high=table.ci_high.clip(upper=max(1, 1.5 * table.estimate.max())))
    return (
        marks.panels(table, "estimate", "word error rate (%)", 100)
        if table.estimate.notna().any()
        else None
    )


def gaps(audit: Audit) -> Figure | None:
    if (table := _estimates(audit, "gaps").dropna(subset="gap")).empty:
        return None
    pair = table.a.astype(str) + " − " + table.b.astype(str)
    if pair.nunique() == 1:
        table = table.assign(panel=pair, row=table.system, series=table.analysis)
    else:
        clearest = (
            table.p.fillna(1).groupby(pair, sort=False).min().nsmallest(_MOST_ROWS // 3).index
        )
        table = table.assign(panel=table.analysis, row=pair, series=table.system)[
            pair.isin(clearest)
        ]
    figure = marks.panels(table, "gap", "gap in word error rate (points)", 100, zero=True)
    marks.shade_margin(figure, audit.settings["margins"].get("wer"), 100)
    return figure


def _boxes(audit: Audit, table: pd.DataFrame) -> Figure | None:
    label = marks.short(f"word error rate of each {audit.settings['unit']} (%)", 70)
    return marks.boxes(table, label) if len(table) else None


def units(audit: Audit) -> Figure | None:
    table = select(audit, "unit_rates")
    return (
        _boxes(
            audit, _by_group(table.sort_values(["system", "group"], key=lambda c: c.astype(str)))
        )
        if len(table)
        else None
    )


def errors(audit: Audit) -> Figure | None:
    table = select(audit, "groups", analysis=UNADJUSTED)
    if (
        COUNTS[1] not in table
        or (table := table[table.words > 0].nlargest(_MOST_ROWS, "words").sort_index()).empty
    ):
        return None
    rates = 100 * table[COUNTS[1:]].div(table.words, axis=0)
    return marks.stacks(
        rates.set_axis(table.system.astype(str) + ": " + table.group.astype(str)),
        "errors per 100 words",
    )


def _experiment(audit: Audit, name: str, *, by_group: bool) -> Figure | None:
    runs = in_experiment(audit.tables["runs"], name)
    labels = {
        MODEL_SEED: "model seed " + runs.model_seed.astype(str),
        DATA_SEED: "data seed " + runs.data_seed.astype(str),
    }.get(name, runs.training_set.str.replace(r", data seed \d+$", "", regex=True))
    table = runs.assign(row=labels)[["system", "row"]].merge(audit.tables["unit_rates"])
    table = table.sort_values(["row", "group"], key=lambda c: c.astype(str))
    return _boxes(audit, table.assign(series=table.group if by_group else ""))


def model_seed(audit: Audit) -> Figure | None:
    return _experiment(audit, MODEL_SEED, by_group=False)


def data_seed(audit: Audit) -> Figure | None:
    return _experiment(audit, DATA_SEED, by_group=False)


def data_seed_by_group(audit: Audit) -> Figure | None:
    return _experiment(audit, DATA_SEED, by_group=True)


def share(audit: Audit) -> Figure | None:
    return _experiment(audit, SHARE, by_group=True)


def single_group(audit: Audit) -> Figure | None:
    return _experiment(audit, SINGLE, by_group=True)


def slope(audit: Audit) -> Figure | None:
    if (fit := select(audit, "slopes", on="share")).empty:
        return None
    runs, (first, second), line = audit.tables["runs"], audit.settings["groups"], fit.iloc[0]
    figure, (axes,) = marks.canvas(3.3)
    alone = runs.index.isin(in_experiment(runs, SINGLE).index)
    by_share = runs.groupby("share").share
    x = 100 * runs.share + 1.3 * (by_share.cumcount() - (by_share.transform("size") - 1) / 2)
    for i, own in enumerate([~alone, alone]):
        axes.vlines(
            x[own],
            100 * runs.ci_low[own],
            100 * runs.ci_high[own],
            color=marks.colour(i),
            linewidth=0.8,
            alpha=0.6,
        )
        axes.plot(x[own], 100 * runs.gap[own], marks.shape(i), color=marks.colour(i), markersize=5)
    ends = runs.share[~alone].agg(["min", "max"]).to_numpy()
    axes.plot(
        100 * ends, 100 * (line.mean_gap + line.slope * (ends - line.mean_share)), color="black"
    )
    axes.axhline(0, color="#555555", linewidth=0.8)
    axes.set(
        xlabel=marks.short(f"{first} share of the training set (%)", 70),
        ylabel=marks.short(f"{first} − {second} (points)", 45),
    )
    marks.legend(figure, ["a run in the slope", "a run on one group"][: 1 + alone.any()])
    return figure


def voices(audit: Audit) -> Figure | None:
    if (table := select(audit, "voices")).empty:
        return None
    figure, (left, right) = marks.canvas(3.3, 1, 2)
    groups = audit.settings["groups"]
    for i, group in enumerate(groups):
        style: dict[str, Any] = {
            "marker": marks.shape(i),
            "color": marks.colour(i),
            "linestyle": "",
            "markersize": 4,
        }
        for role, filling in (("training", "none"), ("test", "full")):
            own = table[(table.group == group) & (table.role == role)]
            left.plot(own.pitch, own.rate, fillstyle=filling, **style)
        own = select(audit, "cover", group=group)
        right.plot(own.distance, 100 * own.wer, alpha=0.5, **style)
    left.set(title="Voices (filled: test speakers)", xlabel="pitch (Hz)", ylabel="words per second")
    right.set(
        title="Test speakers in every run",
        xlabel="distance from the training voices",
        ylabel="word error rate (%)",
    )
    marks.legend(figure, groups)
    return figure
