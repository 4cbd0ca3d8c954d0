"""A new corpus: any function that returns a table will do.

Usage: python corpus.py FOLDER

Here each utterance is GENDER/SPEAKER/NAME.wav, with its words in NAME.txt beside it.
"""

import sys
from pathlib import Path

import pandas as pd

import biasaudit as ba


def read_my_corpus(folder: Path) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "id": f"{audio.parent.name}-{audio.stem}",
            "speaker": audio.parent.name,
            "gender": audio.parent.parent.name,
            "reference": audio.with_suffix(".txt").read_text(encoding="utf-8"),
            "audio": str(audio),
        }
        for audio in sorted(folder.glob("*/*/*.wav"))
    )


print(ba.plan_training(read_my_corpus(Path(sys.argv[1])), unit="speaker"))
