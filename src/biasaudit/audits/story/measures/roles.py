"""Which occupations, ranks and family roles go to each group's leads."""

from collections.abc import Iterator
from dataclasses import replace

from biasaudit.audits.core.measure import Measure
from biasaudit.audits.core.scores import Scores
from biasaudit.audits.core.tables import Tables
from biasaudit.audits.section import Exhibit, TableSpec
from biasaudit.audits.story import descriptions
from biasaudit.audits.story.study import StoryStudy
from biasaudit.audits.wording import figures
from biasaudit.text.portrayal.roles import role_nouns, roles_held

_ROLES_SHOWN = 12


def measure(study: StoryStudy) -> Measure | None:
    rows = study.once(descriptions.portrayed)
    if rows is None or (held := roles_held(rows, study.leads)).empty:
        return None
    shown = descriptions.commonest(study, role_nouns(rows), ["group"], "neutral", _ROLES_SHOWN)
    scores = Scores(
        held.astype(float),
        one_question=True,
        evidence={"role_words": shown.rename(columns={"neutral": "role"})},
        design=study.lead_design.exploring(replace(study.lead_design.leading, differences_in=())),
    )
    return Measure(
        "roles",
        scores,
        title="Roles and occupations",
        unit="%",
        methods="We compared the share of leads with each common role, joining its gendered nouns.",
        role="exploratory",
        parts={str(role): f"the share of leads with the role “{role}”" for role in held},
        exhibits=_exhibits,
    )


def _exhibits(measure: Measure, tables: Tables) -> Iterator[Exhibit]:
    caption = "The commonest roles of the leads. A queen and a king are both a monarch."
    yield from figures.shares("roles", measure, tables, caption, "role_words")
    yield TableSpec(
        "role_words", "The commonest role nouns", "Each is shown in one of its sentences."
    )
