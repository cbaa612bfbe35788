"""Colours code a line at a time, although pygments expects a whole file and keeps no state between calls.

A line is lexed between two things. Before it come the lines that opened the string or comment it is in, if any.
After it comes a probe: a name, then whatever could close one, since many lexers know a comment only by its end.
If the name comes out as string or comment, the next line is still inside.
"""

import re
from functools import cache, lru_cache

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class, get_all_lexers
from pygments.token import Comment, Generic, Keyword, Name, Number, Operator, String, _TokenType

from ethos.terminal.spans import Line

_PROBE = 'x */ --> -} *) #> ]] |# =# """ \'\'\' "# `\n=end\n'
_HEREDOC = re.compile(r"""<<[-~<]? ?['"\\]?(\w+)""")
# Some lexers take quadratic time, and a longer line is minified or data.
_LONGEST_LINE = 500
_MOST_CONTEXT = 6
# No yellow, blue, black or white: each is hard to read on either a light or a dark background.
_STYLES = {
    Comment: "2",
    Comment.Preproc: "35",
    Comment.PreprocFile: "32",
    Generic.Deleted: "31",
    Generic.Heading: "1",
    Generic.Inserted: "32",
    Generic.Prompt: "2",
    Generic.Subheading: "36",
    Keyword: "35",
    Keyword.Type: "36",
    Name.Builtin: "36",
    Name.Class: "1",
    Name.Decorator: "36",
    Name.Function: "1",
    Name.Tag: "36",
    Number: "36",
    Operator.Word: "35",
    String: "32",
}


class Highlighter:
    def __init__(self, lexer: Lexer) -> None:
        self._lexer = lexer
        self._context: list[str] = []

    def line(self, code: str) -> Line:
        if len(code) > _LONGEST_LINE or not code.strip():
            return [("", code)]
        try:
            spans, inside = self._lex(code)
        except Exception:  # A fault in one of 600 lexers may cost the colours, but not the reply.
            spans, inside = [], False
        if not inside:
            self._context = []
        elif not self._context or len({style for style, _ in spans}) > 1:
            # A line of one colour has changed nothing. Leaving it out keeps the time linear in a long string.
            self._context.append(code + "\n")
            del self._context[1 : 1 - _MOST_CONTEXT]
        return spans if "".join(text for _, text in spans) == code else [("", code)]

    def _lex(self, code: str) -> tuple[Line, bool]:
        before = "".join(self._context)
        heredocs = "".join(f"{name}\n" for name in _HEREDOC.findall(before + code))
        spans: Line = []
        # The lexer's own offsets are wrong where it hands a part to another lexer.
        start = -len(before)
        for _, token, text in self._lexer.get_tokens_unprocessed(f"{before}{code}\n{_PROBE}{heredocs}"):
            end = start + len(text)
            if end > 0 and start < len(code):
                spans.append((_style(token), text[max(-start, 0) : len(code) - start]))
            if end > len(code) + 1:
                return spans, not {String, Comment}.isdisjoint(token.split())
            start = end
        return spans, False


def highlighter(language: str) -> Highlighter | None:
    lexer = _lexer(language)
    return Highlighter(lexer) if lexer else None


@lru_cache(maxsize=64)
def _lexer(language: str) -> Lexer | None:
    # The look-up by alias has one name in Pygments 2 and another in 3.
    name = next((name for name, aliases, *_ in get_all_lexers() if language.lower() in aliases), None)
    if not name or not (kind := find_lexer_class(name)):
        return None
    return kind(startinline=True)  # PHP is mostly quoted without its opening tag.


@cache
def _style(token: _TokenType) -> str:
    return next((_STYLES[kind] for kind in reversed(token.split()) if kind in _STYLES), "")
