"""Run a stream of tasks on any Executor, without queueing the whole stream."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from typing import TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")


def cores() -> int:
    """The cores that this process may use, with a container's limits taken into account."""
    import loky

    return int(loky.cpu_count())


def process_pool(workers: int) -> Executor:
    """A pool that needs no ``if __name__ == "__main__"``, and so works in any script."""
    import loky

    one_thread = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
    pool: Executor = loky.ProcessPoolExecutor(
        workers, env=one_thread, initializer=_end_with, initargs=[os.getpid()]
    )
    return pool


def _end_with(parent: int) -> None:
    """A worker would otherwise wait for ever once its parent is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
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
    finally:
        for future in waiting:
            future.cancel()
