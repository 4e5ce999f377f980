"""Error rates, in verification and in identification."""

from dataclasses import dataclass
from typing import Literal

Interval = tuple[float, float]
"""Low and high end, at 95% confidence."""


@dataclass(frozen=True)
class EqualErrorRate:
    value: float
    interval: Interval
    threshold: float
    fmr: float
    fnmr: float
    false_matches: int
    false_non_matches: int
    thin: bool
    """Either rate rests on fewer than 30 errors."""
    approximate: bool
    """The interval rests on 30 subjects or fewer."""


@dataclass(frozen=True)
class ErrorRates:
    threshold: float
    fmr: float
    fnmr: float
    fmr_interval: Interval
    fnmr_interval: Interval
    false_matches: int
    false_non_matches: int
    fnmr_with_failures: float
    """With each failed genuine comparison counted as a rejection."""
    fnmr_with_failures_interval: Interval
    fmr_thin: bool
    """It rests on fewer than 30 errors."""
    fnmr_thin: bool
    approximate: bool
    """An interval rests on 30 subjects or fewer."""


@dataclass(frozen=True)
class OperatingPoint(ErrorRates):
    """At the most permissive threshold whose FMR is at most the target."""

    target_fmr: float


@dataclass(frozen=True)
class SystemThreshold(ErrorRates):
    """Where each subject's errors are counted."""

    source: Literal["eer", "given"]


@dataclass(frozen=True)
class DetCurve:
    """Operating points at 20 targets a decade, from 1 down. Neighbours may coincide.

    Divide the errors by `counts.impostor` and `counts.genuine` for the rates.
    """

    target_fmr: tuple[float, ...]
    thresholds: tuple[float, ...]
    false_matches: tuple[int, ...]
    false_non_matches: tuple[int, ...]


@dataclass(frozen=True)
class OpenSetPoint:
    threshold: float
    false_positives: int
    false_negatives: int
    fpir: float | None
    """None without unmated probes."""
    fnir: float | None
    """None without mated probes."""


@dataclass(frozen=True)
class Identification:
    cmc: tuple[float, ...]
    """The share of mated probes whose mate is within rank 1, 2, ..., until it reaches 1."""
    mated_probes: int
    unmated_probes: int
    failed_probes: int
    """Every comparison with their mate failed. They count in no rate."""
    top: int
    at_threshold: OpenSetPoint
    """At the system threshold."""
    open_set: tuple[OpenSetPoint, ...]
    """From the most permissive threshold to the strictest."""
