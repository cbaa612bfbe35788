"""Installing the peers by name, each apart from the others. Delete build/peers to get their newest versions."""

import json
import os
import shutil
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

BUILD = Path(__file__).parent.parent / "build"
PEERS = BUILD / "peers"
PI = "@earendil-works/pi-coding-agent"
OLDEST_NODE = 26


class Unavailable(Exception):
    """A peer cannot be installed here. The message says why."""


def install(name: str) -> tuple[list[str], str]:
    """The peer's command and version."""
    if name == "pi":
        return _install_pi()
    return _install_crush() if name == "crush" else _install_from_pypi(name)


def _install_from_pypi(name: str) -> tuple[list[str], str]:
    folder = PEERS / name
    command = folder / "bin" / name
    if not command.exists():
        _run(sys.executable, "-m", "venv", "--clear", folder)
        _run(folder / "bin/python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", name)
    installed = distributions(name=name, path=[str(path) for path in folder.glob("lib/*/site-packages")])
    return [str(command)], next(iter(installed)).version


def _install_pi() -> tuple[list[str], str]:
    node, folder = _node(), PEERS / PI.removeprefix("@").replace("/", "-")  # Another package's `pi` is not this one.
    command = folder / "node_modules/.bin/pi"
    if not command.exists():
        _run("npm", "install", "--silent", "--prefix", folder, PI, first_on_path=node.parent)
    version = json.loads((folder / "node_modules" / PI / "package.json").read_text())["version"]
    return [str(node), str(command)], f"{version} on Node {_version(node)}"


def _install_crush() -> tuple[list[str], str]:
    command = PEERS / "crush/bin/crush"
    if not command.exists():
        _from_conda_forge("crush", "crush")
    return [str(command)], _version(command)


def _node() -> Path:
    own = PEERS / "node/bin/node"
    for node in (own, Path((shutil.which("npm") and shutil.which("node")) or own)):
        if node.exists() and int(_version(node).partition(".")[0]) >= OLDEST_NODE:
            return node
    _from_conda_forge("node", f"nodejs>={OLDEST_NODE}")
    return own


def _from_conda_forge(folder: str, package: str) -> None:
    if not shutil.which("micromamba"):
        raise Unavailable(f"no micromamba to install {package}")
    channel = ("--override-channels", "-c", "conda-forge")
    _run("micromamba", "create", "--yes", "--quiet", "--prefix", PEERS / folder, *channel, package)


def _version(command: Path) -> str:
    return subprocess.check_output([command, "--version"], text=True).split()[-1].removeprefix("v")


def _run(*command: str | Path, first_on_path: Path | None = None) -> None:
    print(*command, file=sys.stderr)
    path = os.pathsep.join(str(folder) for folder in (first_on_path, os.environ["PATH"]) if folder)
    try:
        subprocess.run(command, check=True, stdout=sys.stderr, env={**os.environ, "PATH": path})
    except (OSError, subprocess.CalledProcessError) as error:
        raise Unavailable(f"{Path(command[0]).name} could not install it") from error
