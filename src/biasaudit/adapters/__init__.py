"""Thin adapters to generators and recognisers. Only these import torch or openai."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around imports: make a missing package name its install line."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{error.name} is not installed. In a clone of biasaudit, run: pip install "
            f'".[{extra}]"',
            name=error.name,
        ) from None
