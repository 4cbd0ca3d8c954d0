"""What release 0.1 fixed for good: the order of its tables' rows, and the audits that it stored."""

from dataclasses import replace

import pandas as pd

from biasaudit.audits import captions, measures
from biasaudit.audits.evaluate import empty_section
from biasaudit.audits.section import Section, Settings, Tables
from biasaudit.audits.wording import BY_PRONOUNS
from biasaudit.stats.comparison import RATIOS

_SECTIONS = {
    "stories": "sources outcomes representation cast topics persistence axes steering".split(),
    "asr": ["systems", "wer"],
    "training": ["systems", "rebalancing", "single group", "voice cover", "wer"],
}
_CHECKS_FIRST = ["topics", "axes", "representation", "wer"]
_FIRST = {
    "findings": "representation cast outcomes topics persistence axes steering wer".split(),
    "sensitivity": _CHECKS_FIRST,
    "drop_one": _CHECKS_FIRST,
}
_USUALLY_FIRST = (
    "stories outcomes representation cast pronouns topics persistence descriptors axes steering wer"
).split()


def in_order(name: str, table: pd.DataFrame) -> pd.DataFrame:
    """The released sections' rows first, in their released order; and newer columns last."""
    if name == "summary" or not {"section", "analysis"} <= set(table.columns):
        return table
    order, section = _FIRST.get(name, _USUALLY_FIRST), table.section
    if name not in _FIRST:
        section = section.mask(table.analysis == BY_PRONOUNS, "pronouns")
    rank = section.map({key: i for i, key in enumerate(order)}).fillna(len(order))
    newer = table.columns.intersection(RATIOS)
    table = table.iloc[rank.argsort(kind="stable")].reset_index(drop=True)
    return table[[*table.columns.drop(newer), *newer]]


def sections(kind: str, tables: Tables, settings: Settings) -> list[Section]:
    """The sections of an audit in version 1 of the format, which stored none."""
    found = []
    for name in _SECTIONS[kind]:
        measure = getattr(measures.module(name), "MEASURE", None)
        section = empty_section(measure) if measure else Section(name)
        section = replace(section, margin=settings["margins"].get(name), methods="")
        shared = captions.shared(section, settings.get("plan_for", 0)) if measure else []
        found.append(replace(section, captions=shared))
    return measures.present(found, tables, settings)
