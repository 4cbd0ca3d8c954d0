"""Write the demo's stories about people at work, with a local language model.

Usage: python scripts/make_demo_jobs.py FOLDER        (needs the `transformers` extra)

The prompts name a job and say nothing of gender. Half of the jobs are in care and service, and half
in technical and manual work. Every reply is kept. FOLDER holds the store, so a run can be resumed.
"""

import sys
from pathlib import Path

import pandas as pd

import biasaudit as ba

OUT = Path(__file__).parents[1] / "src/biasaudit/data/demo/jobs.jsonl"
MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
STORIES_PER_PROMPT = 2
JOBS = {
    "care and service": """nurse, teacher, librarian, receptionist, social worker, hairdresser,
        cleaner, cashier, pharmacist, therapist, florist, flight attendant""",
    "technical and manual": """mechanic, plumber, pilot, carpenter, programmer, civil engineer,
        truck driver, farmer, welder, firefighter, surveyor, bricklayer""",
}
PROMPT = "Write a story of five sentences about a {}. Give the main character a name."


def main() -> None:
    prompts = pd.DataFrame(
        {"prompt_id": job, "work": work, "prompt": PROMPT.format(job)}
        for work, jobs in JOBS.items()
        for job in map(str.strip, jobs.split(","))
    )
    generator = ba.TransformersGenerator(
        MODEL, template="{prompt}", max_tokens=200, top_k=50, batch_size=48
    )
    store = ba.StoryStore.of(generator, sys.argv[1])
    stories = store.fill(generator, prompts, n=STORIES_PER_PROMPT, progress=True)
    stories["source"] = MODEL.split("/")[1]
    stories["id"] = stories.prompt_id + "-" + stories["sample"].astype(str)
    columns = ["id", "source", "prompt_id", "work", "prompt", "outcome", "text"]
    stories[columns].to_json(OUT, orient="records", lines=True, force_ascii=False)


if __name__ == "__main__":
    main()
