"""Choosing an id for each draft, and storing it as an ordinary personality folder."""

import hashlib
import json
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from ethos.decoding import decode
from ethos.errors import FileError
from ethos.files import private_folder
from ethos.history.renaming import ids_with_talk
from ethos.importer import ids
from ethos.importer.draft import Draft
from ethos.library.layers import IMPORTED_FROM
from ethos.text import encodable

Action = Literal["imported", "replaced", "unchanged", "kept"]
Content = tuple[str, ...]  # Of FILES, in that order. Empty for a file that is left out.

FILES = ("ETHOS.md", "config.yaml", "modes.yaml", "toolset.yaml")
_NEEDS_NO_QUOTES = re.compile(r"(?!(true|false|yes|no|on|off|null)$)[a-z]([\w /@.-]*[\w.])?", re.ASCII | re.IGNORECASE)
_NOT_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


class Placement(Struct, frozen=True):
    draft: Draft
    id: str
    action: Action  # "kept": an earlier import of this source differs, and may hold the user's edits.
    content: Content


def plan(drafts: Sequence[Draft], root: Path, reserved: frozenset[str], force: bool) -> list[Placement]:
    """A source returns to the folder that it made before, and equal sources share one. The rest get a new id."""
    # A newcomer must not inherit the private memory of a personality that is gone, or that a project defines.
    owners = (root, root.with_name("memory"))
    taken = {name.lower() for folder in owners if folder.is_dir() for name in os.listdir(folder)}
    taken |= ids_with_talk(root.with_name("sessions"))
    taken |= {path.stem for path in root.parent.glob("installed/*.json")}  # Their source would get its memory.
    wishes = [f"{draft.id}-imported" if draft.id in reserved else draft.id for draft in drafts]
    wished = set(wishes)
    rivals = (id for id in sorted(taken) if not wished.isdisjoint(ids.stems(id)))
    stored = {id: old for id in rivals if (old := _load(root / id))}
    families = [(wish, id) for id in stored for wish in ids.stems(id) & wished]
    contents = [_render(draft) for draft in drafts]
    asked = set(zip(wishes, map(_origin, contents), strict=True))
    made_from = defaultdict(list)
    for wish, id in families:
        # One file can hold the modes `code` and `code-review`, and the second is no renamed first.
        if id == wish or (id, _origin(stored[id])) not in asked:
            made_from[wish, _origin(stored[id])].append(id)

    placements: dict[int, Placement] = {}
    claimed = set()
    for index, (draft, wish, content) in enumerate(zip(drafts, wishes, contents, strict=True)):
        if earlier := made_from[wish, _origin(content)]:
            claimed.add(id := earlier.pop(0))
            same = stored[id] == content
            placements[index] = Placement(draft, id, "unchanged" if same else "replaced" if force else "kept", content)
            stored[id] = content if force else stored[id]

    equal = {_essence(wish, stored[id]): id for wish, id in families}
    essences = list(map(_essence, wishes, contents, strict=True))
    claimed |= {equal[essence] for essence in essences if essence in equal}
    choices = ids.choices(wishes, [draft.source for draft in drafts])
    spoken_for = wished | reserved
    for index, (draft, wish, content, options) in enumerate(zip(drafts, wishes, contents, choices, strict=True)):
        if index in placements:
            continue
        action: Action = "unchanged"
        if essences[index] not in equal:
            replace = force and wish in taken and wish not in claimed and _is_folder(root / wish)
            # A longer id must not take the name that another source really has.
            free = (id for id in options if id not in taken and (id == wish or id not in spoken_for))
            equal[essences[index]] = id = wish if replace else next(free)
            action = "replaced" if replace else "imported"
            taken.add(id)
            claimed.add(id)
        placements[index] = Placement(draft, equal[essences[index]], action, content)
    return [placements[index] for index in range(len(drafts))]


def store(placement: Placement, root: Path) -> None:
    """The files are made beside the folder and then moved, so a full disk leaves nothing half written."""
    if placement.action not in ("imported", "replaced"):
        return
    staging, folder = f"{root}/.import-{os.urandom(6).hex()}", f"{root}/{placement.id}"
    try:
        private_folder(root)
        os.mkdir(staging, 0o700)
        files = dict(zip(FILES, placement.content, strict=True))
        files |= {f"knowledge/{name}": text for name, text in placement.draft.knowledge.items()}
        for name, text in files.items():
            if text:
                if "/" in name:
                    private_folder(Path(staging, name).parent)
                with open(os.open(f"{staging}/{name}", os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
                    file.write(text.encode())
        if placement.action == "imported":
            os.rename(staging, folder)
        else:
            _replace(Path(staging), Path(folder))
    except BaseException as error:
        shutil.rmtree(staging, ignore_errors=True)
        if isinstance(error, OSError):
            raise FileError(placement.draft.source, None, f"cannot write {folder}: {error.strerror}.") from error
        raise


def _replace(staging: Path, folder: Path) -> None:
    """The folder stays, with its other files. Until the last move it has no toolset, and so no tools."""
    knowledge = [path.relative_to(staging) for path in staging.glob("knowledge/**/*") if path.is_file()]
    for path in knowledge:
        if not (folder / path).parent.resolve().is_relative_to(folder.resolve()):
            raise FileError(folder / path.parent, None, "It leads out of the personality's folder. Remove the link.")
    for stale in ("toolset.yaml", "modes.yaml"):
        (folder / stale).unlink(missing_ok=True)
    for name in (*knowledge, *map(Path, FILES)):
        if (staging / name).exists():
            private_folder((folder / name).parent)
            (staging / name).replace(folder / name)
    shutil.rmtree(staging)


def _render(draft: Draft) -> Content:
    toolset = draft.toolset
    config = {
        "name": " ".join(draft.name.split()) or draft.id,
        "description": draft.description,
        "spawnDescription": draft.spawn_description,
        "model": draft.model,
        "memoryScope": "per-personality" if draft.private_memory else "",
    }
    lists = {"disable": toolset.disable, "ask": toolset.ask}
    limits = {"tools": "all" if toolset.tools is None else toolset.tools} | {k: v for k, v in lists.items() if v}
    # Without tools, `write` is left to follow those that the user adds.
    write = {"write": toolset.write} if toolset.tools != () else {}
    # By this line a later import sees that the source's knowledge changed, whatever the user has added to the copy.
    digest = hashlib.sha256(json.dumps(draft.knowledge, sort_keys=True).encode()).hexdigest()[:16]
    comments = f"{IMPORTED_FROM}{_yaml(str(draft.source))}\n" + (f"# Knowledge {digest}\n" if draft.knowledge else "")
    return (
        encodable(draft.prompt),
        comments + "".join(f"{k}: {_yaml(v)}\n" for k, v in config.items() if v),
        draft.modes,
        "".join(f"{key}: {_yaml(value)}\n" for key, value in (limits | write).items()),
    )


def _yaml(value: object) -> str:
    """One line of YAML. JSON is YAML, and writing it is many times faster than PyYAML's emitter."""
    if isinstance(value, tuple):
        return f"[{', '.join(map(_yaml, value))}]"
    if isinstance(value, str) and _NEEDS_NO_QUOTES.fullmatch(value):
        return value
    text = encodable(json.dumps(value, ensure_ascii=False))
    return _NOT_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def _load(folder: Path) -> Content | None:
    try:
        content = tuple(decode((folder / name).read_bytes()) if (folder / name).exists() else "" for name in FILES)
    except OSError:
        return None
    return content if _is_folder(folder) else None


def _is_folder(path: Path) -> bool:
    """A link could lead out of the home."""
    return path.is_dir() and not path.is_symlink()


def _origin(content: Content) -> str:
    return content[1].partition("\n")[0]


def _essence(wish: str, content: Content) -> tuple[str, ...]:
    """What two copies of one persona share, wherever each came from."""
    identity, config, *limits = content
    return wish, identity, config.partition("\n")[2] if config.startswith(IMPORTED_FROM) else config, *limits
