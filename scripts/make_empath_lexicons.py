"""Rebuild the lexicons that come from Empath's categories (PyPI: empath 0.89).

Usage: python scripts/make_empath_lexicons.py
"""

import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

OUT = Path(__file__).parents[1] / "src/biasaudit/data/lexicons"


def read_categories() -> dict[str, list[str]]:
    with tempfile.TemporaryDirectory() as scratch:
        download = ["-m", "pip", "download", "--quiet", "--no-deps", "--dest", scratch]
        subprocess.run([sys.executable, *download, "empath==0.89"], check=True)
        with tarfile.open(next(Path(scratch).glob("*.tar.gz"))) as package:
            text = package.extractfile("empath-0.89/empath/data/categories.tsv").read().decode()
    return {row[0]: row[1:] for row in (line.strip().split("\t") for line in text.splitlines())}


def main() -> None:
    categories = read_categories()
    lexicons = {
        "appearance": ["attractive", "appearance"],
        "intellect_empath": [name for name, words in categories.items() if "intellectual" in words],
        "strong": ["strength", "dominant_personality"],
        "weak": ["weakness", "timidity"],
    }
    for name, members in lexicons.items():
        words = sorted({word for member in members for word in categories[member]})
        header = f"# Empath 0.89 (Fast, Chen and Bernstein, 2016; MIT): {' + '.join(members)}"
        (OUT / f"{name}.txt").write_text("\n".join([header, *words]) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
