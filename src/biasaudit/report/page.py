"""The report as one HTML page. All text is escaped, and figures are images, which run nothing."""

import base64
import json
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from typing import Any

import jinja2

from biasaudit.audits.audit import Audit
from biasaudit.report.exhibits import exhibits
from biasaudit.report.figures import FIGURES
from biasaudit.report.methods import LABEL_ACCURACY, methods

_TITLES = {
    "stories": "Story audit",
    "asr": "Speech recognition audit",
    "training": "Training data audit",
}
_SECTIONS = {
    "rebalancing": "Rebalancing against reseeding",
    "single group": "Training on one group",
    "voice cover": "Voice cover",
    "wer": "Word error rates",
    "representation": "Who leads the stories",
    "outcomes": "Refusals and unfinished stories",
    "cast": "The rest of the cast",
    "topics": "Topics",
    "persistence": "From the prompt's topic to the story's",
    "axes": "How the main character is described",
    "steering": "Steering by the prompt's verb",
}
_OPENED = {"sources", "gaps", "published", "composition", "mean_rates", "published_runs"}


@cache
def _template() -> jinja2.Template:
    loader = jinja2.PackageLoader("biasaudit.report", "templates")
    options: dict[str, Any] = {
        "undefined": jinja2.StrictUndefined,
        "trim_blocks": True,
        "lstrip_blocks": True,
    }
    return jinja2.Environment(loader=loader, autoescape=True, **options).get_template("report.html")


def render(audit: Audit, images: Mapping[str, bytes]) -> str:
    """The page, given each figure as SVG."""
    tables, findings = list(exhibits(audit)), audit.findings.to_dict("records")
    titles = {table.key: table.title for table in tables}
    figures = defaultdict(list)
    for name, plate in FIGURES[audit.kind].items():
        if name in images:
            image, evidence = base64.b64encode(images[name]).decode(), titles.get(plate.evidence)
            figures[plate.section].append(
                {"name": name, "plate": plate, "image": image, "evidence": evidence}
            )
    sections = [
        {
            "key": key.replace(" ", "-"),
            "title": heading,
            "leading": [f for f in findings if f["section"] == key and f["headline"]],
            "further": [f for f in findings if f["section"] == key and not f["headline"]],
            "figures": figures[key],
            "tables": [table for table in tables if table.section == key],
        }
        for key, heading in _SECTIONS.items()
    ]
    paragraph, references = methods(audit)
    own_labels = audit.settings.get("annotator", {}).get("annotator") == "biasaudit"
    return _template().render(
        audit=audit,
        title=_TITLES[audit.kind],
        sections=sections,
        opened=_OPENED,
        left_out=[table for table in tables if not table.section],
        accuracy=LABEL_ACCURACY if own_labels else None,
        methods=paragraph,
        references=references,
        settings={
            k: v if isinstance(v, str) else json.dumps(v, ensure_ascii=False)
            for k, v in audit.settings.items()
        },
    )
