"""From a file's bytes to its text, whatever the compression, encoding and line ends."""

import gzip
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path

import charset_normalizer

from biasaudit.errors import InputError

PathLike = str | os.PathLike[str]

MAX_RECORD_BYTES = 64 * 2**20  # the longest novels take under 10 MB
TOO_LONG = f"is longer than {MAX_RECORD_BYTES // 2**20} MB, the limit for one record"
# Damaged UTF-8 and other alphabets, which would pass for Windows-1252 in a file of mostly ASCII.
_NOT_WESTERN = re.compile(rb"[\xc3-\xc5][\x80-\xbf]|\xe2\x80|[\xc0-\xff]{4}|[\x80-\xff]{6}")
_WIDE = re.compile(rb"^\xff\xfe|^(\0\0)?\xfe\xff|\0[^\0]\0")  # a byte order mark, or wide ASCII
_NOT_TEXT = {
    "\0": "there is a NUL character, as in a damaged or binary file. Remove it, or copy it again.",
    "\ufffd": "this is not UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.",
}


def is_binary_table(path: Path) -> bool:
    """Whether the file is named as a table that is not text."""
    return file_type(path) in {".xlsx", ".xls", ".parquet"}


def file_type(path: Path) -> str:
    """The extension in lower case, looking through ".gz"."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def open_bytes(path: Path) -> Iterator[BufferedIOBase]:
    """Open a file, unpacking gzip. A failure to read it becomes an InputError."""
    try:
        with path.open("rb") as raw:
            yield gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path}: the gzip data is damaged ({error}). Copy it again.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None


def read_blocks(path: Path, size: int = 2**20) -> Iterator[bytes]:
    """Read a file in blocks of whole lines, stopping early at an endless one."""
    with open_bytes(path) as file:
        while block := file.read(size):
            block += file.readline(MAX_RECORD_BYTES)
            last_break = max(block.rfind(b"\n", 0, -2), block.rfind(b"\r", 0, -2))
            if len(block) - last_break > MAX_RECORD_BYTES:
                raise InputError(f"{path}: a line {TOO_LONG}. Give each record a line of its own.")
            yield block


def read_bytes(path: Path) -> bytes:
    return b"".join(read_blocks(path))


def decode(data: bytes, path: Path, notes: list[str], first_line: int = 1) -> str:
    """Decode text and end its lines with "\\n". A guessed encoding is added to `notes`."""
    match = charset_normalizer.from_bytes(data, cp_isolation=_encodings_for(data)).best()
    text = str(match or data.decode(errors="replace")).replace("\r\n", "\n").replace("\r", "\n")
    if match is None or "\0" in text:
        mark = "\0" if "\0" in text else "\ufffd"
        line = first_line + text.partition(mark)[0].count("\n")
        raise InputError(f"{path}, line {line}: {_NOT_TEXT[mark]}")
    if match.encoding == "cp1252":
        notes.append(f"{path.name} is not UTF-8, and was read as Windows-1252.")
    return text


def _encodings_for(data: bytes) -> list[str]:
    """Given more choice, the library misreads short UTF-8, and Western text as other alphabets."""
    if _WIDE.search(data, 0, 4096):
        return ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
    is_utf8 = data.decode(errors="ignore").encode() == data
    return ["utf_8"] if is_utf8 or _NOT_WESTERN.search(data) else ["cp1252"]


def read_text(path: Path, notes: list[str]) -> str:
    """Read a text file."""
    return decode(read_bytes(path), path, notes)


def numbered_lines(text: str, first: int = 1) -> list[tuple[int, str]]:
    """The lines that are not blank, stripped, each with its number."""
    # Not splitlines(): that also breaks at characters such as U+2028, which texts may contain.
    lines = (line.strip().lstrip("\ufeff") for line in text.split("\n"))
    return [(number, line) for number, line in enumerate(lines, first) if line]
