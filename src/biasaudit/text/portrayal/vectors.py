"""Word vectors: trained on a corpus, pretrained, or read from a file."""

import hashlib
import re
import tempfile
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from biasaudit.errors import InputError, count
from biasaudit.io.decoding import PathLike, file_type, open_bytes
from biasaudit.io.provenance import warn
from biasaudit.text.pipelines import LARGE, pipeline_folder
from biasaudit.text.reading.stories import Stories, each_story

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

ENOUGH_TOKENS = 20_000_000  # to train vectors on: see docs/axes.md
_WORD = re.compile(r"[^\W_]+(?:'[^\W_]+)*")
_LONGEST_LINE = 10_000  # words: gensim silently cuts longer ones


class WordVectors(Protocol):
    """gensim's KeyedVectors, or any mapping from a word to an array."""

    def __contains__(self, word: str, /) -> bool: ...
    def __getitem__(self, word: str, /) -> Any: ...


def words_of(text: str) -> list[str]:
    """A text in lower case, without punctuation.

    >>> words_of("Don’t stop, Zoë!")
    ["don't", 'stop', 'zoë']
    """
    return _WORD.findall(text.lower().replace("’", "'"))


def train_vectors(
    stories: Stories,
    *,
    dimensions: int = 100,
    seed: int = 0,
    window: int = 5,
    min_count: int = 5,
    epochs: int = 5,
    workers: int = 1,
    **settings: Any,
) -> "KeyedVectors":
    """Train word2vec on the stories' text, in lower case and without punctuation.

    The defaults are gensim's, as in Lucy and Bamman (2021). The text passes through a temporary
    file, and is never all in memory. A small corpus gives vectors without meaning, which
    `check_axis` shows.

    Parameters
    ----------
    stories
        A table with id and text, or a stream of such tables.
    dimensions
        The length of each vector.
    seed
        The seed of the random draws.
    window
        How many words on each side are a word's context.
    min_count
        A word that occurs less often gets no vector.
    epochs
        The passes over the text.
    workers
        The threads that train. With more than one, a seed does not repeat.
    **settings
        Any other argument of gensim's Word2Vec, such as ``sg=1``.

    Returns
    -------
    KeyedVectors
        The vectors, as gensim holds them.
    """
    model = _gensim().Word2Vec(
        vector_size=dimensions,
        seed=seed,
        window=window,
        min_count=min_count,
        epochs=epochs,
        workers=workers,
        **settings,
    )
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder, "corpus.txt")
        _write_shuffled(stories, corpus, seed)
        model.build_vocab(corpus_file=str(corpus))
        if not len(model.wv):
            raise InputError(
                "The corpus is too small for vectors: no word occurs "
                f"{count(model.min_count, 'time')}. Use pretrained_vectors()."
            )
        model.train(
            corpus_file=str(corpus), total_words=model.corpus_total_words, epochs=model.epochs
        )
    return model.wv


def _gensim() -> Any:
    if not find_spec("gensim"):
        raise ModuleNotFoundError(
            "Training vectors, and reading binary ones, needs gensim, which has no wheel for "
            "Python 3.14. Use an earlier Python, pretrained_vectors(), or vectors in a text file.",
            name="gensim",
        )
    return import_module("gensim.models")


def _write_shuffled(stories: Stories, path: Path, seed: int) -> None:
    """In an order that only the ids and the seed decide: the last stories weigh most."""
    places = []
    with tempfile.TemporaryFile() as unordered, path.open("wb") as ordered:
        for name, text in each_story(stories):
            words = words_of(text)
            lines = (
                " ".join(words[i : i + _LONGEST_LINE]) + "\n"
                for i in range(0, len(words), _LONGEST_LINE)
            )
            draw = hashlib.sha256(f"{seed}/{name}".encode()).digest()
            places.append((draw, unordered.tell(), unordered.write("".join(lines).encode())))
        for _, start, size in sorted(places):
            unordered.seek(start)
            ordered.write(unordered.read(size))


class _Rows(Mapping[str, NDArray[np.float32]]):
    """Words that point at rows of a matrix. Several may share a row."""

    def __init__(self, row_of: dict[str, int], matrix: NDArray[np.float32]) -> None:
        self._row_of = row_of
        self._matrix = matrix

    def __getitem__(self, word: str) -> NDArray[np.float32]:
        return np.asarray(self._matrix[self._row_of[word]])

    def __iter__(self) -> Iterator[str]:
        return iter(self._row_of)

    def __len__(self) -> int:
        return len(self._row_of)


@cache
def pretrained_vectors() -> Mapping[str, NDArray[np.float32]]:
    """The 300-dimensional vectors of spaCy's en_core_web_lg, with the commonest words first.

    If the pipeline is not installed, it is fetched once (310 MB).
    """
    import srsly  # type: ignore[import-untyped]
    from spacy.strings import hash_string  # type: ignore[attr-defined]

    folder = pipeline_folder(LARGE) / "vocab"
    word_of = {hash_string(word): word for word in srsly.read_json(folder / "strings.json")}
    rows = srsly.read_msgpack(folder / "key2row")
    return _Rows(
        {word_of[key]: row for key, row in rows.items() if key in word_of},
        np.load(folder / "vectors", mmap_mode="r", allow_pickle=False),
    )


def read_vectors(path: PathLike) -> "KeyedVectors":
    """Read vectors in word2vec's text or binary format, or GloVe's, gzipped or not.

    gensim's own ``.kv`` and ``.model`` files are pickles, which can run code, and are refused.

    Parameters
    ----------
    path
        The file to read.

    Returns
    -------
    KeyedVectors
        The vectors, as gensim holds them. Where gensim is not installed, they come as a dict.
    """
    path = Path(path)
    with open_bytes(path) as file:
        first = file.readline(2**20).removeprefix(b"\xef\xbb\xbf")
        if first.startswith(b"\x80"):
            raise InputError(
                f"{path} is a pickle, which is never loaded. Use save_word2vec_format()."
            )
        header = re.fullmatch(rb"\s*(\d+)\s+(\d+)\s*", first)
        sample = file.read(4096)
    if header and (file_type(path) == ".bin" or re.search(rb"[\x00-\x08\x0e-\x1f]", sample)):
        return _read_binary(path)
    if header:
        return _read_text(path, int(header[2]), promised=int(header[1]))
    return _read_text(path, len(first.split()) - 1, promised=None)


def _read_binary(path: Path) -> "KeyedVectors":
    try:
        return _gensim().KeyedVectors.load_word2vec_format(str(path.resolve()), binary=True)
    except (EOFError, ValueError, MemoryError) as error:
        raise InputError(f"{path} is not in word2vec's binary format ({error}).") from None


def _read_text(path: Path, dimensions: int, promised: int | None) -> "KeyedVectors":
    # gensim's reader fails on GloVe's words with spaces in them, and does not name the line.
    rows: dict[str, Any] = {}
    blank = 0
    with open_bytes(path) as file:
        for number, line in enumerate(file, 1):
            if not line.strip() or (promised is not None and number == 1):
                continue
            if line[:1].isspace() and len(line.split()) == dimensions:  # its token is a space
                blank += 1
                continue
            word, *numbers = line.rsplit(None, dimensions)
            try:
                vector = np.array(numbers, dtype=np.float32)
                key = word.decode("utf-8-sig").strip(" \t")
                extra = re.search(r" -?\d+\.\d+$", key)
                if (
                    len(vector) < max(dimensions, 1)
                    or extra
                    or not np.isfinite(vector).all()
                    or key in rows
                ):
                    raise ValueError
            except ValueError:
                raise InputError(
                    f"{path}, line {number}: expected a new word in UTF-8 and "
                    f"{count(dimensions, 'number')}, with spaces between them and points for "
                    "decimals."
                ) from None
            rows[key] = vector
    if promised not in (None, len(rows) + blank):
        raise InputError(
            f"{path} promises {promised:,} vectors but has {len(rows):,}. Copy it again."
        )
    if blank:
        warn(f"{path.name}: {count(blank, 'vector')} of a blank token was left out.")
    if not rows:
        raise InputError(f"{path} has no vectors.")
    if not find_spec("gensim"):
        return rows
    vectors = _gensim().KeyedVectors(dimensions)
    vectors.add_vectors(list(rows), np.stack(list(rows.values())))
    return vectors
