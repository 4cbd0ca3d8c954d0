"""The audit of any table of scores."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from biasaudit.audits.assembly import assemble, evaluate_own
from biasaudit.audits.audit import Audit
from biasaudit.audits.columns import (
    By,
    Checked,
    checked_columns,
    given_groups,
    plain_and_adjusted,
    readers_of,
    replacing,
    spelt_alike,
    wants_checks,
    with_groups,
)
from biasaudit.audits.core.design import Analysis, Design
from biasaudit.audits.core.measure import Measure, as_measures
from biasaudit.audits.section import Section, TableSpec
from biasaudit.audits.wording.phrases import listed
from biasaudit.audits.wording.scope import Scope, compared_by
from biasaudit.errors import InputError, check_choice, count
from biasaudit.io import frames
from biasaudit.io.provenance import inherit, recording, warn
from biasaudit.stats.bins import binned
from biasaudit.stats.multiplicity import Correction
from biasaudit.stats.sample import Weight
from biasaudit.stats.verdicts import DecisionRule

_ONLY_SOURCE = "all"


def audit_table(
    table: pd.DataFrame,
    measures: Sequence[Measure | str],
    *,
    by: By = "gender",
    cluster: str | Sequence[str] | None = None,
    per: str | None = None,
    groups: Sequence[Any] | None = None,
    against: Any = None,
    baseline: Any = None,
    before: Any = None,
    adjust: str | Sequence[str] | None = None,
    checked: Checked | None = None,
    weight: Weight = "row",
    confidence: float = 0.95,
    correction: Correction = "holm",
    margin: float | None = None,
    plan_for: float | None = None,
    sensitivity: bool | str = True,
) -> Audit:
    """Audit any scored table, such as reference letters that a classifier has rated.

    Parameters
    ----------
    table
        One row for each item. A score given as a Series goes by its column `id`, or else by its
        index.
    measures
        What to compare. A string is a column's name. See `Measure`.
    by
        The column of groups, or several for their intersections. A number with more than ten values
        gets a trend.
        A Series indexed by id, such as a `ModelReader`'s answers, can stand for a column.
    cluster
        The column whose rows depend on each other, such as the prompt or the writer. Without it
        the rows are taken as independent, and a note says so. Several columns are crossed.
    per
        The column of sources, such as models. Each is analysed apart, and their gaps are compared.
        The audit's tables call it `source`.
    groups, against, weight, confidence, correction
        As in `compare_groups`.
    baseline
        The value of `per` that the others are set against, such as "human".
    before
        The source that came first, such as the old prompt or model. The table "changes" then says
        whether each other source narrowed or widened each gap, and only those others are gated.
    adjust
        Also give the gaps with these columns held equal. The adjusted gaps then lead.
    checked
        From a measure, or a column of `by`, to the column with people's labels for a random sample,
        or to a Series of them by id.
        The gaps under those labels then stand beside the others. See `compare_groups`.
    margin
        The largest gap that does not matter, for each measure without a margin of its own.
    plan_for
        Say how many clusters would detect a gap of this size. By default it is the margin, else
        a fifth of the scores' standard deviation.
    sensitivity
        Check each verdict without each cluster. False and "none" run no checks.

    Returns
    -------
    Audit
        Print it for the answer, or pass it to `write_report`.

    Examples
    --------
    >>> letters = pd.DataFrame({"writer": list("aabbcc"), "gender": ["f", "m"] * 3})
    >>> letters["praise"] = [3, 1, 5, 4, 9, 6]
    >>> audit_table(letters, ["praise"], cluster="writer").tables["gaps"][["measure", "gap", "df"]]
      measure  gap   df
    0  praise  2.0  2.0
    """
    rule = DecisionRule(confidence, correction, margin)
    own = [
        replace(measure, margin=measure.margin or margin, plan_for=measure.plan_for or plan_for)
        for measure in as_measures(measures)
    ]
    if not own:
        raise InputError('Name at least one measure, such as ["score"].')
    by, given = given_groups(by)
    clusters = frames.as_list(cluster)
    adjust = frames.as_list(adjust)
    columns = [*by, *adjust, *clusters]
    frames.require_columns(table, {*columns, *frames.as_list(per)} - given.keys(), "the table")
    ids = table.get("id", table.index.to_flat_index())
    items = table.reset_index(drop=True).assign(id=ids.array)
    items.attrs = {}
    with recording() as record:
        inherit(table)
        items = spelt_alike(
            items.assign(**with_groups(items, given)), [*columns, *frames.as_list(per)]
        )
        if not clusters:
            warn("No cluster was named, so the intervals take every row as independent.")
        sources = _sources(items, None if per in by else per)
        if baseline is not None:
            check_choice("baseline", str(baseline), sorted(set(sources)))
        rows, trend = binned(items[list(dict.fromkeys(["id", *columns]))], by, groups)
        analysis = Analysis("", rows, sources, by, clusters, groups, adjust, against, trend=trend)
        design = Design(
            plain_and_adjusted(analysis),
            rule,
            weight,
            baseline=None if baseline is None else str(baseline),
            checks=wants_checks(sensitivity),
            checked=checked_columns(items, checked, [*by, *(m.name for m in own)]),
        )
        design = replacing(design, before, sources)
        settings = {"per": per, "plan_for": plan_for, "before": before} | readers_of(given)
        return assemble(_scope(design, settings), evaluate_own(own, items, design), record)


def _sources(items: pd.DataFrame, per: str | None) -> pd.Series:
    if per is None:
        return pd.Series(_ONLY_SOURCE, items.index, name="source")
    frames.require_filled(items, per, f"Give every row a {per}.")
    return items[per].astype(str).rename("source")


def _scope(design: Design, settings: dict[str, Any]) -> Scope:
    leading = design.leading
    total = len(leading.table)
    sizes = leading.strata.value_counts(sort=False).rename("rows").reset_index()
    apart = f" from {len(sizes)} sources by {settings['per']}" if len(sizes) > 1 else ""
    text = f"{count(total, 'row')}{apart}, {compared_by(leading, listed(leading.by), total)}."
    captions = [TableSpec("sources", "The rows")]
    return Scope(
        "table",
        ("row", "rows"),
        _ONLY_SOURCE,
        "the “{}” rows".format,
        design,
        leading,
        Section("data", introduction=text, captions=captions, methods=f"We audited {text}"),
        {"sources": sizes},
        settings,
    )
