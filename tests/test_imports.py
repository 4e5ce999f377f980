"""Imports run one way."""

import ast
from pathlib import Path

import pytest

import menagerie_scale

PACKAGE = Path(menagerie_scale.__file__).parent

LAYERS = [
    "version errors terminal arrow kernels figures",
    "options storage measurements wording",
    "runtime statistics",
    "sources simulation findings subject_table requirements",
    "engine grouping analysis importing results",
    "plots summary pseudonyms",
    "report portrait auditing",
    "comparison demo",
    "cli",
    "__init__ __main__",
]
"""A part of the package may import only parts of earlier lines."""
LEVELS = {part: level for level, line in enumerate(LAYERS) for part in line.split()}
# A result draws, prints and saves itself, so its methods import upward when they are called.
CALLED_UPWARD = {("results", "plots"), ("results", "report"), ("results", "summary")}
BARRED = {
    "kernels": {"dask", "distributed", "fsspec", "pyarrow"},
    "statistics": {"dask", "distributed", "fsspec", "runtime", "sources", "storage"},
}


def imports(part):
    """Each imported part or library, and whether it is imported as soon as the module is."""
    for file in [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]:
        module = ast.parse(file.read_text())
        for node in ast.walk(module):
            if isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
                for alias in node.names:
                    path = [*getattr(node, "module", "").split("."), *alias.name.split(".")]
                    yield next(n for n in path if n not in ("", PACKAGE.name)), node in module.body


def test_every_part_has_its_layer():
    assert {
        file.relative_to(PACKAGE).parts[0].removesuffix(".py") for file in PACKAGE.rglob("*.py")
    } == set(LEVELS)


@pytest.mark.parametrize("part", LEVELS)
def test_a_part_imports_only_from_below(part):
    for name, at_once in imports(part):
        assert name not in BARRED.get(part, ())
        if name in LEVELS and name != part and (at_once or (part, name) not in CALLED_UPWARD):
            assert LEVELS[name] < LEVELS[part], f"{part} imports {name}"
