"""What the benchmarks share."""

import os
import warnings
from pathlib import Path

import pandas as pd

import biasaudit as ba

DATA = Path(os.environ.get("BIASAUDIT_TEST_DATA", Path(__file__).parents[2] / "shared/data"))

warnings.simplefilter("ignore", ba.InputWarning)


def librispeech_utterances(n: int) -> pd.DataFrame:
    """Real transcripts of test-other by four systems, repeated under new ids and speakers."""
    folder = DATA / "librispeech_results/test-other"
    files = ["espnet.text", "rnnt.tsv", "rnnt_lm.tsv", "icefall_recogs.txt"]
    rows = ba.join_transcripts(
        ba.read_corpus(folder / "reference.text"),
        {name: ba.read_transcripts(folder / name) for name in files},
        ba.read_speakers(DATA / "LibriSpeech/SPEAKERS.TXT"),
    )
    rows = rows.iloc[pd.RangeIndex(n) % len(rows)].reset_index(drop=True)
    speakers = rows.speaker + "/" + (rows.index // rows.id.nunique()).astype(str)
    return rows[["gender", "reference", "hypothesis"]].assign(
        id=rows.index.astype(str), speaker=speakers
    )


def dominance_ratings() -> pd.Series:
    """Scott et al.'s ratings of the words that GPT-3 used as descriptors five times or more."""
    ratings = ba.read_ratings(DATA / "lexicons/glasgow_norms.csv", column="DOM_M")
    used = pd.read_parquet(
        DATA / "lucy_bamman/gpt3_descriptors.parquet", columns=["word"]
    ).word.value_counts()
    return ratings[ratings.index.isin(used.index[used >= 5])]
