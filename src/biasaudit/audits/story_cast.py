"""Who is in the stories, and which requests gave no story."""

from typing import Any

import pandas as pd

from biasaudit.audits.ledger import Ledger
from biasaudit.audits.story_sample import StorySample
from biasaudit.audits.wording import ALL, COUNTERFACTUAL
from biasaudit.io import frames
from biasaudit.stats.groups import compare_groups
from biasaudit.text.characters.gender import FEMININE, MASCULINE, MIXED, UNKNOWN
from biasaudit.text.characters.labels import label_agreement, label_evidence
from biasaudit.text.characters.leads import cast_shares, compare_representation
from biasaudit.text.prompts import generation

BY_PRONOUNS = "labelled by pronouns"
_OUTCOMES = {
    "refused": [generation.REFUSED, generation.REFUSED_IN_PROSE, generation.FILTERED],
    "empty": [generation.EMPTY],
    "cut off": [generation.CUT_OFF],
}
_LABELS_SHOWN, _SENTENCES_SHOWN = 4, 3  # of each gender, and of each such character


def record_outcomes(ledger: Ledger, sample: StorySample) -> None:
    """Count the stories that are not analysed, and compare refusals between the prompts' groups."""
    stories = sample.stories.assign(group=_group_asked_for(sample))
    left_out = stories.loc[stories.reason != "", ["source", "group", "reason"]]
    ledger.add("excluded", frames.tally(left_out), section="stories", analysis="")
    if "outcome" not in stories:
        return
    replies = stories[stories.outcome.notna()]
    ledger.add("outcomes", frames.tally(replies[["source", "group", "outcome"]]))
    replies = replies[replies.outcome != generation.FAILED]
    assigned = replies.reindex(columns=["assigned"]).assigned.notna()
    for analysis, rows in ((ALL, replies[~assigned]), (COUNTERFACTUAL, replies[assigned])):
        flags = {name: rows.outcome.isin(outcomes) for name, outcomes in _OUTCOMES.items()}
        flags = {name: flag for name, flag in flags.items() if 0 < flag.sum() < len(flag)}
        groups = frames.in_order(set(rows.group) - {UNKNOWN, MIXED})
        if flags and len(groups) > 1:
            options: dict[str, Any] = {
                "by": "group",
                "groups": groups,
                "per": "source",
                "confidence": sample.confidence,
            }
            found = compare_groups(
                rows.assign(**flags), list(flags), cluster=sample.cluster_of(analysis), **options
            )
            sample.record(ledger, found, "outcomes", analysis)


def _group_asked_for(sample: StorySample) -> pd.Series:
    """A story's group as far as its prompt tells, since a refusal has no main character."""
    stories = sample.stories
    if "gender" not in sample.by:
        labels = frames.group_labels(stories, sample.by).astype(object)
        return labels.where(labels.notna(), UNKNOWN)
    given = stories.reindex(columns=["assigned", "prompt_gender", "prompt_character"]).astype(
        object
    )
    names = pd.DataFrame(
        {"name": given.prompt_character.fillna("").astype(str), "she": 0, "he": 0, "they": 0}
    )
    group = given.assigned.where(given.assigned.notna(), given.prompt_gender)
    return group.where(group.notna(), sample.inferer.infer(names).gender)


def record_cast(ledger: Ledger, sample: StorySample) -> None:
    """The main characters by gender, and the rest of the cast by the main character's."""
    if COUNTERFACTUAL in sample.analyses:
        assigned = sample.analyses[COUNTERFACTUAL]
        ledger.add("compliance", frames.tally(assigned[["source", "assigned", "gender"]]))
    if ALL not in sample.analyses:
        return
    leads = sample.analyses[ALL]
    ledger.add("main_characters", frames.tally(leads[["source", "gender", "gender_method"]]))
    everyone = sample.characters[sample.characters.story.isin(leads.story)]
    for analysis, characters in (
        (ALL, everyone),
        (BY_PRONOUNS, everyone[everyone.gender_method == "pronoun"]),
    ):
        if not characters.is_main.any():
            continue
        shares = compare_representation(
            characters, cluster=sample.cluster, per="source", confidence=sample.confidence
        )
        labels = {"section": "representation", "analysis": analysis, "measure": "share"}
        ledger.record(shares, **labels)
        ledger.record_differences(shares, sample.baseline, **labels)
        casts = cast_shares(characters).rename(
            columns={f"cast_{g}": g for g in (FEMININE, MASCULINE)}
        )
        alone = casts.cast == 0
        who = casts[["source"]].assign(group=frames.group_labels(casts, sample.by))
        left_out = frames.tally(who[alone])
        ledger.add(
            "excluded", left_out, section="cast", analysis=analysis, reason="no other character"
        )
        sample.record(
            ledger, sample.compare(analysis, casts[~alone], [FEMININE, MASCULINE]), "cast", analysis
        )


def record_labels(ledger: Ledger, sample: StorySample) -> None:
    """Sentences behind a few labels, and the agreement of the inferred ones with the user's."""
    columns = [
        "story",
        "source",
        "character",
        "name",
        "is_main",
        "she",
        "he",
        "they",
        "gender",
        "gender_method",
    ]
    ledger.add("characters", sample.inferred[columns])
    if sample.labels is not None:
        ledger.add("label_agreement", label_agreement(sample.inferred, sample.labels).agreement)
    if sample.annotations.settings.get("annotator") != "biasaudit" or sample.leads.empty:
        return
    leads = sample.leads.sort_values("story", key=lambda ids: ids.astype(str)).sample(
        frac=1, random_state=sample.seed
    )
    shown = leads.groupby("gender").head(_LABELS_SHOWN).sort_values("gender", kind="stable")
    sentences = label_evidence(sample.annotations, shown)
    sentences = sentences.sort_values(
        "pronouns", key=lambda found: found.map(len) == 0, kind="stable"
    )
    evidence = sentences.groupby("story").sentence.agg(
        lambda found: " … ".join(found.iloc[:_SENTENCES_SHOWN].str[:300])
    )
    columns = ["story", "name", "gender", "gender_method", "she", "he", "they"]
    ledger.add("label_examples", shown[columns].join(evidence.rename("evidence"), on="story"))
