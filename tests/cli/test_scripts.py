"""`--schema`, `--max-steps` and `--no-save`, on `ethos run` and in the API."""

import asyncio
import json
import re
from pathlib import Path

import pytest

from ethos import Agent, LimitError
from tests.server import call, fail, say

COUNT = {"type": "object", "properties": {"n": {"type": "number"}}, "required": ["n"]}
READ = say(calls=[call("read_file", path="a.txt")])


def run_with(ethos, schema, *flags):
    return ethos.run("run", "--schema", str(ethos.file("s.json", json.dumps(schema))), *flags, "Count.")


def kept(text):
    return Path(re.search(r"are in (\S+) for", text)[1])


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic"])
def test_tools_work_first_and_the_schema_is_sent_with_the_correction(ethos, api):
    ethos.file("a.txt", "3")
    ethos.server.script(READ, '{"n": "three"}', '{"n": 3}')
    done = run_with(ethos, COUNT, "--model", f"{api}/m")
    assert (done.returncode, done.stdout) == (0, '{"n": 3}\n')
    bodies = [json.dumps(request.body) for request in ethos.server.requests]
    assert ["json_schema" in body for body in bodies] == [False, False, True] and "not of type" in bodies[2]


@pytest.mark.parametrize("reply", ['```json\n{"n": 3}\n```', 'Here: {"n": 3}. Enjoy.'])
def test_what_surrounds_the_json_is_dropped(ethos, reply):
    ethos.server.script(reply)
    assert run_with(ethos, COUNT).stdout == '{"n": 3}\n'


def test_after_a_few_tries_it_fails_and_prints_nothing(ethos):
    ethos.server.script('{"n": NaN}', '{"n": 1e999}', '{"x": oops, "y": {"n": 1}}', "No.")
    done = run_with(ethos, COUNT)
    assert (done.returncode, done.stdout) == (1, "") and "4 tries" in done.stderr


def test_a_server_that_refuses_the_schema_is_asked_without_it(ethos):
    ethos.personality("plain")
    ethos.server.script(fail(400, "response_format is not supported"), '{"n": 3}')
    assert run_with(ethos, COUNT, "-p", "plain").stdout == '{"n": 3}\n'
    assert ["response_format" in request.body for request in ethos.server.requests] == [True, False]


def test_a_terminal_gets_the_json_once_and_no_fence(ethos):
    ethos.server.script('```json\n{"n": 3}\n```')
    terminal = ethos.terminal("run", "--schema", str(ethos.file("s.json", json.dumps(COUNT))), "Go.", ready='{"n"')
    assert (terminal.exit_code(), terminal.text.strip()) == (0, '{"n": 3}')


def test_a_root_that_is_no_object_with_a_local_reference(ethos):
    ethos.server.script("Hm.", '{"value": [{"n": 1}]}')
    schema = {"type": "array", "items": {"$ref": "#/$defs/one"}, "$defs": {"one": COUNT}}
    assert run_with(ethos, schema).stdout == '[{"n": 1}]\n'


@pytest.mark.parametrize("schema", [{"type": "nope"}, [], {"$ref": "#"}, {"items": {"$ref": "s.json"}}, {"$schema": 1}])
def test_a_bad_schema_costs_no_request(ethos, schema):
    done = run_with(ethos, schema)
    assert (done.returncode, done.stdout, ethos.server.requests) == (2, "", [])


def test_max_steps_counts_the_requests_of_sub_agents(ethos):
    ethos.personality("boss", "{tools: [spawn], spawn: [aide]}")
    ethos.personality("aide", "[read_file]")
    ethos.server.script(say(calls=[call("spawn", personality="aide", task="Read.")]), READ)
    done = ethos.run("run", "-p", "boss", "--max-steps", "2", "Go.")
    assert (done.returncode, len(ethos.server.requests)) == (3, 2) and "aide#1" in done.stderr


def test_no_save_adds_nothing_and_names_the_earlier_versions_on_failure(ethos):
    ethos.file("a.txt", "old")
    ethos.personality("scribe", "[read_file, write_file]")
    ethos.server.script("Hello.", READ, say(calls=[call("write_file", path="a.txt", content="new")]))
    ethos.run("run", "-p", "scribe", "Hi.")
    before = {path: path.read_bytes() for path in ethos.home.glob("sessions/*")}
    done = ethos.run("run", "--continue", "--no-save", "--max-steps", "2", "Change it.")
    assert done.returncode == 3 and "Hello." in json.dumps(ethos.server.requests[1].body)
    assert (kept(done.stderr) / "a.txt").read_text() == "old"
    assert before == {path: path.read_bytes() for path in ethos.home.glob("sessions/*")}


def test_an_interrupted_run_names_them_too(ethos):
    file = ethos.file("a.txt", "old")
    ethos.personality("scribe", "[run_shell, write_file]")
    ethos.server.script(say(calls=[call("run_shell", command="echo new > a.txt; sleep 60")]))
    terminal = ethos.terminal("run", "-p", "scribe", "--yes", "--no-save", "Go.", ready="run_shell")
    terminal.wait_for(lambda: file.read_text() == "new\n")
    terminal.type("\x03")
    assert terminal.exit_code() == 130 and "earlier versions" in terminal.text
    assert [path.read_text() for path in ethos.home.glob("undone/*/a.txt")] == ["old"]


def test_the_api_resumes_takes_commands_and_holds_one_turn_to_a_schema(ethos):
    ethos.personality("pirate")
    ethos.server.script('{"n": 1}', "Arr.", "No.")

    async def main():
        async with Agent() as first:
            assert await first.run("Count.", schema=COUNT) == '{"n": 1}'
        async with Agent(resume=first.id, max_steps=1, save=False) as agent:
            assert "/undo" in await agent.submit("/help")
            await agent.submit("/personality pirate")
            assert (await agent.submit("Hello."), agent.personality.id) == ("Arr.", "pirate")
            with pytest.raises(LimitError):
                await agent.run("Count.", schema=COUNT)

    asyncio.run(main())
    assert "Count." in json.dumps(ethos.server.requests[1].body)
    assert ["Arr." in path.read_text() for path in ethos.home.glob("sessions/*.jsonl")] == [False]


def test_a_sub_agent_is_not_held_to_the_schema(ethos):
    ethos.personality("child")
    ethos.personality("boss", "{tools: [spawn], spawn: [child]}")
    ethos.server.script(say(calls=[call("spawn", personality="child", task="Look.")]), "In prose.", '{"n": 3}')
    done = run_with(ethos, COUNT, "-p", "boss")
    assert done.stdout == '{"n": 3}\n', done.stderr
    child = str(ethos.server.requests[1].body)
    assert "I am the child." in child and "json_schema" not in child


def test_an_unsaved_run_is_not_recalled(ethos):
    ethos.personality("keeper", "[recall]")
    ethos.run("run", "-p", "keeper", "The quince is ripe.")
    ethos.run("run", "-p", "keeper", "--no-save", "The quince is rotten.")
    ethos.server.script(say(calls=[call("recall", query="quince")]), "Done.")
    ethos.run("run", "-p", "keeper", "What did I say?")
    (found,) = ethos.server.requests[-1].results
    assert "ripe" in found and "rotten" not in found
