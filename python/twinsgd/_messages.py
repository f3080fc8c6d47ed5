"""Puts the engine's messages, which speak of the command line, in terms of Python's arguments."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

PHRASES = {
    r"(^|(?<=\s))--set: ": "",
    r"directory in --set": "directory in an argument",
    r"write KEY=VALUE, as in schedule\.eta=0\.1": "name an argument, as in eta=0.1",
    r"--backend (cpu|cuda|auto)\b": r'backend="\1"',
    r"--best\b": "best=True",
    r"(?<![\w/-])--(out|backend|threads|devices|form)\b": r"\1",
    r"`twinsgd (run|exact|inspect)`": r"twinsgd.\1()",
    r"repeat the command": "repeat the call",
}


def reworded(message: str) -> str:
    for phrase, replacement in PHRASES.items():
        message = re.sub(phrase, replacement, message)
    return message


@contextmanager
def in_pythons_words() -> Iterator[None]:
    try:
        yield
    except (ValueError, RuntimeError) as error:
        error.args = (reworded(str(error)),)
        raise
