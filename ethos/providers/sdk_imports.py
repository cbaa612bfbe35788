"""Putting off the import of the SDKs' thousands of types. Ethos uses none of them, and they take half of the time."""

import re
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

from ethos.lazy import LazyImports

# These packages gather names from their modules, and import them all to do so. So do all packages within the types.
_GATHERERS = ("openai", "openai.lib", "anthropic", "httpcore2")
_TYPES = ("openai.types", "anthropic.types")


def defer_imports() -> None:
    """The libraries stay whole: what anyone asks for later, such as a plugin, is imported then."""
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    _WITHIN_ANTHROPIC.begin()


def _of_anthropic(name: str) -> bool:
    return name.startswith("anthropic.")


# Its client imports over a thousand types, by way of modules that a request does not use. The types' own imports stay
# as they are, since pydantic reads annotations from a module's namespace.
_WITHIN_ANTHROPIC = LazyImports(lambda name: _of_anthropic(name) and not name.startswith(_TYPES), _of_anthropic)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _GATHERERS or name.startswith(_TYPES) else None
        if spec and type(spec.loader) is SourceFileLoader and spec.submodule_search_locations:
            spec.loader = _OnDemand(name, spec.loader.path)
        return spec


class _OnDemand(SourceFileLoader):
    """The package's own code runs only if a name is wanted that it does not simply import."""

    def exec_module(self, package: ModuleType) -> None:
        names = vars(package)
        source = self.get_data(self.path).decode().partition("\ndef ")[0]  # A later import may need what comes before.

        def look_up(name: str) -> object:
            if name.startswith("__") and name not in ("__all__", "__version__"):
                raise AttributeError(name)
            if (home := _home(source, name)) and hasattr(module := import_module(home, self.name), name):
                return names.setdefault(name, getattr(module, name))
            if not home and PathFinder.find_spec(f"{self.name}.{name}", package.__path__):
                return import_module(f"{self.name}.{name}")
            del names["__getattr__"]
            # What has been set meanwhile stays, such as `openai.api_key`.
            given = {key: value for key, value in names.items() if key[0] != "_" and type(value) is not ModuleType}
            SourceFileLoader.exec_module(self, package)
            names.update(given)
            return getattr(package, name)

        names["__getattr__"] = look_up


def _home(source: str, name: str) -> str:
    """The module from which a package's source imports the name. Empty if it does not."""
    at = min((at for end in ",\n" if (at := source.find(f" {name}{end}")) >= 0), default=0)
    statement = source[source.rfind("\nfrom ", 0, at) + 1 : at]
    found = re.fullmatch(r"from (\.+\w[\w.]*) import(?: \([^)]*|.*)", statement)
    return found[1] if found else ""
