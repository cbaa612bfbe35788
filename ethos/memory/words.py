"""The words by which a text is indexed and a query is asked, and the ranking that all searches share."""

import re
import sqlite3
import unicodedata
from collections.abc import Sequence
from contextlib import closing
from datetime import date

# It keeps no copy of the text. Marks count as letters, or the words of Indian scripts would fall apart.
TABLE = """CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(
    own, day, near, content='', tokenize="porter unicode61 remove_diacritics 0 categories 'L* N* M*'")"""
SCORE = "bm25(words, 1, 1, 0.4)"  # Lower is better.
QUERY_WORDS = 64

_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u065f\ufe00-\ufe0f\ud800-\udfff]")
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe"})
_HAN = "\u3400-\u9fff\U00020000-\U0003ffff"
# Thai, Lao, Tibetan, Burmese, Khmer, kana, and Korean, which joins particles to its words.
_UNSPACED = re.compile(f"[\u0e00-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc\uac00-\ud7a3{_HAN}]+")
_WORD = re.compile("(?:[^\\W_]|[\u0900-\u0963\u0966-\u109f\u1780-\u17ff])+")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_ORDINAL = re.compile(r"(?i)\b(\d\d?)(?:st|nd|rd|th)\b")  # A date is indexed as "3 june 2026".
_MONTHS = "january february march april may june july august september october november december"
_COMMON = re.compile(
    "a|about|after|all|also|am|an|and|any|are|as|at|be|been|before|being|both|but|by|can|could|d|did|do|does|doing|"
    "during|for|from|had|has|have|having|he|her|hers|him|his|how|i|if|in|into|is|it|its|ll|m|many|me|might|much|my|"
    "of|on|or|our|re|s|she|should|so|some|such|t|than|that|the|their|them|then|there|these|they|this|those|to|us|ve|"
    "was|we|were|what|when|where|which|while|who|whom|whose|why|will|with|would|you|your"
)


def indexed(text: str) -> str:
    """Where no spaces say what a word is, each character and each pair of them is one."""
    if text.isascii():
        return text
    return _UNSPACED.sub(lambda run: f" {' '.join([*run[0], *_pairs(run[0])])} ", _folded(text))


def day_in_words(day: str) -> str:
    try:
        found = date.fromisoformat(day)
    except ValueError:
        return day
    return f"{found.day} {_MONTHS.split()[found.month - 1]} {found.year}"


def terms(query: str) -> list[str]:
    """Each is quoted, so that nothing in a query is FTS5's syntax. Common words count only if there are no others."""

    def pieces(run: re.Match[str]) -> str:
        return f" {' '.join([*(_pairs(run[0]) or [run[0]]), *re.findall(f'[{_HAN}]', run[0])])} "

    words = _WORD.findall(_UNSPACED.sub(pieces, _folded(query)))
    telling = [word for word in words if not _COMMON.fullmatch(word)] or words
    days = [day_in_words(day) for day in _DAY.findall(query)] + _ORDINAL.findall(query)
    return [f'"{word}"' for word in dict.fromkeys([*days, *telling])][:QUERY_WORDS]


def ranked(texts: Sequence[str], query: str) -> list[str]:
    """Those that hold any word of the query: the best first, and of equals the last."""
    if not (wanted := terms(query)):
        return []
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(TABLE)
        database.executemany("INSERT INTO words(rowid, own) VALUES (?, ?)", enumerate(map(indexed, texts)))
        found = database.execute(
            f"SELECT rowid FROM words WHERE words MATCH ? ORDER BY {SCORE}, rowid DESC", (" OR ".join(wanted),)
        )
        return [texts[at] for (at,) in found]


def _folded(text: str) -> str:
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(_PLAIN)


def _pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run) - 1)]
