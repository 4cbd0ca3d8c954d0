"""What the library raises and warns, and the wording that its messages share."""

import inspect
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from functools import wraps
from typing import ParamSpec, TypeVar

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class InputError(ValueError):
    """The input cannot be used. The message names the place, the cause and the remedy."""


class TooSmallError(InputError):
    """There is too little data for one step. An audit says so, and goes on with the others."""


class DamagedError(InputError):
    """A stored file is not as it was written. What is cheap to make is made again instead."""

    def __init__(self, place: object, cause: object) -> None:
        super().__init__(place, cause)
        self.place = place

    def __str__(self) -> str:
        return "{} is damaged ({}). Restore it, or remove it and make it again.".format(*self.args)


class GenerationError(RuntimeError):
    """Generation cannot go on, for a reason such as a spent quota. Finished stories are kept."""


class InputWarning(UserWarning):
    """The input was used, after a guess or a repair that you should know about."""


def some(values: Iterable[object], limit: int = 5) -> str:
    """Quote the first few values, and count the rest.

    >>> some(["a", "b", "c"], limit=2)
    '"a", "b" and 1 more'
    """
    quoted = [f'"{str(value)[:80]}"' for value in values]
    rest = len(quoted) - limit
    return ", ".join(quoted[:limit]) + (f" and {rest:,} more" if rest > 0 else "")


def count(n: float, noun: str, plural: str | None = None) -> str:
    """Write a number with its noun.

    >>> count(1, "row"), count(1200, "story", "stories")
    ('1 row', '1,200 stories')
    """
    return f"{n:,.0f} {noun if n == 1 else plural or noun + 's'}"


def check_choice(name: str, value: object, choices: Iterable[object]) -> None:
    """Raise unless a setting is one of its choices."""
    choices = list(choices)
    if value not in choices:
        hint = did_you_mean(value, choices)
        raise InputError(f"{name} must be one of {some(choices, 20)}; got {value!r}.{hint}")


def did_you_mean(value: object, choices: Iterable[object]) -> str:
    """A sentence to end a message with, if some choice is spelt nearly as the value is."""
    nearest = get_close_matches(str(value), list(map(str, choices)), n=1)
    return f' Did you mean "{nearest[0]}"?' if nearest else ""


def check_fraction(name: str, value: float) -> None:
    """Raise unless a setting lies strictly between 0 and 1."""
    if not 0 < value < 1:
        raise InputError(f"{name} must be a fraction between 0 and 1; got {value!r}.")


def checks_keywords(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Have a function of many settings answer a misspelt one with the nearest name."""
    known = inspect.signature(function).parameters

    @wraps(function)
    def checked(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        for name in keywords:
            if name not in known:
                raise InputError(f'There is no setting "{name}".{did_you_mean(name, known)}')
        return function(*arguments, **keywords)

    return checked
