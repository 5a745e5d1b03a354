"""A program written against a release keeps working."""

from importlib import import_module

import pytest

from tests.released import surface
from tests.released.restore import recorded

pytestmark = pytest.mark.any_database
RELEASED = recorded("surface")
VARIADIC = ("VAR_POSITIONAL", "VAR_KEYWORD")


def breaks(old, new):
    """How a call that fitted `old` could fail to fit `new`."""
    if old is None or new is None:
        return
    positional = [
        [n for n, kind, _ in each if kind.startswith("POSITIONAL")] for each in (old, new)
    ]
    if positional[1][: len(positional[0])] != positional[0]:
        yield f"takes {positional[1]}, not {positional[0]}"
    required = {name: is_required for name, kind, is_required in new if kind not in VARIADIC}
    was_required = {name: is_required for name, kind, is_required in old if kind not in VARIADIC}
    yield from (f"lost {name}" for name in was_required.keys() - required.keys())
    yield from (
        f"needs {n}" for n, needed in required.items() if needed and not was_required.get(n)
    )


def broken_names():
    for module_name, names in RELEASED["modules"].items():
        module = import_module(module_name)
        for name, released in names.items():
            if not hasattr(module, name):
                yield f"{module_name}.{name} is gone"
                continue
            value = getattr(module, name)
            problems = list(breaks(released["parameters"], surface.parameters(value)))
            for member, parameters in released["members"].items():
                now = surface.parameters(getattr(value, member, None))
                lost = breaks(parameters, now) if surface.has(value, member) else ["is gone"]
                problems += (f"{member} {problem}" for problem in lost)
            yield from (f"{module_name}.{name} {problem}" for problem in problems)


def test_public_names_take_the_calls_that_they_took():
    assert list(broken_names()) == []


@pytest.mark.parametrize(
    "new",
    [
        [],
        [["b", "POSITIONAL_OR_KEYWORD", False]],
        [["a", "POSITIONAL_OR_KEYWORD", True]],
        [["a", "POSITIONAL_OR_KEYWORD", False], ["b", "KEYWORD_ONLY", True]],
    ],
)
def test_a_changed_signature_would_be_noticed(new):
    assert list(breaks([["a", "POSITIONAL_OR_KEYWORD", False]], new))


def test_commands_keep_their_flags():
    now = surface.commands()
    assert {n: set(flags) - set(now[n]) for n, flags in RELEASED["commands"].items()} == {
        name: set() for name in RELEASED["commands"]
    }


def test_routes_and_tasks_stay():
    assert set(RELEASED["routes"]) <= set(surface.routes())
    assert set(RELEASED["tasks"]) <= set(surface.tasks())


def test_tools_take_and_return_what_they_did():
    now = surface.tools()
    for name, released in RELEASED["tools"].items():
        assert set(released["arguments"]) <= set(now[name]["arguments"])
        assert set(released["required"]) >= set(now[name]["required"])
        assert set(released["results"]) <= set(now[name]["results"])
