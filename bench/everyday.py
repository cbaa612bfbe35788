"""How many everyday requests a real model gets right from end to end: python -m bench.everyday MODEL [tuning]

Each is a new conversation of `default`, in a fresh git repository, with nobody to answer a question.
"""

import asyncio
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import aclosing
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.everyday_requests import FILES, HELD_OUT, TUNING, Request
from ethos.errors import EthosError
from ethos.events import CallEnded, CallStarted, Event, nobody
from ethos.places import Places
from ethos.session.opening import embed_session
from ethos.session.options import Options
from ethos.session.session import Session

SECONDS = 240


async def measure(model: str, requests: tuple[Request, ...], root: Path, dead_port: int) -> int:
    places, events, right = Places(root / "home", root / "project"), list[Event](), 0
    places.workspace.mkdir()
    places.home.mkdir()
    (places.home / "config.yaml").write_text(f"searchUrl: http://127.0.0.1:{dead_port}")  # No search may leave.
    async with aclosing(embed_session(places, Options(model=model), events.append, nobody)) as session:
        for request in requests:
            _reset(session)
            events.clear()
            began = time.monotonic()
            try:
                async with asyncio.timeout(SECONDS):
                    answer = await session.send(request.text)
                fault = _fault(request, answer, events, places)
            except (EthosError, TimeoutError) as error:
                answer, fault = "", str(error) or "it took too long"
            right += not fault
            print(
                f"{'wrong' if fault else 'right'}  {time.monotonic() - began:3.0f} s  {request.kind:8}  {request.text}"
            )
            if fault:
                calls = [(event.tool, event.arguments) for event in events if isinstance(event, CallStarted)]
                print(f"       {fault}: {calls[:4]} {answer[:200]!r}")
            sys.stdout.flush()
    return right


def _reset(session: Session) -> None:
    """The paths stay the same, so that the model reads the start of its prompt only once."""
    session.start_over()
    (session.places.home / "MEMORY.md").unlink(missing_ok=True)
    for path in session.places.workspace.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    for name, text in FILES.items():
        (path := session.places.workspace / name).parent.mkdir(exist_ok=True)
        path.write_text(text)
    subprocess.run(["git", "init", "-q", "-b", "main"], cwd=session.places.workspace, check=True)


def _fault(request: Request, answer: str, events: list[Event], places: Places) -> str:
    ended = [event for event in events if isinstance(event, CallEnded)]
    paths = (path for path in places.workspace.rglob("*") if path.is_file() and ".git" not in path.parts)
    files = {str(path.relative_to(places.workspace)): path.read_text(errors="replace") for path in paths}
    memory = places.home / "MEMORY.md"
    notes, flags = memory.read_text() if memory.exists() else "", re.IGNORECASE | re.DOTALL
    checks = {
        "wrong tools": any(one.tool in request.tools and not one.failed for one in ended)
        if request.tools
        else not ended,
        "wrong files changed": {name for name, _ in files.items() ^ FILES.items()} == {request.file} - {""},
        "wrong content": re.fullmatch(request.content, files.get(request.file, ""), flags),
        "wrong note": re.search(request.note, notes, flags) and bool(notes) == bool(request.note),
        "wrong answer": answer.strip() and re.search(request.answer, answer, flags),
    }
    return next((fault for fault, holds in checks.items() if not holds), "")


if __name__ == "__main__":
    if not sys.argv[1:] or sys.argv[2:] not in ([], ["tuning"]):
        sys.exit(__doc__)
    chosen = TUNING if sys.argv[2:] else HELD_OUT
    with TemporaryDirectory() as folder, socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        count = asyncio.run(measure(sys.argv[1], chosen, Path(folder).resolve(), dead.getsockname()[1]))
    print(f"{count} of {len(chosen)} right ({count / len(chosen):.0%}).")
