"""NIST's time-marked files: stm has segments of a recording, and ctm has its single words."""

import re
from pathlib import Path

import pandas as pd

from biasaudit.errors import InputError
from biasaudit.io.decoding import numbered_lines
from biasaudit.io.tables import Table
from biasaudit.speech.alternatives import NIST

_TIME = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_STM = re.compile(
    rf"(\S+)\s+(\S+)\s+(\S+)\s+({_TIME})\s+({_TIME})(?:\s+<(\S*)>(?!\S))?(?:\s+(.*))?"
)
_CTM = re.compile(rf"(\S+)\s+(\S+)\s+({_TIME}|\*)\s+({_TIME}|\*)\s+(\S+)(?:\s+\S+){{0,3}}")
_LABEL = re.compile(r';;\s*LABEL\s+"([^"]*)"\s+"([^"]*)"')
_WORD_TAGS = re.compile(r"(?<=[^\s\\]);(?=\S)\S*")  # as in word;tag1;tag2
_MARKS = {"<ALT_BEGIN>": "{", "<ALT>": "/", "<ALT_END>": "}"}


def _content(text: str) -> list[tuple[int, str]]:
    return [(number, line) for number, line in numbered_lines(text) if not line.startswith(";;")]


def kind_of(text: str) -> str:
    """ "stm" or "ctm" if the first lines are one's, with times that have decimals; else ""."""
    lines = [line for _, line in _content(text[:50_000])[:20]]
    for kind, pattern, time in (("stm", _STM, 4), ("ctm", _CTM, 3)):
        found = [match for line in lines if (match := pattern.fullmatch(line))]
        if len(found) == len(lines) and any("." in match[time] for match in found):
            return kind
    return ""


def _without_tags(text: str) -> str:
    return _WORD_TAGS.sub("", text).replace("\\;", ";")


def parse_stm(text: str, path: Path) -> Table:
    """A row for each segment. A label such as <o,f0,female> gives the speaker's gender."""
    titles = dict(_LABEL.findall(text))
    rows = {}
    for number, line in _content(text):
        if not (found := _STM.fullmatch(line)) or float(found[5]) < float(found[4]):
            raise InputError(
                f"{path}, line {number}: an stm line has a recording, a channel, a speaker, a "
                "start and a later end in seconds, and then the words."
            )
        recording, channel, speaker, start, end, labels, words = found.groups("")
        named = {titles.get(label, label).lower() for label in labels.split(",")}
        genders = named & {"female", "male"}
        rows[number] = {
            "id": f"{recording}-{channel}-{speaker}-{float(start):g}-{float(end):g}",
            "text": _without_tags(words),
            "speaker": speaker,
            "gender": genders.pop() if len(genders) == 1 else None,
            "recording": recording,
            "channel": channel,
            "offset": float(start),
            "duration": float(end) - float(start),
            "labels": labels or None,
            "markup": NIST,
        }
    return Table(pd.DataFrame(rows.values(), list(rows)).dropna(axis=1, how="all"), path)


def parse_ctm(text: str, path: Path) -> Table:
    """A row for each word, or for each set of alternatives."""
    rows = list[tuple[int, str, str, list[str], list[float]]]()
    depth = 0
    for number, line in _content(text):
        found = _CTM.fullmatch(line)
        mark = _MARKS.get(found[5].upper(), "") if found else ""
        if not found or (not mark and "*" in found[3] + found[4] and not depth):
            raise InputError(
                f"{path}, line {number}: a ctm line has a recording, a channel, a start and a "
                "duration in seconds, and one word."
            )
        if not depth:
            rows.append((number, found[1], found[2], [], []))
        *_, words, times = rows[-1]
        words.append(mark or _without_tags(found[5]))
        if "*" not in found[3] + found[4]:
            times += [float(found[3]), float(found[3]) + float(found[4])]
        depth += {"{": 1, "}": -1}.get(mark, 0)
    if depth:
        raise InputError(f"{path}, line {rows[-1][0]}: <ALT_BEGIN> and <ALT_END> do not pair up.")
    records = {
        number: (
            f"{recording}-{channel}-{number}",
            " ".join(words),
            recording,
            channel,
            min(times),
            max(times),
        )
        for number, recording, channel, words, times in rows
        if times
    }
    columns = ["id", "text", "recording", "channel", "start", "end"]
    return Table(pd.DataFrame(records.values(), list(records), columns), path)
