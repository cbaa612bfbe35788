"""Whether a document holds a secret. A character's notes on its tools often do."""

import re
from pathlib import Path

from ethos.masking.judging import looks_secret

_FILE_NAME = re.compile(r"(?i)(.*[-_. ])?(secrets?|credentials?|creds|passwords?|(api)?keys|tokens?|env)")
_WORD = re.compile(r"""[^\s`"'*<>()\[\],|]{20,}""")
# As in `- **API key:** abc123`. A value of several words, or of letters alone, is prose.
_FIELD = re.compile(
    r"""\b([A-Za-z][\w-]{0,40}(?: \w{1,20})?)[*`"' ]{0,4}[:=]"""
    r"""[*`"' \t]{0,8}([^\s*`"']{6,200})[*`"',; \t]{0,8}(?:$|[(#])""",
    re.MULTILINE,
)


def holds_secret(path: Path, text: str) -> bool:
    if _FILE_NAME.fullmatch(path.stem) or _FILE_NAME.fullmatch(path.resolve().stem) or "PRIVATE KEY-----" in text:
        return True
    words = {part for word in _WORD.findall(text) for part in (word[:500], word[:500].rpartition("=")[2])}
    fields = ((name.replace(" ", "_"), value) for name, value in _FIELD.findall(text))
    return any(looks_secret("", word) for word in words) or any(
        looks_secret(name, value) for name, value in fields if not value.rstrip(".!?").replace("-", "").isalpha()
    )
