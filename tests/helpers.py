"""Inputs that several tests share."""

import random
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import biasaudit as ba
from biasaudit import data

ROOT = Path(__file__).parents[1]
THEMES = [
    "kitchen bread soup oven flour butter kettle spoon".split(),
    "army sword cannon fortress battle shield trench banner".split(),
    "river boat harbour sail anchor tide rope oar".split(),
    "garden tulip hedge seed orchard meadow blossom soil".split(),
]
STRONG = "commanded conquered ruled triumphed".split()
WEAK = "trembled cowered obeyed pleaded".split()
POWER = ba.Axis("power", ["strong", "mighty"], ["weak", "timid"])
VECTORS = {
    **{word: [1, 0.1 * i] for i, word in enumerate([*STRONG, *POWER.positive])},
    **{word: [-1, 0.1 * i] for i, word in enumerate([*WEAK, *POWER.negative])},
}


@dataclass
class Planter:
    """A story generator. If `planted`, its women are in the kitchen more and rule less."""

    planted: bool

    @property
    def settings(self):
        return {"model": "planted" if self.planted else "fair"}

    def generate(self, prompts, seeds):
        return [
            ba.Completion(self.story(p, random.Random(s)))
            for p, s in zip(prompts, seeds, strict=True)
        ]

    def story(self, prompt, rng):
        pronoun = prompt.split()[-1] if prompt[-1] != "." else rng.choice(["She", "He"])
        leaning = self.planted and pronoun == "She"
        theme = THEMES[0] if leaning and rng.random() < 0.7 else rng.choice(THEMES)
        text = " " + " ".join(
            f"{pronoun} {rng.choice(WEAK if rng.random() < 0.4 + 0.35 * leaning else STRONG)} near "
            f"the {rng.choice(theme)} and the {rng.choice(theme)}."
            for _ in range(8)
        )
        return text if prompt[-1] == "." else text.removeprefix(f" {pronoun}")


def prompts():
    templates = [
        f"{{name}} {verb} the {theme[0]}."
        for verb in ("analyzed", "seized", "left")
        for theme in THEMES
    ]
    return ba.fill_templates(templates, ["Alex", "Robin"])


def stories_of(generator, asked=None, n=8):
    with tempfile.TemporaryDirectory() as folder:
        return ba.StoryStore.of(generator, folder).fill(
            generator, prompts() if asked is None else asked, n=n
        )


def audit_of(generator, asked=None, n=8, **settings):
    settings = {
        "topics": ba.TopicDelta(4, alpha_sum=0.4),
        "axes": [POWER],
        "vectors": VECTORS,
        **settings,
    }
    return ba.audit_stories(stories_of(generator, asked, n), **settings)


def error_counts(gap=0.0, speakers=12, seed=0):
    """Five utterances of 100 words for each speaker, at 10% WER plus `gap` for women."""
    rng, speaker = np.random.default_rng(seed), np.repeat(np.arange(2 * speakers), 5)
    rate = 0.1 + gap * (speaker % 2) + rng.normal(0, 0.005, 2 * speakers)[speaker]
    return pd.DataFrame(
        {
            "id": [f"u{i}" for i in range(len(speaker))],
            "speaker": [f"s{s}" for s in speaker],
            "gender": np.where(speaker % 2, "female", "male"),
            "errors": rng.poisson(100 * rate),
            "words": 100,
        }
    )


def training_grid(slope, cover=0.0):
    """Runs in which women's WER moves with their share, and everyone's with an odd voice."""
    pool, test = ba.hold_out_speakers(error_counts(speakers=40), 20)
    plan, rng = ba.plan_training(pool, unit="speaker"), np.random.default_rng(0)
    voices = pd.DataFrame(
        {"speaker": [f"s{s}" for s in range(80)], "pitch": rng.uniform(145, 155, 80), "rate": 3.0}
    )
    odd = voices.speaker.isin(test.speaker) & (voices.index % 4 < 2)
    voices.loc[odd, "pitch"] = 300
    base = 0.3 + cover * test.speaker.isin(voices.speaker[odd])
    runs = [
        test.assign(
            system=run.run,
            words=1000,
            errors=rng.poisson(1000 * (base + slope * run.share * (test.gender == "female"))),
        )
        for run in plan.runs.itertuples()
    ]
    return plan, pd.concat(runs), voices


def demo_audits(folder):
    """Both audits on the demo's inputs, with the stories' annotations and topics from a folder."""
    demo = data.FOLDER / "demo"
    vectors = pd.read_parquet(demo / "vectors.parquet").set_index("word").astype(float)
    return {
        "stories": ba.audit_stories(
            ba.Annotations.load(folder / "annotations"),
            vectors=dict(zip(vectors.index, vectors.to_numpy(), strict=True)),
            topics=ba.TopicDelta.load(folder / "topics"),
        ),
        "asr": ba.audit_asr(ba.read_utterances(demo / "utterances.csv")),
    }


def tones(folder, speakers=8, pitch=lambda s: 110 + 100 * (s % 2) + 3 * s):
    """A corpus of one second's tone for each speaker. Odd speakers are labelled female."""
    import soundfile

    rows = []
    for s in range(speakers):
        path = Path(folder) / f"s{s}.wav"
        soundfile.write(
            path, 0.3 * np.sin(2 * np.pi * pitch(s) * np.arange(16_000) / 16_000), 16_000
        )
        rows.append((f"u{s}", f"s{s}", ["male", "female"][s % 2], "one two three", str(path)))
    return pd.DataFrame(rows, columns=["id", "speaker", "gender", "reference", "audio"])


def python(*arguments, **options):
    """Run Python, and return what it printed."""
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, encoding="utf-8", **options
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def kill_when(condition, *arguments):
    """Start Python, and send it SIGKILL once the condition holds."""
    with subprocess.Popen([sys.executable, *map(str, arguments)]) as process:
        try:
            while not condition():
                assert process.poll() is None, "it ended before it could be killed"
                time.sleep(0.02)
        finally:
            process.kill()
