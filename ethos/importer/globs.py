"""File patterns of other agents as globs. A glob may match fewer paths than its pattern, and never more."""

import re
from collections import deque

MAX_GLOBS = 64
PATTERN_CHARS = 1000
GROUPS = 50

# A spelling is one way through the pattern's alternatives: literal text, with these marks in it.
_ANY = "\0"  # Any text, slashes included.
_MARKS = {".*": _ANY, ".+": "?" + _ANY, "[^/]*": "*", "[^/]+": "?*", "[^/]": "?", ".": "?", "^": "^", "$": "$"}
_TOKEN = re.compile(r"\.[*+]|\[\^/\][*+]?|\[\w+\]|\(\?:|\\.|.", re.DOTALL)


class _Inexpressible(Exception):
    pass


def from_regex(pattern: str) -> tuple[str, ...] | None:
    """For a regular expression that is searched for in a relative path. None if no globs express it."""
    if len(pattern) > PATTERN_CHARS or pattern.count("(") > GROUPS:
        return None
    tokens = deque(_TOKEN.findall(pattern))
    try:
        spellings = _alternatives(tokens)
        globs = _few([glob for spelling in spellings for glob in _globs(spelling)])
    except _Inexpressible:
        return None
    return None if tokens else _inside(globs)


def from_wildcards(pattern: str) -> tuple[str, ...] | None:
    """For a pattern whose `*` also crosses folders."""
    wild = {"*": ".*", "?": "."}
    return from_regex("^" + "".join(wild.get(char) or re.escape(char) for char in pattern) + "$")


def from_glob(pattern: str) -> tuple[str, ...] | None:
    return _inside([pattern.removeprefix("./")]) if re.fullmatch(r"[\w./*? @+-]+", pattern) else None


def _alternatives(tokens: deque[str]) -> list[str]:
    done, current = list[str](), [""]
    while tokens and tokens[0] != ")":
        token = tokens.popleft()
        if token == "|":
            done, current = _few(done + current), [""]
            continue
        choices = _atom(token, tokens)
        if tokens and tokens[0] == "?":
            tokens.popleft()
            # After a repeat, the mark only makes it lazy.
            choices = choices if token[-1] in "*+" and token[0] != "\\" else ["", *choices]
        current = _few([start + choice for start in current for choice in choices])
    return done + current


def _atom(token: str, tokens: deque[str]) -> list[str]:
    if token in ("(", "(?:"):
        choices = _alternatives(tokens)
        if not tokens:
            raise _Inexpressible
        tokens.popleft()
        return choices
    if token in _MARKS:
        return [_MARKS[token]]
    if re.fullmatch(r"\[\w+\]", token):
        return list(token[1:-1])
    if re.fullmatch(r"[\w/@ -]|\\[./@ _+-]", token):
        return [token[-1]]
    raise _Inexpressible


def _globs(spelling: str) -> list[str]:
    text = spelling[1:] if spelling.startswith("^") else _ANY + spelling
    text = text[:-1] if text.endswith("$") else text + _ANY
    text = re.sub(f"[*{_ANY}]+", lambda run: _ANY if _ANY in run[0] else "*", text.removeprefix(_ANY + "^"))
    if "^" in text or "$" in text:
        raise _Inexpressible
    first, *pieces = text.split(_ANY)
    globs = [first]
    for before, piece in zip([first, *pieces], pieces, strict=False):
        starts_a_name = not before or before.endswith("/")
        if starts_a_name:
            fills = ["*/**"] if piece.startswith("/") else ["**/*"] if piece else ["**"]
        else:
            fills = ["*/**"] if piece.startswith("/") else ["*", "*/**/*" if piece else "*/**"]
        globs = _few([glob + fill + piece for glob in globs for fill in fills])
    return globs


def _few(items: list[str]) -> list[str]:
    unique = list(dict.fromkeys(items))
    if len(unique) > MAX_GLOBS:
        raise _Inexpressible
    return unique


def _inside(globs: list[str]) -> tuple[str, ...] | None:
    """Only paths within the workspace can be named."""
    return tuple(glob for glob in globs if not {"", ".", ".."} & set(glob.split("/"))) or None
