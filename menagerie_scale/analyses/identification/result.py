"""The cumulative match characteristic, and open-set error rates."""

from dataclasses import dataclass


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
