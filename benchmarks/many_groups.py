"""How does a speech audit's time grow with its groups, and with a covariate's levels?

Usage: python benchmarks/many_groups.py

Times are the least CPU seconds of two runs of the default audit, on one thread.
"""

import time

import common  # noqa: F401  (it silences the notes)
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import biasaudit as ba


def utterances(groups, speakers, systems, levels=2):
    """Ten utterances for each speaker and system, as counts."""
    rng, speaker = np.random.default_rng(0), np.repeat(np.arange(speakers), 10)
    table = pd.DataFrame({"id": np.arange(len(speaker)), "speaker": speaker, "words": 20})
    table["place"] = "place " + (table.speaker % groups).astype(str)
    table["device"] = "device " + pd.Series(rng.integers(levels, size=speakers)[speaker]).astype(
        str
    )
    rate = rng.gamma(4, 0.03, speakers)[speaker]
    return pd.concat(
        table.assign(system=f"s{s}", errors=rng.poisson(20 * rate)) for s in range(systems)
    )


def seconds(table, **settings):
    times = []
    for _ in range(2):
        start = time.process_time()
        ba.audit_asr(table, "place", **settings)
        times.append(time.process_time() - start)
    return min(times)


if __name__ == "__main__":
    with threadpool_limits(1):
        for systems in (1, 4):
            for speakers in ((2_000, 2_000), (200, 2_000)):
                few, many = (
                    seconds(utterances(g, n, systems))
                    for g, n in zip((10, 100), speakers, strict=True)
                )
                print(
                    f"{systems} systems, {speakers[0]} and {speakers[1]} speakers: 10 groups "
                    f"{few:.2f} s, 100 groups {many:.2f} s, {many / few:.1f} times as long",
                    flush=True,
                )
        for levels in (10, 50, 200):
            taken = seconds(utterances(2, 2_000, 2, levels), adjust="device")
            print(f"a covariate of {levels} levels: {taken:.2f} s", flush=True)
