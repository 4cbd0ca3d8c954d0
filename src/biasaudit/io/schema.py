"""Recognise a file's columns by their usual names."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from biasaudit.errors import InputError, some

HEADER_WITHIN = 30  # rows


def column_key(header: object) -> str:
    """A header as it is compared.

    >>> column_key(" Speaker ID "), column_key("promptId")
    ('speaker_id', 'prompt_id')
    """
    words = re.sub(r"(?<=[a-z]{2})(?=I[dD]$)", "_", str(header).strip().lstrip("\ufeff"))
    return re.sub(r"[\s_-]+", "_", words.casefold())


@dataclass(frozen=True)
class Schema:
    """The columns that a reader knows, each with the other names that it goes by."""

    synonyms: Mapping[str, Sequence[str]]
    required: Sequence[str] = ()
    numeric: Sequence[str] = ()  # the other known columns stay text
    whole: Sequence[str] = ()  # those of them that count things
    last_resort: Sequence[str] = ()  # synonyms that yield to any other, and to earlier ones

    def score(self, cells: Sequence[Any], mapping: Mapping[str, str]) -> int:
        """How many known column names are among the cells."""
        known = {*self.synonyms, *map(column_key, mapping.values())}
        known.update(*self.synonyms.values())
        return len(known & {column_key(cell) for cell in cells if len(str(cell)) < 200})

    def header_score(self, cells: Sequence[Any], mapping: Mapping[str, str]) -> int:
        """Like `score`, but a required column counts twice, so that it makes a header alone."""
        required = Schema({name: self.synonyms[name] for name in self.required})
        mapped = {ours: theirs for ours, theirs in mapping.items() if ours in self.required}
        return self.score(cells, mapping) + min(required.score(cells, mapped), 1)

    def rename(
        self, headers: Sequence[str], mapping: Mapping[str, str], path: Path, notes: list[str]
    ) -> list[str]:
        """Give each header its name in the library. `mapping` is the user's: ours to theirs."""
        keys = [column_key(header) for header in headers]
        if twice := {key for key in keys if keys.count(key) > 1}:
            raise InputError(f"{path}: the column {some(twice)} appears twice. Rename one.")
        names = {}
        for ours, theirs in mapping.items():
            if column_key(theirs) not in keys:
                raise InputError(f'{path} has no column "{theirs}", only {some(headers, 30)}.')
            names[column_key(theirs)] = ours
        names |= {k: k for k in keys if k in self.synonyms and k not in names and k not in mapping}
        for ours, synonyms in self.synonyms.items():
            if ours in names.values():
                continue
            found = [key for key in synonyms if key in keys and key not in names]
            found = [key for key in found if key not in self.last_resort] or found[:1]
            if len(found) > 1:
                raise InputError(f"{path}: {some(found)} could each be the {ours}. {remedy(ours)}")
            if found:
                names[found[0]] = ours
                notes.append(f'{path.name}: the column "{found[0]}" was read as "{ours}".')
        for ours in self.required:
            if ours not in names.values():
                raise InputError(
                    f'{path} has no "{ours}" column; its header reads {some(headers, 12)}. '
                    f"{remedy(ours)} A header must be within the first {HEADER_WITHIN} rows."
                )
        # A column that the user's mapping displaced keeps its cells under another name.
        return [names.get(key, f"{key}_in_file" if key in mapping else key) for key in keys]


def remedy(name: str) -> str:
    return (
        f'Name the right column "{name}", or map it: columns={{"{name}": "YOURS"}} in Python, '
        f"--column {name}=YOURS in the command."
    )
