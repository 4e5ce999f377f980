"""Exact, out-of-core audits of biometric systems, subject by subject."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from menagerie_scale.errors import InputError, RunError
from menagerie_scale.version import __version__

if TYPE_CHECKING:
    from menagerie_scale.auditing import audit as audit
    from menagerie_scale.comparison import compare as compare
    from menagerie_scale.comparison.result import Comparison as Comparison
    from menagerie_scale.importing import import_scores as import_scores
    from menagerie_scale.portrait import subject as subject
    from menagerie_scale.portrait.result import Portrait as Portrait
    from menagerie_scale.results.audit import AuditResult as AuditResult
    from menagerie_scale.results.saving import load as load
    from menagerie_scale.simulation.writing import simulate as simulate
    from menagerie_scale.sources.embeddings import embeddings as embeddings
    from menagerie_scale.sources.matrix import matrix as matrix

# Loaded on first use, so that `menagerie --help` imports neither NumPy nor Dask.
_HOMES = {
    "AuditResult": "results.audit",
    "Comparison": "comparison.result",
    "Portrait": "portrait.result",
    "audit": "auditing",
    "compare": "comparison",
    "embeddings": "sources.embeddings",
    "import_scores": "importing",
    "load": "results.saving",
    "matrix": "sources.matrix",
    "simulate": "simulation.writing",
    "subject": "portrait",
}

__all__ = ["InputError", "RunError", "__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
