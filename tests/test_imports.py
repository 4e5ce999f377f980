"""Imports run one way: between the folders, and between any two modules."""

import ast
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import menagerie_scale
from menagerie_scale.analyses import ANALYSES

PACKAGE = Path(menagerie_scale.__file__).parent

LAYERS = [
    "version errors text",
    "findings",
    "option_values",
    "options kernels",
    "runtime",
    "io stats",
    "engine",
    "sources",
    "checks",
    "report",
    "analyses",
    "results",
    "api",
    "tools",
    "cli",
    "__init__ __main__",
]
"""A part of the package may import only parts of earlier lines."""
LEVELS = {part: level for level, line in enumerate(LAYERS) for part in line.split()}
BARRED = {
    "kernels": {"dask", "distributed", "fsspec", "pyarrow"},
    "stats": {"dask", "distributed", "fsspec", "numba", "runtime", "kernels"},
}
FILES = {
    ".".join(file.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): file
    for file in PACKAGE.rglob("*.py")
}


@cache
def _syntax(module):
    return list(ast.walk(ast.parse(FILES[module].read_text())))


def imports(module):
    """Each module of the package, or library, that it imports: in functions and for types too."""
    for node in _syntax(module):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{module} has a relative import"
            for alias in node.names:
                path = ".".join(filter(None, [getattr(node, "module", ""), alias.name]))
                path = path.removeprefix(f"{PACKAGE.name}.")
                yield path if path in FILES or "." not in path else path.rpartition(".")[0]


def part_of(module):
    return module.partition(".")[0]


def test_every_part_has_its_layer():
    assert set(map(part_of, FILES)) == set(LEVELS)


@pytest.mark.parametrize("part", LEVELS)
def test_a_part_imports_only_from_below(part):
    for module in (module for module in FILES if part_of(module) == part):
        for imported in imports(module):
            assert part_of(imported) not in BARRED.get(part, ()), f"{module} imports {imported}"
            if imported in FILES and part_of(imported) != part:
                assert LEVELS[part_of(imported)] < LEVELS[part], f"{module} imports {imported}"


def test_no_module_is_in_a_circle():
    graph = {module: set(imports(module)) & set(FILES) for module in FILES}
    assert len(list(TopologicalSorter(graph).static_order())) == len(FILES)


@pytest.mark.parametrize("analysis", ANALYSES)
def test_no_audit_imports_an_analysis_by_name(analysis):
    """So the list of analyses is all that joins one. Some commands use some of their parts."""
    folder = f"analyses.{analysis}"
    commands = ("tools.subject", "tools.identify", "tools.improve", "cli.improve", "cli.identify")
    for module in FILES:
        if not module.startswith((folder, *commands)):
            assert not [name for name in imports(module) if name.startswith(folder)], module
