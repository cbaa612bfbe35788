"""The tutorial, followed block by block: its files are written, its commands typed, and its output must appear."""

import json
import re
import shlex

from tests.conversations import does
from tests.examples import ROOT

BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
LESSON = {
    "old": "",
    "new": "I ask about soil first.",
    "name": "Soil",
    "prompt": "Suggest a hedge.",
    "judge": "It asks.",
}


def model(request):
    if request.system.startswith("You turn"):
        return json.dumps(LESSON)
    if "Remember that" in request.last_user and not request.results:
        return does("memory_write", content="The garden faces north.")
    return "ok" if request.tools else "PASS"


def test_the_tutorial_works_as_it_is_written(ethos):
    ethos.server.respond = model
    terminal, output = None, ""
    for _, file, text in BLOCK.findall((ROOT / "docs" / "tutorial.md").read_text()):
        if file:
            ethos.write(file, text)
            continue
        for line in text.splitlines():
            if line == "$ ethos -p gardener":
                terminal = ethos.terminal("-p", "gardener")
            elif line.startswith("$ "):
                done = ethos.run(*shlex.split(line)[2:])
                assert done.returncode == 0, done.stdout + done.stderr
                terminal, output = None, done.stdout
            elif line.startswith("gardener> "):
                terminal.wait_for_prompt("gardener")
                terminal.enter(line.removeprefix("gardener> "), then=f"{line}\n")
            elif "[y/N] " in line:
                terminal.wait_for(line[:-1])
                terminal.enter(line[-1])
            elif terminal:
                terminal.wait_for(line)
            else:
                assert line in output
    assert "soil first" in (ethos.home / "personalities/neighbour/ETHOS.md").read_text()
    assert [path.parent.name for path in ethos.home.rglob("MEMORY.md")] == ["gardener"]
