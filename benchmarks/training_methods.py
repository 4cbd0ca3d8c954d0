"""How often the training audit says that a method moved the gap, where the truth is known.

    python benchmarks/training_methods.py [DRAWS]

A stand-in trainer gives each run's errors on 60 + 60 test speakers. Speakers differ, and so does
what a method does for each. This counts the comparison's own p-value, at 0.05. The audit corrects
that together with the share's, so its verdict is stricter.
"""

import sys

import numpy as np
import pandas as pd

from biasaudit.speech.experiments import PairedRuns

# name: seeds, the method's effect on the gap, and the spreads of that by run and by speaker
KINDS = {
    "no effect; noisy seeds": (3, 0, 0.015, 0),
    "no effect; speakers respond differently": (3, 0, 0, 0.04),
    "no effect; both": (3, 0, 0.01, 0.03),
    "4 points narrower; both": (5, -0.04, 0.01, 0.03),
}


def moved_the_gap(rng, seeds, effect, by_run, by_speaker) -> bool:
    test = pd.DataFrame({"speaker": range(120), "group": ["a", "b"] * 60, "words": 500})
    sign = np.where(test.group == "a", 1, -1)
    own = 0.3 * rng.gamma(20, 1 / 20, 120)
    pairs = pd.DataFrame({"data_seed": range(seeds), "model_seed": range(seeds)})
    runs = []
    for side, gap, truth in (("baseline", "baseline_gap", 0.08), ("system", "gap", 0.08 + effect)):
        response = rng.normal(0, by_speaker / 2**0.5, 120)
        rates = own + response + rng.normal(truth, by_run, (seeds, 1)) * (sign > 0)
        errors = rng.poisson(500 * rates.clip(0))
        pairs[side] = [f"{side} {seed}" for seed in range(seeds)]
        pairs[gap] = errors @ sign / (500 * 60)
        runs += [test.assign(system=name, errors=errors[i]) for i, name in enumerate(pairs[side])]
    return PairedRuns(pairs, pd.concat(runs), ["a", "b"]).of_gap().estimate.p < 0.05


if __name__ == "__main__":
    draws = int(sys.argv[1]) if sys.argv[1:] else 600
    for name, truth in KINDS.items():
        rng = np.random.default_rng(0)
        said = np.mean([moved_the_gap(rng, *truth) for _ in range(draws)])
        print(f"{name}, {truth[0]} seeds: {said:.3f} of {draws}", flush=True)
