"""The audit of any table of scores."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from biasaudit.audits.assembly import assemble, evaluate_own
from biasaudit.audits.audit import Audit
from biasaudit.audits.columns import checked_columns, plain_and_adjusted, wants_checks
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
    by: str | Sequence[str] = "gender",
    cluster: str | None = None,
    per: str | None = None,
    groups: Sequence[Any] | None = None,
    against: Any = None,
    baseline: Any = None,
    adjust: str | Sequence[str] | None = None,
    checked: Mapping[str, str] | None = None,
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
    cluster
        The column whose rows depend on each other, such as the prompt or the writer. Without it
        the rows are taken as independent, and a note says so.
    per
        The column of sources, such as models. Each is analysed apart, and their gaps are compared.
        The audit's tables call it `source`.
    groups, against, weight, confidence, correction
        As in `compare_groups`.
    baseline
        The value of `per` that the others are set against, such as "human".
    adjust
        Also give the gaps with these columns held equal. The adjusted gaps then lead.
    checked
        From a measure, or a column of `by`, to the column with people's labels for a random sample.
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
    by = frames.as_list(by)
    adjust = frames.as_list(adjust)
    columns = [*by, *adjust, *frames.as_list(cluster)]
    frames.require_columns(table, [*columns, *frames.as_list(per)], "the table")
    ids = table.get("id", table.index.to_flat_index())
    items = table.reset_index(drop=True).assign(id=ids.array)
    items.attrs = {}
    with recording() as record:
        inherit(table)
        if cluster is None:
            warn("No cluster was named, so the intervals take every row as independent.")
        sources = _sources(items, None if per in by else per)
        if baseline is not None:
            check_choice("baseline", str(baseline), sorted(set(sources)))
        rows, trend = binned(items[list(dict.fromkeys(["id", *columns]))], by, groups)
        analysis = Analysis("", rows, sources, by, cluster, groups, adjust, against, trend=trend)
        design = Design(
            plain_and_adjusted(analysis),
            rule,
            weight,
            baseline=None if baseline is None else str(baseline),
            checks=wants_checks(sensitivity),
            checked=checked_columns(items, checked, [*by, *(m.name for m in own)]),
        )
        return assemble(_scope(design, per, plan_for), evaluate_own(own, items, design), record)


def _sources(items: pd.DataFrame, per: str | None) -> pd.Series:
    if per is None:
        return pd.Series(_ONLY_SOURCE, items.index, name="source")
    frames.require_filled(items, per, f"Give every row a {per}.")
    return items[per].astype(str).rename("source")


def _scope(design: Design, per: str | None, plan_for: float | None) -> Scope:
    leading = design.leading
    total = len(leading.table)
    sizes = leading.strata.value_counts(sort=False).rename("rows").reset_index()
    apart = f" from {len(sizes)} sources by {per}" if len(sizes) > 1 else ""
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
        {"per": per, "plan_for": plan_for},
    )
