"""The user's own files and piped input, however they were saved."""

import subprocess
import time

import pytest

from ethos.decoding import UNDECODED_NOTE
from ethos.library.config import save
from tests.harness import COMMAND
from tests.server import call, say
from tests.user_files import ENDS, FORMS, put, saved


@pytest.mark.parametrize(("form", "end"), [("utf-16-le", "\r\n"), ("utf-16-be", "\r")])
def test_every_file_of_a_conversation_is_read_by_its_mark(ethos, form, end):
    files = {
        "config.yaml": (ethos.home / "config.yaml").read_text(),
        "MEMORY.md": "- Thé\n- Café\n",
        "personalities/chef/ETHOS.md": "Je suis\nle chef étoilé.\n",
        "personalities/chef/config.yaml": "name: Chef\nmemoryScope: global\n",
        "personalities/chef/toolset.yaml": "tools:\n- skill\n- memory_write\n- read_file\n",
        "skills/bake/SKILL.md": "---\ndescription: Pâtisserie\n---\nPréchauffer\nle four.\n",
    }
    put(ethos.home, {name: saved(text, form, end) for name, text in files.items()})
    put(ethos.workspace, {"AGENTS.md": saved("Règle\nune.", form, end)})
    ethos.server.script(say(calls=[call("skill", name="bake"), call("memory_write", content="Crème")]))
    subprocess.run([COMMAND, "run", "-p", "chef"], input=saved("Ça va?", form), capture_output=True, check=True)
    first, second = ethos.server.requests
    assert all(text in first.system for text in ("suis\nle chef étoilé", "- Thé\n- Café", "Pâtisserie", "Règle\nune."))
    assert "Ça va?" in first.last_user and "Préchauffer\nle four." in second.results[0]
    assert (ethos.home / "MEMORY.md").read_bytes() == saved(
        f"- Thé\n- Café\n- Crème ({time.strftime('%Y-%m-%d')})\n", form, end
    )


def test_the_model_is_told_of_bytes_that_cannot_be_decoded(ethos):
    put(ethos.workspace, {"AGENTS.md": b"R\xe8gle"})
    subprocess.run([COMMAND, "run"], input=b"Caf\xe9\n", capture_output=True, check=True)
    (request,) = ethos.server.requests
    assert f"R\ufffdgle\n{UNDECODED_NOTE}" in request.system and f"Caf\ufffd\n{UNDECODED_NOTE}" in request.last_user


@pytest.mark.parametrize("end", ENDS)
@pytest.mark.parametrize("form", FORMS)
def test_saving_a_setting_keeps_the_encoding_and_line_ends(places, form, end):
    path = put(places.home, {"config.yaml": saved("# Café\nbudget: 5\n", form, end)}) / "config.yaml"
    save(places.home, path, ["personality"], "coach")
    assert path.read_bytes() == saved("# Café\nbudget: 5\npersonality: coach\n", form, end)


def test_a_folder_in_utf16_is_imported(ethos):
    files = {
        "docs/chef.md": "---\nname: chef\ndescription: Cooks\ntools: Read\n---\nJe suis étoilé.\n",
        "roo.yaml": "customModes:\n- slug: baker\n  name: Baker\n  roleDefinition: Je pétris.\n  groups: [read]\n",
    }
    put(ethos.workspace, {name: saved(text, "utf-16-le", "\r\n") for name, text in files.items()})
    assert ethos.run("personality", "import", ".").returncode == 0
    identities = [(ethos.home / f"personalities/{id}/ETHOS.md").read_text().strip() for id in ("chef", "baker")]
    assert identities == ["Je suis étoilé.", "Je pétris."]
