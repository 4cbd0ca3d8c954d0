"""One run of requests for stories: in threads, and within a budget."""

import asyncio
import hashlib
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

from biasaudit.errors import GenerationError, InputError, count
from biasaudit.io import journal
from biasaudit.text.prompts.generation import (
    COMPLETE,
    CUT_OFF,
    EMPTY,
    FAILED,
    FILTERED,
    UNANSWERED,
    Completion,
    StoryGenerator,
    outcome_of,
)

Record = dict[str, Any]

OF_A_REPLY = (
    "finish_reason prompt_tokens completion_tokens refusal error reasoning served_model".split()
)
_CHAT_OVERHEAD = 200  # tokens, for a server's template around a prompt
_FAILURES_IN_A_ROW = 20
_BLANKS_AT_THE_START = 8
BLANK_ADVICE = (
    "A reasoning model may spend all of max_tokens before it answers, and a blocked account has "
    "every request filtered. Raise max_tokens or check the account: the next run asks these again."
)


class Files(NamedTuple):
    stories: Path
    failures: Path
    reserved: Path  # tokens set aside for requests in flight: what a kill leaves there was spent


def written(record: Record) -> int:
    """The tokens of a reply. Where the server did not count them, its words are the fewest."""
    text = record.get("text", "").removeprefix(record["prompt"])
    return int(record.get("completion_tokens") or len(text.split()))


def cost(record: Record, settings: Record) -> int:
    """The tokens that a request took. Where they are not known, the most that it should take."""
    asked = record["prompt"] + settings.get("template", "") + (settings.get("system") or "")
    given = record.get("prompt_tokens")
    if given is None:
        given = len(asked.encode()) + _CHAT_OVERHEAD
    if record.get("completion_tokens") is None:
        return int(given + max(written(record), settings.get("max_tokens") or 0))
    return int(given + record["completion_tokens"])


@dataclass
class Budget:
    limit: int | None = None
    committed: int = 0  # tokens spent, and those reserved for the requests in flight
    longest: int | None = None  # the most tokens that any reply has taken

    def spend(self, record: Record, settings: Record) -> None:
        self.committed += cost(record, settings)
        if record["outcome"] != FAILED:
            self.longest = max(self.longest or 0, written(record))

    def needed(self, request: Record, settings: Record) -> int:
        """A server that has passed the cap, as some do to think, may pass it by twice as much."""
        cap = settings.get("max_tokens") or 0
        longest = self.longest or 0
        return cost(request, settings) + (2 * longest - cap if longest > cap else 0)


@dataclass
class Filling:
    """Its threads share it.

    An empty or filtered reply is an outcome of its prompt only if other prompts get something else.
    So it is held back until one does, and is otherwise kept with the failures, to be asked again.
    """

    files: Files
    generator: StoryGenerator
    settings: Record
    budget: Budget
    failed_before: set[str]
    bar: Any

    def __post_init__(self) -> None:
        self._turn = threading.Condition()
        self._stopped: threading.Event = getattr(self.generator, "stopped", threading.Event())
        self._in_flight = 0
        self._failed = 0
        self._tries = Counter[str]()
        self._held: list[Record] = []
        self._answered = False

    def run(self, missing: list[Record]) -> None:
        """What failed before goes last, so that it cannot hold up the rest."""
        self._queue = sorted(missing, key=lambda request: request["id"] in self.failed_before)[::-1]
        try:
            self._in_threads(getattr(self.generator, "concurrency", 1))
            if self._answered:
                self._release(self.files.stories)
        finally:
            self._release(self.files.failures)
            self._stopped.clear()
        if self._queue:
            raise GenerationError(
                f"The budget of {self.budget.limit:,} tokens allows no more: "
                f"{self.budget.committed:,} are spent, and "
                f"{count(len(self._queue), 'story is', 'stories are')} missing. Raise it to go on."
            )

    def _in_threads(self, threads: int) -> None:
        if threads == 1:
            self._work()
            return
        with ThreadPoolExecutor(threads) as pool:
            try:
                for worker in [pool.submit(self._work) for _ in range(threads)]:
                    worker.result()
            finally:  # after Ctrl-C too, what is in flight is paid for, and is saved
                self._stopped.set()

    def _work(self) -> None:
        while True:
            batch, reserved = self._take()
            if not batch:
                return
            try:
                self._save(batch, self._generate(batch))
            except asyncio.CancelledError:  # the run was stopped before this was sent
                return
            except BaseException:
                self._stopped.set()
                raise
            finally:
                with self._turn:
                    self._reserve(-reserved)
                    self._in_flight -= 1
                    self._turn.notify_all()

    def _generate(self, batch: list[Record]) -> list[Completion]:
        names = (f"{self.settings['seed']}/{request['id']}".encode() for request in batch)
        seeds = [int.from_bytes(hashlib.sha256(name).digest()[:4]) for name in names]
        replies = list(self.generator.generate([request["prompt"] for request in batch], seeds))
        if len(replies) != len(batch) or not all(isinstance(r, Completion) for r in replies):
            raise InputError("A generator must return one Completion for each prompt.")
        return replies

    def _take(self) -> tuple[list[Record], int]:
        """The next batch that the budget allows, once the requests in flight leave room for it."""
        batch = list[Record]()
        reserved = 0
        budget = self.budget
        size = getattr(self.generator, "batch_size", 1)
        with self._turn:
            while self._queue and not self._stopped.is_set() and len(batch) < size:
                needed = budget.needed(self._queue[-1], self.settings)
                # Until one reply has shown what a story costs, only one request is in flight.
                untried = budget.longest is None and self._in_flight
                if budget.limit is None or (
                    budget.committed + reserved + needed <= budget.limit and not untried
                ):
                    reserved += needed
                    batch.append(self._queue.pop())
                elif batch or not self._in_flight:
                    break
                else:
                    self._turn.wait()
            if batch:
                self._in_flight += 1
                self._reserve(reserved)
        return batch, reserved

    def _reserve(self, tokens: int) -> None:
        self.budget.committed += tokens
        self._count_if_killed(tokens)

    def _count_if_killed(self, tokens: int) -> None:
        if self.budget.limit is not None:
            journal.append(self.files.reserved, "story", [{"tokens": tokens}])

    def _save(self, batch: list[Record], replies: list[Completion]) -> None:
        records = list(map(self._record, batch, replies))
        failed = [r for r in records if r["outcome"] == FAILED]
        blank = [r for r in records if r["outcome"] in (EMPTY, FILTERED)]
        answers = [r for r in records if r["outcome"] not in (FAILED, EMPTY, FILTERED)]
        with self._turn:
            journal.append(self.files.stories, "story", answers)
            journal.append(self.files.failures, "story", failed)
            for request, reply, record in zip(batch, replies, records, strict=True):
                self.budget.spend(record, self.settings)
                self._tries[request["id"]] += 1
                may_retry = self._tries[request["id"]] <= getattr(self.generator, "retries", 0)
                if reply.finish_reason == UNANSWERED and may_retry:
                    self._queue.insert(0, request)
                else:
                    self.bar.update()
            for record in blank:
                self._count_if_killed(cost(record, self.settings))
                self._held.append(record)
            if answers:
                self._answered = True
                self._release(self.files.stories)
            anew = sum(record["id"] not in self.failed_before for record in failed)
            self._failed = self._failed + anew if len(failed) == len(records) else 0
            if self._failed >= _FAILURES_IN_A_ROW:
                raise GenerationError(
                    f"{self._failed} requests in a row failed. {failed[-1]['error']}"
                )
            if len(self._held) >= (_FAILURES_IN_A_ROW if self._answered else _BLANKS_AT_THE_START):
                raise GenerationError(
                    f"{len(self._held)} replies in a row were {self._held[-1]['outcome']}. "
                    + BLANK_ADVICE
                )

    def _release(self, path: Path) -> None:
        if self._held:
            journal.append(path, "story", self._held)
            self._count_if_killed(-sum(cost(record, self.settings) for record in self._held))
            self._held = []

    def _record(self, request: Record, reply: Completion) -> Record:
        outcome = reply.outcome
        at_the_cap = (reply.completion_tokens or 0) >= (self.settings.get("max_tokens") or inf)
        if outcome == COMPLETE and at_the_cap and not outcome_of(reply.finish_reason):
            outcome = CUT_OFF
        continued = reply.continues_prompt and outcome in (COMPLETE, CUT_OFF)
        return {
            **request,
            "text": request["prompt"] + reply.text if continued else reply.text,
            "outcome": outcome,
            **{name: getattr(reply, name) for name in OF_A_REPLY if name not in request},
            "settings": self.settings,
        }
