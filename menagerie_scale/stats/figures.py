"""The figures of an audit, as frozen objects that mirror audit.json.

Scores and thresholds are in the input's own units; "high" and "best" always mean more alike.
Rates and shares run from 0 to 1. What cannot be computed is None, never NaN or infinite.
Ids appear only in findings' messages and in fields whose names end in `subject_id`, `subject_ids`
or `sample_id`.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from menagerie_scale.analyses.groups.result import (
    Grouping,
)
from menagerie_scale.analyses.identification.result import Identification
from menagerie_scale.analyses.requirements.result import Judgement
from menagerie_scale.analyses.sample_effects.result import SampleEffects
from menagerie_scale.analyses.suspects.result import Suspects
from menagerie_scale.checks.finding import Finding
from menagerie_scale.stats import rates
from menagerie_scale.stats.arrays import Counts, Flags
from menagerie_scale.stats.concentration import (
    Concentration,
    Correlations,
)
from menagerie_scale.stats.distributions import (
    DegreesOfFreedom,
    Distributions,
    Separation,
)
from menagerie_scale.stats.existence import (
    Existence,
)
from menagerie_scale.stats.measurements import Measurements
from menagerie_scale.stats.quartiles import (
    Quartiles,
)
from menagerie_scale.stats.rates import (
    DetCurve,
    EqualErrorRate,
    OperatingPoint,
    SystemThreshold,
)
from menagerie_scale.stats.watch_list import WatchList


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


def equal_error_rate(m: Measurements, impostor_scores: Counts) -> EqualErrorRate:
    crossing = m.equal_error.permissive, m.equal_error.strict
    return rates.equal_error_rate(
        crossing, m.equal_error.chosen, m.curve.values(), m.genuine.n, impostor_scores, m.sign
    )


def _counts(m: Measurements, has_both: Flags) -> RowCounts:
    rows = {
        "genuine": int(m.genuine.n.sum()),
        "impostor": int(m.as_probe.n.sum()),
        "missing_genuine": int(m.genuine.failures.sum()),
        "missing_impostor": int(m.as_probe.failures.sum()),
        "self_comparisons": int(m.self_comparisons),
        "attacks": int(m.attacks),
    }
    both = int(np.count_nonzero(has_both))
    return RowCounts(sum(rows.values()), **rows, subjects=len(has_both), subjects_with_both=both)
