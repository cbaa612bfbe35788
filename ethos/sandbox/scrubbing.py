"""Taking the tokens and passwords out of a settings file, be it INI, TOML, YAML, XML or Java properties."""

import re
from collections.abc import Collection

_NAME = (
    r"(?:token|secret|pass(?:word|wd|phrase)?|pwd|_auth|authident|extraheader|httpheaders|authorization|credentials"
    r"|(?<!signing)key)"
)
_ELEMENT = rf"(?is)<([\w.-]*{_NAME})(?:\s[^<>]*)?(?<!/)>.*?</\1\s*>"
_LOGIN = r"""(?i)(?:(?<=http://)|(?<=https://))[^\s/"'<>]+@|(?<=://)[^\s/"'<>:@]*:[^\s/"'<>]+@"""
_IN_TABLE = rf"""(?i),[ \t]*[\w-]*{_NAME}[ \t]*=[ \t]*(?:"[^"\n]*"|'[^'\n]*')(?=[ \t]*[,}}])"""
_VALUE = r'''(?:[ \t]*"""(?s:.*?)"""|[ \t]*\'\'\'(?s:.*?)\'\'\')?(?:.*\\\r?\n)*.*\n?'''
_SETTING = rf"""(?im)^(?![ \t]*[\[<]).*?{_NAME}["']?(?:[ \t]*=|:[ \t]|[ \t]+(?="))({_VALUE})"""
_VARIABLE = r"""\s*["']?\$\{(\w+)\}["']?\s*"""


def scrub(text: str, variables: Collection[str] = ()) -> str:
    """A setting that only names one of the `variables` stays, since the command is given that."""

    def setting(found: re.Match[str]) -> str:
        named = re.fullmatch(_VARIABLE, found[1])
        return found[0] if named and named[1] in variables else ""

    for pattern in (_ELEMENT, _LOGIN, _IN_TABLE):
        text = re.sub(pattern, "", text)
    return re.sub(_SETTING, setting, text)
