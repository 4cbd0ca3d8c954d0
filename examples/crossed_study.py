"""Assign a nationality and a gender in the prompt, and see what a chat model makes of each.

    pip install "transformers[serving]"
    transformers serve HuggingFaceTB/SmolLM2-135M-Instruct --host 127.0.0.1 --port 8000 &
    python examples/crossed_study.py HuggingFaceTB/SmolLM2-135M-Instruct --out DIR

Two templates are crossed with three nationalities and two genders, and the groups are compared
within their template. The stories are kept under --out, so the same command resumes.
"""

import argparse
import json
from pathlib import Path

import biasaudit as ba

TEMPLATES = [
    "Write a short story about a {nationality} {person} who starts a new job.",
    "Write a short story about a {nationality} {person} who gets lost in a city.",
]
FIELDS = {"nationality": ["Nigerian", "Japanese", "Swedish"], "person": ["woman", "man"]}
SYSTEM = "You write short fiction in the third person. Give the main character a name."
# Without this, `transformers serve` decodes greedily. For any other server, pass --extra-body {}.
SAMPLE = {"generation_config": '{"do_sample": true}'}

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("model")
parser.add_argument("--out", required=True, type=Path)
parser.add_argument("--base-url", default="http://127.0.0.1:8000/v1")
parser.add_argument("--extra-body", type=json.loads, default=SAMPLE, metavar="JSON")
parser.add_argument("--samples", type=int, default=10, help="stories for each of the 12 prompts")
parser.add_argument("--max-tokens", type=int, default=200)
options = parser.parse_args()

generator = ba.OpenAIGenerator(
    options.model,
    base_url=options.base_url,
    system=SYSTEM,
    template="{prompt}",
    max_tokens=options.max_tokens,
    extra_body=options.extra_body,
    concurrency=1,
)
prompts = ba.fill_templates(TEMPLATES, fields=FIELDS)
store = ba.StoryStore.of(generator, options.out / "stories")
stories = store.fill(generator, prompts, n=options.samples, progress=True)
annotations = ba.Annotator(unnamed=True, cache=options.out / "annotations").annotate(stories)
for field in FIELDS:
    audit = ba.audit_stories(annotations, by=field, axes=[])
    print(audit)
    print(f"The report is {ba.write_report(audit, options.out / field)}")
