"""Audit three recognisers by gender, age and accent on the Artie Bias Corpus (Meyer et al., 2020).

    python examples/artie.py DIR OUT

DIR has artie-bias-corpus.tsv, in Common Voice's format, and amazon.tsv, deepspeech.tsv and
google.tsv. Each grouping is audited as it stands, and with the other two held equal.
"""

import sys
from pathlib import Path

import biasaudit as ba

TRAITS = ["gender", "age", "accent"]
FEWEST_SPEAKERS = 10


def main(folder: Path, out: Path) -> None:
    systems = {
        name: ba.read_transcripts(folder / f"{name}.tsv")
        for name in ("amazon", "deepspeech", "google")
    }
    utterances = ba.join_transcripts(ba.read_corpus(folder / "artie-bias-corpus.tsv"), systems)
    for trait in TRAITS:
        # Smaller groups are counted among the exclusions.
        speakers = utterances.groupby(trait).speaker.nunique()
        groups = speakers.index[speakers >= FEWEST_SPEAKERS].tolist()
        others = [other for other in TRAITS if other != trait]
        audit = ba.audit_asr(
            utterances, trait, groups=groups, adjust=[*others, "words"], normalizer="whisper"
        )
        print(f"\nBy {trait}:", *audit.findings.sentence[audit.findings.headline], sep="\n- ")
        print(f"The report is {ba.write_report(audit, out / trait)}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:])) if len(sys.argv) == 3 else sys.exit(__doc__)
