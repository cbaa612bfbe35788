"""`ethos personality new ID "a description"`."""

import json

import pytest

from ethos.library.library import Library

DRAFT = {"name": "Chef", "description": "Plans meals", "identity": "I taste first.", "tools": ["read"], "private": True}
NEW = ("personality", "new", "chef", "a cook who reads my recipes")


def drafts(ethos, *changes):
    ethos.server.script(*(json.dumps(DRAFT | change) for change in changes))


def chef(ethos):
    return Library(ethos.places).personalities.get("chef")


@pytest.mark.parametrize("answer", ["y", "n"])
def test_the_draft_and_its_rights_are_shown_before_the_question(ethos, answer):
    drafts(ethos, {})
    terminal = ethos.terminal(*NEW, ready="Create chef?")
    assert all(text in terminal.text for text in ("I taste first.", "read files in the workspace", "read-only"))
    assert "Drafting" not in terminal.text
    terminal.enter(answer)
    assert terminal.exit_code() == (answer == "n")
    assert (ethos.home / "personalities/chef").exists() == (answer == "y")


@pytest.mark.parametrize("model", ["chat/m", "responses/m", "anthropic/m"])
def test_the_models_words_set_no_key_and_its_tools_are_checked(ethos, model):
    words = {"name": '"Chef" # one\nmodel: far/big', "description": "| a: b\nmemoryScope: global"}
    drafts(ethos, {"tools": ["*"]}, {"tools": ["read_file]\nsandbox: false"]}, words)
    done = ethos.run(*NEW, "--yes", "--model", model)
    assert done.returncode == 0 and "'*' is not one of the tools" in done.stdout
    made = chef(ethos)
    assert (made.name, made.description) == tuple(text.replace("\n", " ") for text in words.values())
    assert (made.model, made.memory_scope, made.toolset.tools) == ("", "per-personality", ("read_file",))


def test_nothing_is_created_unasked_and_a_taken_id_costs_nothing(ethos):
    assert ethos.run("personality", "new", "coach", "a coach").returncode == 2 and not ethos.server.requests
    drafts(ethos, {})
    assert "--yes answers" in (unasked := ethos.run(*NEW)).stderr and unasked.returncode == 1
    assert "no usable draft" in ethos.run(*NEW, "--yes").stderr
    assert not (ethos.home / "personalities/chef").exists()
    assert ethos.run(*NEW[:3]).returncode == 0 and len(ethos.server.requests) == 4 and chef(ethos).name == "Chef"
