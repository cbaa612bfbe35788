"""Importing OpenAI's SDK without its hundreds of response types. Ethos uses none, and they take half of the time."""

import os
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType


def import_openai() -> ModuleType:
    """The whole SDK, unchanged. A type that anyone asks for later, such as a plugin, is imported then."""
    spec = None if "openai" in sys.modules else find_spec("openai")
    # These two packages only gather names from their modules, all of which they import to do so.
    for name in ("openai.types", "openai.types.responses"):
        if spec := spec and PathFinder.find_spec(name, spec.submodule_search_locations):
            package = sys.modules.setdefault(name, _on_demand(spec))
            parent, _, child = name.rpartition(".")
            if parent in sys.modules:
                setattr(sys.modules[parent], child, package)
    import openai

    return openai


def _on_demand(spec: ModuleSpec) -> ModuleType:
    package = module_from_spec(spec)
    files = (file.removesuffix(".py") for folder in package.__path__ for file in os.listdir(folder))
    homes = {file.replace("_", ""): file for file in files}

    def look_up(name: str) -> object:
        if name.startswith("__") and name != "__all__":
            raise AttributeError(name)
        # The SDK keeps ToolParam in tool_param.py. For a name that is elsewhere, the package is loaded as usual.
        if home := homes.get(name.lower().replace("_", "")):
            module = import_module(f"{spec.name}.{home}")
            if name == home or hasattr(module, name):
                return module if name == home else getattr(module, name)
        assert spec.loader
        del vars(package)["__getattr__"]
        spec.loader.exec_module(package)
        return getattr(package, name)

    vars(package)["__getattr__"] = look_up
    return package
