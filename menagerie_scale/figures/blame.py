"""On whom the errors fall."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Correlation:
    """Pearson's r over subjects, with distances mirrored. None if either side is constant."""

    r: float | None
    log10_p: float | None


@dataclass(frozen=True)
class Correlations:
    false_rejects: Correlation
    """With the mean genuine score."""
    false_accepts: Correlation
    """With the mean impostor score."""


@dataclass(frozen=True)
class ErrorShare:
    """Of the system's errors, the part that falls to some subjects. None if there are none.

    A false accept falls half to each of its two subjects, so that shares add up to 1. For lambs it
    falls wholly to the reference, and for wolves to the probe, unless the roles are pooled.
    """

    subjects: int
    false_rejects: float | None
    false_accepts: float | None


@dataclass(frozen=True)
class ConcentrationCurve:
    """The share of one kind of error that falls to the subjects who have most of it."""

    subjects: int
    """Those with scores of this class."""
    subjects_with_errors: int
    worst_1_percent: float
    """The number of subjects is rounded up."""
    worst_5_percent: float
    worst_25_percent: float
    subject_shares: tuple[float, ...]
    """A thinned curve from (0, 0) to (1, 1), with `error_shares`."""
    error_shares: tuple[float, ...]


@dataclass(frozen=True)
class Concentration:
    animals: dict[str, ErrorShare]
    """By goats, lambs, wolves (those named), worms, doves, chameleons and phantoms."""
    false_rejects: ConcentrationCurve | None
    """None if there is no such error."""
    false_accepts: ConcentrationCurve | None


@dataclass(frozen=True)
class WatchedSubject:
    subject_id: str
    named: bool
    """Whether the subject also passed the test for being named as this animal."""
    scores: int
    failures: int
    mean: float | None
    """None, as is the percentile, where every comparison failed."""
    mean_percentile: float | None
    errors: int
    error_share: float | None
    """Of all false rejects (goats) or of all false accepts (lambs, wolves)."""


@dataclass(frozen=True)
class WatchList:
    """The worst subjects in each role, worst first. A ranking, not a test: someone always heads it.

    Most errors come first, then the worst mean rank; before all, goats whose every genuine
    comparison failed.
    """

    goats: tuple[WatchedSubject, ...]
    lambs: tuple[WatchedSubject, ...]
    wolves: tuple[WatchedSubject, ...]
