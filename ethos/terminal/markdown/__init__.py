"""Markdown drawn as it streams: text goes in, and lines come out that never need repainting.

This is not CommonMark, which reads `2*3*4` and `__init__` as emphasis and lets a later line change an earlier one.
Here a mark counts only where it can hardly mean anything else, and otherwise it is shown.
"""

from ethos.terminal.markdown.stream import MarkdownStream

__all__ = ["MarkdownStream"]
