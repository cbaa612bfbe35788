"""Taking the tokens and passwords out of a settings file, be it INI, TOML, YAML, XML or Java properties."""

import re
from collections.abc import Collection

from ethos.masking.judging import secrets_in

_NAME = (
    r"(?:token|secret|pass(?:word|wd|phrase)?|pwd|_auth|authident|extraheader|httpheaders|authorization|credentials"
    r"|key)"
)
_ELEMENT = rf"(?is)<([\w.-]*{_NAME})(?:\s[^<>]*)?(?<!/)>.*?</\1\s*>"
_LOGIN = r"""(?i)(?:(?<=http://)|(?<=https://))[^\s/"'<>]+@|(?<=://)[^\s/"'<>:@]*:[^\s/"'<>]+@"""
_IN_TABLE = rf"""(?i),[ \t]*[\w-]*{_NAME}[ \t]*=[ \t]*(?:"[^"\n]*"|'[^'\n]*')(?=[ \t]*[,}}])"""
_VALUE = r'''(?:[ \t]*"""(?s:.*?)"""|[ \t]*\'\'\'(?s:.*?)\'\'\')?(?:.*\\\r?\n)*.*\n?'''
_SETTING = rf"""(?im)^(?![ \t]*[\[<]).*?{_NAME}["']?(?:[ \t]*=|:[ \t]|[ \t]+(?="))({_VALUE})"""
_PLAIN_SETTING = rf"""(?m)^[ \t]*([\w.-]+)[ \t]*=[ \t]*["']?(?!.*://)(?=([^"'\r\n]+)){_VALUE}"""
_SIGNING_KEY = r"(?i)[ \t]*signingkey\b"  # In git it names a key. In Gradle it is one.
_VARIABLE = r"""\s*["']?\$\{(\w+)\}["']?\s*"""


def scrub(text: str, variables: Collection[str] = (), git: bool = False) -> str:
    """A setting that only names one of the `variables` stays, since the command is given that."""

    def setting(found: re.Match[str]) -> str:
        named = re.fullmatch(_VARIABLE, found[1])
        return found[0] if (named and named[1] in variables) or (git and re.match(_SIGNING_KEY, found[0])) else ""

    def unless_secret(found: re.Match[str]) -> str:
        return "" if any(secrets_in("" if git else found[1], found[2])) else found[0]  # An alias can have any name.

    for pattern in (_ELEMENT, _LOGIN, _IN_TABLE):
        text = re.sub(pattern, "", text)
    return re.sub(_PLAIN_SETTING, unless_secret, re.sub(_SETTING, setting, text))
