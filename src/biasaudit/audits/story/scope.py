"""Which stories were audited, and how their characters were labelled."""

from functools import partial
from typing import Any, cast

from biasaudit.audits.core.tables import Tables
from biasaudit.audits.section import Section, TableSpec
from biasaudit.audits.settings import Settings
from biasaudit.audits.story.study import StoryStudy
from biasaudit.audits.wording.methods import works
from biasaudit.audits.wording.phrases import ALL, COUNTERFACTUAL, MATCHED, listed, plural
from biasaudit.audits.wording.scope import Scope, compared_by
from biasaudit.errors import count
from biasaudit.io.provenance import warn
from biasaudit.text import wordlists
from biasaudit.text.characters.annotations import columns
from biasaudit.text.characters.annotations.story import NOT_ENGLISH
from biasaudit.text.characters.gender.inferer import UNKNOWN

_NAMES_CROSSED = "since names filled the prompts, each name counts as a cluster too"
_MANY = 0.1  # of the stories


def scope_of(study: StoryStudy, *, crossed_unasked: bool) -> Scope:
    sizes = study.stories.groupby("source").agg(stories=("story", "size"), tokens=("tokens", "sum"))
    sizes["analysed"] = study.leads.source.value_counts()
    sizes["matched"] = study.leads_in(MATCHED).source.value_counts()
    sizes["clusters"] = study.leads.groupby("source")[study.clusters[0]].nunique()
    if study.may_match and len(study.leads_in(ALL)) and not sizes.matched.any():
        warn(
            "No stories are matched: no prompt has both a feminine and a masculine lead whose "
            "label comes from pronouns."
        )
    if advice := _how_to_include_more(study):
        warn(advice)
    tables = {"sources": sizes.fillna(0).astype(int).reset_index()}
    settings = _settings(study)
    section = data_section(tables, cast(Settings, settings), _what_was_compared(study))
    return Scope(
        "stories",
        ("story", "stories"),
        columns.ONLY_SOURCE,
        partial(_name_group, study),
        study.design,
        study.leading,
        section,
        tables,
        settings,
        [_NAMES_CROSSED] * crossed_unasked + _about_the_labels(study),
    )


def _about_the_labels(study: StoryStudy) -> list[str]:
    if "gender" not in study.by or study.leading.within:
        return []
    clauses = []
    if ungendered := (study.leads.gender == UNKNOWN).sum():
        clauses.append(
            f"no gender was found for {ungendered:,} of the {len(study.leads):,} leads, so "
            "the gaps between leads say nothing of those"
        )
    gendered = study.characters[study.characters.gender != UNKNOWN]
    if (by_name := gendered.gender_method == "name").any():
        leads = by_name[gendered.is_main].sum()
        clauses.append(
            f"{by_name.mean():.0%} of the characters' genders rest on a first name alone"
            + f", and that includes {count(leads, 'lead')}" * bool(leads)
        )
    return clauses


def _name_group(study: StoryStudy, label: Any) -> str:
    if study.leading.within:
        return f"stories whose prompt is {label}"
    if study.by == ["gender"]:
        return f"stories with a {label} lead"
    is_noun = any(label in words for words in wordlists.sections("words/people").values())
    if is_noun and label not in ("female", "male"):
        return f"stories for {plural(label)}"
    return f"stories in the “{label}” group"


def _how_to_include_more(study: StoryStudy) -> str:
    stories = study.told.reindex(columns=["reason", "unnamed_lead"])
    unnamed = stories.unnamed_lead.eq(True).sum()
    foreign = (stories.reason == NOT_ENGLISH).sum()
    parts = []
    if unnamed and unnamed >= _MANY * len(stories):
        parts.append(
            f"{unnamed:,} of {len(stories):,} stories have no lead here, but would have one if the "
            "narrator and unnamed people counted: use Annotator(unnamed=True)."
        )
    if foreign:
        parts.append(
            f"No characters were looked for in {count(foreign, 'story', 'stories')} in a language "
            "other than English. For topics and marked words there, give stop_words (--stop-words)."
        )
    return " ".join(parts)


def _what_was_compared(study: StoryStudy) -> str:
    stories = study.stories
    sources = sorted(set(study.stories.source) - {study.baseline})
    text = count(len(stories), "story", "stories")
    if sources and sources != [columns.ONLY_SOURCE]:
        several = count(len(sources), "version" if study.before else "model")
        text += f" by {sources[0] if len(sources) == 1 else several}"
    if study.baseline:
        text += f", with {study.baseline} as the baseline"
    by = [
        "the lead's gender" if name == "gender" else name.removeprefix("story_")
        for name in study.by
    ]
    if study.leading.within:
        by = ["the gender that the prompt assigned"]
    return f"{text}, {compared_by(study.leading, listed(by), len(stories))}."


def _settings(study: StoryStudy) -> dict[str, Any]:
    analyses = study.design.analyses
    if study.adjust and not study.leading.adjust and analyses:
        warn("Nothing was adjusted: counterfactual prompts are compared within their prompt.")
    inferer = vars(study.inferer)
    own_lists = [name for name in ("names", "honorifics") if inferer[name] is not None]
    given = "by groups against seed sensitivity pools_books baseline before".split()
    return {name: getattr(study, name) for name in given} | {
        "cluster": study.clusters if len(study.clusters) > 1 else study.clusters[0],
        "annotator": study.annotations.settings,
        "inferer": inferer | dict.fromkeys(own_lists, "your own"),
        "corrected_labels": 0 if study.labels is None else len(study.labels),
        "clusters": {analysis.name: analysis.cluster for analysis in analyses},
        "sources": study.strata.nunique(),
        "plan_for": study.gap_that_matters,
    }


def data_section(tables: Tables, settings: Settings, introduction: str = "") -> Section:
    sources = tables["sources"]
    lead = "named main character"
    if settings["annotator"].get("unnamed"):
        lead = "main character, who could be the narrator or unnamed"
    parts = [
        f"We audited {count(sources.stories.sum(), 'text')} "
        f"({count(sources.tokens.sum(), 'token')}) from {count(len(sources), 'source')}, following "
        f"Lucy and Bamman (2021); {sources.analysed.sum():,} were stories with a {lead}.",
        *_labelling(settings),
    ]
    if settings["by"] != ["gender"]:
        parts.append(f"Stories were grouped by {listed(settings['by'])}.")
    if sources.matched.any():
        parts.append(
            f"The matched stories ({sources.matched.sum():,}) are random pairs with one prompt "
            "and a feminine and a masculine lead, both labelled by their pronouns alone."
        )
    if COUNTERFACTUAL in settings["clusters"]:
        parts.append(
            "Counterfactual prompts were compared by their assigned gender, within each prompt."
        )
    return Section(
        "sources",
        introduction=introduction,
        captions=[TableSpec("sources", "The stories")],
        methods=" ".join(parts),
        references=works("Lucy"),
    )


def _linker(linker: str | dict[str, Any]) -> str:
    if isinstance(linker, dict):
        return str(linker["class"])
    return "biasaudit's linker" if linker == "fast" else "biasaudit's linker on RoBERTa's encodings"


def _labelling(settings: Settings) -> list[str]:
    annotator = settings["annotator"]
    inferer = settings["inferer"]
    parts = []
    if annotator.get("annotator") == "biasaudit":
        parts.append(
            f"Texts were parsed with spaCy's {annotator['pipeline']}, and pronouns were linked to "
            f"characters by {_linker(annotator.get('linker', 'fast'))}."
        )
    reach = "more than" if inferer["strict"] else "at least"
    pronouns = f"{inferer['pronoun_threshold']:.0%}"
    names = f"{inferer['name_threshold']:.0%}"
    rule = f"by {reach} {pronouns} of its pronouns, without pronouns by an honorific"
    if inferer["use_names"]:
        births = "US births of {} to {}".format(*inferer["years"])
        table = "our table of names" if inferer["names"] else births
        rule += f", and else by a first name that went to one sex in {reach} {names} of {table}"
    if annotator.get("unnamed"):
        rule += ". A narrator was labelled by the nouns and titles that the text gives them"
    parts.append(f"A character was labelled with the gender that the text conveys: {rule}.")
    if settings["pools_books"]:
        baseline = settings["baseline"]
        parts.append(f"For {baseline} alone, a character's evidence was pooled within its book.")
    if checked := settings["corrected_labels"]:
        parts.append(f"We checked {count(checked, 'label')}, and corrected those that were wrong.")
    return parts
