import pytest

from tests.tools.caller import Caller


@pytest.fixture
def agent(ethos):
    return Caller(ethos)


@pytest.fixture
def file(places):
    return places.workspace / "a.txt"
