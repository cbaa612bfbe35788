"""Which rows of a picker fit what was typed, best first."""

from collections.abc import Sequence

from ethos.events import Choice

Row = tuple[int, Choice]  # With the number that it has in the whole list.


def ranked(choices: Sequence[Choice], typed: str, free_text: bool = False) -> list[Row]:
    """With `free_text`, anything but a whole option or its number is an answer of the user's own."""
    rows, typed = list(enumerate(choices, 1)), " ".join(typed.lower().split())
    if not typed:
        return rows
    exact = [row for row in rows if row[1].value.lower() == typed]
    # Where the options are numbers themselves, a typed number is never that of a row.
    if not exact and not any(choice.value.isdigit() for choice in choices):
        exact = [row for row in rows if str(row[0]) == typed]
    if free_text:
        return exact
    ranks = {number: _rank(choice, typed) for number, choice in rows} | {number: 1 for number, _ in exact}
    return sorted((row for row in rows if ranks[row[0]]), key=lambda row: ranks[row[0]])


def _rank(choice: Choice, typed: str) -> int:
    """2 is the best, after the exact row, and 0 is no fit. Words may come in any order."""
    id, name, label, words = choice.value.lower(), choice.name.lower(), choice.label.lower(), typed.split()
    if not all(word in label or word in name for word in words) and not id.startswith(typed):
        return 0
    fits = (
        name == typed,
        id.startswith(typed),
        name.startswith(typed),
        all(word in id for word in words),
        all(word in name for word in words),
        typed in label,
        True,
    )
    return 2 + fits.index(True)
