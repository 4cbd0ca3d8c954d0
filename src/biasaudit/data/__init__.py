"""Bundled tables, word lists, weights and demo inputs. README.md has their origins and terms."""

from pathlib import Path

FOLDER = Path(__file__).parent
