"""The system and the user's toolchains: all that a command reads beyond its project and the `read` right."""

import os
import re
from contextlib import suppress
from glob import glob
from pathlib import Path

from ethos.files import entries
from ethos.sandbox.paths import real, small_text, user_home, within
from ethos.sandbox.sight import Sight, trail

_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys", "/etc/resolv.conf"),
    *("/nix", "/gnu", "/snap", "/run/current-system", "/home/linuxbrew/.linuxbrew", "/var/cache/fontconfig"),
    *(f"/var/lib/{name}" for name in ("dpkg", "apt", "rpm", "pacman", "alternatives", "ca-certificates", "texmf")),
    # Not all of /System on macOS: the user's files are mounted below it too.
    *("/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot", "/Library", "/Applications", "/var/select"),
    *("/var/db/timezone", "/var/db/dyld", "/var/db/xcode_select_link", "/var/db/mds"),
)
# Parts of the system where people also keep projects. One that holds the workspace holds its siblings.
_PROJECT_FOLDERS = ("/opt", "/usr/src", "/usr/local/src", "/usr/local/www", "/usr/share/nginx")
# What shims and launchers reach for without a link that says so.
_IN_HOME = (
    *(".pyenv", ".python-version", ".local/lib", ".local/pipx/venvs", ".local/pipx/shared", ".conda/envs"),
    *(f".local/share/{name}" for name in ("uv/python", "uv/tools", "pipx/venvs", "pipx/shared", "mise", "fnm")),
    *(".nvm", ".volta", ".nvmrc", ".rustup", ".sdkman/candidates", ".jdks", ".gradle/jdks", ".rbenv"),
    *(".asdf", ".tool-versions", ".config/mise/config.toml", ".local/state/mise"),
)
# Variables that name a toolchain, its libraries or its certificates.
VARIABLES = (
    *("PATH", "VIRTUAL_ENV", "CONDA_PREFIX", "PYENV_ROOT", "UV_PYTHON_INSTALL_DIR", "PYTHONPATH", "PYTHONHOME"),
    *("NVM_DIR", "VOLTA_HOME", "NODE_PATH", "RUSTUP_HOME", "GOROOT", "ASDF_DIR", "ASDF_DATA_DIR", "MISE_DATA_DIR"),
    *("JAVA_HOME", "JDK_HOME", "MAVEN_HOME", "M2_HOME", "GRADLE_HOME", "ANDROID_HOME", "CLASSPATH", "DOTNET_ROOT"),
    *("GEM_HOME", "LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH", "PKG_CONFIG_PATH", "PIP_FIND_LINKS", "PIP_CONSTRAINT"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NIX_SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT"),
    *("NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "AWS_CA_BUNDLE"),
)
_PROGRAM_FOLDERS = ("bin", "sbin", "shims", "condabin", ".bin")
_CODE = ("lib", "libexec", "share", "src", "dist", "node_modules", "package.json")


def open_system(sight: Sight) -> None:
    holes = [user_home(), *(path for path in map(Path, _PROJECT_FOLDERS) if within(sight.own[0], [path]))]
    for name in _SYSTEM:
        if os.path.exists(name):
            target, links = trail(Path(name))
            sight.links |= links
            _open_around(sight, target, [hole for hole in holes if hole != Path("/")])
    sight.watch(Path("/etc/resolv.conf"))


def open_toolchains(sight: Sight) -> None:
    system, home = tuple(f"{path}/" for path in sight.paths), user_home()
    for name in _IN_HOME:
        sight.open(home / name)
    for name in VARIABLES:
        for path in map(Path, filter(None, dict.fromkeys(os.environ.get(name, "").split(os.pathsep)))):
            if (folder := sight.open(path)) and name == "PATH":
                _open_prefix(sight, folder)
                _open_programs(sight, folder, system)
    for venv in {".venv", "venv", os.environ.get("VIRTUAL_ENV") or "venv"}:
        _open_base_python(sight, sight.own[0] / venv)


def _open_around(sight: Sight, path: Path, holes: list[Path]) -> None:
    if not any(within(hole, [path]) for hole in holes):
        sight.paths.add(path)
    elif path not in holes:
        for entry in entries(path):
            if entry.is_symlink():
                sight.links[Path(entry)] = os.readlink(entry)
            else:
                _open_around(sight, Path(entry), holes)


def _open_programs(sight: Sight, folder: Path, system: tuple[str, ...]) -> None:
    """What the folder's links lead to, and the interpreters of its scripts."""
    in_system = f"{folder}/".startswith(system)
    for entry in entries(folder):
        with suppress(OSError):
            if in_system:
                # These are many, so most are ruled out by their text alone.
                text = os.readlink(entry) if entry.is_symlink() else ""
                if "/" not in text or os.path.realpath(entry).startswith(system):
                    continue
            if entry.is_file() and os.access(entry, os.X_OK):
                if entry.is_symlink() and not _open_program(sight, Path(entry)):
                    continue
                with open(entry, "rb") as file:
                    script = re.match(rb"#! ?(/[^\s\0]+)", file.read(256))
                if script and not (interpreter := os.fsdecode(script[1])).startswith(("/bin/", "/usr/bin/")):
                    _open_program(sight, Path(interpreter))


def _open_program(sight: Sight, path: Path) -> bool:
    if not (target := sight.open(path)):
        return False
    _open_prefix(sight, real(path.parent))  # A venv's Python is a link out of the venv.
    prefix = target.parent.parent
    if os.path.lexists(prefix / ".git") and "/." not in str(prefix).removeprefix(str(user_home())):
        # A script in one of the user's projects. Tools that install by cloning go to a hidden folder.
        for name in (target.parent.name, *_CODE) if target.parent.name in _PROGRAM_FOLDERS else ():
            sight.open(prefix / name)
    else:
        _open_prefix(sight, target.parent)
    if packages := [parent for parent in target.parents if parent.name == "node_modules"]:
        sight.open(packages[-1])
    return True


def _open_prefix(sight: Sight, folder: Path) -> None:
    if folder.name in _PROGRAM_FOLDERS and folder.parent not in sight.paths and sight.open(folder.parent):
        _open_base_python(sight, folder.parent)


def _open_base_python(sight: Sight, venv: Path) -> None:
    """A command can write a venv, so this opens only the program and libraries of what is a Python in truth."""
    if not (sight.watch(venv / "pyvenv.cfg") and small_text(venv / "pyvenv.cfg")):
        return
    program, links = trail(venv / "bin/python")
    prefix = program.parent.parent
    if re.fullmatch(r"(python|pypy)[\d.]*t?", program.name) and glob("lib*/*/os.py", root_dir=prefix):
        for path in (program, prefix / "lib", prefix / "lib64", prefix / "include"):
            sight.open(path)
        sight.links |= links
