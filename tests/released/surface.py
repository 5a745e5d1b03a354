"""Everything that a program can be written against, as plain data."""

import ast
import asyncio
import inspect
from dataclasses import fields, is_dataclass
from functools import partial
from importlib import import_module
from pathlib import Path

PACKAGES = ("agent", "billing", "billsleuth_site", "investigations", "scenarios")


def surface():
    return {
        "modules": dict(_modules()),
        "commands": commands(),
        "routes": routes(),
        "tools": tools(),
        "tasks": tasks(),
    }


def _modules():
    for package in PACKAGES:
        root = Path(import_module(package).__file__).parent
        for path in sorted(root.rglob("*.py")):
            parts = path.relative_to(root.parent).with_suffix("").parts
            if "migrations" in parts or parts[-1] in ("__main__", "floor_site"):
                continue  # The last two start a program when they are imported.
            name = ".".join(parts).removesuffix(".__init__")
            module, tree = import_module(name), ast.parse(path.read_text(encoding="utf-8"))
            names = {*_defined(tree), *getattr(module, "__all__", ())}
            nodes = {node.name: node for node in tree.body if isinstance(node, ast.ClassDef)}
            yield name, {n: _describe(getattr(module, n), nodes.get(n)) for n in sorted(names)}


def _defined(tree):
    for node in tree.body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names = [node.name]
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            names = [target.id for target in targets if isinstance(target, ast.Name)]
        else:
            continue
        yield from (name for name in names if not name.startswith("_"))


def _describe(value, class_node):
    members = _defined(class_node) if class_node else ()
    return {
        "parameters": parameters(value),
        "members": {n: parameters(getattr(value, n, None)) for n in members if has(value, n)},
    }


def has(owner, name):
    declared = [f.name for f in fields(owner)] if is_dataclass(owner) else ()
    return name in declared or name in getattr(owner, "model_fields", ()) or hasattr(owner, name)


def parameters(value):
    """[name, kind, is required] for each, or None for what is not ours to call."""
    is_ours = (getattr(value, "__module__", None) or "").partition(".")[0] in PACKAGES
    if not is_ours or not (inspect.isroutine(value) or inspect.isclass(value)):
        return None
    try:
        signature = _signature(value)
    except ValueError:
        return None
    return [[p.name, p.kind.name, p.default is p.empty] for p in signature.parameters.values()]


def _signature(value):
    """Early releases of Python 3.11 prefer an inherited `__new__` to a nearer `__init__`."""
    if inspect.isclass(value) and inspect.isfunction(value.__new__):
        nearest = next(c for c in value.__mro__ if {"__new__", "__init__"} & vars(c).keys())
        if "__new__" not in vars(nearest):
            return inspect.signature(partial(nearest.__init__, None))
    return inspect.signature(value)


def commands():
    from django.core.management import get_commands, load_command_class

    return {
        name: sorted(
            option
            for action in load_command_class(app, name).create_parser("", name)._actions
            for option in action.option_strings or [action.dest]
        )
        for name, app in get_commands().items()
        if app in PACKAGES
    }


def routes(patterns=None, prefix=""):
    from django.urls import get_resolver

    found = []
    for each in get_resolver().url_patterns if patterns is None else patterns:
        route = f"{prefix}{each.pattern}"
        found += routes(each.url_patterns, route) if hasattr(each, "url_patterns") else [route]
    return sorted(found)


def tools():
    from agent.tools.server import build_server

    return {
        tool.name: {
            "arguments": sorted(tool.input_schema["properties"]),
            "required": sorted(tool.input_schema.get("required", ())),
            "results": sorted(_fields_in(tool.output_schema)),
        }
        for tool in asyncio.run(build_server().list_tools())
    }


def _fields_in(schema):
    for name, shape in [("", schema), *schema.get("$defs", {}).items()]:
        yield from (f"{name}.{field}" for field in shape.get("properties", ()))


def tasks():
    from billsleuth_site.celery import app

    import_module("investigations.tasks")
    return sorted(name for name in app.tasks if not name.startswith("celery."))
