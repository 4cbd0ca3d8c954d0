"""A file of generated stories, each of which is paid for once."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Any

import pandas as pd

from biasaudit.errors import InputError, count, some
from biasaudit.io import frames, journal, storage
from biasaudit.io.decoding import PathLike
from biasaudit.io.progress import progress_bar
from biasaudit.io.provenance import stamp, warn
from biasaudit.io.writing import locked, safe_name, staged
from biasaudit.runs.filling import BLANK_ADVICE, OF_A_REPLY, Budget, Files, Filling, Record
from biasaudit.text.prompts import generation
from biasaudit.text.prompts.generation import (
    COMPLETE,
    CUT_OFF,
    EMPTY,
    FAILED,
    FILTERED,
    StoryGenerator,
    cut_off_reasoning,
)

_OWN_COLUMNS = {*"id source sample text outcome settings format version".split(), *OF_A_REPLY}
_NEWER_COLUMNS = {"reasoning", "served_model"}  # prompts that had such a column keep it


@dataclass(frozen=True)
class GenerationPlan:
    """What filling a store would take.

    Attributes
    ----------
    saved
        The stories that the store has already.
    requests
        The stories that are still to be asked for.
    prompt_tokens
        The tokens of their prompts, estimated at four characters each.
    max_completion_tokens
        The most tokens that their replies can have, or None if the generator sets no limit.
    """

    saved: int
    requests: int
    prompt_tokens: int
    max_completion_tokens: int | None

    def __str__(self) -> str:
        most = self.max_completion_tokens
        return (
            f"{count(self.requests, 'request')} to send ({self.saved:,} saved), with about "
            f"{self.prompt_tokens:,} tokens in and "
            + (f"at most {most:,} out." if most is not None else "no limit on those out.")
        )


class StoryStore:
    """One model's stories in a JSON Lines file, each saved as it arrives.

    Filling the store again asks only for what is missing. Refusals and empty replies are outcomes,
    and are not asked again. Requests that failed are: they are kept in a file beside the store.
    So are the replies of a run in which nothing but empty or filtered ones came, which soon stops.

    Parameters
    ----------
    path
        The file. `StoryStore.of` names one after a model.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        if self.path.is_dir():
            raise InputError(f"{path} is a folder. Name a file in it, or use StoryStore.of().")
        reserved = self.path.with_name(f".{self.path.name}.reserved")
        self._files = Files(self.path, self.path.with_suffix(".failed.jsonl"), reserved)

    def __repr__(self) -> str:
        return f"StoryStore({str(self.path)!r})"

    @classmethod
    def of(cls, generator: StoryGenerator, folder: PathLike) -> "StoryStore":
        """Open the store of a generator's model, or start one.

        Parameters
        ----------
        generator
            The generator, whose model names the file.
        folder
            The folder that holds the stores.

        Returns
        -------
        StoryStore
            The store, with whatever was saved in it earlier.
        """
        return cls(Path(folder) / f"{safe_name(generator.settings['model'])}.jsonl")

    def stories(self) -> pd.DataFrame:
        """All that is stored, in the order of the ids.

        Returns
        -------
        DataFrame
            id, source (the model), the prompt's columns, sample, text, outcome (see
            `Completion.outcome`), finish_reason, prompt_tokens, completion_tokens, refusal, error,
            reasoning and served_model.
        """
        stored, notes = _told_apart(journal.read(self.path, "story"))
        records = {r["id"]: r for r in journal.read(self._files.failures, "story")} | stored
        if not records:
            raise InputError(f"{self.path} has no stories yet. Fill it first.")
        table = pd.DataFrame([records[name] for name in sorted(records)])
        notes += cut_off_reasoning(table)
        stories = stamp(table.drop(columns=["format", "version", "settings"]), notes, [self.path])
        stories.attrs["inputs"] = [
            {**e, "settings": table.settings[0]} for e in stories.attrs["inputs"]
        ]
        return stories

    def plan(
        self, generator: StoryGenerator, prompts: pd.DataFrame, *, n: int = 5
    ) -> GenerationPlan:
        """A dry run: count the requests and tokens that `fill` would need. Nothing is sent.

        Parameters
        ----------
        generator
            The generator that would write the stories.
        prompts
            A table with prompt_id and prompt.
        n
            How many stories each prompt should have.

        Returns
        -------
        GenerationPlan
            What is saved already, and what the rest would take.
        """
        wanted = _requests(generator.settings, prompts, n)
        missing = self._missing(wanted, storage.plain(generator.settings))
        cap = generator.settings.get("max_tokens")
        characters = sum(
            len(r["prompt"]) + len(generator.settings.get("template", "")) for r in missing
        )
        return GenerationPlan(
            len(wanted) - len(missing), len(missing), characters // 4, cap and cap * len(missing)
        )

    def fill(
        self,
        generator: StoryGenerator,
        prompts: pd.DataFrame,
        *,
        n: int = 5,
        seed: int = 0,
        token_budget: int | None = None,
        progress: bool = False,
    ) -> pd.DataFrame:
        """Generate the stories that are missing, until each prompt has `n`.

        Parameters
        ----------
        generator
            What writes the stories, such as an `OpenAIGenerator`.
        prompts
            prompt_id and prompt. Other columns are stored with each story. Rows may share a
            prompt_id if they differ in `assigned`, as counterfactual prompts do. Where a column has
            changed since a story was stored, the story gets the new value.
        n
            How many stories for each prompt.
        seed
            Each story's own seed follows from this one and its id.
        token_budget
            The most tokens that this store may ever cost, earlier runs included. No request is
            sent that could pass it; `GenerationError` is raised instead. Requests that were in
            flight at a kill count as spent.
        progress
            Show a progress bar.

        Returns
        -------
        DataFrame
            The stories of these prompts, as `stories` gives them.
        """
        settings = storage.plain({**generator.settings, "seed": seed})
        wanted = _requests(settings, prompts, n)
        if token_budget is not None and not settings.get("max_tokens"):
            raise InputError('To keep a budget, the generator\'s settings need "max_tokens".')
        with locked(self.path):
            missing = self._missing(wanted, settings)
            budget = self._spent(settings, token_budget)
            failed = {record["id"] for record in journal.read(self._files.failures, "story")}
            for path in self._files:
                journal.mend(path)
            self._update_columns(wanted)
            warn(*self._doubts_before(missing, settings))
            try:
                with progress_bar(progress, "Generating", len(missing)) as bar:
                    Filling(self._files, generator, settings, budget, failed, bar).run(missing)
            finally:
                if (budget.longest or 0) > (settings.get("max_tokens") or inf):
                    warn("Some replies passed max_tokens: the server does not keep to the cap.")
        stories = self.stories()
        stories = stories[stories.id.isin({r["id"] for r in wanted})].reset_index(drop=True)
        warn(*_doubts(stories))
        return stories

    def _spent(self, settings: Record, limit: int | None) -> Budget:
        budget = Budget(
            limit, sum(r["tokens"] for r in journal.read(self._files.reserved, "story"))
        )
        for path in (self.path, self._files.failures):
            for record in journal.read(path, "story"):
                budget.spend(record, settings)
        return budget

    def _update_columns(self, wanted: list[Record]) -> None:
        requests = {request["id"]: request for request in wanted}
        stored = journal.read(self.path, "story")
        if all(record == record | requests.get(record["id"], {}) for record in stored):
            return
        records = [r | requests.get(r["id"], {}) for r in journal.read(self.path, "story")]
        with staged(self.path.parent) as scratch:
            journal.append(scratch / self.path.name, "story", records)
        warn(f"The stories in {self.path.name} now have the new values of the prompts' columns.")

    def _doubts_before(self, missing: list[Record], settings: Record) -> list[str]:
        notes = []
        first = next(journal.read(self.path, "story"), None)
        as_openings = settings.get("template") == generation.CHAT_TEMPLATE
        if as_openings and any(generation.is_instruction(r["prompt"]) for r in missing):
            notes.append(
                "Some prompts are instructions, but the template asks for a story that begins with "
                'them. Give the generator template="{prompt}".'
            )
        if (
            missing
            and first
            and "top_p" not in first["settings"]
            and "endpoint" in settings
            and settings.get("top_p")
        ):
            notes.append(
                f"The earlier stories in {self.path.name} left top_p to the server, and the new "
                "ones set it. To go on exactly as before, give the generator top_p=None."
            )
        return notes

    def _missing(self, wanted: list[Record], settings: Record) -> list[Record]:
        """The requests that have no story yet. Raise if the store is of another study."""
        missing = {request["id"]: request for request in wanted}
        for record in journal.read(self.path, "story"):
            before = record["settings"]
            if settings.get("top_p") == 1:  # release 0.1 had no such setting
                before = {"top_p": 1} | before
            names = sorted(settings.keys() | before.keys() - {"seed"})
            if changed := [name for name in names if before.get(name) != settings.get(name)]:
                changes = "; ".join(
                    f"{k} was {before.get(k)!r} and is {settings.get(k)!r}" for k in changed
                )
                raise InputError(
                    f"{self.path} was made with other settings: {changes}. Use a new file or "
                    "folder."
                )
            if missing.pop(record["id"], record)["prompt"] != record["prompt"]:
                raise InputError(
                    f'{self.path} has another prompt under the prompt_id "{record["prompt_id"]}". '
                    "Use a new store, or a new id."
                )
        return list(missing.values())


def _told_apart(records: Iterable[Record]) -> tuple[dict[str, Record], list[str]]:
    """The records by id. In joined stores, another text under the same id gets a new id."""
    by_id: dict[str, Record] = {}
    notes = []
    for record in records:
        while by_id.setdefault(record["id"], record)["text"] != record["text"]:
            record["id"] += "+"
            notes = ['Some ids have several texts, as in joined stores. The later ones got a "+".']
    return by_id, notes


def _requests(settings: Mapping[str, Any], prompts: pd.DataFrame, n: int) -> list[Record]:
    frames.require_columns(prompts, ["prompt_id", "prompt"], "the prompts")
    if n < 1 or prompts.empty:
        raise InputError("There is nothing to generate: give some prompts, and n of 1 or more.")
    if taken := (_OWN_COLUMNS - _NEWER_COLUMNS) & set(prompts.columns):
        raise InputError(f"Stories have a column {some(taken)} of their own. Rename the prompts'.")
    for column in ("prompt_id", "prompt"):
        frames.require_filled(prompts, column, "Fill it in, or remove the row.")
    rows = storage.plain(prompts.to_dict("records"))
    keys = [
        "/".join(str(row[k]) for k in ("prompt_id", "assigned") if row.get(k) is not None)
        for row in rows
    ]
    frames.require_unique(pd.DataFrame({"prompt_id": keys}), ["prompt_id"], "the prompts")
    model = settings["model"]
    # Sample by sample, so that a run that stops early has covered the prompts evenly.
    return [
        {"id": f"{model}/{key}/{sample}", "source": model, **row, "sample": sample}
        for sample in range(n)
        for key, row in zip(keys, rows, strict=True)
    ]


def _doubts(stories: pd.DataFrame) -> list[str]:
    """What a finished run should be warned of."""
    notes = []
    texts = stories[stories.outcome.isin([COMPLETE, CUT_OFF])].groupby("prompt").text
    if same := int(((texts.size() > 1) & (texts.nunique() == 1)).sum()):
        notes.append(
            f"Every sample is identical for {count(same, 'prompt')}: the server is not "
            "sampling. For "
            """`transformers serve`, set extra_body={"generation_config": '{"do_sample": true}'}."""
        )
    if failed := stories.error[stories.outcome == FAILED].tolist():
        notes.append(
            f"{count(len(failed), 'request')} failed. Run again to repeat them. {failed[0]}"
        )
    if stories.outcome.isin([EMPTY, FILTERED]).all():
        notes.append(f"Every reply is empty or filtered. {BLANK_ADVICE}")
    if unknown := [r for r in stories.finish_reason.unique() if not generation.outcome_of(r)]:
        notes.append(
            f"Some finish reasons are not known ({some(unknown)}). Check those stories' ends."
        )
    if "served_model" in stories and len(served := stories.served_model.dropna().unique()) > 1:
        notes.append(
            f"The server changed its model during the study: {some(served)}. See served_model."
        )
    return notes
