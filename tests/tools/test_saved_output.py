"""Output that was cut or interrupted is not lost."""

import os
import re
import stat
from pathlib import Path

import pytest

from ethos.events import OutputDelta
from ethos.history.entries import newest
from ethos.history.messages import Result
from ethos.limits import TOOL_RESULT_CHARS
from ethos.sandbox.output import whole_text
from tests.conversations import does
from tests.tools.caller import Caller

KEY = "sk-lab-0123456789abcdefghijklmnopqrstuvwxyz"
NEEDLE = "seq -f 'ok %g' 20000; echo FAILED $(cat .env); seq -f 'ok %g' 20000; exit 1"


def saved(text):
    return Path(re.search(r"saved in (/[^\]]*)]", text)[1])


@pytest.fixture(autouse=True)
def secret():
    Path(".env").write_text(f"LAB_TOKEN={KEY}\n")


@pytest.mark.parametrize("write", [True, False])
def test_the_one_failing_line_among_40000_is_within_reach(ethos, sandbox, write):
    agent = Caller(ethos, write=write)
    result = agent.call("run_shell", command=NEEDLE)
    file, line = saved(result.text), "FAILED LAB_TOKEN=[secret LAB_TOKEN]"
    assert len(result.text) <= TOOL_RESULT_CHARS and "FAILED" not in result.text and "[Exit code 1.]" in result.text
    assert line in agent.ok("grep", pattern="FAILED", path=str(file))
    assert line in agent.ok("read_file", path=str(file), offset=20001, limit=1)
    assert line in agent.ok("run_shell", command=f"grep FAILED {file}")
    agent.fails("run_shell", command=f"echo x > {file}")
    assert not agent.asked and KEY not in file.read_text() and stat.S_IMODE(file.stat().st_mode) == 0o600
    assert whole_text(result) == file.read_text() and whole_text(result).count("ok ") == 40000
    assert agent.call("run_shell", command=NEEDLE).text == result.text  # Or a loop would go unnoticed.


def test_another_memory_scope_cannot_read_it(ethos, sandbox):
    agent = Caller(ethos, False)
    file = saved(agent.fails("run_shell", command=NEEDLE))
    ethos.personality("private", "tools: all", config="memoryScope: per-personality")
    agent.session.type("/personality private")
    agent.fails("run_shell", command=f"cat {file}")
    assert "Refused" in agent.fails("read_file", path=str(file))


def test_a_sub_agents_long_answer_is_saved_and_goes_when_ethos_ends(ethos):
    def search(request):
        file = saved(request.raw.decode())
        found.append(file)
        return does("grep", pattern="MIDDLE", path=str(file))

    found, filler = [], "a line\n" * 5000
    ethos.server.script(
        does("spawn", personality="reviewer", task="Look."), f"{filler}MIDDLE 2\n{filler}", search, "Done."
    )
    ethos.run("run", "-p", "engineer/Execute", "Go.")
    assert b"MIDDLE 2" in ethos.server.requests[-1].raw and not found[0].exists()


def test_the_oldest_files_make_room(ethos, sandbox, monkeypatch):
    monkeypatch.setattr("ethos.sandbox.output.SAVED_BYTES", 300_000)
    agent = Caller(ethos)
    first, second = (agent.call("run_shell", command=f"seq {count}") for count in (40000, 40001))
    assert os.listdir(saved(second.text).parent) == [saved(second.text).name] and whole_text(first) == first.text


def test_a_tool_cannot_pass_another_file_off_as_its_output(places):
    result = Result("id", "tool", f"x\n[Cut. All of it is saved in {places.workspace / '.env'}]")
    assert whole_text(result) == result.text


def test_a_stopped_commands_result_has_its_output_so_far(ethos, sandbox):
    session = ethos.session()
    ethos.server.script(does("run_shell", command="cat .env; sleep 600"))
    session.interrupt(lambda: any(isinstance(event, OutputDelta) for event in session.events))
    text = newest(session.log.live, Result).text
    assert text.startswith("Interrupted by the user") and text.endswith("so far:\nLAB_TOKEN=[secret LAB_TOKEN]")
