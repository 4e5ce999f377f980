"""Exact, out-of-core audits of biometric systems, subject by subject."""

# The underscores keep these out of an editor's completions, which do not ask `__dir__`.
import importlib as _importlib
import pathlib as _pathlib
import typing as _typing

from menagerie_scale.errors import InputError, RunError
from menagerie_scale.version import __version__

if _typing.TYPE_CHECKING:
    from menagerie_scale.api import (
        audit as audit,
        kruskal as kruskal,
        subject_stats as subject_stats,
    )
    from menagerie_scale.io.embeddings.layout import embeddings as embeddings
    from menagerie_scale.io.matrix.layout import matrix as matrix
    from menagerie_scale.results.audit import AuditResult as AuditResult, load as load
    from menagerie_scale.sources.score_frame import read_scores as read_scores
    from menagerie_scale.tools.compare.comparing import compare as compare
    from menagerie_scale.tools.compare.comparison import Comparison as Comparison
    from menagerie_scale.tools.identify.identifying import identify as identify
    from menagerie_scale.tools.identify.result import IdentificationResult as IdentificationResult
    from menagerie_scale.tools.importing import import_scores as import_scores
    from menagerie_scale.tools.improve.improvements import Improvements as Improvements
    from menagerie_scale.tools.improve.improving import improve as improve
    from menagerie_scale.tools.improve.recipes import fuse as fuse, normalize as normalize
    from menagerie_scale.tools.quartile_test import quartile_test as quartile_test
    from menagerie_scale.tools.simulate.writing import simulate as simulate
    from menagerie_scale.tools.subject.describing import Portrait as Portrait, subject as subject

# Loaded on first use, so that `menagerie --help` imports neither NumPy nor Dask.
_HOMES = {
    "AuditResult": "results.audit",
    "Comparison": "tools.compare.comparison",
    "IdentificationResult": "tools.identify.result",
    "Improvements": "tools.improve.improvements",
    "Portrait": "tools.subject.describing",
    "audit": "api",
    "compare": "tools.compare.comparing",
    "embeddings": "io.embeddings.layout",
    "fuse": "tools.improve.recipes",
    "identify": "tools.identify.identifying",
    "import_scores": "tools.importing",
    "improve": "tools.improve.improving",
    "kruskal": "api",
    "load": "results.audit",
    "matrix": "io.matrix.layout",
    "normalize": "tools.improve.recipes",
    "quartile_test": "tools.quartile_test",
    "read_scores": "sources.score_frame",
    "simulate": "tools.simulate.writing",
    "subject": "tools.subject.describing",
    "subject_stats": "api",
}

__all__ = ["InputError", "RunError", "__version__", *_HOMES]

# An error may name an option of any part of the package, so all are declared from the start.
for _file in _pathlib.Path(__file__).parent.glob("*/*/options.py"):
    _importlib.import_module(".".join([__name__, *_file.parent.parts[-2:], "options"]))


def __getattr__(name: str) -> _typing.Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(_importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
