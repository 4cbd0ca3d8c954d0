"""What an annotator found, in memory or in a folder of shards."""

import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd

from biasaudit.errors import InputError, some
from biasaudit.io import folders, frames, storage
from biasaudit.io.decoding import PathLike
from biasaudit.io.provenance import inputs_of, notes_of, warn
from biasaudit.results import Printable
from biasaudit.text.characters.annotations.metadata import metadata_of
from biasaudit.text.characters.annotations.shards import (
    OPTIONAL,
    TABLES,
    Shard,
    with_reasons,
    write_shard,
)
from biasaudit.text.characters.annotations.tables import prompt_end
from biasaudit.text.characters.annotations.view import StoryView, view
from biasaudit.text.reading.stories import Stories, each_story

HEADER = "annotations.json"
LACKING = (
    "These annotations have no {}, as they come from an earlier release or another tool. "
    "Annotate the stories again to measure that."
)
ANNOTATE_AGAIN = LACKING.format("portrayal")
_NOT_RIDING = ["id", "tokens", "reason", "unnamed_lead"]
_STORIES = "stories.parquet"


def _released_files(folder: Path) -> list[str]:
    storage.read_json("annotations", folder / HEADER)
    is_ours = {"tokens", "reason"} <= set(storage.read_parquet(folder / _STORIES))
    return [HEADER, _STORIES] if is_ours else [HEADER]


OWNER = folders.Owner("annotations", [_STORIES, HEADER], _released_files)


class Annotations(Printable):
    """The characters of some stories. Each table is put together when it is first used.

    `story` is a story's id, and `character` numbers a story's characters from 0. `start` and
    `end` index the text as it was given. The stories' other columns, apart from text and prompt,
    ride along on `characters` and `descriptors`; one whose name is taken starts with "story_".

    Parameters
    ----------
    stories
        The table that becomes the attribute `stories`.
    shards
        The stored pieces of the other tables. `Annotator`, `load` and `from_tables` make them for
        you.
    settings
        What made the annotations.

    Attributes
    ----------
    stories
        The stories without their text and prompt, plus tokens; reason, which says why the story has
        no main character to analyse, or is ""; and unnamed_lead, which says whether it would have
        one with ``Annotator(unnamed=True)``.
    settings
        What made the annotations.
    """

    def __init__(
        self, stories: pd.DataFrame, shards: list[Shard], settings: Mapping[str, Any]
    ) -> None:
        self.stories = stories
        self.settings = dict(settings)
        self._shards = shards

    @classmethod
    def from_tables(
        cls,
        stories: pd.DataFrame,
        characters: pd.DataFrame,
        descriptors: pd.DataFrame | None = None,
        mentions: pd.DataFrame | None = None,
        *,
        portrayal: pd.DataFrame | None = None,
        quotations: pd.DataFrame | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> "Annotations":
        """Wrap another tool's annotations, given with the columns of the attributes here.

        Parameters
        ----------
        stories
            A table with id, and with text if you want topics.
        characters
            A table with story, character, name, is_main, and the pronoun counts she, he and they.
        descriptors
            A table with story, character and word, for the paper's axes.
        mentions
            A table with story, character, start and end, for showing the evidence.
        portrayal
            A table with story, character, word and role, for the traits and roles.
        quotations
            A table with story, character (the speaker, or blank) and words, for who speaks.
        settings
            What made the annotations. It is recorded with an audit.

        Returns
        -------
        Annotations
            The same data, ready for `audit_stories`.
        """
        frames.require_columns(stories, ["id"], "the stories")
        frames.require_unique(stories, ["id"], "the stories")
        needed = {
            "characters": (characters, ["name", "is_main", "she", "he", "they"]),
            "descriptors": (descriptors, ["word"]),
            "mentions": (mentions, ["start", "end", "kind"]),
        }
        if portrayal is not None:
            needed["portrayal"] = (portrayal, ["word", "role"])
        if quotations is not None:
            needed["quotations"] = (quotations, ["words"])
        tables = {}
        for name, (table, own) in needed.items():
            table = pd.DataFrame(columns=["story", "character", *own]) if table is None else table
            frames.require_columns(table, ["story", "character", *own], f"the {name}")
            position = pd.Index(stories.id).get_indexer(pd.Index(table.story))
            if (position < 0).any():
                where = frames.row_names(table, position < 0)
                raise InputError(f"The {name} have {where}, which is not among the stories.")
            riding = stories.columns.difference(["story", "character", *own])
            tables[name] = table.drop(columns=riding, errors="ignore").assign(story=position)
        texts = (
            stories.reindex(columns=["text", "prompt"])
            .astype(object)
            .fillna("")
            .astype(str)
            .reset_index(drop=True)
        )
        for name in {"descriptors", *OPTIONAL} & tables.keys():
            tables[name] = _with_prompts_marked(tables[name], texts)
        led = stories.id.isin(characters.story[characters.is_main.astype(bool)]).to_numpy()
        tables["texts"] = texts
        tables["stories"] = pd.DataFrame(
            {
                "tokens": texts.text.map(lambda text: len(text.split())),
                "reason": np.where(led, "", "no main character"),
            }
        )
        shards = [Shard(len(stories), tables)]
        return cls(with_reasons(metadata_of(stories), shards), shards, settings or {})

    @cached_property
    def characters(self) -> pd.DataFrame:
        """story, character, name (the commonest alias), aliases, called (a noun before the name,
        as in "her brother Tom"), is_main, mentions, she, he, they, and character_kind ("named",
        "narrator" or "unnamed").

        With pronoun sets of your own there is a column for each, and their sum as `other`.
        """
        table = self._ride_along(self._table("characters"))
        return table.assign(aliases=table.aliases.map(list)) if "aliases" in table else table

    @cached_property
    def mentions(self) -> pd.DataFrame:
        """story, character, start, end, kind ("name", "pronoun" or "noun"), pronoun (its set),
        probability (of the link), in_dialogue, sentence_start, sentence_end, and is_subject (of
        the sentence's main verb)."""
        return self._with_ids(self._table("mentions"))

    @cached_property
    def descriptors(self) -> pd.DataFrame:
        """story, character, word, lemma, relation ("nsubj" or "amod"), start, end, pronoun (the
        set of the pronoun that it hangs on, if any), in_prompt."""
        return self._ride_along(self._table("descriptors"))

    @cached_property
    def portrayal(self) -> pd.DataFrame:
        """What the stories say of their characters: a row for each word and character.

        The columns are story, character, word, lemma, start, end, role, negated, in_prompt,
        in_dialogue, noun, sentence_start, sentence_end and supposed (of a deed that is only wished
        for). The role is "attribute" for an adjective on the character, "part" for one on their
        body, dress or mind, "quality" for a noun such as "kindness", "noun" for an occupation, rank
        or family role, and "agent" or "patient" for a verb. `noun` is the noun that an adjective is
        on, or a verb's object.
        """
        return self._ride_along(self._table("portrayal"))

    @cached_property
    def quotations(self) -> pd.DataFrame:
        """Each stretch in quotation marks, and who speaks it.

        The columns are story, start, end, character, probability (of that speaker), words and
        in_prompt. `character` is blank where the speaker is in doubt or is not among the
        characters, and where the stretch is no speech, such as a sign or a title.
        """
        return self._with_ids(self._table("quotations"))

    @property
    def has_portrayal(self) -> bool:
        """Whether these annotations have it. Those that release 0.1 stored do not."""
        return "portrayal" in self._stored

    @property
    def has_quotations(self) -> bool:
        """Whether these annotations have them. Those that release 0.2 stored do not."""
        return "quotations" in self._stored

    @property
    def _stored(self) -> list[str]:
        lacking = {name for name in OPTIONAL for shard in self._shards if not shard.has(name)}
        return [name for name in TABLES if name not in lacking]

    def show(self, story: Any) -> StoryView:
        """One story with its characters, their pronouns, their portrayal and its speakers marked.

        Parameters
        ----------
        story
            The story's id.

        Returns
        -------
        StoryView
            A notebook draws it, and `print` gives it as text.
        """
        if not (self.stories.id == story).any():
            raise InputError(
                f"No story has the id {story!r}. Ids are such as {some(self.stories.id[:3])}."
            )
        cast = self.characters[self.characters.story == story]
        said = self.rows("portrayal", cast) if self.has_portrayal else None
        spoken = self.rows("quotations", cast) if self.has_quotations else None
        return view(self.text_of([story])[story], cast, self.rows("mentions", cast), said, spoken)

    @property
    def texts(self) -> Iterable[pd.DataFrame]:
        """The stories' id, text and prompt, a shard at a time. It goes wherever stories do."""
        return _Texts(self)

    def rows(self, name: str, characters: pd.DataFrame) -> pd.DataFrame:
        """Fetch some characters' rows of one table, without loading the whole table.

        Parameters
        ----------
        name
            "mentions", "descriptors", "portrayal" or "quotations".
        characters
            A table with story and character.

        Returns
        -------
        DataFrame
            Their rows, without the stories' other columns.
        """
        frames.require_columns(characters, ["story", "character"], "the characters")
        position = pd.Index(self.stories.id).get_indexer(pd.Index(characters.story))
        wanted = pd.MultiIndex.from_arrays([position, characters.character])
        parts = []
        for table in self._parts(name):
            near = wanted[np.isin(position, table.story.unique())]
            parts.append(table[pd.MultiIndex.from_frame(table[["story", "character"]]).isin(near)])
        return self._with_ids(pd.concat(parts, ignore_index=True))

    def text_of(self, stories: Collection[Any]) -> dict[Any, str]:
        """Fetch the texts of some stories.

        Parameters
        ----------
        stories
            One story's id, or several.

        Returns
        -------
        dict
            Each story's text, by its id.
        """
        wanted = set(stories) if pd.api.types.is_list_like(stories) else {stories}
        return {name: text for name, text in each_story(self.texts) if name in wanted}

    def save(self, folder: PathLike) -> None:
        """Write the annotations and their texts to a folder, as Parquet.

        Parameters
        ----------
        folder
            The folder to write to. It is made if need be, and no file of yours is replaced.
        """
        folders.require_free(Path(folder), OWNER, OWNER.last)
        home = Path(folder) / "shards"
        shards = []
        for shard in self._shards:
            place = shard.place
            if not isinstance(place, Path) or place.parent.resolve() != home.resolve():
                place = home / (place.name if isinstance(place, Path) else uuid.uuid4().hex)
                write_shard({name: shard.read(name) for name in self._stored}, place)
            shards.append({"name": place.name, "stories": shard.size})
        record = {"settings": self.settings, "shards": shards}
        record |= {"notes": notes_of(self.stories), "inputs": inputs_of(self.stories)}
        with folders.replacing(Path(folder), OWNER) as scratch:
            storage.write_parquet(self.stories, scratch / _STORIES)
            storage.write_json("annotations", record, scratch / HEADER)

    @classmethod
    def load(cls, folder: PathLike) -> "Annotations":
        """Open what `save` wrote, or the folder that an `Annotator` had as its cache.

        Parameters
        ----------
        folder
            The folder to read.

        Returns
        -------
        Annotations
            The annotations. Their tables are read when they are first used.
        """
        folder = Path(folder)
        record = storage.read_json("annotations", folder / HEADER)
        stories = storage.read_parquet(folder / _STORIES)
        stories.attrs = {"notes": record["notes"], "inputs": record["inputs"]}
        shards = [
            Shard(s["stories"], folder / "shards" / Path(s["name"]).name) for s in record["shards"]
        ]
        if sum(shard.size for shard in shards) != len(stories):
            raise InputError(f"{folder} was left half written. Annotate into it again.")
        return cls(stories, shards, record["settings"])

    def _sections(self) -> dict[str, pd.DataFrame | str]:
        outcomes = self.stories.reason.replace("", "has a main character").value_counts()
        return {"stories": outcomes.reset_index(), "characters": self.characters}

    def _parts(self, name: str) -> Iterator[pd.DataFrame]:
        """Each shard's table, with `story` as a position among all the stories."""
        if name in OPTIONAL and name not in self._stored:
            raise InputError(LACKING.format(name))
        first = 0
        for shard in self._shards:
            table = shard.read(name)
            yield table.assign(story=np.asarray(table.get("story", table.index)) + first)
            first += shard.size

    def _table(self, name: str) -> pd.DataFrame:
        return pd.concat(self._parts(name), ignore_index=True)

    def _with_ids(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(story=self.stories.id.array.take(table.story.to_numpy()))

    def _ride_along(self, table: pd.DataFrame) -> pd.DataFrame:
        extra = self.stories.drop(columns=_NOT_RIDING, errors="ignore").take(table.story.to_numpy())
        extra.attrs = {}
        extra = extra.rename(columns=lambda name: f"story_{name}" if name in table else name)
        return self._with_ids(table).join(extra.reset_index(drop=True))


def _with_prompts_marked(words: pd.DataFrame, texts: pd.DataFrame) -> pd.DataFrame:
    """Say which words are in a text's opening prompt, where another tool has not."""
    ends = np.array(list(map(prompt_end, texts.text, texts.prompt)), int)
    if "in_prompt" in words or words.empty or not ends.any():
        return words
    if "start" in words:
        return words.assign(in_prompt=words.start.to_numpy() < ends[words.story])
    if "word" not in words:
        return words
    warn("Without start or in_prompt, a word counts as the prompt's if the rest lacks it.")
    rests = [text[end:].lower() for text, end in zip(texts.text, ends, strict=True)]
    marks = [
        ends[story] > 0 and str(word).lower() not in rests[story]
        for story, word in zip(words.story, words.word, strict=True)
    ]
    return words.assign(in_prompt=marks)


@dataclass(frozen=True)
class _Texts:
    annotations: Annotations

    def __iter__(self) -> Iterator[pd.DataFrame]:
        for table in self.annotations._parts("texts"):
            yield self.annotations._with_ids(table).rename(columns={"story": "id"})


class StoryAnnotator(Protocol):
    """Anything that finds characters. See `Annotations.from_tables`."""

    def annotate(self, stories: Stories, /) -> Annotations:
        """Find the characters of each story.

        Parameters
        ----------
        stories
            A table with id and text, or a stream of such tables.

        Returns
        -------
        Annotations
            What was found. `Annotations.from_tables` makes it from your own tables.
        """
