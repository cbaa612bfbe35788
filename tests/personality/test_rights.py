import random

from ethos.personality.model import BUILTIN_TOOLS, Mode
from ethos.personality.rights import both, excess, grant, narrow

EVERYTHING = grant(Mode(tools=("*",)), BUILTIN_TOOLS)


def test_what_a_toolset_leaves_out_is_not_given():
    rights = grant(Mode(), BUILTIN_TOOLS)
    assert (rights.tools, rights.write, rights.network, rights.sandbox, rights.spawn) == ((), False, False, True, None)


def test_writing_follows_the_editing_tools_unless_it_is_stated():
    assert grant(Mode(tools=("edit_file",)), BUILTIN_TOOLS).write is True
    assert grant(Mode(tools=("run_shell",)), BUILTIN_TOOLS).write is False
    assert grant(Mode(tools=("run_shell",), write=True), BUILTIN_TOOLS).write is True
    assert narrow(EVERYTHING, Mode(disable=("write_file", "edit_file"))).write is False
    assert narrow(EVERYTHING, Mode(tools=("run_shell",), write=True)).write is True


def test_globs_of_every_level_must_all_match():
    docs = narrow(EVERYTHING, Mode(write=("docs/**",)))
    assert narrow(docs, Mode(write=("**/*.md",))).write == (("docs/**",), ("**/*.md",))
    assert narrow(docs, Mode(write=True)).write == (("docs/**",),)
    assert excess(docs, Mode(write=True)) == {"write": "write"}


def test_excess_names_each_field():
    rights = grant(Mode(tools=("grep",), spawn=("a",)), BUILTIN_TOOLS)
    level = Mode(tools=("grep", "find", "web_*"), write=True, network=True, sandbox=False, spawn=("a", "b"))
    assert list(excess(rights, level)) == ["tools", "write", "network", "sandbox", "spawn"]
    assert excess(rights, level)["tools"] == "find"


def test_no_level_ever_gives_more():
    chance = random.Random(3)

    def level():
        def some(names):
            return tuple(chance.sample(names, chance.randint(0, 3)))

        tools = [*BUILTIN_TOOLS, "*", "*_file"]
        return Mode(
            tools=chance.choice([None, ("*",), some(tools)]),
            disable=some(tools),
            ask=some(tools),
            write=chance.choice([None, True, False, ("a/*",), ("b/*",)]),
            network=chance.choice([None, True, False]),
            sandbox=chance.choice([None, True, False]),
            spawn=chance.choice([None, some("abc")]),
        )

    for _ in range(500):
        before = narrow(grant(level(), BUILTIN_TOOLS), level())
        after = narrow(before, level())
        assert set(after.tools) <= set(before.tools)
        assert all(after.asks(tool) for tool in after.tools if before.asks(tool))
        assert both(before.write, after.write) == after.write
        assert after.network <= before.network
        assert after.sandbox >= before.sandbox
        assert before.spawn is None or set(after.spawn) <= set(before.spawn)
