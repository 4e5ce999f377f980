"""Comparisons that suggest a wrong identity. Rankings, not tests: something always heads them."""

from dataclasses import dataclass

LISTED = 100


@dataclass(frozen=True)
class SuspectPair:
    """Two subjects who may be one person. `subject_id` is the one that sorts first."""

    subject_id: str
    other_subject_id: str
    score: float
    """Their best, in either direction."""
    false_matches: int
    """Between the two, at the system threshold. A duplicate has many, and a lucky score one."""
    false_matches_with_others: int
    """The first subject's, with anyone else. Many point to a lamb or a wolf."""
    other_false_matches_with_others: int
    genuine_mean: float | None
    """The first subject's, if they have genuine scores. A duplicate scores about as well."""
    other_genuine_mean: float | None


@dataclass(frozen=True)
class SuspectComparison:
    """A genuine comparison, one of whose samples may be someone else's."""

    subject_id: str
    probe_sample_id: str | None
    reference_sample_id: str | None
    score: float
    rejected: bool
    """At the system threshold."""
    genuine_scores: int
    """The subject's, this one included. So are the next two."""
    false_non_matches: int
    genuine_mean: float


@dataclass(frozen=True)
class Suspects:
    """Up to 100 of each. Equal scores go in the order of their ids as text."""

    impostor_pairs: tuple[SuspectPair, ...]
    """Most alike first."""
    genuine_comparisons: tuple[SuspectComparison, ...]
    """Least alike first. Failures and self-comparisons are left out."""
