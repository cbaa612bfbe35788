"""Telling an address on this machine from one elsewhere."""

import re
from urllib.parse import urlsplit


def is_loopback(url: str) -> bool:
    return bool(re.fullmatch(r"localhost|::1|0\.0\.0\.0|127(\.\d+){3}", urlsplit(url).hostname or ""))
