"""Finding a phrase in the open conversation and in the stored ones."""

from functools import partial
from pathlib import Path

from ethos.errors import FileError
from ethos.files import entries
from ethos.history.log import Log, read_stored, rewrite_stored
from ethos.session.forgetting.findings import Finding, Findings
from ethos.session.forgetting.phrase import Phrase
from ethos.session.forgetting.records import erase_log
from ethos.text import some


def search_conversations(folder: Path, log: Log, phrase: Phrase, scope: str) -> Findings:
    found, foreign, named = Findings(), list[str](), list[str]()

    def without(content: bytes, is_open: bool = False) -> bytes:
        return erase_log(content, phrase, scope, is_open).content

    def look(place: str, id: str, content: bytes, path: Path | None) -> None:
        erased = erase_log(content, phrase, scope, is_open=not path)
        foreign.extend([id] * erased.in_other_scopes)
        named.extend([id] * erased.in_paths)
        if erased.records:
            # It is read again after the yes, as it may have grown meanwhile.
            erase = (
                partial(rewrite_stored, path, without) if path else partial(log.rewrite, lambda now: without(now, True))
            )
            found.own.append(Finding(place, erased.records, "record", erased.example, erase))
            found.logs += [path] if path else []

    look("This conversation", log.id, log.content(), None)
    for path in sorted((Path(file) for file in entries(folder) if file.name.endswith(".jsonl")), reverse=True):
        try:
            if path != log.path and phrase.may_be_in(content := path.read_bytes()):
                look(f"Conversation {path.stem}", path.stem, read_stored(path, content), path)
        except FileError, OSError:
            found.remains.append(f"perhaps {path}, which cannot be read as a conversation")
    found.remains += [f"turns of other memory scopes, in {some(foreign)}"] if foreign else []
    found.remains += [f"the names of files that undo tracks, in {some(named)}"] if named else []
    return found
