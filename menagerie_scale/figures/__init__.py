"""The figures of an audit, as frozen objects that mirror audit.json.

Scores and thresholds are in the input's own units; "high" and "best" always mean more alike.
Rates and shares run from 0 to 1. What cannot be computed is None, never NaN or infinite.
Ids appear only in findings' messages and in fields whose names end in `subject_id`, `subject_ids`
or `sample_id`.
"""

from dataclasses import dataclass
from typing import Literal

from menagerie_scale.figures.animals import (
    Existence as Existence,
    ExistenceTest as ExistenceTest,
    ExistenceVerdict as ExistenceVerdict,
    PaperExistenceTest as PaperExistenceTest,
    PaperQuartileTest as PaperQuartileTest,
    QuartileCuts as QuartileCuts,
    Quartiles as Quartiles,
    QuartileTest as QuartileTest,
    QuartileVerdict as QuartileVerdict,
)
from menagerie_scale.figures.blame import (
    Concentration as Concentration,
    ConcentrationCurve as ConcentrationCurve,
    Correlation as Correlation,
    Correlations as Correlations,
    ErrorShare as ErrorShare,
    WatchedSubject as WatchedSubject,
    WatchList as WatchList,
)
from menagerie_scale.figures.distributions import (
    BinomialFit as BinomialFit,
    ClassShape as ClassShape,
    DegreesOfFreedom as DegreesOfFreedom,
    Distributions as Distributions,
    ScoreHistogram as ScoreHistogram,
    Separation as Separation,
    TailRatio as TailRatio,
)
from menagerie_scale.figures.groups import (
    Disparity as Disparity,
    Fairness as Fairness,
    Grouping as Grouping,
    GroupMatrix as GroupMatrix,
    GroupRates as GroupRates,
    Representation as Representation,
    RepresentationVerdict as RepresentationVerdict,
)
from menagerie_scale.figures.rates import (
    DetCurve as DetCurve,
    EqualErrorRate as EqualErrorRate,
    ErrorRates as ErrorRates,
    Identification as Identification,
    Interval as Interval,
    OpenSetPoint as OpenSetPoint,
    OperatingPoint as OperatingPoint,
    SystemThreshold as SystemThreshold,
)
from menagerie_scale.figures.requirements import Judgement as Judgement
from menagerie_scale.figures.samples import SampleEffects as SampleEffects
from menagerie_scale.figures.suspects import (
    SuspectComparison as SuspectComparison,
    SuspectPair as SuspectPair,
    Suspects as Suspects,
)


@dataclass(frozen=True)
class RowCounts:
    rows: int
    """The sum of the next six."""
    genuine: int
    impostor: int
    missing_genuine: int
    missing_impostor: int
    self_comparisons: int
    attacks: int
    subjects: int
    subjects_with_both: int


@dataclass(frozen=True)
class Finding:
    """Something odd about the data."""

    kind: str
    message: str
    """Each of `subject_ids` stands in it as it is, between single quotes, and no other id does."""
    changes_answer: bool
    """If so, read it before any figure. These findings come first."""
    subject_ids: tuple[str, ...] = ()


@dataclass(frozen=True)
class Figures:
    polarity: Literal["similarity", "distance"]
    alpha: float
    counts: RowCounts
    existence: Existence
    quartiles: Quartiles
    eer: EqualErrorRate
    system_threshold: SystemThreshold
    operating_points: tuple[OperatingPoint, ...]
    det: DetCurve
    correlation: Correlations
    concentration: Concentration
    watch_list: WatchList
    separation: Separation
    degrees_of_freedom: DegreesOfFreedom | None
    """None unless the impostor scores vary and lie within [0, 1]."""
    distributions: Distributions
    identification: Identification | None
    sample_effects: SampleEffects | None
    groups: dict[str, Grouping]
    """By column of --groups, as its table spells it. Empty without that option."""
    suspects: Suspects
    findings: tuple[Finding, ...]
    requirements: tuple[Judgement, ...] = ()
