"""The optional analyses. Each is a folder here, whose name is also its key in audit.json.

| Module | Defines a subclass of | For |
|---|---|---|
| `analysis.py` | `analyses.base.Analysis` | Its passes and statistics |
| `view.py` | `report.view.View` | Its figures in the JSON, the summary and the report |
| `options.py`, if any | `options.Options` | Its options. Without any, it always runs. |
| `plots.py`, if any | `report.plots.methods.Plots` | Its methods of `result.plot` |

Each is imported only when it is needed, so `--help` loads no NumPy and a stored audit no Numba.
"""

from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

ANALYSES = (
    "detection_cost",
    "identification",
    "sample_effects",
    "groups",
    "conditions",
    "suspects",
    "baseline",
    "requirements",
)
EMPTY = {"detection_cost": tuple, "groups": dict, "conditions": dict, "requirements": tuple}
"""The container that stands for the figures of an analysis that did not run. The rest are None."""


@cache
def part(analysis: str, module: str, base: type) -> Any:
    """Return the subclass of `base` that one of an analysis's modules defines."""
    name = f"{__name__}.{analysis}.{module}"
    for value in vars(import_module(name)).values():
        if isinstance(value, type) and issubclass(value, base) and value.__module__ == name:
            return value
    raise TypeError(f"{name} defines no subclass of {base.__name__}.")


def parts(module: str, base: type) -> dict[str, Any]:
    """Return that subclass for each analysis that has the module."""
    return {
        analysis: part(analysis, module, base)
        for analysis in ANALYSES
        if find_spec(f"{__name__}.{analysis}.{module}")
    }
