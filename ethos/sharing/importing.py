"""`import` of folders in our own format, which arrive whole."""

import os
from pathlib import Path

from msgspec import Struct

from ethos.errors import attempt
from ethos.library.library import Library
from ethos.sharing.foreign import reserved_ids
from ethos.sharing.ids import Ids
from ethos.sharing.install import Arrival, arrivals, install
from ethos.sharing.receipts import Receipt, write_receipt
from ethos.sharing.sources import Offer, Source, is_own_format
from ethos.sharing.trees import UNSEARCHED
from ethos.sharing.update import own_files, rewrite_folder


class Import(Struct):
    new: list[Arrival] = []
    replaced: list[Arrival] = []
    unchanged: list[str] = []
    problems: list[str] = []


def holds_own_format(path: Path, home: Path) -> bool:
    for folder, folders, names in os.walk(path):
        folders[:] = [name for name in folders if name not in UNSEARCHED and Path(folder, name) != home]
        if is_own_format(names):
            return True
    return False


def plan_import(library: Library, source: Source, force: bool) -> Import:
    plan, here, taken = Import(problems=list(source.problems)), Ids(library), dict[str, Offer]()
    for offer in source.offers.values():
        id = f"{offer.id}-imported" if offer.id in reserved_ids() else offer.id
        folder = library.user_folder(id)
        present = folder.is_dir() and not folder.is_symlink()
        if present and attempt(own_files, folder) == offer.files:
            plan.unchanged.append(id)
        elif (refused := attempt(here.require_free, id, source.address, offer.id)) and not (present and force):
            plan.problems.append(
                f"{refused} {'--force replaces it, and ' * present}`install --as NEW` takes another id."
            )
        else:
            taken[id] = offer
    for arrival in arrivals(library, taken):
        (plan.replaced if library.user_folder(arrival.personality.id).is_dir() else plan.new).append(arrival)
    return plan


def apply_import(library: Library, source: Source, plan: Import) -> None:
    install(library, source, plan.new)
    for arrival in plan.replaced:
        id, offer = arrival.personality.id, arrival.offer
        rewrite_folder(folder := library.user_folder(id), own_files(folder), offer.files)
        write_receipt(library.places.home, id, Receipt(source.address, source.commit, offer.id, offer.files))
