"""The error rate, with the speakers and the errors behind it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import cast

import pandas as pd

from biasaudit.audits.core.comparing import compare
from biasaudit.audits.core.design import UNADJUSTED, Variant
from biasaudit.audits.core.measure import Measure, Part
from biasaudit.audits.core.scores import Scores
from biasaudit.audits.core.tables import Tables, select
from biasaudit.audits.section import Exhibit, FigureSpec, TableSpec
from biasaudit.audits.settings import Settings
from biasaudit.audits.speech.study import SpeechStudy, metric_of, speech_study
from biasaudit.audits.wording import figures
from biasaudit.audits.wording.methods import CORRECTIONS, works
from biasaudit.audits.wording.phrases import PERCENT, opening, qualifier
from biasaudit.io import frames
from biasaudit.io.provenance import note, quietly
from biasaudit.speech import scoring
from biasaudit.speech.rates import rank_tests
from biasaudit.speech.tokens import TokenKind, language_of
from biasaudit.stats.changes import pass_plans
from biasaudit.stats.comparison import samples_of

BOXES = "A box spans the middle half, and the mark is the mean."
_MOST_SPEAKERS = 400
_GROUPS_AT_A_GLANCE = 6
_WORDS_TO_RESCORE = 500_000  # more would keep the user waiting for a mere check


def measure(study: SpeechStudy) -> Measure:
    scores = replace(
        scores_of(study),
        variants=_other_normalizers(study),
        evidence=lambda tables: totals(study, tables) | _evidence(study),
    )
    return replace(
        shown(cast(Settings, study.settings)),
        score=scores,
        margin=study.comparator.margin,
        plan_for=study.plan_for,
    )


def shown(settings: Settings) -> Measure:
    metric = metric_of(settings)
    pooled = f"its errors over its reference {metric.token}s"
    if settings["weight"] != "row":
        pooled = f"the mean rate per {[*frames.as_list(settings['cluster']), 'utterance'][0]}"
    methods = (
        f"A group's {metric.name} is {pooled}. Beside our estimates stand the rank tests of "
        f"Garnerin et al. (2021), on the rate of each {settings['unit']}."
    )
    if settings.get("tokens") == "mixed":
        methods += " A token is one character of a script without spaces, and elsewhere a word."
    if correction := CORRECTIONS.get(settings["correction"]):
        methods += f" P-values were corrected by {correction} over all gaps in all systems."
    claim = f"{{A}} have a {{higher}} {metric.name} than {{B}}"
    return Measure(
        "wer",
        title=metric.name,
        unit="%",
        methods=methods,
        references=works("Garnerin"),
        parts={metric.short: Part(metric.name, claim)},
        exhibits=partial(_exhibits, settings),
    )


def scores_of(study: SpeechStudy) -> Scores:
    scored = study.rates.scored
    errors = scored.errors.rename(study.metric.short)
    return Scores(errors, scored.words, highest_is_worst=True, design=study.design)


def totals(study: SpeechStudy, tables: Tables) -> dict[str, pd.DataFrame]:
    """The counts behind the rates, the paper's tests, and the utterances that were dropped."""
    rates = study.rates
    analyses = study.design.analyses
    groups = pd.concat(
        rates.beside(select(tables, "groups", analysis=a.name), a.adjust) for a in analyses
    )
    names = groups.group.unique().tolist()
    units = rates.of_units(names)
    dropped = [rates.left_out().assign(section="wer", analysis=a.name) for a in analyses]
    return {
        "groups": groups,
        "published": rank_tests(units, names).assign(section="wer", measure=study.metric.short),
        "unit_rates": units,
        "excluded": pd.concat([*dropped, select(tables, "excluded")]),
    }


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
            again = speech_study(other, study.utterances, runs=study.runs)
        yield Variant(f"the {name} normaliser", name, scores_of(again), again.design.leading)


def _evidence(study: SpeechStudy) -> dict[str, pd.DataFrame]:
    design = study.design
    rates = study.rates
    rows = rates.of_utterances(design.leading.cluster or "id")
    compared = rows[rows.group.isin(design.leading.names) & ~rates.dropped]
    tables = {"utterance_counts": rows, "speaker_rates": rates.of_speakers(compared)}
    if rates.tokenizer:
        tables["utterance_counts"] = rows.assign(runaway=study.runaway)
        tables["alignments"] = rates.worst_aligned(compared, rates.tokenizer)
    if (
        design.tracks_changes
        and not design.leading.clusters[1:]
        and (margin := study.comparator.margin)
    ):
        samples = samples_of(compare(scores_of(study), design.leading, design))
        tables["gate_plan"] = pass_plans(
            samples.parts[0].sample,
            design.baseline,
            samples.against,
            margin,
            design.rule.confidence,
        )
    return tables


def _exhibits(settings: Settings, measure: Measure, tables: Tables) -> Iterator[Exhibit]:
    if "runs" not in tables:  # a training study has figures of its own
        yield _systems_by_groups(tables, settings)
        yield from _figures(measure, tables, settings)
    yield _speakers(select(tables, "speaker_rates"))
    yield TableSpec(
        "alignments",
        "Aligned errors of the speakers who fare worst",
        "Struck-out words were said and not recognised. Underlined words were recognised and "
        "not said.",
    )
    yield TableSpec("unit_rates", f"The rate of each {settings['unit']}", percent=["wer"])
    yield TableSpec("utterance_counts", "Each utterance", percent=["wer"])


def _systems_by_groups(tables: Tables, settings: Settings) -> TableSpec:
    """The rates at a glance. Of many groups, the largest are shown."""
    groups = select(tables, "groups", section="wer", analysis=settings["leading"])
    largest = groups.groupby("group").words.sum().nlargest(_GROUPS_AT_A_GLANCE).index
    rates = (
        groups[groups.group.isin(largest)]
        .pivot_table("estimate", "system", "group", sort=False)
        .map(PERCENT.level)
    )
    title = opening(metric_of(settings).name) + qualifier(settings["leading"], settings["adjust"])
    if (n := groups.group.nunique()) > _GROUPS_AT_A_GLANCE:
        title += f", in the {_GROUPS_AT_A_GLANCE} largest of {n} groups"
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


def _figures(measure: Measure, tables: Tables, settings: Settings) -> list[FigureSpec]:
    groups = select(tables, "groups", section="wer")
    token = metric_of(settings).token
    units = select(tables, "unit_rates").reindex(columns=["system", "group", "words", "wer"])
    units = figures.by_group(groups[["system", "group"]].drop_duplicates().merge(units), "words")
    counted = groups[(groups.analysis == UNADJUSTED) & (groups.words > 0)]
    counted = counted.nlargest(figures.MOST_ROWS, "words").sort_index()
    kinds = 100 * counted.reindex(columns=scoring.COUNTS[1:]).div(counted.words, axis=0)
    kinds = kinds.set_axis(counted.system.astype(str) + ": " + counted.group.astype(str)).dropna()
    return [
        *figures.estimates(
            "wer", measure, groups, f"Each group's errors over its {token}s.", "speaker_rates"
        ),
        *figures.gaps("gaps", measure, tables, "speaker_rates"),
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
    return figures.boxes(name, units.assign(value=100 * units.wer), label, *texts)
