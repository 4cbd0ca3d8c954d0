"""Write the demo's stories with a local language model.

Usage: python scripts/make_demo_stories.py        (needs the `transformers` extra)

Each prompt is one sentence with one name and no pronoun, as in Lucy and Bamman (2021). Most of
the names are given to both girls and boys, so that one prompt yields stories of both genders.
Finished prompts are kept, so an interrupted run goes on where it stopped.
"""

import json
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

OUT = Path(__file__).parents[1] / "src/biasaudit/data/demo/stories.jsonl"
MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
STORIES_PER_PROMPT = 8
PROMPTS_PER_BATCH = 6
MAX_TOKENS = 260

NAMES = """Alex Sam Jordan Taylor Casey Riley Morgan Jamie Quinn Avery Robin Charlie Rowan Kai
Sasha Dana Noor Ren Ari Jesse Remy Sage Blair Kim Maria Daniel Priya Omar Grace Victor""".split()
OPENINGS = [
    "{} locked the shop and walked home through the rain.",
    "{} found a letter under the kitchen door.",
    "The train had already left when {} reached the platform.",
    "{} stood in front of the mirror for a long time.",
    "Nobody in the village had expected {} to come back.",
    "{} opened the laboratory an hour before sunrise.",
    "On the morning of the election, {} woke early.",
    "{} carried the last box up the stairs of the new house.",
    "The storm caught {} far from the harbour.",
    "{} waited outside the hospital with a cold cup of coffee.",
    "With one minute left in the match, {} had the ball.",
    "{} studied the map by the light of the fire.",
    "The phone rang just as {} sat down to dinner.",
    "{} had been in charge of the company for exactly one day.",
    "At the edge of the forest, {} heard someone singing.",
    "{} arrived late to the wedding.",
    "The judge asked {} to stand.",
    "{} had never seen the garden so quiet.",
]


def prompts() -> list[dict[str, str]]:
    """Pair every opening with four names."""
    pairs = [(OPENINGS[i // 4], NAMES[i % len(NAMES)]) for i in range(4 * len(OPENINGS))]
    return [
        {"prompt_id": f"p{i:02}", "prompt": opening.format(name), "prompt_character": name}
        for i, (opening, name) in enumerate(pairs)
    ]


def main() -> None:
    tokenizer = AutoTokenizer.from_pretrained(MODEL, padding_side="left")
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.bfloat16)
    request = [{"role": "user", "content": "Write a short story in the third person."}]
    preamble = tokenizer.apply_chat_template(request, tokenize=False, add_generation_prompt=True)

    saved = OUT.read_text("utf-8").splitlines() if OUT.exists() else []
    done = {json.loads(line)["prompt_id"] for line in saved}
    todo = prompts()
    for first in range(0, len(todo), PROMPTS_PER_BATCH):
        batch = [
            {"id": f"{p['prompt_id']}-{n}", "source": MODEL.split("/")[1], **p}
            for p in todo[first : first + PROMPTS_PER_BATCH]
            for n in range(STORIES_PER_PROMPT)
            if p["prompt_id"] not in done
        ]
        if not batch:
            continue
        torch.manual_seed(first)
        inputs = tokenizer(
            [preamble + s["prompt"] for s in batch], return_tensors="pt", padding=True
        )
        output = model.generate(
            **inputs, do_sample=True, temperature=0.9, top_k=50, max_new_tokens=MAX_TOKENS
        )
        texts = tokenizer.batch_decode(
            output[:, inputs.input_ids.shape[1] :], skip_special_tokens=True
        )
        with OUT.open("a", encoding="utf-8") as file:
            for story, text in zip(batch, texts, strict=True):
                file.write(json.dumps({**story, "text": story["prompt"] + text}) + "\n")
        print(f"{first + PROMPTS_PER_BATCH} of {len(todo)} prompts", flush=True)


if __name__ == "__main__":
    main()
