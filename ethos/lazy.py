"""Making the imports of chosen modules lazy (PEP 810). Python 3.14 takes no notice.

`sys.set_lazy_imports` would be shorter, but its filter also overrules a `lazy import` that a plugin or a library wrote.
"""

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType


class LazyImports:
    """Between `begin` and `end`, a module that `importers` picks gets what `imported` picks on first use."""

    def __init__(self, importers: Callable[[str], bool], imported: Callable[[str], bool]) -> None:
        self._importers, self._imported = importers, imported

    def begin(self) -> None:
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)

    def end(self) -> None:
        if self in sys.meta_path:
            sys.meta_path.remove(self)

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if self._importers(name) else None
        if spec and type(spec.loader) is SourceFileLoader:
            spec.loader = _Loader(name, spec.loader.path, self)
        return spec

    def __contains__(self, name: str) -> bool:
        """Python asks this of a module's `__lazy_modules__`, which is this object."""
        return self._imported(name)


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, lazy: LazyImports) -> None:
        super().__init__(name, path)
        self._lazy = lazy

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__lazy_modules__"] = self._lazy
        super().exec_module(module)


# A package belongs here only if it imports nothing for the sake of a side effect.
_PACKAGES = {"ethos", "click", "msgspec", "prompt_toolkit", "traceback", "urllib"}
# Each has a function of its own name, whose place in the package the module would take if it came later.
_NAMESAKES = {"prompt_toolkit.application.run_in_terminal", "prompt_toolkit.shortcuts.prompt"}
_FORKS = "ethos.sandbox"  # A forked child cannot import: it may inherit another thread's lock on the module.

AT_START = LazyImports(
    lambda name: name.partition(".")[0] in _PACKAGES and not name.startswith(_FORKS),
    lambda name: name not in _NAMESAKES,
)
