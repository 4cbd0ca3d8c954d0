"""The `biasaudit` command: arguments in, one audit, files and an exit code out."""

import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from biasaudit.cli.arguments import build_parser
from biasaudit.errors import InputError, InputWarning

BAD_INPUT = 2
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit code."""
    options = build_parser().parse_args(argv)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # a terminal may not have every character
            stream.reconfigure(errors="replace")
    with warnings.catch_warnings(), _interruptible():
        show = warnings.showwarning
        warnings.showwarning = lambda message, category, *rest, **named: (
            print(f"Note: {message}", file=sys.stderr)
            if category is InputWarning
            else show(message, category, *rest, **named)
        )
        try:
            from biasaudit.cli import commands

            code: int = getattr(commands, options.command)(options)
        except (InputError, OSError, ModuleNotFoundError) as error:
            print(f"biasaudit: {error}", file=sys.stderr)
            return BAD_INPUT
        except KeyboardInterrupt:
            print("biasaudit: interrupted. Run it again to go on.", file=sys.stderr)
            return INTERRUPTED
    return code


@contextmanager
def _interruptible() -> Iterator[None]:
    """Take SIGTERM as Ctrl-C, so that scratch files are removed."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
