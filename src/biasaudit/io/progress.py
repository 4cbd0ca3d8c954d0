"""Progress bars."""

from typing import Any

from tqdm import tqdm


def progress_bar(show: bool, task: str, total: int | None) -> "tqdm[Any]":
    """A bar on standard error, which appears only once the work has taken a second."""
    return tqdm(total=total, desc=task, disable=not show, delay=1, mininterval=0.5, unit="")
