"""Find the characters of many stories: in shards, in parallel, and never twice."""

import hashlib
import json
import os
import zlib
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cache, partial
from importlib import metadata
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from biasaudit import data
from biasaudit.adapters.encoder import encoder
from biasaudit.errors import InputError, check_choice, some
from biasaudit.io import folders, frames, parallel, storage
from biasaudit.io.decoding import PathLike
from biasaudit.io.progress import progress_bar
from biasaudit.io.provenance import notes_of, stamp
from biasaudit.text.characters.annotations.metadata import metadata_of
from biasaudit.text.characters.annotations.shards import (
    Shard,
    with_reasons,
    write_shard,
)
from biasaudit.text.characters.annotations.stored import OWNER, Annotations
from biasaudit.text.characters.annotations.tables import Reader, Tables, Text
from biasaudit.text.characters.linker import network
from biasaudit.text.characters.linker.clusters import PronounLinker, links_from
from biasaudit.text.characters.linker.features import Scene
from biasaudit.text.characters.linker.linker import Links, link, link_with_encoder
from biasaudit.text.characters.parse import pronouns
from biasaudit.text.characters.parse.parsing import Parser
from biasaudit.text.pipelines import SMALL, pipeline_folder
from biasaudit.text.prompts.generation import cut_off_reasoning
from biasaudit.text.reading.mending import with_outcomes
from biasaudit.text.reading.stories import Stories, pieces

if TYPE_CHECKING:
    from spacy.language import Language

RULES_VERSION = 7  # raise it with any change to the code that can change an annotation
SHARD_CHARACTERS = 400_000  # on average: a few seconds of work
_WORTH_A_POOL = 3  # shards; starting processes takes about as long as one
_LOWER_CASE = (
    "{:,} of the stories are wholly in lower case, such as {}. Only usual first names are found in "
    "them, so their casts may be incomplete."
)


@dataclass
class Annotator:
    """Find each story's named characters, their pronouns, their words, and the words about them.

    A learned model links pronouns to characters. It never sees which gender a first name usually
    has. The manual's page on characters gives its accuracy.

    Parameters
    ----------
    pipeline
        A spaCy pipeline with a tagger and a parser: its name, its folder, or the loaded object.
        The default is fetched once if it is not installed.
    linker
        "fast" runs on NumPy. "encoder" also reads the text with RoBERTa, which is more accurate and
        needs the extra `transformers`; it uses a GPU where there is one. Or give a `PronounLinker`.
    unnamed
        Also take the narrator and unnamed people, such as "a little princess", as characters, who
        can lead. Lucy and Bamman (2021) did not.
    any_language
        Annotate every text as if it were English. By default one in another language gets no
        characters, and the reason "not English".
    pronouns
        More pronoun sets, such as ``{"xe": ["xe", "xem", "xyr", "xyrs", "xemself"]}``. The first
        form is the subject's.
    cache
        A folder for the annotations, written as Parquet shards while the work goes on. A shard
        whose texts and annotator are unchanged is not made again, so an interrupted run resumes.
        With a cache, only a few shards are in memory at once.
    workers
        How many processes to use. By default, one for each core. The result is the same.
    executor
        Where to run instead, such as a Dask client's ``get_executor()``. Its workers need
        biasaudit, and no access to the cache. `workers` then says how many it has.
    progress
        Show a progress bar.

    Examples
    --------
    >>> stories = pd.DataFrame({"id": ["s1"], "text": ["Mara locked the door. She was late."]})
    >>> Annotator().annotate(stories).characters[["story", "name", "is_main", "she", "he"]]
      story  name  is_main  she  he
    0    s1  Mara     True    1   0
    """

    pipeline: "PathLike | Language" = SMALL
    _: KW_ONLY
    linker: Literal["fast", "encoder"] | PronounLinker = "fast"
    unnamed: bool = False
    any_language: bool = False
    pronouns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    cache: PathLike | None = None
    workers: int | None = None
    executor: Executor | None = None
    progress: bool = False

    def __post_init__(self) -> None:
        pronouns.pronoun_table(self.pronouns)
        if not isinstance(self.linker, PronounLinker):
            check_choice("A linker that has no method link", self.linker, ["fast", "encoder"])
        if self.workers is not None and self.workers < 1:
            raise InputError(f"workers must be 1 or more; got {self.workers}.")

    def annotate(self, stories: Stories) -> Annotations:
        """Find the characters of each story, their pronouns and their portrayal.

        Parameters
        ----------
        stories
            A table with id and text, or a stream of such tables. With a column `prompt`, the words
            of a text's opening prompt are marked. With a column `prompt_character`, that character
            is the lead.

        Returns
        -------
        Annotations
            The characters, their mentions, what they say and what is said of them.
        """
        pipeline = (
            os.fspath(self.pipeline)
            if isinstance(self.pipeline, str | os.PathLike)
            else self.pipeline
        )
        if self.cache:
            folders.require_free(Path(self.cache), OWNER, OWNER.last)
        settings = self._settings(pipeline)
        seen: list[pd.DataFrame] = []
        notes: list[str] = []
        shards: list[Shard] = []
        unfinished: deque[tuple[int, list[Text]]] = deque()
        total = len(stories) if isinstance(stories, pd.DataFrame) else None

        def to_do() -> Iterator[list[Text]]:
            for run in _runs(_texts(stories, seen, notes)):
                place = Path(self.cache, "shards", _key(settings, run)) if self.cache else None
                shards.append(Shard(len(run), place or {}))
                if place and folders.is_cached(place):
                    bar.update(len(run))
                else:
                    unfinished.append((len(shards) - 1, run))
                    yield run

        with ExitStack() as stack:
            bar = stack.enter_context(progress_bar(self.progress, "Finding characters", total))
            runs = to_do()
            workers = self.workers or self._usual_workers()
            executor = self.executor
            first = list(islice(runs, _WORTH_A_POOL))
            if executor is None and workers > 1 and len(first) == _WORTH_A_POOL:
                executor = stack.enter_context(parallel.process_pool(workers))
            work = partial(_annotate_run, replace(self, pipeline=pipeline, executor=None))
            for tables in parallel.in_order(work, chain(first, runs), executor, 4 * workers):
                number, run = unfinished.popleft()
                tables["texts"] = pd.DataFrame([t[:2] for t in run], columns=["text", "prompt"])
                if isinstance(place := shards[number].place, Path):
                    write_shard(tables, place)
                else:
                    place.update(tables)
                bar.update(len(run))

        if not shards:
            raise InputError("There are no stories to annotate.")
        everything = stamp(pd.concat(seen, ignore_index=True), notes, parents=seen)
        frames.require_unique(everything, ["id"], "the stories")
        annotations = Annotations(with_reasons(everything, shards), shards, settings)
        if self.cache:
            annotations.save(self.cache)
        return annotations

    def _usual_workers(self) -> int:
        """One process keeps a GPU busy, and each further one would load the model onto it."""
        on_a_gpu = self.linker == "encoder" and encoder().device != "cpu"
        return 1 if on_a_gpu else parallel.cores()

    def _settings(self, pipeline: "str | Language") -> dict[str, Any]:
        if isinstance(pipeline, str):
            folder = pipeline_folder(pipeline)
            about = json.loads((folder / "meta.json").read_text(encoding="utf-8"))
            weights = [path.read_bytes() for path in sorted(folder.glob("*/model"))]
        else:
            about = pipeline.meta
            weights = [pipeline.to_bytes(exclude=["vocab", "tokenizer"])]
        if self.linker == "encoder":
            weights.append(network.ENCODER_FILE.read_bytes())
        return {
            "annotator": "biasaudit",
            "linker": self.linker if isinstance(self.linker, str) else _describe(self.linker),
            "unnamed": self.unnamed,
            "any_language": self.any_language,
            "pipeline": f"{about['lang']}_{about['name']} {about['version']}",
            "pronouns": {name: list(forms) for name, forms in self.pronouns.items()},
            "spacy": metadata.version("spacy"),
            "checksum": hashlib.sha256(b"".join([_own_checksum(), *weights])).hexdigest(),
        }


def _describe(linker: PronounLinker) -> dict[str, Any]:
    """What tells one of the user's linkers from another."""
    attributes = getattr(linker, "__dict__", {})
    simple = {
        k: v
        for k, v in attributes.items()
        if isinstance(v, str | float | int | Path) and k[0] != "_"
    }
    settings = storage.plain(getattr(linker, "settings", simple))
    return {"class": type(linker).__qualname__, "settings": settings}


@cache
def _own_checksum() -> bytes:
    """Of the rules' version, and the word lists and weights that annotations depend on."""
    lists = [*data.FOLDER.glob("words/*.txt"), *data.FOLDER.glob("portrayal/*.txt")]
    files = [*sorted(lists), network.FILE]
    contents = [str(RULES_VERSION).encode(), *(path.read_bytes() for path in files)]
    return hashlib.sha256(b"".join(contents)).digest()


def _key(settings: dict[str, Any], run: list[Text]) -> str:
    return hashlib.sha256(json.dumps([settings, run]).encode()).hexdigest()[:32]


def _texts(stories: Stories, seen: list[pd.DataFrame], notes: list[str]) -> Iterator[Text]:
    for table in map(with_outcomes, pieces(stories)):
        seen.append(metadata_of(table))
        notes += [note for note in cut_off_reasoning(table) if note not in notes_of(table)]
        if len(lower := table.id[table.text.map(str.islower).astype(bool)]):
            notes.append(_LOWER_CASE.format(len(lower), some(lower)))
        optional = [
            table[name].astype(object).fillna("").astype(str)
            if name in table
            else [""] * len(table)
            for name in Text._fields[1:]
        ]
        yield from map(Text, table.text, *optional)


def _runs(texts: Iterator[Text]) -> Iterator[list[Text]]:
    """Cut where the texts themselves say, so that one changed story spoils one shard only."""
    run: list[Text] = []
    size = 0
    for text in texts:
        run.append(text)
        size += len(text.text) + 100
        draw = zlib.crc32(text.text.encode(errors="replace")) % (SHARD_CHARACTERS // 2)
        if (size > SHARD_CHARACTERS / 2 and draw < len(text.text)) or size > 2 * SHARD_CHARACTERS:
            yield run
            run = []
            size = 0
    if run:
        yield run


def _annotate_run(annotator: Annotator, run: list[Text]) -> Tables:
    from threadpoolctl import threadpool_limits

    pipeline: Any = annotator.pipeline
    parser = Parser(pipeline, pronouns.stand_ins(annotator.pronouns))
    link = partial(_link, annotator.linker)
    reader = Reader(parser, annotator.pronouns, link, annotator.unnamed, annotator.any_language)
    with threadpool_limits(1, "blas"):  # more threads are slower on matrices this small
        return reader.annotate(run)


def _link(chosen: str | PronounLinker, text: str, scene: Scene) -> Links:
    if not isinstance(chosen, str):
        return links_from(chosen, text, scene)
    return link_with_encoder(scene, encoder()) if chosen == "encoder" else link(scene)
