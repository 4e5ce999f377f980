"""Exact, out-of-core audits of biometric systems, subject by subject."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from menagerie_scale.errors import InputError, RunError
from menagerie_scale.version import __version__

if TYPE_CHECKING:
    from menagerie_scale.auditing import audit as audit
    from menagerie_scale.result import AuditResult as AuditResult
    from menagerie_scale.saving import load as load
    from menagerie_scale.simulation.writing import simulate as simulate

# Loaded on first use, so that `menagerie --help` imports neither NumPy nor Dask.
_HOMES = {
    "AuditResult": "result",
    "audit": "auditing",
    "load": "saving",
    "simulate": "simulation.writing",
}

__all__ = ["InputError", "RunError", "__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
