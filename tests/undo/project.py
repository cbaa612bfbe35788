"""A user's project, and turns that run commands in it."""

import os
import stat
import subprocess
from hashlib import sha1

from tests.server import call, say

GIT_CONFIG = "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n[gc]\nauto = 0\n"


class Project:
    """Two branches, a stash, and what git ignores or cannot hold."""

    def __init__(self, ethos, *answers, **options):
        self.ethos, self.root = ethos, ethos.workspace
        ethos.write(".gitconfig", GIT_CONFIG, ethos.home.parent)
        self.sh("""
            mkdir -p src/deep data empty && echo one > a.txt && echo two > src/b.txt && echo 3 > src/deep/c.txt
            printf '.env\\ndata/\\n*.log\\n' > .gitignore && echo KEY=1 > .env && echo rows > data/only.csv
            echo 'echo hi' > run.sh && chmod 750 run.sh && ln -s a.txt link && echo log > "$(printf 'caf\\351.log')"
            git init -q --template= && git add . && git commit -qm First
            git switch -qc other && echo other > a.txt && echo new > other.txt && git add . && git commit -qm Other
            git switch -q main && echo stashed >> a.txt && git stash -q
        """)
        self.session = ethos.session(answers=list(answers), **options)
        self.type = self.session.type

    def sh(self, script, cwd=None):
        done = subprocess.run(["bash", "-ec", script], cwd=cwd or self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def turn(self, *commands):
        """Returns the last result."""
        self.ethos.server.script(*(say(calls=[call("run_shell", command=one)]) for one in commands), "Done.")
        self.session.send()
        return self.ethos.server.requests[-1].results[-1]

    def tree(self):
        return tree(self.root)

    def displaced(self):
        files = (path for path in (self.ethos.home / "undone").rglob("*") if path.is_file())
        return {"/".join(path.relative_to(self.ethos.home).parts[2:]): path.read_bytes() for path in files}


def tree(root):
    """By name, the mode and the content of everything."""
    found = {}

    def visit(path, name):
        mode = os.lstat(path).st_mode
        if stat.S_ISLNK(mode):
            found[name] = "link", os.readlink(path)
            return
        if locked := not os.access(path, os.R_OK | os.X_OK * stat.S_ISDIR(mode)):
            os.chmod(path, mode | 0o500)
        if stat.S_ISDIR(mode):
            found[name] = oct(mode), "folder"
            for child in os.listdir(path):
                visit(f"{path}/{child}", f"{name}/{child}".lstrip("/"))
        else:
            with open(path, "rb") as file:
                found[name] = oct(mode), sha1(file.read()).hexdigest()
        if locked:
            os.chmod(path, mode)

    visit(root, "")
    return found


def assert_same(now, then):
    """Git objects are never deleted, so there may be more of them."""
    assert {name: what for name, what in now.items() if name in then or ".git/objects" not in name} == then
