"""One subject of an audit, as frozen objects that mirror `menagerie subject --json`."""

from dataclasses import dataclass
from typing import Literal

from menagerie_scale.analyses.groups.result import GroupRates
from menagerie_scale.analyses.sample_effects.result import WorstSample
from menagerie_scale.analyses.suspects.result import Confusion, SuspectComparison, SuspectPair
from menagerie_scale.findings import Finding
from menagerie_scale.stats.figures import Figures
from menagerie_scale.text import Prose, SubjectId


@dataclass(frozen=True)
class Standing:
    """A subject's scores in one role. Without scores, what cannot be computed is None.

    Attributes
    ----------
    count, failures
        The subject's scores, and their comparisons that gave none.
    mean, sd, min, max
        Of the subject's scores.
    mean_percentile
        Of the subject's scores among all scores of the class, genuine or impostor.
    population_mean, population_error_rate
        Of all scores of the class.
    others, others_less_alike, others_more_alike
        The other subjects with scores in this role, and how many of them have a mean score that
        is less or more alike. A tie is neither.
    errors, error_rate, error_share
        The subject's errors at the threshold, over their scores, and over the system's errors.
        Where roles are pooled, half of a false accept falls to each of its subjects.
    others_with_more_errors, others_with_as_many_errors
        Among the other subjects.
    partners
        A lower bound, at most 64, on the subjects met. None for the genuine scores.
    """

    count: int
    failures: int
    mean: float | None
    sd: float | None
    min: float | None
    max: float | None
    mean_percentile: float | None
    population_mean: float
    others: int
    others_less_alike: int | None
    others_more_alike: int | None
    errors: int
    error_rate: float | None
    population_error_rate: float
    error_share: float | None
    others_with_more_errors: int
    others_with_as_many_errors: int
    partners: int | None


@dataclass(frozen=True)
class Membership:
    """A subject's group by one column of `groups`.

    Attributes
    ----------
    group, rates
        The group's name and error rates.
    over_represented
        The animals of which the group has more than its share.
    """

    group: Prose
    rates: GroupRates
    over_represented: tuple[Prose, ...]


@dataclass(frozen=True, repr=False)
class SubjectFigures:
    """The fields of a `Portrait`, which explains them. Its summary is written from these."""

    subject_id: SubjectId
    subjects: int
    polarity: Literal["similarity", "distance"]
    threshold: float
    animal: Literal["worm", "dove", "chameleon", "phantom"] | None
    named: tuple[Prose, ...]
    named_whatever_the_sample: tuple[Prose, ...] | None
    roles: dict[Prose, Standing]
    watch_list: dict[Prose, int]
    groups: dict[Prose, Membership]
    confusions: tuple[Confusion, ...]
    suspect_pairs: tuple[SuspectPair, ...]
    suspect_comparisons: tuple[SuspectComparison, ...]
    worst_samples: dict[Prose, tuple[WorstSample, ...]]
    findings: tuple[Finding, ...]
    audit: Figures
