"""The failures that a user is meant to read. Anything else that is raised is a bug."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from pathlib import Path


class EthosError(Exception):
    """A failure whose message names the cause and, where there is one, the next step."""

    exit_code = 1


class UsageError(EthosError):
    """The user asked for something that does not exist or cannot be."""

    exit_code = 2


class FileError(UsageError):
    """A file that the user wrote is wrong."""

    def __init__(self, path: Path | str, line: int | None, problem: str) -> None:
        super().__init__(f"{path}:{line}: {problem}" if line else f"{path}: {problem}")


class LimitError(EthosError):
    """A budget or another stated limit was reached."""

    exit_code = 3


def attempt[T](function: Callable[..., T], *arguments: object) -> T | EthosError:
    try:
        return function(*arguments)
    except EthosError as error:
        return error


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to an error: the nearest choice, else the choices if they are few."""
    known = {choice.lower(): choice for choice in choices}
    if nearest := get_close_matches(word.lower(), known, n=1):
        return f" Did you mean {known[nearest[0]]}?"
    return f" Choose from: {', '.join(known.values())}." if 0 < len(known) <= 20 else ""
