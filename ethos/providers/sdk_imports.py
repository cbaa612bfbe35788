"""Putting off the import of the SDKs' thousands of types. Ethos uses none of them, and they take half of the time."""

import os
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec
from types import ModuleType

# Each of these packages gathers names from its modules, and imports them all to do so. Parents come first.
_GATHERERS = (
    "openai.types", "openai.types.responses",
    "anthropic", "anthropic.types", "anthropic.types.shared", "anthropic.types.organization",
    "anthropic.types.beta", "anthropic.types.beta.organization",
)  # fmt: skip
# An SDK keeps ToolParam in tool_param.py. These are the names that Ethos needs and that break that rule.
_HOMES = {"AsyncAnthropic": "_client", "APIStatusError": "_exceptions", "APIConnectionError": "_exceptions"}


def defer_types(sdk: str) -> None:
    """Call before importing the SDK. It stays whole: what anyone asks for later, such as a plugin, is imported then."""
    if sdk in sys.modules or not (root := PathFinder.find_spec(sdk)):
        return
    specs = {sdk: root}
    for name in (name for name in _GATHERERS if name.partition(".")[0] == sdk):
        parent, _, child = name.rpartition(".")
        above = specs.get(parent)
        if spec := specs.get(name) or (above and PathFinder.find_spec(name, above.submodule_search_locations)):
            specs[name], sys.modules[name] = spec, _on_demand(spec)
            if parent in sys.modules:
                setattr(sys.modules[parent], child, sys.modules[name])


def _on_demand(spec: ModuleSpec) -> ModuleType:
    package = module_from_spec(spec)
    files = (file for folder in package.__path__ for file in os.listdir(folder))
    modules = {file.removesuffix(".py") for file in files if not file.startswith("__")}
    by_letters = {module.replace("_", ""): module for module in modules}

    def look_up(name: str) -> object:
        if name in modules:
            return import_module(f"{spec.name}.{name}")
        if name.startswith("__") and name not in ("__all__", "__version__"):
            raise AttributeError(name)
        home = _HOMES.get(name) or by_letters.get(name.lower())
        if home in modules and hasattr(module := import_module(f"{spec.name}.{home}"), name):
            return getattr(module, name)
        # The guess was wrong, so the package is loaded as it would have been.
        assert spec.loader
        del vars(package)["__getattr__"]
        spec.loader.exec_module(package)
        return getattr(package, name)

    vars(package)["__getattr__"] = look_up
    return package
