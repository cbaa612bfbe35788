"""What `import` would make of a source's files in other products' formats."""

from msgspec import Struct
from msgspec.structs import replace

from ethos.importer import search, writer
from ethos.importer.ids import reserved_ids
from ethos.library.library import Library
from ethos.sharing.contents import scratch_folder
from ethos.sharing.trees import Files, Tree, read_folder, write_files
from ethos.text import one_line, some


class Converted(Struct):
    folders: list[tuple[str, Tree, list[str]]] = []  # Each after its id, and with what did not carry over.
    problems: list[str] = []
    remarks: list[str] = []


def convert(name: str, files: Files, library: Library) -> Converted:
    converted = Converted()
    with scratch_folder() as scratch:
        root, copy = scratch / "personalities", scratch / "source" / name
        write_files(copy, files)
        found = search.gather([copy], library.settings(), library.places)
        converted.problems = [problem.replace(f"{copy}/", "") for problem in found.problems]
        if strays := one_line(some(found.strays).replace(f"{copy}/", ""), 300):
            converted.remarks.append(f"Markdown that does not read as a prompt was skipped: {strays}")
        # Ids and files depend on the path, and must come out the same at the next update.
        drafts = [replace(draft, source=draft.source.relative_to(copy.parent)) for draft in found.drafts]
        for placement in writer.plan(drafts, root, reserved_ids(), force=False):
            if placement.action == "imported":  # Else it repeats another.
                writer.store(placement, root)
                draft = placement.draft
                dropped = [f"dropped: {', '.join(draft.dropped)}"] if draft.dropped else []
                notes = [one_line(note, 300) for note in (*draft.notes, *draft.toolset.notes, *dropped)]
                converted.folders.append((placement.id, read_folder(root / placement.id), notes))
    return converted
