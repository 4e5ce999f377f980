"""The contents of improvements.json."""

from dataclasses import dataclass, field
from typing import Literal

import pyarrow as pa

from menagerie_scale.analyses.groups.result import Fairness
from menagerie_scale.findings import Finding
from menagerie_scale.io.output.provenance import Provenance
from menagerie_scale.stats.existence import ExistenceVerdict
from menagerie_scale.stats.intervals import Interval
from menagerie_scale.text import Prose, SampleId, SubjectId

Method = Literal["z-norm", "t-norm", "s-norm", "subject-thresholds"]
RemedyName = Literal[Method, "fusion"]


@dataclass(frozen=True)
class Rates:
    """How often a system errs. A failed genuine comparison counts as a rejection in each FNMR.

    Attributes
    ----------
    eer, fnmr : float
        The equal error rate, and the FNMR at `Improvements.target_fmr`.
    fnmr_by_fmr : dict
        The FNMR at each power of ten that has 30 false matches or more, such as "0.001".
    """

    eer: float
    fnmr: float
    fnmr_by_fmr: dict[Prose, float]


@dataclass(frozen=True)
class Lambs:
    """The audit's test for lambs, and what they cost.

    Attributes
    ----------
    verdict, rank_icc, named
        As in the audit's `existence.lambs`.
    false_match_share : float or None
        At the operating point, the share drawn by those who were named before any remedy.
    """

    verdict: ExistenceVerdict
    rank_icc: float | None
    named: int
    false_match_share: float | None


@dataclass(frozen=True)
class Performance(Rates):
    """A system, before or after a remedy.

    Attributes
    ----------
    eer, fnmr, fnmr_by_fmr
        As in `Rates`.
    polarity, threshold, fmr
        At the operating point. After a remedy, they are those of the new scores.
    lambs : Lambs
    groups : dict of Fairness
        By `by` column, how far its groups' rates differ at the operating point. Groups of 30
        subjects or fewer are left out, if two others remain.
    """

    polarity: Literal["similarity", "distance"]
    threshold: float
    fmr: float
    lambs: Lambs
    groups: dict[Prose, Fairness]


@dataclass(frozen=True)
class Remedy:
    """What a remedy gains, on scores that it was not fitted to.

    Attributes
    ----------
    name, before, after
        `after` is None if the trial cannot support the remedy.
    verdict : {"helps", "hurts", "not shown"}
        Whether the interval lies above or below 0.
    gain, interval
        The fall in the FNMR. The intervals of all remedies hold at once.
    lacks : str or None
        What the trial would need to support the remedy.
    """

    name: RemedyName
    before: Performance
    after: Performance | None = None
    verdict: Literal["helps", "hurts", "not shown"] = "not shown"
    gain: float | None = None
    interval: Interval | None = None
    lacks: Prose | None = None


@dataclass(frozen=True)
class WhatIf:
    """A change to the data. It is chosen by the errors that it removes, so it has no verdict.

    Attributes
    ----------
    name, before, after
        `after` is None if there is nothing to change.
    by_chance : Rates or None
        What the same choice would leave, if the errors fell at random on the comparisons.
    pairs : tuple of tuple of str
        The subjects that are merged, likeliest first.
    samples : tuple of tuple of str
        The subject and id of each sample that is left out: worst first, except under pseudonyms.
        Without sample ids, the id is None and the whole subject is left out.
    lacks : str or None
        Why there is nothing to change.
    """

    name: Literal["merge", "re-enrol"]
    before: Rates
    after: Rates | None = None
    by_chance: Rates | None = None
    pairs: tuple[tuple[SubjectId, SubjectId], ...] = ()
    samples: tuple[tuple[SubjectId, SampleId | None], ...] = ()
    lacks: Prose | None = None


@dataclass(frozen=True)
class FusionWeights:
    """The fused score, a log-likelihood ratio, is `intercept + sum(weights * scores)`.

    Attributes
    ----------
    intercept, weights
        In the order of the matchers. A weight is None where its matcher gave no score.
    comparisons : int
        Those that have the scores of just these matchers.
    """

    intercept: float
    weights: tuple[float | None, ...]
    comparisons: int


@dataclass(frozen=True)
class Fusion:
    """What a deployment needs, fitted on all subjects.

    Attributes
    ----------
    matchers : tuple of str
        The sources, then each of `fuse`.
    weights : tuple of FusionWeights
        For each set of matchers that some comparison has, the fullest first.
    missing : tuple of int
        By matcher, the comparisons that it failed or lacks.
    """

    matchers: tuple[str, ...]
    weights: tuple[FusionWeights, ...]
    missing: tuple[int, ...]


@dataclass(frozen=True)
class ImprovementFigures:
    """`Improvements` explains each field."""

    target_fmr: float
    is_target_given: bool
    allowed_false_matches: int
    alpha: float
    remedies: tuple[Remedy, ...]
    what_if: tuple[WhatIf, ...]
    fusion: Fusion | None
    findings: tuple[Finding, ...]
    provenance: Provenance
    offsets: pa.Table | None = field(default=None, compare=False, metadata={"stored": False})
