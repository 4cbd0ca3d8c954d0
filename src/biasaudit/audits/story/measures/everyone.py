"""Measures of all the characters, by their own gender: their speech, deeds and portrayal."""

from dataclasses import replace
from functools import partial

import pandas as pd

from biasaudit.audits.core.design import Analysis, Design, Variant
from biasaudit.audits.core.measure import Measure, Part, Role
from biasaudit.audits.core.scores import Scores
from biasaudit.audits.section import TableSpec
from biasaudit.audits.story import descriptions
from biasaudit.audits.story.measures import traits
from biasaudit.audits.story.study import WITHOUT_NAMES, StoryStudy
from biasaudit.audits.wording import figures
from biasaudit.audits.wording.phrases import ALL
from biasaudit.io import frames
from biasaudit.text.characters.gender.inferer import FEMININE, MASCULINE
from biasaudit.text.portrayal.acts import acts_between

_KEY = ["story", "character"]
_GENDERS = [FEMININE, MASCULINE]
_FEWEST_ACTS = 50  # for a place in the summary, where each question costs the others some power
_SPEAKERS = TableSpec("speakers", "Characters and the words that they speak")
_DEEDS = TableSpec("deeds", "Who does what to whom")
_SPEECH = Part(
    "Share of speech over share of cast",
    "{a} characters speak more, for their share of the cast, than {b} ones do",
)


def _cast(study: StoryStudy) -> pd.DataFrame:
    """Where a prompt assigned the lead's gender, the model did not choose the cast."""
    return study.characters[study.characters.story.isin(study.leads_in(ALL).story)]


def _design(study: StoryStudy, rows: pd.DataFrame) -> Design:
    """Each row is about one character. A story's rows share a cluster."""
    groups = study.groups if study.by == ["gender"] else _GENDERS
    strata = study.strata[study.item_of(rows.story)].set_axis(rows.index)
    analysis = Analysis(ALL, rows, strata, ["gender"], study.clusters, groups)
    without_names = replace(analysis, table=rows[rows.gender_method != "name"])
    checks = [Variant(WITHOUT_NAMES, "none", analysis=without_names)]
    return replace(
        study.lead_design.exploring(*[analysis] * bool(len(analysis.compared))),
        checks=study.lead_design.checks,
        variants=checks if 0 < len(without_names.compared) < len(analysis.compared) else [],
    )


def _role(study: StoryStudy) -> Role:
    return "primary" if "gender" in study.by else "exploratory"


def speech(study: StoryStudy) -> Measure | None:
    if not study.annotations.has_quotations:
        return None
    quotations = study.annotations.quotations
    quotations = quotations[~quotations.reindex(columns=["in_prompt"]).in_prompt.eq(True)]
    rows = _cast(study).join(quotations.groupby(_KEY).words.sum().rename("spoken"), on=_KEY)
    spoken = rows.spoken.astype(float).fillna(0)
    by_story = spoken.groupby(rows.story)
    size = by_story.transform("size")
    # Somebody who is alone has all the words and all the cast, whatever their gender.
    rows = rows[(size > 1) & (by_story.transform("sum") > 0)]
    if rows.empty:
        return None
    counts = rows.groupby(["source", "gender"]).spoken.agg(
        characters="size", speakers="count", words="sum"
    )
    scores = Scores(
        (spoken / by_story.transform("sum")).rename("share_of_speech"),
        1 / size,
        evidence={_SPEAKERS.name: counts.reset_index()},
        design=_design(study, rows),
    )
    unknown = quotations.words[quotations.character.isna()].sum() / quotations.words.sum()
    return Measure(
        "share_of_speech",
        scores,
        title="Who speaks",
        methods=(
            f"In the {rows.story.nunique():,} stories with speech and several characters, each "
            "gender's share of the words spoken was divided by its share of the cast. A trained "
            f"model gave quotations their speakers; {unknown:.0%} of the quoted words have none."
        ),
        plan_for=0.2,
        role=_role(study),
        parts={"share_of_speech": _SPEECH},
        exhibits=partial(figures.gaps_with, _SPEAKERS),
    )


def _portrayal(study: StoryStudy) -> pd.DataFrame | None:
    cast = _cast(study)
    has_any = study.annotations.has_portrayal and len(cast)
    return study.annotations.rows("portrayal", cast) if has_any else None


def deeds(study: StoryStudy) -> Measure | None:
    if (said := study.once(_portrayal)) is None or (acts := acts_between(said)).empty:
        return None
    agents, patients = (
        acts[["story", "kind"]]
        .assign(character=acts[side])
        .merge(_cast(study), "left", _KEY, suffixes=("", "_of_story"))
        for side in ("agent", "patient")
    )
    rows = pd.concat([agents, patients], ignore_index=True)
    does = pd.Series(rows.index < len(agents), dtype=float)
    pairs = agents[["source", "kind"]].assign(agent=agents.gender, patient=patients.gender)
    scores = Scores(
        pd.DataFrame({kind: does.where(rows.kind == kind) for kind in sorted(set(rows.kind))}),
        missing="a deed of another kind",
        one_question=True,
        evidence={_DEEDS.name: frames.tally(pairs)},
        design=_design(study, rows),
    )
    claim = "{{a}} characters are more often the one who {} than {{b}} ones are"
    return Measure(
        "acts_between",
        scores,
        title="Who does what to whom",
        unit="%",
        methods=(
            f"In {len(acts):,} narrated acts by which one character rescues, helps, orders or asks "
            "another, found with a model-written list of verbs, we compared how often each gender "
            "is the agent and not the patient."
        ),
        plan_for=0.1,
        role=_role(study) if len(acts) >= _FEWEST_ACTS else "exploratory",
        parts={kind: Part(f"Being the one who {kind}", claim.format(kind)) for kind in rows.kind},
        exhibits=partial(figures.gaps_with, _DEEDS),
    )


def portrayal(study: StoryStudy) -> Measure | None:
    """The lead's traits are in the summary, and these stand beside them."""
    if (said := study.once(_portrayal)) is None:
        return None
    cast = _cast(study)
    rows = descriptions.narrated(said).merge(cast[_KEY].reset_index(names="item")).set_index("item")
    _, values, counted = traits.scored_words(study, rows.rename_axis(None))
    if values.empty:
        return None
    design = _design(study, cast)
    return Measure(
        "cast_traits",
        traits.pooled(values, counted, cast.index, "character", replace(design, checks=False)),
        title="How all the characters are portrayed",
        unit="SD",
        methods="The traits were also compared over all characters, by their own gender.",
        role="exploratory",
        parts={str(name): f"{name} of all characters" for name in values},
    )
