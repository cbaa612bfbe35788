from ethos.personality.tool_names import IMPORTED_SPELLINGS, ToolNames


def test_an_alias_that_files_may_use_means_the_same_in_an_import():
    for name, tool in {"bash": "run_shell", "patchfile": "edit_file", "readfile": "read_file"}.items():
        assert ToolNames().resolve(name) == IMPORTED_SPELLINGS[name] == tool


def test_another_agents_word_gives_a_tool_only_in_an_import():
    for name, tool in {"task": "spawn", "fetch": "web_fetch", "applypatch": "edit_file"}.items():
        assert (ToolNames().resolve(name), IMPORTED_SPELLINGS[name]) == (None, tool)
