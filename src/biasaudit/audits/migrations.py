"""Audits that earlier releases stored. Version 1 of the format has tables, and no sections."""

from dataclasses import replace
from typing import cast

from biasaudit.audits.audit import Audit
from biasaudit.audits.core.measure import Measure
from biasaudit.audits.core.tables import Tables
from biasaudit.audits.section import Section
from biasaudit.audits.settings import Settings
from biasaudit.audits.speech import scope as speech_scope
from biasaudit.audits.speech.measures import wer
from biasaudit.audits.story import scope as story_scope
from biasaudit.audits.story.measures import (
    axes,
    outcomes,
    persistence,
    representation,
    steering,
    topics,
)
from biasaudit.audits.story.measures import cast as other_characters
from biasaudit.audits.training import rebalancing, single_group, voice_cover
from biasaudit.audits.wording import methods
from biasaudit.audits.wording.sections import section_of


def sections_of(audit: Audit) -> list[Section]:
    """An audit's sections. Those of one that was stored without any are made from its tables."""
    if audit.sections:
        return audit.sections
    settings = cast(Settings, audit.settings)
    if audit.kind == "stories":
        sections = [story_scope.data_section(audit.tables, settings)]
    else:
        sections = [speech_scope.data_section(audit.kind, audit.tables, settings)]
    for measure in _measures(audit.kind, audit.tables, settings):
        gated = replace(measure, margin=settings["margins"].get(measure.name))
        sections.append(section_of(gated, audit.tables, settings.get("plan_for", 0)))
    return [*sections, methods.statistics(sections, settings)]


def _measures(kind: str, tables: Tables, settings: Settings) -> list[Measure]:
    if kind == "asr":
        return [wer.shown(settings)]
    if kind == "training":
        files = [rebalancing, single_group, *[voice_cover] * ("voices" in tables), wer]
        return [file.shown(settings) for file in files]
    measures = [outcomes.SHOWN, representation.shown(settings), other_characters.SHOWN]
    if "topics" in tables:
        measures += [topics.shown(settings), persistence.SHOWN]
    if "descriptors" in settings:
        measures += [axes.shown(settings), steering.SHOWN]
    return measures
