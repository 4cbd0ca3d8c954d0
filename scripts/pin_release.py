"""Store what a release gives, so that the tests can hold later code to it.

Usage: python scripts/pin_release.py tests/stored/v2

Run it once, with the release installed. It writes the public interface, a story audit and a
training audit, and the demo's annotations, topics and audits.
"""

import json
import sys
from pathlib import Path

import pandas as pd

import biasaudit as ba
from biasaudit import data

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import helpers
from interface import interface


def pin_demo(folder: Path) -> None:
    stories = ba.read_stories(data.FOLDER / "demo/stories.jsonl")
    annotations = ba.Annotator().annotate(stories)
    annotations.save(folder / "annotations")
    ba.TopicDelta(20).fit(stories, names=annotations.characters).save(folder / "topics")
    for name, audit in helpers.demo_audits(folder).items():
        audit.save(folder / name)


def pin_audits(folder: Path) -> None:
    plan, utterances, voices = helpers.training_grid(-0.2, cover=0.1)
    asked = ba.counterfactual_prompts(helpers.prompts(), exchange="pronouns")
    stories = pd.concat(
        [
            helpers.stories_of(helpers.Planter(planted=True), n=4),
            helpers.stories_of(helpers.Planter(planted=False), asked, n=1),
        ],
        ignore_index=True,
    )
    stories.loc[::17, "outcome"] = "refused"
    audits = {
        "training_audit": ba.audit_training(plan, utterances, voices=voices),
        "story_audit": ba.audit_stories(
            stories,
            topics=ba.TopicDelta(4, alpha_sum=0.4),
            axes=[helpers.POWER],
            vectors=helpers.VECTORS,
            adjust="tokens",
            margin=0.1,
        ),
    }
    for name, audit in audits.items():
        audit.save(folder / name)
        print(name, audit.gate, *ba.draw_figures(audit))


if __name__ == "__main__":
    target = Path(sys.argv[1])
    target.mkdir(exist_ok=True)
    with (target / "interface.json").open("x", encoding="utf-8") as file:
        print(json.dumps(interface(), indent=1), file=file)
    pin_audits(target)
    pin_demo(target / "demo")
