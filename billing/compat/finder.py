"""The import hook that answers for released modules and names."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

Amend = Callable[[ModuleType], None]


def lends(**names: str) -> Amend:
    """Gives a module back the names that it had, each from its `module:attribute` of today."""

    def look_up(module: ModuleType, name: str) -> Any:
        if name not in names:
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
        return resolve_name(names[name])

    return lambda module: vars(module).update(__getattr__=partial(look_up, module))


@dataclass
class _Alias(Loader):
    target: str

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(self.target)


class _Amending(SourceFileLoader):
    def __init__(self, name: str, path: str, amend: Amend) -> None:
        super().__init__(name, path)
        self.amend = amend

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        self.amend(module)


@dataclass
class _Finder(MetaPathFinder):
    moved: Mapping[str, str]
    amended: Mapping[str, Amend]

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in self.moved:
            return ModuleSpec(name, _Alias(self.moved[name]))
        if name in self.amended and (spec := PathFinder.find_spec(name, path)) and spec.origin:
            spec.loader = _Amending(name, spec.origin, self.amended[name])
            return spec
        return None


def serve(moved: Mapping[str, str], amended: Mapping[str, Amend]) -> None:
    """`moved` is by released name, and `amended` by today's."""
    sys.meta_path.insert(0, _Finder(moved, amended))
