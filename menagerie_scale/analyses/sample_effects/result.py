"""Whether effects belong to subjects or to their samples (Yager and Dunstone, 3.3.4)."""

from dataclasses import dataclass
from typing import Literal

SampleVerdict = Literal["subject", "not shown", "untestable"]
Side = Literal["probe", "reference", "either"]


@dataclass(frozen=True)
class WorstSample:
    """One sample's genuine scores (goats), or its impostor scores in one role (lambs, wolves)."""

    subject_id: str
    sample_id: str
    side: Side
    """Where the sample stands in these comparisons."""
    scores: int
    failures: int
    errors: int
    """False rejects (goats) or false accepts (lambs, wolves), at the system threshold."""
    mean: float | None
    """None, as is the percentile, where every comparison failed."""
    mean_percentile: float | None
    others_mean_percentile: float | None
    """Of the subject's other scores in this role, if any. An ordinary value blames the sample."""


@dataclass(frozen=True)
class SampleTest:
    verdict: SampleVerdict
    """`subject`: the effect persists across samples. `not shown`: samples may explain it all."""
    reason: str
    """One or two plain sentences, whatever the verdict."""
    log10_p: float | None
    subject_share: float | None
    """The share of the variance of ranks that follows the subject from sample to sample.

    Near 0 it may be negative.
    """
    subjects: int
    """Those who have two scores that share no sample and no partner."""
    named: int
    """Subjects who are this animal whatever the sample, as marked in the subject table."""
    worst_samples: tuple[WorstSample, ...]
    """Up to 100, worst first: a ranking, not a test. Empty without sample ids.

    Most errors come first, then the worst mean rank. For goats, a failure counts as an error.
    """


@dataclass(frozen=True)
class SampleEffects:
    goats: SampleTest
    lambs: SampleTest
    wolves: SampleTest
    """The same as `lambs` where the roles are pooled."""
