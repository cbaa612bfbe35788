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
PI = "@mariozechner/pi-coding-agent"
OLDEST_NODE = 20


def install(name: str) -> tuple[list[str], str] | None:
    """The peer's command and version, or None if there is nothing here to run it with."""
    return _install_pi() if name == "pi" else _install_from_pypi(name)


def _install_from_pypi(name: str) -> tuple[list[str], str]:
    folder = PEERS / name
    command = folder / "bin" / name
    if not command.exists():
        _run(sys.executable, "-m", "venv", "--clear", folder)
        _run(folder / "bin/python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", name)
    installed = distributions(name=name, path=[str(path) for path in folder.glob("lib/*/site-packages")])
    return [str(command)], next(iter(installed)).version


def _install_pi() -> tuple[list[str], str] | None:
    if not (node := _node()):
        return None
    folder = PEERS / "pi"
    command = folder / "node_modules/.bin/pi"
    if not command.exists():
        _run("npm", "install", "--silent", "--prefix", folder, PI, first_on_path=node.parent)
    version = json.loads((folder / "node_modules" / PI / "package.json").read_text())["version"]
    return [str(node), str(command)], f"{version} on Node {_node_version(node)}"


def _node() -> Path | None:
    found, own = shutil.which("node"), PEERS / "node/bin/node"
    if found and shutil.which("npm") and int(_node_version(Path(found)).partition(".")[0]) >= OLDEST_NODE:
        return Path(found)
    if not own.exists() and shutil.which("micromamba"):
        _run("micromamba", "create", "--yes", "--quiet", "--prefix", PEERS / "node", "-c", "conda-forge", "nodejs")
    return own if own.exists() else None


def _node_version(node: Path) -> str:
    return subprocess.check_output([node, "--version"], text=True).strip().removeprefix("v")


def _run(*command: str | Path, first_on_path: Path | None = None) -> None:
    print(*command, file=sys.stderr)
    path = os.pathsep.join(str(folder) for folder in (first_on_path, os.environ["PATH"]) if folder)
    subprocess.run(command, check=True, stdout=sys.stderr, env={**os.environ, "PATH": path})
