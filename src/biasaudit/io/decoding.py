"""From a file's bytes to its text, whatever the compression, encoding and line ends."""

import codecs
import gzip
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path

from biasaudit.errors import InputError

PathLike = str | os.PathLike[str]

MAX_RECORD_BYTES = 64 * 2**20  # the longest novels take under 10 MB
_CHUNK = 2**20
_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
]
_UTF8_LETTER = re.compile(rb"[\xc3-\xc5][\x80-\xbf]|\xe2\x80[\x80-\xbf]")
_NOT_WESTERN = re.compile(rb"[\xc0-\xff]{4}|(?:[\x81-\xfe][\x80-\xfe]){3}")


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


def read_bytes(path: Path) -> bytes:
    """Read a file, stopping early at an endless line."""
    chunks, line_length = [], 0
    with open_bytes(path) as file:
        while chunk := file.read(_CHUNK):
            chunks.append(chunk)
            last_break = max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
            line_length = (line_length if last_break < 0 else -last_break - 1) + len(chunk)
            if line_length > MAX_RECORD_BYTES:
                raise InputError(
                    f"{path}: a line is longer than {MAX_RECORD_BYTES // 2**20} MB, the limit "
                    "for one record. Put each record on a line of its own (JSON Lines)."
                )
    return b"".join(chunks)


def decode(data: bytes, path: Path, notes: list[str], first_line: int = 1) -> str:
    """Decode text and end its lines with "\\n". A guessed encoding is added to `notes`."""
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), None)
    if encoding is None:
        head = data[:4096]
        even, odd = head[0::2].count(0), head[1::2].count(0)
        if max(even, odd) > len(head) / 8:
            encoding = "utf-16-be" if even > odd else "utf-16-le"
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        text = _as_windows(data, path, first_line, error, possible=encoding is None)
        notes.append(f"{path.name} is not UTF-8, and was read as Windows-1252.")
    if "\0" in text:
        raise InputError(f"{path} is not a text file: it has NUL bytes. Export it as UTF-8 text.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _as_windows(
    data: bytes, path: Path, first_line: int, error: UnicodeDecodeError, *, possible: bool
) -> str:
    # Almost any bytes decode as Windows-1252, so rule out damaged UTF-8 and other alphabets first.
    if possible and not _UTF8_LETTER.search(data) and not _NOT_WESTERN.search(data):
        try:
            return data.decode("cp1252")
        except UnicodeDecodeError:
            pass
    line = data.count(b"\n", 0, error.start) + first_line
    raise InputError(
        f"{path}, line {line}: the text is not valid {error.encoding.upper()}, and its encoding "
        "cannot be told. Save the file as UTF-8."
    ) from None


def read_text(path: Path, notes: list[str]) -> str:
    """Read a text file."""
    return decode(read_bytes(path), path, notes)


def numbered_lines(text: str) -> list[tuple[int, str]]:
    """The lines that are not blank, stripped, each with its number."""
    # Not splitlines(): that also breaks at characters such as U+2028, which texts may contain.
    lines = (line.strip().lstrip("\ufeff") for line in text.split("\n"))
    return [(number, line) for number, line in enumerate(lines, 1) if line]
