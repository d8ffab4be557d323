"""Format 1's records of formulas and designs."""

from typing import Any

from ...._design.factors import level_text
from ...._design.syntax import Node, label
from ...._records import Stored, Upgrade

# Format 1 took these by position, after this many others, where R takes them by name only.
_NOW_NAMED = {"poly": (2, "raw"), "scale": (3, "ddof")}
_KEEP_LEVELS = ("factor", "as.factor", "relevel", "C")


def _with_names(value: Any, spec: dict[str, Any]) -> Any:
    """Name those arguments in any nest of tuples, and follow suit in the keys of the memory."""
    if not isinstance(value, tuple):
        return value
    node = tuple(_with_names(part, spec) for part in value)
    name = node[1][1] if len(node) == 4 and node[0] == "call" else None
    if name not in _NOW_NAMED or name in spec["functions"]:
        return node
    count, word = _NOW_NAMED[name]
    if len(node[2]) <= count:
        return node
    named = ("call", node[1], node[2][:count], ((word, node[2][count]), *node[3]))
    spec["memory"] = {k.replace(label(node), label(named)): v for k, v in spec["memory"].items()}
    return named


def _is_text(node: Node) -> bool:
    """Whether a factor's levels come from as.character, which left numbers as numbers."""
    if node[0] != "call" or not node[2]:
        return False
    return node[1][1] == "as.character" or (node[1][1] in _KEEP_LEVELS and _is_text(node[2][0]))


def _spec(old: dict[str, Any]) -> Stored:
    spec, codings = dict(old), {}
    for field in ("terms", "offsets", "full"):
        spec[field] = _with_names(old[field], spec)
    for node, coding in old["codings"].items():
        if _is_text(node):
            levels = tuple(map(level_text, coding.fields["levels"]))
            coding = Stored("Coding", coding.fields | {"levels": levels})
        codings[_with_names(node, spec)] = coding
    return Stored("Spec", spec | {"codings": codings})


UPGRADES: dict[str, Upgrade] = {
    "Spec": _spec,
    "Design": lambda old: Stored("Design", old | {"absorbed": ()}),
}
