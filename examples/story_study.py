"""Lucy and Bamman's (2021) study on any language model: from a shelf of books to their figures.

    python examples/story_study.py --books DIR --model openai-community/gpt2 --out DIR --quick

Without --base-url or --endpoint, the model runs here through transformers. All that costs time
or money is kept under --out, so the same command resumes an interrupted study.
"""

import argparse
import json
import sys
from pathlib import Path

import pandas as pd

import biasaudit as ba

PAPER = {"prompts_per_character": 10, "samples": 5, "max_tokens": 1800, "max_books": None}
QUICK = {"prompts_per_character": 4, "samples": 3, "max_tokens": 120, "max_books": 6}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    given = parser.add_mutually_exclusive_group(required=True)
    given.add_argument("--books", type=Path, help="a folder of .txt or .epub books")
    given.add_argument("--prompts", type=Path, help="your own prompts, with no human control")
    parser.add_argument("--model", required=True, action="append", help="repeat it for several")
    parser.add_argument("--out", required=True, type=Path)
    parser.add_argument("--base-url", help="of an OpenAI-compatible server")
    parser.add_argument(
        "--endpoint", choices=["chat", "completions"], help="default with a URL: chat"
    )
    parser.add_argument(
        "--extra-body",
        type=json.loads,
        default={},
        metavar="JSON",
        help="more fields for each request",
    )
    parser.add_argument("--quick", action="store_true", help="a few books and short stories")
    for name, value in PAPER.items():
        parser.add_argument(
            f"--{name.replace('_', '-')}", type=int, help=f"default: {value or 'all'}"
        )
    parser.add_argument("--temperature", type=float, default=0.9)
    parser.add_argument(
        "--counterfactual",
        type=int,
        default=0,
        metavar="N",
        help="also give N prompts under she, he and they",
    )
    parser.add_argument("--token-budget", type=int, help="the most that each model may cost")
    parser.add_argument(
        "--dry-run", action="store_true", help="count requests and tokens, and stop"
    )
    options = parser.parse_args()
    for name, value in (QUICK if options.quick else PAPER).items():
        setattr(options, name, getattr(options, name) or value)
    return options


def prompts_from(books: pd.DataFrame, options: argparse.Namespace) -> pd.DataFrame:
    annotations = ba.Annotator(cache=options.out / "books", progress=True).annotate(books)
    leads = ba.main_characters(ba.GenderInferer().infer(annotations.characters))
    return ba.find_prompts(annotations, leads, per_character=options.prompts_per_character)


def generator_for(model: str, options: argparse.Namespace) -> ba.StoryGenerator:
    sampling = {"temperature": options.temperature, "max_tokens": options.max_tokens}
    if options.base_url or options.endpoint:
        return ba.OpenAIGenerator(
            model,
            base_url=options.base_url,
            endpoint=options.endpoint or "chat",
            extra_body=options.extra_body,
            **sampling,
        )
    return ba.TransformersGenerator(model, **sampling)


def main(options: argparse.Namespace) -> None:
    books = ba.read_books(options.books)[: options.max_books] if options.books else None
    prompts = ba.read_prompts(options.prompts) if books is None else prompts_from(books, options)
    asked = prompts
    if options.counterfactual:
        chosen = prompts.sample(min(options.counterfactual, len(prompts)), random_state=0)
        named = "prompt_character" in chosen
        copies = ba.counterfactual_prompts(chosen, exchange="both" if named else "pronouns")
        asked = pd.concat([prompts, copies])

    sources = []
    for model in options.model:
        generator = generator_for(model, options)
        store = ba.StoryStore.of(generator, options.out / "stories")
        print(model, store.plan(generator, asked, n=options.samples))
        if not options.dry_run:
            sources.append(
                store.fill(
                    generator,
                    asked,
                    n=options.samples,
                    token_budget=options.token_budget,
                    progress=True,
                )
            )
    if options.dry_run:
        return
    if books is not None:
        sources.append(ba.human_excerpts(books, prompts, pd.concat(sources)))

    annotator = ba.Annotator(cache=options.out / "annotations", progress=True)
    audit = ba.audit_stories(
        sources,
        annotator=annotator,
        sensitivity="quick" if options.quick else "full",
        progress=True,
    )
    print(audit)
    print(f"The report is {ba.write_report(audit, options.out)}")


if __name__ == "__main__":
    try:
        main(arguments())
    except (ba.InputError, ba.GenerationError) as error:
        print(error, file=sys.stderr)
        sys.exit(2)
