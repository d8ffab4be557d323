"""Imports point down the layers of docs/contributing.rst, and form no circle."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import robustsel

ROOT = Path(robustsel.__file__).parent
LAYERS = [
    *("_typing", "_records", "exceptions", "_options", "_kernels", "_parallel", "norms"),
    *("_solvers", "_estimators", "_design", "datasets", "plots", "results", "api", "sklearn"),
]
FILES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.rglob("*.py")
}
TREES = {module: ast.parse(path.read_text()) for module, path in FILES.items()}


def imports_of(module):
    """Every import counts, inside a function or under TYPE_CHECKING too."""
    package = module if FILES[module].name == "__init__.py" else module.rpartition(".")[0]
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.ImportFrom) and node.level:
            source = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                yield name if (name := f"{source}.{alias.name}") in FILES else source


GRAPH = {module: set(imports_of(module)) for module in FILES}


def layer(module):
    return len(LAYERS) if module == "robustsel" else LAYERS.index(module.split(".")[1])


def test_no_layer_imports_from_one_above_it():
    upwards = [(a, b) for a, targets in GRAPH.items() for b in targets if layer(b) > layer(a)]
    assert not upwards


def test_imports_form_no_circle():
    assert set(TopologicalSorter(GRAPH).static_order()) == set(FILES)


def test_no_class_name_is_used_twice():
    nodes = (node for tree in TREES.values() for node in tree.body)
    counts = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in counts.items() if count > 1] == []
