"""Comparisons that suggest a wrong identity."""

from dataclasses import dataclass, field

from menagerie_scale.text import SampleId, SubjectId

LISTED = 100
CONFUSED = 5


@dataclass(frozen=True)
class SuspectPair:
    """Two subjects who may be one person. Each `other_` field is the second subject's.

    Attributes
    ----------
    subject_id, other_subject_id : str
        In their order as text.
    score : float
        Their best, in either direction.
    false_matches : int
        Between the two, at the system threshold. A duplicate has many, and a lucky score one.
    false_matches_with_others, other_false_matches_with_others : int
        With anyone else. Many point to a lamb or a wolf.
    genuine_mean, other_genuine_mean : float or None
        None without genuine scores. A duplicate scores about as well.
    """

    subject_id: SubjectId
    other_subject_id: SubjectId
    score: float
    false_matches: int
    false_matches_with_others: int
    other_false_matches_with_others: int
    genuine_mean: float | None
    other_genuine_mean: float | None


@dataclass(frozen=True)
class SuspectComparison:
    """A genuine comparison, one of whose samples may be someone else's.

    Attributes
    ----------
    subject_id, probe_sample_id, reference_sample_id : str
        A sample id is None where the scores have none.
    score, rejected : float, bool
        The score, and whether the system threshold rejects it.
    genuine_scores, false_non_matches, genuine_mean : int, int, float
        Of the subject, with this comparison.
    """

    subject_id: SubjectId
    probe_sample_id: SampleId | None
    reference_sample_id: SampleId | None
    score: float
    rejected: bool
    genuine_scores: int
    false_non_matches: int
    genuine_mean: float


@dataclass(frozen=True)
class Confusion:
    """Someone whom the system takes for a subject, or the subject for them.

    Attributes
    ----------
    subject_id : str
    false_matches, score : int, float
        Between the two at the system threshold, in either direction, and the best of them.
    """

    subject_id: SubjectId
    false_matches: int
    score: float


@dataclass(frozen=True)
class Suspects:
    """Rankings, not tests: something always heads them. Equal scores go in the order of their ids.

    Attributes
    ----------
    impostor_pairs : tuple of SuspectPair
        Up to 100, most alike first.
    genuine_comparisons : tuple of SuspectComparison
        Up to 100, least alike first. Failures and self-comparisons are left out.
    confusions : dict of tuple of Confusion
        For the subjects on the watch list who have false matches, up to 5 people: most false
        matches first, then the best score. Several who tie for the last place are left out.
    """

    impostor_pairs: tuple[SuspectPair, ...]
    genuine_comparisons: tuple[SuspectComparison, ...]
    confusions: dict[SubjectId, tuple[Confusion, ...]] = field(default_factory=dict)
