"""Whether effects belong to subjects or to their samples (Yager and Dunstone, 3.3.4)."""

from dataclasses import dataclass
from typing import Literal

from menagerie_scale.text import Prose, SampleId, SubjectId

SampleVerdict = Literal["subject", "not shown", "untestable"]
Side = Literal["probe", "reference", "either"]

WORST_SAMPLES = 100


@dataclass(frozen=True)
class WorstSample:
    """One sample's genuine scores (goats), or its impostor scores in one role (lambs, wolves).

    Attributes
    ----------
    subject_id, sample_id : str
    side : {"probe", "reference", "either"}
        Where the sample stands in these comparisons.
    scores, failures, errors : int
        Its scores, failed comparisons, and errors at the system threshold.
    mean, mean_percentile : float or None
        None where every comparison failed.
    others_mean_percentile : float or None
        Of the subject's other scores in this role, if any. An ordinary value blames the sample.
    """

    subject_id: SubjectId
    sample_id: SampleId
    side: Side
    scores: int
    failures: int
    errors: int
    mean: float | None
    mean_percentile: float | None
    others_mean_percentile: float | None


@dataclass(frozen=True)
class SampleTest:
    """Whether one animal's effect follows the person from sample to sample.

    Attributes
    ----------
    verdict, reason, log10_p : str, str, float or None
        "subject" if it does, "not shown" if samples may explain it all, or "untestable".
    subject_share : float or None
        The share of the variance of ranks that follows the subject. Near 0 it may be negative.
    subjects : int
        Those who have two scores that share no sample and no partner.
    named : int
        Those who are this animal whatever the sample, as marked in the subject table.
    worst_samples : tuple of WorstSample
        A ranking of up to 100: most errors first, then the worst mean rank. For goats, a failure
        counts as an error. Empty without sample ids.
    """

    verdict: SampleVerdict
    reason: Prose
    log10_p: float | None
    subject_share: float | None
    subjects: int
    named: int
    worst_samples: tuple[WorstSample, ...]


@dataclass(frozen=True)
class SampleEffects:
    """Whether each effect belongs to people or to single samples.

    Attributes
    ----------
    goats, lambs, wolves : SampleTest
        The last two are the same where the roles are pooled.
    """

    goats: SampleTest
    lambs: SampleTest
    wolves: SampleTest
