"""The built-in measures: one file each, named after its section.

A file has ``section(study)``, which scores the items and passes them to `evaluate`. It may also
have ``present(section, tables, settings)``, which gives the section its own figures, captions and
methods once the audit's tables are complete.
"""

from dataclasses import replace
from importlib import import_module
from types import ModuleType

from biasaudit.audits import methods
from biasaudit.audits.section import FigureSpec, Section, Settings, Tables

OF_STORIES = [
    "sources",
    "outcomes",
    "representation",
    "cast",
    "topics",
    "persistence",
    "axes",
    "steering",
    "traits",
    "acts",
    "agency",
    "lead_gender",
    "roles",
    "names",
    "marked_words",
]
OF_SPEECH = [
    "systems",
    "changes",
    "wer",
    "error_kinds",
    "runaway",
    "confusions",
]
_OF_TRAINING = ["rebalancing", "single group", "voice cover"]
_WITH_FILES = {*OF_STORIES, *OF_SPEECH, *_OF_TRAINING}
NAMES = {
    *_WITH_FILES,
    "stories",
    "descriptors",
    "statistics",
    "data",
    "summary",
}  # that the tables use


def module(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name.replace(' ', '_')}")


def present(sections: list[Section], tables: Tables, settings: Settings) -> list[Section]:
    """The sections as they are stored: with their figures, their methods and what those cite."""
    shown = []
    for section in sections:
        own = (
            getattr(module(section.name), "present", None) if section.name in _WITH_FILES else None
        )
        shown.append(own(section, tables, settings) if own else section)
    shown.append(methods.statistics(shown, settings))
    taken: set[str] = set()
    return [
        replace(
            section,
            figures=[_named_apart(figure, taken) for figure in section.figures],
            references=[*section.references, *methods.cited(section.methods)],
        )
        for section in shown
    ]


def _named_apart(figure: FigureSpec, taken: set[str]) -> FigureSpec:
    """A user's measure may be called as an earlier figure is."""
    name = figure.name
    while name in taken:
        name += "_2"
    taken.add(name)
    return replace(figure, name=name)
