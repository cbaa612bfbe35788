"""The display name, the author and the version."""

import json

import pytest

from ethos.errors import FileError, UsageError


def named(ethos, id, name, more=""):
    ethos.personality(id, "[read_file]", modes="Dig:\nRest:\n")
    ethos.write(f"personalities/{id}/config.yaml", f"name: {name}\n{more}")


def test_the_name_is_shown_and_switches(ethos):
    named(ethos, "moss", "Head Gardener")
    assert "Now moss/Rest · Head Gardener · " in ethos.chat("/personality head  gardener/rest", "Hi")
    assert "I am the moss." in ethos.server.requests[0].system
    assert ethos.session("Head Gardener").role.label == "moss/Dig"


def test_a_name_may_hold_a_slash(ethos):
    named(ethos, "moss", "Fruit/Veg Grower")
    assert ethos.session("Fruit/Veg Grower").role.label == "moss/Dig"
    assert ethos.session("Fruit/Veg Grower/Rest").role.label == "moss/Rest"


def test_an_id_wins_even_when_it_is_broken(ethos):
    named(ethos, "moss", "Fern")
    ethos.personality("fern", config="memoryScope: secret")
    with pytest.raises(FileError, match="memoryScope"):
        ethos.session().switch("Fern")


def test_a_name_that_two_share_needs_an_id(ethos):
    named(ethos, "moss", "Head Gardener")
    named(ethos, "fern", "Head Gardener")
    with pytest.raises(UsageError, match="Use an id: fern, moss"):
        ethos.session().switch("Head Gardener")


def test_show_gives_the_author_and_the_version(ethos):
    named(ethos, "moss", "Moss", "author: Ada Green\nversion: 1.10")
    assert "Author: Ada Green\nVersion: 1.10\n" in ethos.run("personality", "show", "moss").stdout
    data = json.loads(ethos.run("personality", "show", "moss", "--json").stdout)
    assert (data["author"], data["version"]) == ("Ada Green", "1.10")
