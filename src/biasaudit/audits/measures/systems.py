"""Which utterances were audited, and how they were scored."""

from dataclasses import replace

from biasaudit.audits.design import compared_by, linear_covariates, summary_settings
from biasaudit.audits.section import Section, Settings, Tables, TableSpec
from biasaudit.audits.speech_study import SpeechStudy, metric_of
from biasaudit.audits.wording import listed
from biasaudit.errors import count


def section(study: SpeechStudy) -> Section:
    leading = study.design.leading
    settings = {name: value for name, value in vars(study.comparator).items() if name != "margin"}
    settings |= {
        "by": leading.by,
        "adjust": leading.adjust,
        "adjust_linearly": linear_covariates(leading),
        "unit": study.rates.unit,
        "normalizer": study.rates.normalizer,
        "tokens": study.rates.tokens,
        "baseline": study.design.baseline,
        "unnamed": study.design.unnamed,
        "leading": leading.name,
        "plan_for": study.plan_for,
        **summary_settings(study.design, leading),
    }
    tables = {"systems": study.rates.of_systems(), "flagged": study.rates.flagged()}
    tables["tags"], systems = study.rates.tags(), tables["systems"]
    size = (
        f"{count(systems.n.max(), 'utterance')} ({count(systems.words.max(), study.metric.token)})"
    )
    each = f" by each of {len(systems)} systems" if len(systems) > 1 else ""
    introduction = f"{size}{each}, {compared_by(leading, listed(leading.by))}."
    return Section("systems", introduction=introduction, tables=tables, settings=settings)


def present(section: Section, tables: Tables, settings: Settings) -> Section:
    systems, groups = tables["systems"], tables["groups"]
    token = metric_of(settings).token
    scored = "from error counts that we supplied"
    if settings["normalizer"]:
        scored = f"after the “{settings['normalizer']}” normalisation"
    compared = groups[groups.section == "wer"].groupby(["analysis", "system"]).n.sum().max()
    methods = (
        f"We scored {count(len(systems), 'training run' if 'runs' in tables else 'system')} on up "
        f"to {count(systems.n.max(), 'utterance')} ({count(systems.words.max(), token)}) each, "
        f"{scored}. Speakers were grouped by {listed(settings['by'])}, as given in the metadata; "
        f"up to {count(compared, 'utterance')} were in the compared groups."
    )
    captions = [
        TableSpec("systems", "All utterances", percent=["wer"]),
        TableSpec("flagged", "Kept, but worth a look"),
        TableSpec("tags", "Tags in the transcripts"),
    ]
    return replace(section, methods=methods, captions=captions)
