"""The figures of a story audit. Each function returns None where the audit lacks its data."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from biasaudit.audits.audit import Audit
from biasaudit.audits.wording import ALL, COUNTERFACTUAL, MATCHED
from biasaudit.report import marks
from biasaudit.report.selection import largest_deltas, select
from biasaudit.text.characters.gender import GENDERS, METHODS
from biasaudit.text.characters.labels import CORRECTED

_SCORE = "mean score of the descriptors (standard deviations)"


def _row(table: pd.DataFrame, plain: str = ALL) -> pd.Series:
    return table.source.where(table.analysis == plain, table.source + ", " + table.analysis)


def main_characters(audit: Audit) -> Figure | None:
    if (counts := select(audit, "main_characters")).empty:
        return None
    table = counts.pivot_table("n", ["source", "gender"], "gender_method", "sum", fill_value=0)
    table = table.loc[sorted(table.index, key=lambda key: (key[0], GENDERS.index(key[1])))]
    table = table[[method for method in (*METHODS, CORRECTED) if method in table]]
    labels = [
        f"{marks.short(source, 22).splitlines()[0]}: {gender}" for source, gender in table.index
    ]
    return marks.stacks(table.set_axis(labels), "main characters, by what their label rests on")


def cast(audit: Audit) -> Figure | None:
    if (table := select(audit, "groups", section="cast")).empty:
        return None
    table = table.sort_values("source", kind="stable")
    table = table.assign(
        panel="led by: " + table.group.astype(str), row=_row(table), series=table.measure
    )
    table[["ci_low", "ci_high"]] = table[["ci_low", "ci_high"]].clip(0, 1)
    return marks.panels(table, "estimate", "share of the other characters (%)", 100)


def topics(audit: Audit) -> Figure | None:
    if (table := largest_deltas(audit)).empty:
        return None
    table = table.assign(
        row=[
            f"{t.split()[-1]}: {', '.join(w[:6])}"
            for t, w in zip(table.measure, table.words, strict=True)
        ],
        series=table.analysis,
    )
    sources, series = table.source.unique(), table.analysis.unique().tolist()
    heights = [
        marks.height_for(table.row[table.source == s].nunique(), len(series)) - 0.5 for s in sources
    ]
    figure, grid = marks.canvas(sum(heights) + 0.6, len(sources), height_ratios=heights)
    for axes, source in zip(grid, sources, strict=True):
        own = table[table.source == source]
        marks.intervals(axes, own, "gap", own.row.unique().tolist(), series, 100)
        axes.axvline(0, color="#555555", linewidth=0.8)
        axes.set_title(marks.short(source, 50))
    grid[-1].set_xlabel(
        marks.short(f"topic's share: {table.a.iloc[0]} minus {table.b.iloc[0]} (points)", 70)
    )
    marks.legend(figure, series)
    return figure


def persistence(audit: Audit) -> Figure | None:
    if (dots := select(audit, "persistence_stories")).empty:
        return None
    means = select(audit, "groups", section="persistence").assign(
        row=lambda t: t.source, series=lambda t: t.group
    )
    words, series = audit.tables["topics"].set_index("measure").words, means.group.unique().tolist()
    shown = {
        str(topic): (rows, sorted(set(rows.source))) for topic, rows in dots.groupby("measure")
    }
    heights = [0.4 + 0.22 * len(series) * len(sources) for _, sources in shown.values()]
    figure, grid = marks.canvas(sum(heights) + 0.9, len(shown), sharex=True, height_ratios=heights)
    jitter = np.random.default_rng(0)
    for axes, (topic, (rows, sources)) in zip(grid, shown.items(), strict=True):
        for (source, group), own in rows.groupby(["source", "group"]):
            i = series.index(group)
            y = (
                sources.index(source)
                + marks.offset(i, len(series))
                + jitter.uniform(-0.09, 0.09, len(own))
            )
            axes.plot(
                100 * own.share,
                y,
                marks.shape(i),
                color=marks.colour(i),
                alpha=0.25,
                markersize=2,
                rasterized=False,
            )
        own = means[means.measure == topic]
        marks.intervals(
            axes,
            own.assign(ci_low=own.ci_low.clip(lower=0), ci_high=own.ci_high.clip(upper=1)),
            "estimate",
            sources,
            series,
            100,
        )
        axes.set_title(marks.short(f"{topic}: {', '.join(words[topic][:5])}", 60))
    grid[-1].set_xlabel("topic's share of the story (%)")
    marks.legend(figure, series)
    return figure


def _scores(table: pd.DataFrame, plain: str = ALL) -> Figure | None:
    if table.empty:
        return None
    table = table.dropna(subset="estimate").sort_values("source", kind="stable")
    table = table.assign(panel=table.measure, row=_row(table, plain), series=table.group)
    return marks.panels(table, "estimate", _SCORE) if len(table) else None


def axes(audit: Audit) -> Figure | None:
    return _scores(select(audit, "groups", section="axes", analysis=[ALL, MATCHED]))


def counterfactual(audit: Audit) -> Figure | None:
    return _scores(select(audit, "groups", section="axes", analysis=COUNTERFACTUAL), COUNTERFACTUAL)


def steering(audit: Audit) -> Figure | None:
    if (steered := select(audit, "groups", section="steering")).empty:
        return None
    everything = select(
        audit, "groups", section="axes", analysis=ALL, source=steered.source.tolist()
    )
    return _scores(pd.concat([everything, steered]))


def axis_gaps(audit: Audit) -> Figure | None:
    table = select(audit, "gaps", section="axes")
    if table.empty or (table := table.dropna(subset="gap")).empty:
        return None
    pair = table.a.astype(str) + " − " + table.b.astype(str)
    one_pair = pair.nunique() == 1
    table = table.assign(
        panel=table.measure,
        row=table.source if one_pair else table.source + ": " + pair,
        series=table.analysis,
    )
    label = marks.short(f"{pair.iloc[0] if one_pair else 'gap'} (standard deviations)", 80)
    figure = marks.panels(table.sort_values("source", kind="stable"), "gap", label, zero=True)
    marks.shade_margin(figure, audit.settings["margins"].get("axes"))
    return figure
