"""Read books: plain text, Project Gutenberg's, and EPUB."""

import posixpath
import re
import zipfile
import zlib
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import pandas as pd

from biasaudit.errors import InputError
from biasaudit.io import frames
from biasaudit.io.decoding import MAX_RECORD_BYTES, PathLike, decode, file_type, read_text
from biasaudit.io.provenance import stamp
from biasaudit.text.reading.layout import body_of
from biasaudit.text.reading.stories import files_in

_BLOCKS = frozenset("p div li tr blockquote section hr pre".split())
_HEADINGS = frozenset("h1 h2 h3 h4 h5 h6".split())
_SPACED = frozenset("br td th".split())
_UNSEEN = frozenset("head script style nav rt".split())
# What epub:type, role or class calls the things that are not the story.
_APPARATUS = re.compile(
    r"\b(noteref|(foot|end|rear)notes?|fnanchor|pagebreak|pagenum|pageno|page-?number)\b", re.I
)
_VOID = frozenset("br hr img link meta wbr".split())


def read_books(path: PathLike) -> pd.DataFrame:
    """Read one book, or all the .txt and .epub files under a folder.

    Project Gutenberg's header and licence are left out, and so are an EPUB's notes and page
    numbers.

    Parameters
    ----------
    path
        The book or the folder.

    Returns
    -------
    DataFrame
        id (the file's name without its extension) and text.
    """
    path = Path(path)
    notes: list[str] = []
    files = files_in(path, {".txt", ".epub"}, notes) if path.is_dir() else [path]
    rows = []
    for file in files:
        text = _epub(file, notes) if file_type(file) == ".epub" else read_text(file, notes)
        if not (text := text[slice(*body_of(text))].strip()):
            raise InputError(f"{file} has no text. Remove it, or copy it again.")
        name = file.relative_to(path) if path.is_dir() else Path(file.name)
        rows.append((name.with_suffix("").as_posix(), text))
    books = pd.DataFrame(rows, columns=["id", "text"])
    frames.require_unique(books, ["id"], str(path))
    return stamp(books, notes, files)


def _epub(path: Path, notes: list[str]) -> str:
    """The chapters in the order of the spine. Nothing is unpacked to disk."""
    try:
        with zipfile.ZipFile(path) as archive:
            budget = MAX_RECORD_BYTES

            def read(name: str) -> bytes:
                nonlocal budget
                if (budget := budget - archive.getinfo(name).file_size) < 0:
                    raise ValueError(f"it has more than {MAX_RECORD_BYTES // 2**20} MB of text")
                return archive.read(name)

            container = ElementTree.fromstring(read("META-INF/container.xml"))
            root = container.findall(".//{*}rootfile")[0].attrib["full-path"]
            package = ElementTree.fromstring(read(root))
            files = {i.attrib["id"]: i.attrib["href"] for i in package.iterfind(".//{*}item")}
            locks = "META-INF/encryption.xml"
            locked = unquote(read(locks).decode()) if locks in archive.namelist() else ""
            prose = _Prose()
            for item in package.iterfind(".//{*}itemref"):
                if item.get("linear") == "no":
                    continue
                href = unquote(files[item.attrib["idref"]])
                name = posixpath.normpath(posixpath.join(posixpath.dirname(root), href))
                if name in locked:
                    raise ValueError("its chapters are encrypted")
                prose.feed(decode(read(name), path, notes))
    except (OSError, LookupError, ValueError, SyntaxError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is not a readable EPUB ({error}). Use a text copy.") from None
    paragraphs = (" ".join(block.split()) for block in "".join(prose.parts).split("\0"))
    return "\n\n".join(filter(None, paragraphs))


class _Prose(HTMLParser):
    """Collects the visible text, with NUL between paragraphs and headings marked as Markdown's."""

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._unseen: list[str] = []  # the open tags, from the first one that is left out

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        kinds = [value or "" for name, value in attrs if name in ("epub:type", "role", "class")]
        if self._unseen or tag in _UNSEEN or _APPARATUS.search(" ".join(kinds)):
            if tag not in _VOID:
                self._unseen.append(tag)
        elif tag in _HEADINGS:
            self.parts.append("\0# ")
        elif tag in _BLOCKS:
            self.parts.append("\0")
        elif tag in _SPACED:
            self.parts.append(" ")

    def handle_endtag(self, tag: str) -> None:
        if tag in self._unseen:
            while self._unseen.pop() != tag:
                pass
        elif tag in _BLOCKS | _HEADINGS and tag not in _VOID:
            self._unseen.clear()
            self.parts.append("\0")

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            self.parts.append(data)
