"""Thin adapters to generators and recognisers. Only these import torch or openai."""

from collections.abc import Iterator
from contextlib import contextmanager

from biasaudit.errors import InputError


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


@contextmanager
def loading(model: object) -> Iterator[None]:
    """Around the loading of a model: make a failure name it."""
    try:
        yield
    except (OSError, ValueError) as error:
        raise InputError(f'The model "{model}" cannot be loaded: {error}') from None


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Around the loading of an encoder: no list of unused layers, and no bar from each process."""
    from transformers import logging

    verbosity = logging.get_verbosity()
    had_bars = logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
