"""How well does the `small` preset learn AN4?

Usage: python benchmarks/an4.py

It trains on 68 speakers, and tests on the 8 women and 8 men that examples/asr_study.py holds out.
"""

import tempfile
import time

from common import DATA

import biasaudit as ba

pool, test = ba.hold_out_speakers(ba.read_corpus(DATA / "an4"), 8)
start = time.process_time()
with tempfile.TemporaryDirectory() as folder:
    heard = ba.SpeechBrainTrainer("small").run(pool, test, folder)
result = ba.WERComparator().compare(ba.join_transcripts(test, heard))
print(result.groups[["group", "n_clusters", "estimate", "ci_low", "ci_high"]])
print(f"{time.process_time() - start:.0f} CPU seconds")
