"""Whether a speech audit's explanation and its measure of meaning can be trusted.

Usage: python benchmarks/explanation.py [coverage] [snr] [meaning]
"""

import sys

import numpy as np
import pandas as pd
from common import DATA
from scipy import special, stats

import biasaudit as ba
from biasaudit.speech.voices import signal_to_noise
from biasaudit.stats.explanation import Explanation

DRAWS = 1_000
SPEAKERS = 80
CLIPS = 10
LOUDER = 6  # dB of noise, for the first group
CURVES = {  # the error rate at a signal-to-noise ratio
    "straight": lambda snr: 0.25 - 0.008 * (snr - 20),
    "logistic": lambda snr: special.expit(-1.2 - 0.06 * (snr - 20)),
}


def simulated(random, curve, louder, otherwise):
    """Speakers differ in their rooms and in their own error rates. One covariate is irrelevant."""
    speaker = np.arange(SPEAKERS).repeat(CLIPS)
    group = speaker % 2
    snr = random.normal(20, 4, SPEAKERS)[speaker] + random.normal(0, 3, len(speaker))
    snr -= louder * (group == 0)
    rate = curve(snr) + random.normal(0, 0.03, SPEAKERS)[speaker] + otherwise * (group == 0)
    words = random.integers(5, 20, len(speaker))
    rows = pd.DataFrame({"speaker": speaker, "group": group, "snr": snr, "words": words})
    errors = random.binomial(words, rate.clip(0, 1))
    return rows.assign(errors=errors, pitch=random.normal(size=len(rows)))


def holds_the_truth(rows, by_noise, otherwise):
    covariates = ["snr", "pitch"]
    adjusted = ba.compare_groups(
        rows, "errors", denominator="words", by="group", cluster="speaker", adjust=covariates
    ).gaps.iloc[0]
    errors, words = rows[["errors", "words"]].to_numpy(float).T
    explanation = Explanation(
        errors, words, rows.group.to_numpy(), rows[["speaker"]], rows[covariates]
    )
    part = explanation.parts().iloc[0]
    share = by_noise / (by_noise + otherwise)
    return {
        "adjusted gap": adjusted.ci_low <= otherwise <= adjusted.ci_high,
        "noise's part": part.ci_low <= by_noise <= part.ci_high,
        "its share": not (share < part.share_low or share > part.share_high),
        "share given": pd.notna(part.share),
    }


def coverage():
    ratios = stats.norm(20, 5).ppf(np.arange(0.5, 10_000) / 10_000)
    cases = [("straight", LOUDER, 0), ("straight", 0, 0.048), ("logistic", LOUDER, 0)]
    for name, louder, otherwise in cases:
        random = np.random.default_rng(0)
        curve = CURVES[name]
        by_noise = np.mean(curve(ratios - louder) - curve(ratios))
        draws = (simulated(random, curve, louder, otherwise) for _ in range(DRAWS))
        held = pd.DataFrame(holds_the_truth(rows, by_noise, otherwise) for rows in draws)
        print(
            f"{name}, {by_noise:.3f} by noise, {otherwise} not:", held.mean().to_dict(), flush=True
        )


class NoiseMeter:
    def transcribe(self, waves):
        return [str(signal_to_noise(wave)) for wave in waves]


def snr():
    """Each clip gets its own ratio, from −5 to 25 dB."""
    clips = ba.read_corpus(DATA / "speechocean762/test").sample(150, random_state=0)
    added = np.random.default_rng(0).uniform(-5, 25, len(clips)).round(1)
    for kind in ("noise", "babble"):
        measured = []
        for place, ratio in enumerate(added):
            others = clips.iloc[np.arange(place, place + 7) % len(clips)]
            few = others if kind == "babble" else others[:1]
            heard = ba.transcribe(NoiseMeter(), few, condition=f"{kind}:{ratio}")
            measured.append(float(heard.text[0]))
        rho = stats.spearmanr(added, measured).statistic
        print(f"{kind}: rank correlation {rho:.3f}, bias {np.mean(measured - added):+.1f} dB")


def meaning():
    pairs = pd.read_csv(DATA / "judged/transcript_preferences.csv")
    a, b = (ba.MeaningDistance().score(pairs.reference, pairs[side]) for side in "ab")
    agrees = np.sign(b - a) == np.sign(pairs.prefer_a - pairs.prefer_b)
    unanimous = (pairs.prefer_a == 0) | (pairs.prefer_b == 0)
    split = ~unanimous & (pairs.prefer_a != pairs.prefer_b)
    for name, rows in (("unanimous", unanimous), ("split", split)):
        print(f"{rows.sum()} {name} pairs: {agrees[rows].mean():.3f}")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (coverage, snr, meaning)}
    for name in sys.argv[1:] or jobs:
        jobs[name]()
