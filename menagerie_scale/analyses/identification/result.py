"""The figures of identification."""

from dataclasses import dataclass


@dataclass(frozen=True)
class OpenSetPoint:
    """The errors of searching at one threshold.

    Attributes
    ----------
    threshold : float
    false_positives, fpir : int, float or None
        Unmated probes that return someone, and their share. None without such probes.
    false_negatives, fnir : int, float or None
        Mated probes whose mate is below the threshold or outside the top, and their share.
    """

    threshold: float
    false_positives: int
    false_negatives: int
    fpir: float | None
    fnir: float | None


@dataclass(frozen=True)
class Identification:
    """Each probe as a search of the subjects that it was compared with.

    Attributes
    ----------
    cmc : tuple of float
        The share of mated probes whose mate is within rank 1, 2 and so on, until it reaches 1.
    mated_probes, unmated_probes, failed_probes : int
        Those with a mate, without one, and with only failures against theirs (in no rate).
    top : int
        The length of the candidate list.
    at_threshold, open_set : OpenSetPoint, tuple of OpenSetPoint
        At the system threshold; and from the most permissive threshold to the strictest.
    """

    cmc: tuple[float, ...]
    mated_probes: int
    unmated_probes: int
    failed_probes: int
    top: int
    at_threshold: OpenSetPoint
    open_set: tuple[OpenSetPoint, ...]
