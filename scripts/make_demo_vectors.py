"""Cut the demo's vectors from en_core_web_lg, to spare its users the large download.

Usage: python scripts/make_demo_vectors.py

They are those of the lexicons, and of every word that the demo's stories use as a verb or an
adjective, so that a change to the annotator seldom needs new ones.
"""

import numpy as np
import pandas as pd

import biasaudit as ba
from biasaudit import data
from biasaudit.text.characters.parse.parsing import Parser
from biasaudit.text.pipelines import SMALL
from biasaudit.text.portrayal.semaxis import look_up

stories = ba.read_stories(data.FOLDER / "demo/stories.jsonl")
words = {word for axis in ba.default_axes() for word in (*axis.positive, *axis.negative)}
for tokens in map(Parser(SMALL, {}).parse, stories.text):
    words |= {
        word for word, tag in zip(tokens.lower, tokens.tag, strict=True) if tag[:2] in ("VB", "JJ")
    }
found, matrix = look_up(ba.pretrained_vectors(), sorted(words))
table = pd.DataFrame(matrix.astype(np.float16)).rename(columns=str).assign(word=found)
table.to_parquet(data.FOLDER / "demo/vectors.parquet", compression="zstd", use_dictionary=False)
print(f"{len(found):,} vectors")
