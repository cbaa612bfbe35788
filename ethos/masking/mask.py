"""What is done with secrets: hidden in text, kept out of environments, and kept in place in files."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from ethos.masking.judging import USERINFO, is_secret_name, looks_secret, secrets_in
from ethos.masking.matching import MARKS, Matcher, Span, masked
from ethos.masking.sources import is_env_file, sources_of
from ethos.text import Pieces, encodable

SHORTEST_KEY = 8  # Anything shorter is a dummy, and hiding it would mangle ordinary text.
SHORTEST_IN_VARIABLE = 12  # A dummy such as lm-studio can stand in PATH.
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "FTP_PROXY", "NPM_CONFIG_PROXY")
# Without one of these, a package manager would turn to the public registry, and git would not start.
_NEEDED = ("INDEX", "REGISTR", "MIRROR", "REPOSITOR", "FIND_LINKS", "CHANNEL", "GOPROXY", "GIT_CONFIG_")


class Mask(Struct, frozen=True):
    """It is live: each use takes in what has changed in the workspace's `.env` files."""

    keys: tuple[str, ...] = ()  # The providers'.
    variables: frozenset[str] = frozenset()  # Those that hold them.
    workspace: Path | None = None

    @classmethod
    def of(cls, variables: frozenset[str], values: frozenset[str], workspace: Path | None) -> Mask:
        given = {value.strip() for value in (*values, *(os.environ.get(name, "") for name in variables))}
        keys = sorted((key for key in given if len(key) >= SHORTEST_KEY), key=len, reverse=True)
        sources_of(workspace).add_variables(item for item in os.environ.items() if item[0] not in variables)
        return cls(tuple(keys), variables, workspace)

    def search(self) -> None:
        """Look for new `.env` files in subfolders, as is due whenever something may have made one."""
        sources_of(self.workspace).search()

    def cover(self, paths: Iterable[Path]) -> None:
        """From now on, search these folders and read these files too."""
        sources = sources_of(self.workspace)
        for path in paths:
            sources.add_root(path) if os.path.isdir(path) else sources.add_file(path)

    def meet(self, path: Path, content: bytes | None = None) -> None:
        """Take in a file that is about to be shown, or that version of it, wherever it lies."""
        if is_env_file(path):
            sources = sources_of(self.workspace)
            sources.add_file(path) if content is None else sources.add_content(content)

    def learn(self, name: str, value: str, given_to: Iterable[str]) -> None:
        """Take in a variable. Whatever it is called, it is a secret if it is given to a key such as `Authorization`."""
        names = [name, *(key.strip("-") for key in given_to if re.fullmatch(r"[\w-]+", key) and is_secret_name(key))]
        sources_of(self.workspace).add_variables((one, value) for one in names)

    def spans(self, text: str) -> list[Span]:
        return self._matcher().spans(text) if text else []

    def hide(self, text: str) -> str:
        return encodable(masked(text, self.spans(text)))

    def finds(self, text: str) -> bool:
        return bool(self.spans(text))

    @contextmanager
    def stream(self, write: Callable[[str], None]) -> Iterator[Callable[[str], None]]:
        """For a command's output. The command may delete a `.env` file that it prints, or print one that it makes."""

        def feed(piece: str) -> None:
            if "=" in piece:
                self.search()
            pieces.feed(piece)

        pieces = Pieces(self.hide, lambda text: self._matcher().unfinished(text), write)
        self.search()
        try:
            yield feed
        finally:
            self.search()
            pieces.flush()

    def marks_in(self, text: str) -> int:
        """How many masks of known secrets stand in the text as if they were the values."""
        if not (marks := re.findall(MARKS, text)):
            return 0
        known = self._matcher().known
        return sum(mark in known for mark in marks)

    def would_overwrite(self, before: str, after: str) -> bool:
        """Whether a file's new text has a mask where its old text had a real value."""
        if not (marks := re.findall(MARKS, after)) or not (real := self.spans(before)):
            return False
        if len(marks) > len(re.findall(MARKS, before)):
            return True
        new_lines = set(after.splitlines()).difference(before.splitlines())
        return len(self.spans(after)) < len(real) and any(re.search(MARKS, line) for line in new_lines)

    def environment(self) -> dict[str, str]:
        """The user's environment, less the providers' keys under any name."""
        keys = [key for key in self.keys if len(key) >= SHORTEST_IN_VARIABLE]
        return {
            name: value
            for name, value in os.environ.items()
            if name not in self.variables and not any(key in value for key in keys)
        }

    def sandbox_environment(self, allowed: Collection[str], network: bool) -> dict[str, str]:
        """Less every secret too, but for the `allowed` names and, with the network, the proxy."""
        kept, matcher = {}, self._matcher()
        for name, value in self.environment().items():
            granted = name in allowed or (network and name.upper().endswith(_PROXIES))
            # A password may be the project's name, and so stand in PATH.
            if granted or not (looks_secret(name, value) or (not value.startswith("/") and matcher.spans(value))):
                kept[name] = value
            elif any(word in name.upper() for word in _NEEDED) and ("://" in value or name.startswith("GIT_")):
                kept[name] = value = re.sub(USERINFO, "", value)
                for secret in secrets_in(name, value):
                    kept[name] = kept[name].replace(secret.value, "")
        return kept

    def _matcher(self) -> Matcher:
        return sources_of(self.workspace).matcher(self.keys)
