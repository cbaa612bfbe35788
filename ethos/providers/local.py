"""`local/` models: finding or fetching a GGUF file, and running llama.cpp's server on it."""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ethos.errors import UsageError
from ethos.masking import Mask
from ethos.patterns import pattern
from ethos.providers.failures import complaint
from ethos.providers.models import LOCAL_DEFAULT
from ethos.providers.request import Model, ModelError

DEFAULT_QUANT = "Q4_K_M"
DEFAULT_WINDOW = 32_768  # The whole window of a current model would take more memory than its weights.

_SHARD = pattern(r"-\d{5}-of-(\d{5})(?=\.gguf$)")


def needs_download(model: Model) -> str | None:
    """What `download` would fetch, in words for a question. None if there is nothing to fetch."""
    if model.provider != "local" or _is_file(model) or _cached(model):
        return None
    repository, quant = _hub_name(model)
    size = ", 2.7 GB" if model.id == LOCAL_DEFAULT else ""
    return f"{repository} ({quant or DEFAULT_QUANT}{size}) from the Hugging Face hub"


def hub() -> Any:
    """The Hugging Face hub's client."""
    import huggingface_hub.constants  # noqa: PLC0415 - An optional extra.

    # A huge number in this variable is meant as "no limit", but overflows when the HTTP library connects.
    constants = huggingface_hub.constants
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 24 * 3600)
    return huggingface_hub


def download(model: Model, on_progress: Callable[[str], object]) -> None:
    """Fetch the model into the hub's usual cache."""
    if not needs_download(model):
        return
    from tqdm import tqdm  # noqa: PLC0415 - It comes with the hub's client.

    class Bar(tqdm):  # type: ignore[misc,type-arg,unused-ignore]
        def display(self, *_: object, **__: object) -> None:
            on_progress(str(self))

    repository, quant = _hub_name(model)
    try:
        names = hub().list_repo_files(repository)
        for name in (chosen := _choose(names, quant)):
            hub().hf_hub_download(repository, name, tqdm_class=Bar)
    except Exception as error:  # The hub's client lets the errors of its HTTP and storage libraries through.
        cause = complaint(str(error), Mask()).rstrip(".")
        raise ModelError(
            f"Could not download {repository}: {cause}. Check the name, the network and "
            "the disk, and try again (a gated model needs HF_TOKEN). "
            "Or get a GGUF file another way and use --model local/PATH.gguf."
        ) from None
    if not chosen:
        offered = complaint(", ".join(name for name in names if name.endswith(".gguf")), Mask()) or "none"
        raise UsageError(
            f"{repository} has no {quant or DEFAULT_QUANT} file. Its GGUF files: {offered}. "
            "Write local/OWNER/REPO:QUANT."
        )


def _is_file(model: Model) -> bool:
    return model.name.lower().endswith(".gguf")


def _require_extra() -> None:
    if not (find_spec("xllamacpp") and find_spec("huggingface_hub")):
        raise ModelError("Local models need the local extra. Install it with: pip install 'ethos-agent[local]'")


def _hub_name(model: Model) -> tuple[str, str]:
    repository, _, quant = model.name.partition(":")
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", repository):
        raise UsageError(f"{model.id} is neither local/PATH.gguf nor local/OWNER/REPO[:QUANT].")
    return repository, quant


def _choose(names: Iterable[str], quant: str) -> list[str]:
    """The file of that quantisation, or all of its shards. A repository's only model needs no naming."""
    groups: dict[str, list[str]] = {}
    for name in sorted(names):
        if name.endswith(".gguf") and "mmproj" not in name.lower():
            groups.setdefault(_SHARD.sub("", name), []).append(name)
    wanted = re.compile(rf"(^|[-_./]){re.escape(quant or DEFAULT_QUANT)}[-./]", re.IGNORECASE)
    matches = [name for name in groups if wanted.search(name) or (not quant and len(groups) == 1)]
    files = groups[min(matches, key=len)] if matches else []
    shard = _SHARD.search(files[0]) if files else None
    return [] if shard and int(shard[1]) != len(files) else files


def _cached(model: Model) -> Path | None:
    repository, quant = _hub_name(model)
    _require_extra()
    from huggingface_hub import constants  # noqa: PLC0415

    for snapshot in Path(constants.HF_HUB_CACHE, f"models--{repository.replace('/', '--')}").glob("snapshots/*"):
        names = (str(path.relative_to(snapshot)) for path in snapshot.rglob("*.gguf") if path.is_file())
        if chosen := _choose(names, quant):
            return snapshot / chosen[0]
    return None


def _weights(model: Model, workspace: Path) -> Path:
    path = workspace / os.path.expanduser(model.name) if _is_file(model) else _cached(model)
    if path is None:
        raise ModelError(f"{model.id} is not downloaded yet. To be asked for it, run: ethos --model {model.id}")
    if not os.path.isfile(path):
        raise ModelError(f"There is no file {path}. An absolute path has two slashes: local//path/to/model.gguf.")
    return path


class LocalServer:
    """llama.cpp in a child process, so that its logs, its signal handlers and its crashes stay out of the chat."""

    def __init__(self, model: Model, workspace: Path) -> None:
        self._path = _weights(model, workspace)
        _require_extra()
        self.key = os.urandom(24).hex()
        self._address = ""
        self._starting = threading.Lock()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - It lives as long as the server.
        self._process = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("llama_server.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            bufsize=0,
            start_new_session=True,  # Ctrl-C is for the turn, not for the server.
        )
        orders = {"path": str(self._path), "key": self.key, "window": model.context_window or DEFAULT_WINDOW}
        assert self._process.stdin
        with suppress(BrokenPipeError):  # It died at once, and `address` will say why.
            self._process.stdin.write(json.dumps(orders).encode() + b"\n")

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def address(self) -> str:
        """The base URL. It blocks until the model is loaded."""
        assert self._process.stdout
        with self._starting:
            self._address = self._address or self._process.stdout.readline().decode().strip()
            if self._address:
                return f"{self._address}/v1"
            self._process.wait()
            self._log.seek(0)
            lines = self._log.read().decode(errors="replace").strip().splitlines() or ["it stopped without a word"]
            said = next((line for line in lines if re.search("error|invalid|failed", line, re.IGNORECASE)), lines[-1])
            raise ModelError(
                f"llama.cpp could not load {self._path}: {complaint(said, Mask((self.key,)))}. "
                "Check that it is a whole GGUF file, and that it fits in memory."
            )

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        with self._starting:
            for file in (self._process.stdin, self._process.stdout, self._log):
                assert file
                file.close()
