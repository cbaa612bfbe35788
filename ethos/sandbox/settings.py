"""The user's settings for git and the package managers. A file with a token is hidden, and a copy stands in for it."""

import os
import re
from pathlib import Path

from msgspec import Struct

from ethos.sandbox.paths import in_home, real, small_text, within
from ethos.sandbox.scratch import Scratch
from ethos.sandbox.scrubbing import scrub
from ethos.sandbox.sight import Sight, trail


class _File(Struct, frozen=True):
    name: str  # In the home, and in the scratch folder.
    variable: str = ""  # Tells the tool to read another file.
    also_above: bool = False  # The tool looks above the workspace too, and would apply a copy a second time.


_XDG_GIT, _GIT = _File(".config/git/config"), _File(".gitconfig", "GIT_CONFIG_GLOBAL")
_FILES = (
    *(_XDG_GIT, _GIT, _File(".config/git/ignore"), _File(".config/git/attributes")),
    *(_File(".npmrc", "NPM_CONFIG_USERCONFIG"), _File(".yarnrc"), _File(".yarnrc.yml"), _File(".config/pnpm/rc")),
    *(_File(".pip/pip.conf", "PIP_CONFIG_FILE"), _File("Library/Application Support/pip/pip.conf", "PIP_CONFIG_FILE")),
    *(_File(".config/pip/pip.conf"), _File(".config/uv/uv.toml"), _File(".config/pypoetry/config.toml")),
    *(_File(".condarc", "CONDARC"), _File(".config/go/env", "GOENV"), _File(".config/ruff/ruff.toml")),
    *(_File(".cargo/config.toml", also_above=True), _File(".cargo/config", also_above=True)),
    *(_File(".m2/settings.xml"), _File(".m2/toolchains.xml")),
    *(_File(".gradle/gradle.properties"), _File(".gradle/init.gradle")),
)
VARIABLES = tuple(file.variable for file in _FILES if file.variable)
# Settings whose value is a path that the tool goes on to read.
_PATH = r"""[ \t]*=[ \t]*["']?([^"'\r\n#;]*[^"'\s#;])["']?"""
_NAMES = r"excludesfile|attributesfile|hookspath|template(?:dir)?|(?:ssl)?cainfo|cafile|cert|find-links|constraint"
_NAMED = rf"(?im)^[ \t]*(?:{_NAMES}){_PATH}"
_INCLUDE = rf"(?im)^[ \t]*path{_PATH}"
_DEEPEST_INCLUDE = 10  # As in git.


def settings_files() -> list[Path]:
    return [in_home(file.name) for file in _FILES]


def holds_login(path: Path) -> bool:
    text = small_text(path)
    return scrub(text, git=path in (in_home(_GIT.name), in_home(_XDG_GIT.name))) != text


class Settings:
    """Opens the files that hold no secret, and copies all of them to the scratch folder."""

    def __init__(self, sight: Sight, scratch: Scratch, hidden: tuple[Path, ...], variables: tuple[str, ...]) -> None:
        self.copies: dict[Path, Path] = {}  # By the real path of a file that commands must not read: its stand-in.
        self.environment: dict[str, str] = {}
        self._sight, self._scratch, self._hidden, self._variables = sight, scratch, hidden, variables
        for file in _FILES:
            chosen = os.environ.get(file.variable) or os.environ.get(file.variable.lower())
            source = Path(chosen) if chosen else in_home(file.name)
            text, differs = self._read(source, file.name, _DEEPEST_INCLUDE * (file in (_GIT, _XDG_GIT)))
            if file is _GIT and not chosen and (scratch.root / _XDG_GIT.name).exists():
                text = f'[include]\npath = "{scratch.root / _XDG_GIT.name}"\n{text}'  # The variable replaces both.
            twice = file.also_above and not differs and within(sight.own[0], [real(source.parent.parent)])
            scratch.write(file.name, "" if twice else text)
            if differs and file.variable:
                self.environment[file.variable] = str(scratch.root / file.name)
            elif differs and file.name.startswith(".config/"):
                self.environment["XDG_CONFIG_HOME"] = str(scratch.root / ".config")

    def _read(self, source: Path, name: str, includes: int) -> tuple[str, bool]:
        """The text for the copy, and whether the tool needs that in place of the original."""
        if not (source.is_absolute() and self._sight.watch(source)):
            return "", False
        target, links = trail(source)
        writable = any(within(step, self._sight.own) for step in (target, *links))
        # Of the hidden files, only .npmrc is a settings file too.
        hidden = [path for path in self._hidden if name != ".npmrc" or path != real(in_home(name))]
        if within(target, hidden) or (writable and not within(target, self._sight.own)):
            return "", False
        original = small_text(target) + "\n"
        text = scrub(original, self._variables, git=name.startswith((_GIT.name, _XDG_GIT.name)))
        if writable:
            # It is as readable as the rest of the workspace, where git would commit a stand-in. It names nothing.
            return text, target in self._hidden
        differs = text != original or target in self._hidden
        if differs:
            self._sight.links |= links
            # Not the copy that the tool is sent to, which a command may be able to swap for a link.
            self.copies[target] = self._scratch.write(f"stand-ins/{len(self.copies)}", text or "\n")
        else:
            self._sight.open(source)
        for path in re.findall(_NAMED, text):
            self._sight.open(Path(os.path.expanduser(path)))
        for index, found in reversed(list(enumerate(re.finditer(_INCLUDE, text) if includes else ()))):
            included, copy = source.parent / os.path.expanduser(found[1]), f"{name}.{index}"
            inner, changed = self._read(included, copy, includes - 1)
            path = self._scratch.write(copy, inner or "\n") if changed else included
            text, differs = f'{text[: found.start()]}path = "{path}"{text[found.end() :]}', differs or changed
        return text, differs
