"""Data flow one way through the package, and imports point only backwards."""

import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "critlab"
LAYERS = [
    ["errors", "_choices", "__version__"],
    ["_numeric", "_migrations"],
    ["_kernels"],
    ["methods", "_tables", "_results", "_run"],
    ["gate"],
    ["reading"],
    ["datasets", "sim"],
    ["tl", "pl"],
    ["report"],
    ["cli"],
    ["__init__", "__main__"],
]
LAYER_OF = {part: number for number, parts in enumerate(LAYERS) for part in parts}
MODULES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts): path
    for path in PACKAGE.rglob("*.py")
}


def imports(module):
    """The dotted names below `critlab` that a module imports, inside functions too."""
    names = []
    for node in ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, "relative imports would escape this test"
            names += [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
    return [name.removeprefix("critlab.") for name in names if name.split(".")[0] == "critlab"]


@pytest.mark.parametrize("module", sorted(MODULES))
def test_a_part_imports_only_itself_and_the_layers_before_it(module):
    own = module.split(".")[0]
    others = {name.split(".")[0] for name in imports(module) if name != own} - {own}
    assert [part for part in others if LAYER_OF[part] >= LAYER_OF[own]] == []
    assert own not in imports(module), "a part must not reach its own modules through its front"


def test_no_module_imports_itself_in_a_circle():
    from graphlib import TopologicalSorter

    def source(name):
        parent = name.rpartition(".")[0]
        candidates = (name, f"{name}.__init__", parent, f"{parent}.__init__")
        return next((module for module in candidates if module in MODULES), None)

    graph = {module: set(map(source, imports(module))) - {None} for module in MODULES}
    assert set(TopologicalSorter(graph).static_order()) == set(MODULES)
