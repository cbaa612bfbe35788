import pytest

from ethos.library.library import Library


@pytest.fixture
def library(places):
    return Library(places)
