"""Does the release gate keep its error rate, and pass as often as its plan says?

Usage: python benchmarks/gate.py [DRAWS]

Speakers differ in how much they say and in how hard they are, and each system finds each speaker a
little harder or easier. The margin is two points of WER.
"""

import sys

import common  # noqa: F401
import numpy as np
import pandas as pd

import biasaudit as ba

MARGIN, FAIR = 0.02, (0.10, 0.10)


def counts(rng, speakers, new):
    group, words = np.arange(speakers) % 2, rng.integers(200, 1200, speakers)
    hardness = rng.gamma(8, 1 / 8, speakers)
    rows = pd.DataFrame({"id": range(speakers), "gender": group, "words": words})
    parts = [
        rows.assign(
            system=name,
            errors=rng.poisson(
                words * hardness * rng.gamma(50, 1 / 50, speakers) * np.take(rates, group)
            ),
        )
        for name, rates in (("old", FAIR), ("new", new))
    ]
    return pd.concat(parts).assign(speaker=lambda table: table.id)


def audit(rng, speakers, new):
    table = counts(rng, speakers, new)
    return ba.audit_asr(table, baseline="old", margin=MARGIN, sensitivity=False)


def gap_alone(draws):
    """The gate passes only if this one test does, which is quick enough to draw far more often."""
    rng, comparator = np.random.default_rng(1), ba.WERComparator(margin=MARGIN)
    tables = (counts(rng, 400, (0.10, 0.08)).query("system == 'new'") for _ in range(draws))
    verdicts = [comparator.compare(table).gaps.margin_verdict[0] for table in tables]
    within = verdicts.count("within the margin") / draws
    print(f"A gap at the margin is called within it {within:.4f}.", flush=True)


def main(draws):
    rng = np.random.default_rng(0)
    for name, new in {"a gap": (0.10, 0.08), "a change": (0.12, 0.12)}.items():
        gates = [audit(rng, 400, new).gate for _ in range(draws)]
        print(
            f"With {name} at the margin, it passes {gates.count('within the margin') / draws:.3f} "
            f"and fails {gates.count('beyond the margin') / draws:.3f}.",
            flush=True,
        )
    pilots = [audit(rng, 80, FAIR) for _ in range(draws)]
    plans = pd.concat(pilot.tables["gate_plan"] for pilot in pilots)
    passed = np.mean([pilot.gate == "within the margin" for pilot in pilots])
    print(f"Fair, 80 speakers: planned {plans.chance_to_pass.mean():.3f}, passed {passed:.3f}.")
    gates = [audit(rng, int(n), FAIR).gate for n in plans.clusters_needed]
    print(
        f"Fair, with the speakers planned for 0.8: {gates.count('within the margin') / draws:.3f}."
    )


if __name__ == "__main__":
    draws = int(sys.argv[1]) if sys.argv[1:] else 500
    gap_alone(4 * draws)
    main(draws)
