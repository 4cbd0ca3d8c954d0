"""Run a stream of tasks on any Executor, without queueing the whole stream."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from multiprocessing.connection import Connection, Pipe, wait
from typing import TypeVar

import loky

Task = TypeVar("Task")
Result = TypeVar("Result")

_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def cores() -> int:
    """The cores that this process may use, with a container's limits taken into account."""
    return int(loky.cpu_count())


class _Pool(loky.ProcessPoolExecutor):  # type: ignore[misc]
    def __init__(self, workers: int) -> None:
        # The system closes this process's end when it dies, however that happens.
        self._own_end, workers_end = Pipe()
        super().__init__(workers, env=_ONE_THREAD, initializer=_end_with, initargs=[workers_end])

    def __exit__(self, error: object, *_: object) -> None:
        self.shutdown(kill_workers=bool(error))  # nobody is left to take their results


def process_pool(workers: int) -> Executor:
    """A pool that needs no ``if __name__ == "__main__"``, and so works in any script."""
    return _Pool(workers)


def _end_with(parent: Connection) -> None:
    """A worker would otherwise wait for ever once its parent is killed."""

    def watch() -> None:
        wait([parent])
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def in_order(
    function: Callable[[Task], Result], tasks: Iterable[Task], executor: Executor | None, ahead: int
) -> Iterator[Result]:
    """Yield each task's result, with at most `ahead` in flight. Without an executor, work here."""
    if executor is None:
        yield from map(function, tasks)
        return
    waiting: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            waiting.append(executor.submit(function, task))
            if len(waiting) >= ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    except BrokenExecutor as error:
        raise ChildProcessError(
            "A worker process was killed, most likely for lack of memory. Use fewer workers."
        ) from error
    finally:
        if not isinstance(executor, _Pool):  # loky cannot kill workers once a task is cancelled
            for future in waiting:
                future.cancel()
