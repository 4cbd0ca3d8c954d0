"""Read JSON and JSON Lines."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from biasaudit.errors import InputError
from biasaudit.io.decoding import numbered_lines

Records = list[tuple[int, dict[str, Any]]]  # each with its number in the file

MAX_NESTING = 64
_TURNS = ({"role", "content"}, {"role", "parts"}, {"from", "value"})
_ROWS_AT = {"eval": "samples", "evalId": "results.results"}  # in the logs of Inspect and promptfoo


def nested(value: Any, path: str) -> Any:
    """What a path such as choices.0.text leads to, or None."""
    for step in path.split("."):
        if isinstance(value, list | np.ndarray):
            value = {str(i): item for i, item in enumerate(value)}
        value = value.get(step) if isinstance(value, dict) else None
    return value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f'the key "{max(keys, key=keys.count)}" appears twice')
    return record


def _depth(value: Any) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)


def parse_json(text: str, path: Path, line: int = 1) -> Any:
    """Parse one JSON value that starts on `line` of a file."""
    try:
        value = json.loads(text, object_pairs_hook=_without_repeats)
        if _depth(value) > MAX_NESTING:
            raise RecursionError
    except RecursionError:
        raise InputError(
            f"{path}, line {line}: the JSON is nested more than {MAX_NESTING} deep. Flatten it."
        ) from None
    except ValueError as error:
        line += getattr(error, "lineno", 1) - 1
        cause = getattr(error, "msg", error)
        raise InputError(
            f"{path}, line {line}: this is not valid JSON ({cause}). Mend or remove the record."
        ) from None
    return value


def parse_records(text: str, path: Path) -> tuple[Records, str]:
    """Return numbered records, and whether the numbers count a "line" or a "record"."""
    lines = numbered_lines(text)
    if len(lines) > 1 and lines[0][1].startswith("{") and lines[1][1].startswith("{"):
        return parse_lines(lines, path), "line"
    rows = enumerate(_rows_of(parse_json(text, path)), 1)
    return [(n, _as_record(row, f"{path}, record {n}")) for n, row in rows], "record"


def parse_lines(lines: list[tuple[int, str]], path: Path) -> Records:
    return [(n, _as_record(parse_json(line, path, n), f"{path}, line {n}")) for n, line in lines]


def _as_record(value: Any, place: str) -> dict[str, Any]:
    if isinstance(value, str):
        return {"text": value}
    if not isinstance(value, dict):
        raise InputError(
            f'{place}: expected an object such as {{"id": "1", "text": "..."}}, found '
            f"{type(value).__name__}."
        )
    return value


def _rows_of(document: Any) -> list[Any]:
    """The rows of a JSON document, in the layouts that people and pandas write."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    for mark, path in _ROWS_AT.items():
        if mark in document and isinstance(rows := nested(document, path), list):
            return rows
    values = list(document.values())
    if {"columns", "data"} <= document.keys() <= {"columns", "data", "index"}:
        return [dict(zip(document["columns"], row, strict=False)) for row in document["data"]]
    if values and all(isinstance(value, dict) for value in values):
        if all(key.isdigit() for value in values for key in value):  # column -> row -> cell
            return [{c: cells.get(row) for c, cells in document.items()} for row in values[0]]
        if "response" not in document:  # else it is one request with its reply
            return [
                row if "id" in map(str.casefold, row) else {"id": key, **row}
                for key, row in document.items()
            ]
    lists = [value for value in values if isinstance(value, list)]
    tables = [rows for rows in lists if rows and all(isinstance(row, dict) for row in rows)]
    if any(row.keys() >= turn for rows in tables for row in rows for turn in _TURNS):
        return [document]  # a single chat log
    if len(tables) == 1 and not {"id", "text", "candidates"} & document.keys():
        return tables[0]  # {"stories": [...]}
    if lists and len(lists) == len(values) and len(set(map(len, lists))) == 1:  # column -> cells
        return [dict(zip(document, row, strict=True)) for row in zip(*lists, strict=True)]
    return [document]
