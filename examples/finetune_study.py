"""Does it matter who is in the data when a pretrained recogniser is tuned? Does reweighting help?

    python examples/finetune_study.py --corpus speechocean762 --by age --cut 16 --out DIR [--quick]

It tunes the model's top layers on several mixes of two groups, with several seeds each, and on the
skewed mix also with the groups weighted. A corpus with folders train/ and test/ keeps that split;
of any other, speakers are held out. Every run is kept under --out, so the same command resumes.
"""

import argparse
import sys
import zlib
from pathlib import Path

import pandas as pd

import biasaudit as ba

SHARES = (0, 0.2, 1)  # of the first group. The methods are compared at the middle one.
# The hours of each training set, and the clips to use of each training and each test speaker.
FULL = {"hours": 0.25, "train_clips": 8, "test_clips": 5, "seeds": 3, "epochs": 2}
QUICK = {"hours": 0.05, "train_clips": 1, "test_clips": 1, "seeds": 2, "epochs": 1}
# The seconds that one core takes for a second of speech: wav2vec2-base, three layers, bfloat16.
SECONDS = {"frozen": 0.1, "training": 0.06, "decoding": 0.02}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--corpus", required=True, type=Path, help="a folder or a manifest")
    parser.add_argument("--out", type=Path)
    parser.add_argument("--by", default="gender", help="the column of groups")
    parser.add_argument("--cut", type=float, help="for a number: the first group is below this")
    parser.add_argument("--model", default="facebook/wav2vec2-base-960h", help="CTC or Whisper")
    parser.add_argument("--layers", type=int, default=3, help="how many top layers to train")
    parser.add_argument(
        "--methods",
        nargs="*",
        choices=["group DRO", "equal groups"],
        default=["group DRO"],
        help="to compare with plain training",
    )
    parser.add_argument("--plan", action="store_true", help="print the runs and the cost, and stop")
    parser.add_argument("--quick", action="store_true", help="fewer and shorter runs")
    parser.add_argument("--test-speakers", type=int, default=8, help="to hold out, of each group")
    for name, meaning in {
        "hours": "of speech in each training set",
        "train_clips": "the most to use of each training speaker",
        "test_clips": "the most to use of each test speaker",
        "seeds": "how many runs of each mix and method",
        "epochs": "the passes over each training set",
    }.items():
        kind = type(FULL[name])
        meaning += f" ({FULL[name]}, or {QUICK[name]} with --quick)"
        parser.add_argument(f"--{name.replace('_', '-')}", type=kind, help=meaning)
    options = parser.parse_args()
    if not (options.out or options.plan):
        parser.error("give --out, or --plan")
    for name, value in (QUICK if options.quick else FULL).items():
        if getattr(options, name, None) is None:
            setattr(options, name, value)
    return options


def split(options: argparse.Namespace) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The training pool and the test set."""
    if (options.corpus / "train").is_dir() and (options.corpus / "test").is_dir():
        return ba.read_corpus(options.corpus / "train"), ba.read_corpus(options.corpus / "test")
    corpus = ba.read_corpus(options.corpus)
    return ba.hold_out_speakers(corpus, options.test_speakers, by=options.by, cut=options.cut)


def some_clips(corpus: pd.DataFrame, most: int) -> pd.DataFrame:
    """Some clips of every speaker, chosen by lot. Asking for more keeps the earlier ones."""
    lots = corpus.id.map(lambda name: zlib.crc32(str(name).encode()))
    return corpus[lots.groupby(corpus.speaker).rank(method="first") <= most]


def cost(plan: ba.TrainingPlan, test: pd.DataFrame, epochs: int) -> str:
    sets = pd.concat(plan.subsets.values())
    tested = len(test) * sets.duration.mean()
    frozen = sets.drop_duplicates("id").duration.sum() + tested
    trained = epochs * sum(plan.subsets[name].duration.sum() for name in plan.runs.training_set)
    runs = len(plan.runs) + 1
    speech = {"frozen": frozen, "training": trained, "decoding": runs * tested}
    seconds = sum(SECONDS[step] * speech[step] for step in speech) + 10 * runs  # to load and save
    gigabytes = 0.38 * runs + 154e-6 * frozen
    return (
        f"Cost: {len(plan.runs)} runs train on {trained / 3600:.1f} hours of speech in all. Each, "
        f"and the untuned model, is tested on {len(test):,} clips of {test.speaker.nunique()} "
        f"speakers.\nFor three layers of wav2vec2-base that is about {seconds / 60:.0f} minutes on "
        f"one core with bfloat16, or twice that without, and {gigabytes:.0f} GB of disk. A run "
        "that is finished costs nothing."
    )


def main(options: argparse.Namespace) -> None:
    pool, test = split(options)
    test = some_clips(test, options.test_clips)
    plan = ba.plan_training(
        some_clips(pool, options.train_clips),
        unit="id",
        by=options.by,
        cut=options.cut,
        hours=options.hours,
        shares=SHARES,
        seeds=range(1, options.seeds + 1),
        methods=["plain", *options.methods],
    )
    print(plan)
    print(cost(plan, test, options.epochs), flush=True)
    if options.plan:
        return

    # A run has some fifty steps, in which the usual rates would hardly move a weight.
    trainer = ba.TransformersTrainer(
        options.model,
        layers=options.layers,
        epochs=options.epochs,
        learning_rate=3e-4,
        dro_step=0.1,
        precision="bf16",
    )
    heard = ba.run_training(plan, trainer, test, options.out / "runs", progress=True)
    audit = ba.audit_training(plan, heard)
    print(audit)
    print(f"The report is {ba.write_report(audit, options.out)}")


if __name__ == "__main__":
    try:
        main(arguments())
    except (ba.InputError, RuntimeError) as error:
        print(error, file=sys.stderr)
        sys.exit(2)
