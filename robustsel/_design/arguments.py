"""Match a call's arguments to a function's parameters as R does: names first, then the order."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any


@cache
def _parameters(function: Callable[..., Any]) -> tuple[dict[str, Any], bool, list[str]]:
    """Return the ordered parameters with defaults, whether more may follow, and all names."""
    found = [p for p in inspect.signature(function).parameters.values() if p.name != "state"]
    return (
        {p.name: p.default for p in found if p.kind == p.POSITIONAL_OR_KEYWORD},
        any(p.kind == p.VAR_POSITIONAL for p in found),
        [p.name for p in found if p.kind != p.VAR_POSITIONAL],
    )


def match_arguments(
    function: Callable[..., Any], unnamed: list[Any], named: dict[str, Any]
) -> tuple[list[Any], dict[str, Any]]:
    """Return the positional and the keyword arguments with which Python makes the same call."""
    ordered, takes_more, names = _parameters(function)
    if unknown := [word for word in named if word not in names]:
        takes = ", ".join(["..."] * takes_more + names).replace("_", ".")
        raise ValueError(f"it has no argument {unknown[0].replace('_', '.')}. It takes {takes}")
    unnamed, named, arguments = list(unnamed), dict(named), []
    for name, default in ordered.items():
        if name in named:
            arguments.append(named.pop(name))
        elif unnamed:
            arguments.append(unnamed.pop(0))
        elif default is inspect.Parameter.empty:
            raise ValueError(f"it lacks its argument {name}")
        else:
            arguments.append(default)
    if (unnamed and not takes_more) or not (arguments or unnamed or names == []):
        raise ValueError("it has the wrong number of arguments")
    return arguments + unnamed, named
