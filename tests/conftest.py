"""Every test gets a home, a workspace and an environment of its own, with no way to a real provider."""

import os
import sys

import pytest

from ethos.places import Places
from ethos.providers.presets import PRESETS
from ethos.sandbox import backend
from tests.harness import Ethos
from tests.server import Server

PROVIDER_PREFIXES = (*(f"{name.upper()}_" for name in PRESETS if name != "local"), "GOOGLE_", "ETHOS_", "XDG_")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_a_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_a_skip_in_ci((yield))


def fail_a_skip_in_ci(report):
    """CI has all that the tests need, so a skip there is a check, such as of a sandbox, that was lost unnoticed."""
    if report.skipped and os.environ.get("CI") == "true" and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"Nothing may skip in CI. {report.longrepr[2]}"
    return report


@pytest.fixture(autouse=True)
def places(tmp_path, monkeypatch):
    root = tmp_path.resolve()
    user, workspace = root / "user", root / "work"
    user.mkdir()
    workspace.mkdir()
    for name in list(os.environ):
        if name.startswith(PROVIDER_PREFIXES) or name.lower().endswith("_proxy") or name in ("EDITOR", "VISUAL"):
            monkeypatch.delenv(name)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("LMSTUDIO_BASE_URL", "none")  # Or a first run would look for one on this machine.
    monkeypatch.setenv("HOME", str(user))
    monkeypatch.chdir(workspace)
    return Places(user / ".ethos", workspace)


@pytest.fixture(params=["seatbelt"] if sys.platform == "darwin" else ["bubblewrap", "landlock"])
def sandbox(request, monkeypatch, places):
    monkeypatch.setenv("ETHOS_SANDBOX", request.param)
    if not backend(places.workspace):
        pytest.skip(f"{request.param} does not work here")


@pytest.fixture
def ethos(places):
    """A home that is set up for a strict server. Any request that the server had to refuse fails the test."""
    with Server() as server, Ethos(places, server) as ethos:
        yield ethos
    assert not server.rejected
