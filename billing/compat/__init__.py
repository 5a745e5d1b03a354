"""Keeps released names working over today's code. Nothing in the product uses them."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

# A released module, and the adapter that answers for it.
MOVED = {
    "billing.engine.bill": "billing.compat.bill",
    "billing.engine.history": "billing.compat.history",
    "billing.engine.replay": "billing.compat.replay",
    "billing.engine.slips": "billing.compat.slips",
    "billing.diagnosis.case": "billing.compat.case",
    "billing.diagnosis.matching": "billing.compat.matching",
    "billing.diagnosis.proof": "billing.compat.proof",
    "billing.diagnosis.suspects": "billing.compat.suspects",
}
# `InvoiceCheck.case` is now this module's `Case`, which lacks `replay`, `slot` and the like.
_CASES = "billing.engine.cases"


def _released_attribute(case: Any, name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    return getattr(import_module("billing.compat.case").as_released(case), name)


class _Alias(Loader):
    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(MOVED[module.__name__])


class _CasesLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        module.Case.__getattr__ = _released_attribute


class _Finder(MetaPathFinder):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in MOVED:
            return ModuleSpec(name, _Alias())
        if name == _CASES and (spec := PathFinder.find_spec(name, path)) and spec.origin:
            spec.loader = _CasesLoader(name, spec.origin)
            return spec
        return None


def install() -> None:
    sys.meta_path.insert(0, _Finder())
