"""Garnerin et al.'s (2021) four experiments on any corpus with speaker metadata.

    python examples/asr_study.py --corpus LibriSpeech --plan
    python examples/asr_study.py --corpus an4 --out DIR --quick

It varies the model seed, the data seed and the share of women, and trains on each gender alone.
LibriSpeech is tested on test-clean; any other corpus on speakers that are held out. Every run is
kept under --out, so the same command resumes an interrupted study.
"""

import argparse
import json
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import pandas as pd

import biasaudit as ba

QUICK_MODEL = {"epochs": 1, "min_steps": 600}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--corpus", required=True, type=Path, help="a folder or a manifest")
    parser.add_argument("--out", type=Path)
    parser.add_argument("--preset", choices=["paper", "small"], help="default: paper")
    parser.add_argument("--plan", action="store_true", help="print the sets and runs, and stop")
    parser.add_argument("--quick", action="store_true", help="fewer and shorter runs of `small`")
    parser.add_argument("--crossed", action="store_true", help="every share with every seed")
    parser.add_argument("--test-speakers", type=int, default=8, help="to hold out, of each gender")
    parser.add_argument("--workers", type=int, default=1, help="how many runs to train at once")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=JSON",
        help="change a setting, such as epochs=5",
    )
    options = parser.parse_args()
    if not (options.out or options.plan):
        parser.error("give --out, or --plan")
    return options


def split(options: argparse.Namespace) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The training pool and the test set."""
    librispeech = (options.corpus / "CHAPTERS.TXT").is_file()
    corpus = (ba.read_chapters if librispeech and options.plan else ba.read_corpus)(options.corpus)
    if librispeech and (training := corpus.subset.str.startswith("train")).any():
        return corpus[training], corpus[corpus.subset == "test-clean"]
    return ba.hold_out_speakers(corpus, options.test_speakers)


def main(options: argparse.Namespace) -> None:
    pool, test = split(options)
    unit = "chapter" if "chapter" in pool else "speaker"
    seeds = (1, 2) if options.quick else (1, 2, 3)
    plan = ba.plan_training(
        pool, unit=unit, crossed=options.crossed, data_seeds=seeds, model_seeds=seeds
    )
    print(plan)
    if options.plan:
        return

    preset = options.preset or ("small" if options.quick else "paper")
    changes = {
        name: json.loads(value) for name, value in (pair.split("=", 1) for pair in options.set)
    }
    trainer = ba.SpeechBrainTrainer(preset, **(QUICK_MODEL | changes if options.quick else changes))
    spawn = multiprocessing.get_context("spawn")
    with (
        ProcessPoolExecutor(options.workers, spawn)
        if options.workers > 1
        else nullcontext() as executor
    ):
        heard = ba.run_training(
            plan, trainer, test, options.out / "runs", executor=executor, progress=True
        )

    voices = ba.measure_voices(pd.concat([pool, test]), progress=True)
    audit = ba.audit_training(plan, heard, voices=voices)
    print(audit)
    print(f"The report is {ba.write_report(audit, options.out)}")


if __name__ == "__main__":
    try:
        main(arguments())
    except (ba.InputError, RuntimeError) as error:
        print(error, file=sys.stderr)
        sys.exit(2)
