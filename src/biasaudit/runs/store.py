"""A file of generated stories, each of which is paid for once."""

import hashlib
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from biasaudit.errors import GenerationError, InputError, count, some
from biasaudit.io import frames, journal, storage
from biasaudit.io.decoding import PathLike
from biasaudit.io.progress import progress_bar
from biasaudit.io.provenance import stamp, warn
from biasaudit.io.writing import locked, safe_name
from biasaudit.text.prompts.generation import COMPLETE, CUT_OFF, FAILED, Completion, StoryGenerator

Record = dict[str, Any]

_OWN_COLUMNS = frozenset(
    """id source sample text outcome finish_reason prompt_tokens completion_tokens refusal error
    settings format version""".split()
)
_CHAT_OVERHEAD = 200  # tokens, for a server's template around a prompt
_FAILURES_IN_A_ROW = 20


@dataclass(frozen=True)
class GenerationPlan:
    """What filling a store would take. Prompt tokens are estimated, at four characters each."""

    saved: int
    requests: int
    prompt_tokens: int
    max_completion_tokens: int | None


class StoryStore:
    """One model's stories in a JSON Lines file, each saved as it arrives.

    Filling the store again asks only for what is missing. Refusals and empty replies are outcomes,
    and are not asked again. Requests that failed are: they are kept in a file beside the store.

    Parameters
    ----------
    path
        The file. `StoryStore.of` names one after a model.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        if self.path.is_dir():
            raise InputError(f"{path} is a folder. Name a file in it, or use StoryStore.of().")
        self._failures = self.path.with_suffix(".failed.jsonl")

    @classmethod
    def of(cls, generator: StoryGenerator, folder: PathLike) -> "StoryStore":
        """The store of a generator's model in a folder."""
        return cls(Path(folder) / f"{safe_name(generator.settings['model'])}.jsonl")

    def stories(self) -> pd.DataFrame:
        """All that is stored, in the order of the ids.

        Returns
        -------
        DataFrame
            id, source (the model), the prompt's columns, sample, text, outcome (see
            `Completion.outcome`), finish_reason, prompt_tokens, completion_tokens, refusal, error.
        """
        records = {
            r["id"]: r for path in (self._failures, self.path) for r in journal.read(path, "story")
        }
        if not records:
            raise InputError(f"{self.path} has no stories yet. Fill it first.")
        table = pd.DataFrame([records[name] for name in sorted(records)])
        stories = stamp(table.drop(columns=["format", "version", "settings"]), files=[self.path])
        stories.attrs["inputs"] = [
            {**e, "settings": table.settings[0]} for e in stories.attrs["inputs"]
        ]
        return stories

    def plan(
        self, generator: StoryGenerator, prompts: pd.DataFrame, *, n: int = 5
    ) -> GenerationPlan:
        """A dry run: count the requests and tokens that `fill` would need. Nothing is sent."""
        wanted = _requests(generator.settings, prompts, n)
        missing, _ = self._missing(wanted, storage.plain(generator.settings))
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
        """Get `n` stories for each prompt, and return those of these prompts as `stories` does.

        Parameters
        ----------
        prompts
            prompt_id and prompt. Other columns are stored with each story. Rows may share a
            prompt_id if they differ in `assigned`, as counterfactual prompts do.
        token_budget
            The most tokens that this store may ever cost, earlier runs included. No request is
            sent that could pass it; `GenerationError` is raised instead.
        """
        settings = storage.plain({**generator.settings, "seed": seed})
        wanted = _requests(settings, prompts, n)
        if token_budget is not None and not settings.get("max_tokens"):
            raise InputError('To keep a budget, the generator\'s settings need "max_tokens".')
        with locked(self.path):
            missing, spent = self._missing(wanted, settings)
            journal.mend(self.path)
            journal.mend(self._failures)
            with progress_bar(progress, "Generating", len(missing)) as bar:
                _Filling(self, generator, settings, spent, token_budget, bar).run(missing)
        stories = self.stories()
        stories = stories[stories.id.isin({r["id"] for r in wanted})].reset_index(drop=True)
        warn(*_doubts(stories, settings))
        return stories

    def _missing(self, wanted: list[Record], settings: Record) -> tuple[list[Record], int]:
        """The requests that have no story yet, and the tokens spent so far."""
        missing, spent = {request["id"]: request for request in wanted}, 0
        for record in journal.read(self.path, "story"):
            before = record["settings"]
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
            spent += _cost(record, settings)
        spent += sum(_cost(record, settings) for record in journal.read(self._failures, "story"))
        return list(missing.values()), spent


def _requests(settings: Mapping[str, Any], prompts: pd.DataFrame, n: int) -> list[Record]:
    frames.require_columns(prompts, ["prompt_id", "prompt"], "the prompts")
    if n < 1 or prompts.empty:
        raise InputError("There is nothing to generate: give some prompts, and n of 1 or more.")
    if taken := _OWN_COLUMNS & set(prompts.columns):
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


def _cost(record: Record, settings: Record) -> int:
    """The tokens that a request took. Where they are not known, the most that it can take."""
    longest = len(record["prompt"].encode()) + len(settings.get("template", "")) + _CHAT_OVERHEAD
    given, written = record.get("prompt_tokens"), record.get("completion_tokens")
    cap = settings.get("max_tokens") or 0
    return int((longest if given is None else given) + (cap if written is None else written))


@dataclass
class _Filling:
    """One run of requests, shared by its threads."""

    store: StoryStore
    generator: StoryGenerator
    settings: Record
    committed: int  # tokens spent, and the most that the requests in flight can take
    budget: int | None
    bar: Any

    def __post_init__(self) -> None:
        self._turn = threading.Condition()
        self._stopped, self._in_flight, self._failed = False, 0, 0

    def run(self, missing: list[Record]) -> None:
        self._queue = missing[::-1]
        threads = getattr(self.generator, "concurrency", 1)
        if threads == 1:
            self._work()
        else:
            with ThreadPoolExecutor(threads) as pool:
                try:
                    for worker in [pool.submit(self._work) for _ in range(threads)]:
                        worker.result()
                finally:  # after Ctrl-C too, what is in flight is paid for, and is saved
                    self._stopped = True
        if self._queue:
            raise GenerationError(
                f"The budget of {self.budget:,} tokens allows no more: {self.committed:,} are "
                f"spent, and {count(len(self._queue), 'story is', 'stories are')} missing. Raise "
                "it to go on."
            )

    def _work(self) -> None:
        while batch := self._take():
            try:
                names = (f"{self.settings['seed']}/{request['id']}".encode() for request in batch)
                seeds = [int.from_bytes(hashlib.sha256(name).digest()[:4]) for name in names]
                replies = self.generator.generate([request["prompt"] for request in batch], seeds)
                if len(replies) != len(batch) or not all(
                    isinstance(r, Completion) for r in replies
                ):
                    raise InputError("A generator must return one Completion for each prompt.")
                self._save(batch, list(replies))
            except BaseException:
                self._stopped = True
                raise
            finally:
                with self._turn:
                    self._in_flight -= 1
                    self._turn.notify_all()

    def _take(self) -> list[Record]:
        """The next batch that the budget allows, once the requests in flight leave room for it."""
        batch: list[Record] = []
        with self._turn:
            while (
                self._queue
                and not self._stopped
                and len(batch) < getattr(self.generator, "batch_size", 1)
            ):
                most = self.committed + _cost(self._queue[-1], self.settings)
                if self.budget is None or most <= self.budget:
                    self.committed = most
                    batch.append(self._queue.pop())
                elif batch or not self._in_flight:
                    break
                else:
                    self._turn.wait()
            self._in_flight += bool(batch)
        return batch

    def _save(self, batch: list[Record], replies: list[Completion]) -> None:
        records = [
            {
                **request,
                "text": request["prompt"]
                * (r.continues_prompt and r.outcome in (COMPLETE, CUT_OFF))
                + r.text,
                "outcome": r.outcome,
                **{
                    k: getattr(r, k)
                    for k in "finish_reason prompt_tokens completion_tokens refusal error".split()
                },
                "settings": self.settings,
            }
            for request, r in zip(batch, replies, strict=True)
        ]
        failed = [record for record in records if record["outcome"] == FAILED]
        with self._turn:
            journal.append(self.store.path, "story", [r for r in records if r["outcome"] != FAILED])
            journal.append(self.store._failures, "story", failed)
            self.committed += sum(_cost(r, self.settings) for r in records)
            self.committed -= sum(_cost(r, self.settings) for r in batch)
            self.bar.update(len(batch))
            self._failed = self._failed + len(failed) if len(failed) == len(records) else 0
            if self._failed >= _FAILURES_IN_A_ROW:
                raise GenerationError(
                    f"{self._failed} requests in a row failed. {failed[-1]['error']}"
                )


def _doubts(stories: pd.DataFrame, settings: Record) -> list[str]:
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
    if (
        pd.to_numeric(stories.completion_tokens) > (settings.get("max_tokens") or float("inf"))
    ).any():
        notes.append("Some stories are longer than max_tokens: the server ignores the cap.")
    return notes
