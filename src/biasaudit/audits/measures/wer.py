"""The error rate, with the speakers and the errors behind it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import pandas as pd

from biasaudit.audits import figures
from biasaudit.audits.evaluate import evaluate
from biasaudit.audits.measure import Measure, Scores, Variant, Wording
from biasaudit.audits.methods import CORRECTIONS
from biasaudit.audits.section import (
    FigureSpec,
    Finding,
    Section,
    Settings,
    Tables,
    TableSpec,
    rows_of,
    select,
)
from biasaudit.audits.sentences import joint_test
from biasaudit.audits.speech_study import SpeechStudy, metric_of, speech_study
from biasaudit.audits.wording import PERCENT, UNADJUSTED, opening, scope
from biasaudit.io.provenance import note, quietly
from biasaudit.speech import scoring
from biasaudit.speech.rates import rank_tests
from biasaudit.speech.tokens import TokenKind, language_of

MEASURE = Measure("wer", title="Word error rate", unit="%")
BOXES = "A box spans the middle half, and the mark is the mean."
_MOST_SPEAKERS, _GROUPS_AT_A_GLANCE = 400, 6
_WORDS_TO_RESCORE = 500_000  # Whisper's normaliser takes about 15 seconds on this many


def section(study: SpeechStudy) -> Section:
    rates, design = study.rates, replace(study.design, plan_for=study.plan_for)
    scores = replace(scores_of(study), variants=_other_normalizers(study))
    measure = replace(
        MEASURE, score=scores, title=study.metric.name, margin=study.comparator.margin
    )
    found = evaluate(measure, rates.scored, design)
    groups = pd.concat(
        rates.beside(select(found.tables, "groups", analysis=analysis.name), analysis.adjust)
        for analysis in design.analyses
    )
    names = groups.group.unique().tolist()
    units, dropped = rates.of_units(names), rates.left_out()
    found = found.without("groups").with_tables(
        groups=groups,
        published=rank_tests(units, names).assign(section="wer", measure=study.metric.short),
        unit_rates=units,
        excluded=pd.concat(dropped.assign(section="wer", analysis=a.name) for a in design.analyses),
    )
    if not design.plans:  # a training study has its own tables of speakers
        return found
    return found.with_findings(_who_is_worst(found.tables, study)).with_tables(
        **_evidence(study, names)
    )


def scores_of(study: SpeechStudy) -> Scores:
    scored, metric = study.rates.scored, study.metric
    wording = Wording({metric.short: metric.name}, overall=False)
    errors = scored.errors.rename(metric.short)
    return Scores(errors, scored.words, highest_is_worst=True, wording=wording)


def _other_normalizers(study: SpeechStudy) -> Iterator[Variant]:
    if study.rates.normalizer is None:
        return
    if study.rates.kept.words.sum() > _WORDS_TO_RESCORE:
        note(
            f"Other normalisers were not tried, as there are over {_WORDS_TO_RESCORE:,} words. To "
            "try one, audit again with it."
        )
        return
    # "none" would measure only whether the two sides use the same case and punctuation.
    names = (
        {"basic"} if language_of(study.rates.scored.reference.tolist()) else {"basic", "whisper"}
    )
    for name in sorted(names - {study.rates.normalizer}):
        with quietly():
            other = replace(
                study.comparator, normalizer=name, tokens=cast(TokenKind, study.rates.tokens)
            )
            again = speech_study(other, study.utterances, checks=False, plan_for=None)
        yield Variant(f"the {name} normaliser", name, scores_of(again), again.design.leading)


def _who_is_worst(tables: Tables, study: SpeechStudy) -> Iterator[Finding]:
    if "worst" not in tables:
        return
    design, rows = (
        study.design,
        tables["worst"].merge(tables["overall"], on=["analysis", "system", "measure"]),
    )
    for row in rows_of(rows.assign(stratum=rows.system)):
        verdict, test = joint_test(row, tables, design)
        rivals = "it is above every other"
        if row.rivals:
            rivals = f"the data cannot tell it from {len(row.rivals)} of the others"
        subject = f"{study.metric.name}{scope(row.analysis, design.leading.adjust)}"
        start = opening(subject, "" if row.system == design.unnamed else row.system)
        among = "It is"
        if len(design.leading.small_groups):
            among = "Among the groups with enough data, it is"
        highest = f"{among} highest for {row.group}, at {PERCENT.level(row.estimate)}"
        yield Finding("wer", row.analysis, verdict, True, f"{start}: {test}. {highest}; {rivals}.")


def _evidence(study: SpeechStudy, groups: list[object]) -> Tables:
    rows = study.rates.of_utterances(study.comparator.cluster or "id")
    compared = rows[rows.group.isin(groups) & ~study.rates.dropped]
    tables = {"utterance_counts": rows, "speaker_rates": study.rates.of_speakers(compared)}
    if study.rates.tokenizer is None:
        return tables
    return tables | {"alignments": study.rates.worst_aligned(compared, study.rates.tokenizer)}


def present(section: Section, tables: Tables, settings: Settings) -> Section:
    metric = metric_of(settings)
    pooled = f"its errors over its reference {metric.token}s"
    if settings["weight"] != "row":
        pooled = f"the mean rate per {settings['cluster'] or 'utterance'}"
    methods = (
        f"A group's {metric.name} is {pooled}. Beside our estimates stand the rank tests of "
        f"Garnerin et al. (2021), on the rate of each {settings['unit']}."
    )
    if settings.get("tokens") == "mixed":
        methods += " A token is one character of a script without spaces, and elsewhere a word."
    if correction := CORRECTIONS.get(settings["correction"]):
        methods += f" P-values were corrected by {correction} over all gaps in all systems."
    captions = [
        *([] if "runs" in tables else [_systems_by_groups(tables, settings)]),
        _speakers(select(tables, "speaker_rates")),
        TableSpec(
            "alignments",
            "Aligned errors of the speakers who fare worst",
            "Struck-out words were said and not recognised. Underlined words were recognised and "
            "not said.",
        ),
        TableSpec(
            "worst",
            "The worst group",
            "Its interval is widened to hold for all groups at once. The data cannot tell it from "
            "its rivals.",
        ),
        *section.captions,
        TableSpec("unit_rates", f"The rate of each {settings['unit']}", percent=["wer"]),
        TableSpec("utterance_counts", "Each utterance", percent=["wer"]),
    ]
    drawn = [] if "runs" in tables else _figures(section, tables, settings)
    return replace(section, figures=drawn, captions=captions, methods=methods)


def _systems_by_groups(tables: Tables, settings: Settings) -> TableSpec:
    """The rates at a glance. Of many groups, the largest are shown."""
    groups = select(tables, "groups", section="wer", analysis=settings["leading"])
    sizes = groups.groupby("group", sort=False).words.sum()
    shown = sizes.drop(settings.get("small_groups", [])).nlargest(_GROUPS_AT_A_GLANCE)
    groups = groups[groups.group.isin(shown.index)]
    rates = groups.astype({"group": str}).pivot(index="system", columns="group", values="estimate")
    rates = rates[groups.group.astype(str).unique()].map(PERCENT.level)
    title = opening(metric_of(settings).name) + scope(settings["leading"], settings["adjust"])
    if len(sizes) > len(shown):
        title += f", in the {len(shown)} largest of {len(sizes)} groups"
    data = rates.rename_axis(index=" ", columns=None).reset_index()
    return TableSpec("groups", title, data=data, opens=True)


def _speakers(speakers: pd.DataFrame) -> TableSpec:
    spec = TableSpec(
        "speaker_rates", "The speakers", "The highest rates of each group come first.", ["wer"]
    )
    if len(speakers) <= _MOST_SPEAKERS:
        return spec
    cells = speakers.groupby(["system", "group"])
    each = max(_MOST_SPEAKERS // cells.ngroups, 1)
    return replace(spec, note=f"The {each} highest rates of each group.", data=cells.head(each))


def _figures(section: Section, tables: Tables, settings: Settings) -> list[FigureSpec]:
    groups, token = select(tables, "groups", section="wer"), metric_of(settings).token
    groups = groups.assign(ci_high=groups.ci_high.clip(upper=max(1, 1.5 * groups.estimate.max())))
    units = select(tables, "unit_rates").reindex(columns=["system", "group", "words", "wer"])
    places = {group: i for i, group in enumerate(groups.group.unique())}
    units = units.assign(place=units.group.map(places)).sort_values(["system", "place"])
    units = figures.by_group(units, "words")
    counted = groups[(groups.analysis == UNADJUSTED) & (groups.words > 0)]
    counted = counted.nlargest(figures.MOST_ROWS, "words").sort_index()
    kinds = 100 * counted.reindex(columns=scoring.COUNTS[1:]).div(counted.words, axis=0)
    kinds = kinds.set_axis(counted.system.astype(str) + ": " + counted.group.astype(str)).dropna()
    return [
        *figures.estimates(
            "wer", section, groups, f"Each group's errors over its {token}s.", "speaker_rates"
        ),
        *figures.gaps("gaps", section, tables, "speaker_rates"),
        *unit_boxes(
            "units",
            units,
            settings,
            f"The rates that the published tests compare. {BOXES}",
            "speaker_rates",
        ),
        *figures.bars(
            "errors", kinds, f"errors per 100 {token}s", "The kinds of error.", "alignments"
        ),
    ]


def unit_boxes(name: str, units: pd.DataFrame, settings: Settings, *texts: str) -> list[FigureSpec]:
    label = f"{metric_of(settings).name} of each {settings['unit']} (%)"
    return figures.boxes(name, units, 100 * units.wer, label, *texts)
