"""The lines around what `grep` found. They are read after the search, so they are the same with every engine."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ethos.decoding import decoding, legible
from ethos.tools.base import ToolError
from ethos.tools.paths import open_file


def lines_around(file: Path, numbers: Sequence[int], reach: int) -> dict[int, str]:
    """By their numbers. A file that has just gone has none."""
    wanted = {near for number in numbers for near in range(number - reach, number + reach + 1)}.difference(numbers)
    with suppress(OSError, ToolError), open_file(file) as raw, decoding(raw) as text:
        lines = enumerate(islice(text, max(numbers) + reach), 1)
        return {number: legible(line).rstrip("\r\n") for number, line in lines if number in wanted}
    return {}
