"""The example files of a page of the docs: the code blocks that have a title."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EXAMPLE = re.compile(r'^( *`{3,})\w+ title="([^"]+)"\n(.*?)^\1$', re.MULTILINE | re.DOTALL)


def examples_of(page):
    return {name: text for _, name, text in EXAMPLE.findall((ROOT / "docs" / page).read_text())}
