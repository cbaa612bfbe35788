"""Which variables hold a secret, and which part of the value it is.

The patterns are compiled when first used, and most variables are judged without any: start-up counts.
"""

import os
import re
from collections.abc import Callable, Iterator
from urllib.parse import unquote

from msgspec import Struct

# The end of a word, as in PGPASSWORD.
_ENDINGS = (
    "PASSWORD", "PASSWD", "PASSPHRASE", "SECRET", "TOKEN", "APIKEY", "SECRETKEY", "ACCESSKEY", "PRIVATEKEY", "MNEMONIC",
)  # fmt: skip
_WORDS = frozenset({
    "KEY", "PASS", "PW", "PWD", "SSHPASS", "SECRETS", "PASSWORDS", "CREDENTIAL", "CREDENTIALS", "CREDS", "SALT",
    "PEPPER",
})  # fmt: skip
_LAST_WORDS = ("_AUTH", "_AUTHORIZATION", "_BEARER", "_PAT", "_JWT", "_COOKIE", "_API_KEYS", "_APP_KEYS", "_BW_SESSION")
# After such a word, these make it a setting about the secret.
_SETTINGS = frozenset({
    "FILE", "PATH", "DIR", "URL", "URI", "ENDPOINT", "HOST", "ID", "ARN", "NAME", "USER", "USERNAME", "ENV", "VAR",
    "TYPE", "ALGORITHM", "HEADER", "PREFIX", "LENGTH", "SIZE", "LIMIT", "TTL", "EXPIRY", "EXPIRES", "EXPIRATION",
    "LIFETIME", "TIMEOUT", "ROUNDS", "COMMAND", "CMD", "HELPER", "PROVIDER", "BACKEND", "STORE", "MODE", "METHOD",
    "POLICY", "REGION", "ISSUER", "AUDIENCE", "ALIAS", "FORMAT", "BINDINGS", "FINGERPRINT", "SUBJECT", "TITLE",
    "MESSAGE", "LABEL", "PROMPT", "TEMPLATE",
})  # fmt: skip
_OTHER_KEYS = frozenset({"CONFIG", "GPG", "CACHE", "SORT", "PARTITION", "PRIMARY", "FOREIGN", "ROUTING", "SITE", "HOT"})
_PUBLIC = frozenset({"PUBLIC", "PUBLISHABLE", "PUB"})
_PUBLIC_VALUES = ("ssh-rsa ", "ssh-ed25519 ", "-----BEGIN ", "pk_live_", "pk_test_")
_BOOLEANS = frozenset({"", "0", "1", "true", "false", "yes", "no", "on", "off", "none", "null", "nil", "undefined"})

_NUMBER = r"[-+]?[\d.,_]{1,15}(?:ms|[smhd])?"
_PATH = r"(?:~|\.\.?|\$\{?\w+\}?|[A-Za-z]:)?[/\\][\w ./\\@:~-]*|[\w./-]+\.(?:pem|key|json|p8|p12|pfx|jks|crt|txt|ya?ml)"
# Base64 can start with a slash, and so can a password.
_RANDOM = r"(?=.*\d)(?=.*[a-z])(?:(?=(?:.*[A-Z]){5})[A-Za-z0-9/]{20,}|(?=.*[A-Z])/[^/]{8,})"
IDENTIFIER = r"[a-z]+(?:_[a-z]+)+"
_SURE_KEY = "SECRET|PASS|PRIVATE|CRYPT|SIGN|JWT|MASTER|API|APP|ACCESS|AUTH"
_KEY_IN_PATH = {
    "WEBHOOK": r"/((?=[\w-]*[A-Z])[\w-]{20,})$",
    "_RPC_": r"/((?=[\w-]*[A-Za-z0-9]{12})(?=[\w-]*\d)[\w-]{20,})/?$",
}
_STAND_IN = r"\$\{[^}]*\}|\$[A-Z_]+|\$\(.*\)|<[\w -]*>|\{\{.*\}\}|\[secret .*\]|\[provider key\]"
_PLACEHOLDER = r"(?i:your[a-z_ -]+|[x*.]+)"
USERINFO = r"(?<=://)([^\s:/@]*)(?::(?!\d+/)([^\s/]*|[^\s@:]*))?@"  # People leave an @ or a slash in a password.
_PARAMETER = (
    r"(?i)(?:password|pwd|secret|token|api[_-]?key|accountkey|accesskey|[?&]key|[?&]sig)=([^\s&;\"']+)"
    r"|\b(?:bearer|authorization[:=] ?basic) ([\w.~+/=-]{12,})"
)
_PREFIXES = (
    "ghp_", "gho_", "ghs_", "ghu_", "ghr_", "github_pat_", "glpat-", "sk-", "sk_live_", "sk_test_", "rk_live_",
    "whsec_", "xoxb-", "xoxp-", "xapp-", "AKIA", "AIza", "npm_", "pypi-", "hf_", "hvs.", "SG.", "eyJ",
)  # fmt: skip


class Secret(Struct, frozen=True):
    name: str
    value: str  # One line.
    after: str = ""  # If set, the value could be ordinary text, and is a secret only where it is assigned to this.


def secrets_in(name: str, value: str, is_common: Callable[[str], bool] = lambda _: False) -> Iterator[Secret]:
    """`is_common` knows values that stand in ordinary text, however they look."""
    for secret in _found(name, value):
        common = not _is_distinct(name, secret.value) or is_common(secret.value)
        yield secret if common else Secret(name, secret.value)


def _found(name: str, value: str) -> Iterator[Secret]:
    """Each with what it is assigned to, if anything."""
    value = value.strip()
    if "PRIVATE KEY" in value:
        # Line by line, so that a page, a diff or a search that shows a part of it hides that part.
        lines = re.findall(r"[A-Za-z0-9+/=]{16,}|^[A-Za-z0-9+/=]{8,}(?=\r?$)", value.replace("\\n", "\n"), re.M)
        yield from (Secret(name, line) for line in lines)
    elif "://" not in value and (is_secret_name(name) or _is_token(value)) and not _is_ordinary(value):
        for line in value.splitlines():
            yield from _spellings(name, line.strip(), name)
    else:
        yield from _parts(name, value)


def looks_secret(name: str, value: str) -> bool:
    """A number is never masked, since it would be found in ordinary text. It can be a password all the same."""
    pin = value.isdigit() and value not in _BOOLEANS and name.upper().endswith(("PASSWORD", "PASS", "_PWD", "SECRET"))
    return pin or any(secrets_in(name, value))


def is_secret_name(name: str) -> bool:
    spaced = name if name.isupper() or name.islower() else re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
    plain = "_" + spaced.upper().replace("-", "_").replace(".", "_")
    words = plain.split("_")
    if plain.endswith(_LAST_WORDS) or plain.startswith("_OP_SESSION_"):
        return True
    at = max((at for at, word in enumerate(words) if word in _WORDS or word.endswith(_ENDINGS)), default=0)
    if not at or name == "PWD" or not _SETTINGS.isdisjoint(words[at:]):
        return False
    return words[at] != "KEY" or "SECRET" in words or (words[at - 1] not in _OTHER_KEYS and _PUBLIC.isdisjoint(words))


def _is_token(value: str) -> bool:
    return value.startswith(_PREFIXES) and bool(re.fullmatch(r"(?=.*[\dA-Z])[\w.=-]{20,}", value))


def _is_ordinary(value: str) -> bool:
    if value.lower() in _BOOLEANS or value.startswith(_PUBLIC_VALUES):
        return True
    if re.fullmatch(_PATH, value):
        return not re.fullmatch(_RANDOM, value) or os.path.exists(value)
    return bool(re.fullmatch(f"{_NUMBER}|{_STAND_IN}|{_PLACEHOLDER}", value))


def _parts(name: str, value: str) -> Iterator[Secret]:
    """Of a URL, a connection string or a list of options."""
    for user, password in re.findall(USERINFO, value) if "://" in value and "@" in value else ():
        if password and not re.fullmatch(_STAND_IN, password):
            yield from _spellings(name, password, f"://{user}")
            yield from _spellings(name, unquote(password), f"://{user}")
        if _is_token(user) or (not password and len(user) >= 20 and user.isalnum()):
            yield Secret(name, user)
    for word, pattern in _KEY_IN_PATH.items() if "://" in value else ():
        if word in f"_{name.upper()}_" and (found := re.search(pattern, value)):
            yield Secret(name, found[1])
    lower = value.lower()
    if any(hint in lower for hint in ("password=", "pwd=", "secret=", "token=", "key=", "sig=", "bearer ", "basic ")):
        for found in re.finditer(_PARAMETER, value):
            if not _is_ordinary(part := found[1] or found[2]):
                yield from _spellings(name, part, found[0].partition("=")[0] if found[1] else "")


def _spellings(name: str, value: str, after: str) -> Iterator[Secret]:
    for spelling in dict.fromkeys((value, value.replace("\\", "\\\\").replace('"', '\\"'))) if value else ():
        yield Secret(name, spelling, after)


def _is_distinct(name: str, value: str) -> bool:
    # STORAGE_KEY=user_preferences names a place. Under a name that leaves no doubt, words are a passphrase.
    if name.upper().endswith("_KEY") and not re.search(_SURE_KEY, name.upper()) and re.fullmatch(IDENTIFIER, value):
        return False
    mixed = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    return len(value) >= 16 or (len(value) >= 12 and not value.islower()) or (len(value) >= 8 and mixed)
