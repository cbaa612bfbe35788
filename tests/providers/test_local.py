"""`local/` models, as far as that goes without real weights."""

import asyncio
import subprocess
import sys
from pathlib import Path

import pytest

from ethos.errors import UsageError
from ethos.history.messages import User
from ethos.library.settings import Settings
from ethos.providers import local
from ethos.providers.client import Clients
from ethos.providers.models import LOCAL_DEFAULT, resolve
from ethos.providers.request import ModelError, Request
from tests.server import Server

pytest.importorskip("xllamacpp")


@pytest.fixture(autouse=True)
def snapshot(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    folder = tmp_path / "hub/models--owner--repo/snapshots/abc"
    folder.mkdir(parents=True)
    return folder


def model(reference):
    return resolve(reference, Settings(), None)


def ask(reference):
    async def run():
        clients, request = Clients(Settings, Path.cwd()), Request(model(reference), "", [User("Hi")])
        try:
            await clients.warm(request)  # Which never raises.
            await clients.complete(request, print, print)
        finally:
            await clients.aclose()

    asyncio.run(run())


def test_only_what_is_not_wholly_on_disk_needs_a_download(snapshot):
    assert "2.7 GB" in local.needs_download(model(LOCAL_DEFAULT))
    assert local.needs_download(model("local/a.gguf")) is local.needs_download(model("ollama/m")) is None
    for name in ("m-Q4_K_M.gguf", "m-BF16.gguf", "mmproj-F16.gguf", "m-Q8_0-00001-of-00002.gguf"):
        (snapshot / name).touch()
    quants = {"": False, ":q4_k_m": False, ":Q4_K": True, ":F16": True, ":Q8_0": True}
    assert {quant: bool(local.needs_download(model(f"local/owner/repo{quant}"))) for quant in quants} == quants
    (snapshot / "m-Q8_0-00002-of-00002.gguf").touch()
    assert local.needs_download(model("local/owner/repo:Q8_0")) is None


def test_a_name_that_is_neither_file_nor_repository_is_refused():
    with pytest.raises(UsageError, match="OWNER/REPO"):
        local.needs_download(model("local/../../etc"))


def test_a_request_never_downloads():
    with pytest.raises(ModelError, match="not downloaded yet"):
        ask("local/owner/repo")


def test_a_missing_or_broken_file_is_explained_and_llama_cpp_stays_quiet(places, capfd):
    with pytest.raises(ModelError, match="no file"):
        ask("local/a.gguf")
    (places.workspace / "a.gguf").write_text("not a model")
    with pytest.raises(ModelError, match=r"could not load .*a\.gguf"):
        ask("local/a.gguf")
    assert capfd.readouterr() == ("", "")


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with pytest.raises(ModelError, match=r"ethos-agent\[local\]"):
        local.needs_download(model(LOCAL_DEFAULT))


def test_a_failed_download_says_what_to_do_next(tmp_path):
    code = "from ethos.providers import local; local.download(local.Model('local', 'owner/repo', 'chat'), print)"
    with Server() as hub:
        environment = {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path / "empty")}
        done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert any("owner/repo" in path for path in hub.lookups)
    assert "ModelError: Could not download owner/repo" in done.stderr and "local/PATH.gguf" in done.stderr


@pytest.mark.parametrize(("given", "used"), [("30", 30), ("1500000000", 24 * 3600)])
def test_the_hub_gets_no_timeout_that_would_overflow(given, used):
    code = "from ethos.providers.local import hub; print(hub().constants.HF_HUB_ETAG_TIMEOUT)"
    assert int(subprocess.check_output([sys.executable, "-c", code], env={"HF_HUB_ETAG_TIMEOUT": given})) == used
