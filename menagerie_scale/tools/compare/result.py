"""A comparison of audits, as frozen objects that mirror comparison.json."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import click

from menagerie_scale.io.folders import MARK
from menagerie_scale.io.serial import to_plain
from menagerie_scale.runtime.location import Location
from menagerie_scale.stats.intervals import Interval
from menagerie_scale.version import __version__

if TYPE_CHECKING:
    from menagerie_scale.tools.compare.plots import ComparisonPlots

FORMAT_VERSION = 1

ChanceVerdict = Literal["above chance", "below chance", "not found", "untestable"]
Outlook = Literal["promising", "limited", "unpromising", "unknown"]


@dataclass(frozen=True)
class Band:
    """A DET curve at 20 targets a decade, from FMR 0.5 down to three expected false matches.

    Failed genuine comparisons count as rejections.
    """

    target_fmr: tuple[float, ...]
    fmr: tuple[float, ...]
    fnmr: tuple[float, ...]
    fnmr_low: tuple[float, ...]
    """With `fnmr_high`, a 95% interval that allows for the threshold's uncertainty too."""
    fnmr_high: tuple[float, ...]


@dataclass(frozen=True)
class System:
    name: str
    polarity: str
    statistic: str
    subjects: int
    genuine: int
    impostor: int
    missing_genuine: int
    eer: float
    eer_interval: Interval
    fmr: float
    """At the system threshold, where subjects' errors were counted."""
    fnmr_with_failures: float
    verdicts: dict[str, str]
    """By animal."""
    det: Band


@dataclass(frozen=True)
class FmrRange:
    """Neighbouring targets with one outcome."""

    lowest_fmr: float
    highest_fmr: float
    better: str | None
    """The system whose interval lies wholly below every other's, if one does."""


@dataclass(frozen=True)
class Overlap:
    """Two sets of subjects, against what chance gives subjects with as many scores."""

    subjects: int
    """Those who could be in either set."""
    first: int
    second: int
    both: int
    expected: float
    log10_p: float | None
    """Two-sided. For the seven animals, after Holm's correction over them."""
    verdict: ChanceVerdict


@dataclass(frozen=True)
class CornerAgreement:
    labels: tuple[str, ...]
    table: tuple[tuple[int, ...], ...]
    """Subjects by corner in the first audit (rows) and in the second (columns)."""
    subjects: int
    """Those who are in both zoo plots."""
    agreeing: int
    """The sum of the diagonal."""
    expected: float
    """By chance, among subjects with as many scores."""
    kappa: float | None
    """Cohen's."""
    adjusted_kappa: float | None
    """The same against `expected`, since few scores put a subject in a corner in both audits."""
    log10_p: float | None
    verdict: ChanceVerdict


@dataclass(frozen=True)
class RankCorrelation:
    """Spearman's, with distances mirrored. None if either side is constant."""

    subjects: int
    rho: float | None
    log10_p: float | None
    deciles: tuple[tuple[int, ...], ...]
    """Subjects by tenth of the first ranking (rows) and of the second, least alike first."""


@dataclass(frozen=True)
class ErrorOverlap(Overlap):
    """Of the subjects whose error rate is above that of all the shared subjects together."""

    excess: float | None
    """Where `both` stands between chance (0) and the most that it could be (1)."""
    first_errors: int
    """Of the shared subjects. A false accept is counted for both of its subjects."""
    second_errors: int
    joint_ratio: float | None
    """How many times likelier both systems are to err on one subject than if independent."""
    shared_errors: tuple[int, int] | None
    """The fewest and the most errors that can be on the same comparisons.

    None unless each subject has as many comparisons in both audits.
    """


@dataclass(frozen=True)
class LastingAnimal:
    subject_id: str
    animals: tuple[str, ...]
    """What the subject is under both systems."""
    false_rejects: tuple[int, int]
    """Under the first and the second, with failures."""
    false_accepts: tuple[int, int]


@dataclass(frozen=True)
class Pair:
    first: str
    second: str
    shared_subjects: int
    only_first: int
    only_second: int
    ranges: tuple[FmrRange, ...]
    """From the highest FMR down, as far as both audits reach."""
    crossings: tuple[Interval, ...]
    """The FMRs between which the better system changes."""
    measured_curves_cross: bool
    """Each has the lower FNMR somewhere, perhaps by chance."""
    corners: CornerAgreement
    animals: dict[str, Overlap]
    correlations: dict[str, RankCorrelation]
    """By column of the subject table."""
    false_rejects: ErrorOverlap
    false_accepts: ErrorOverlap
    fusion: Outlook
    """A rule of thumb, from the `excess` of false rejects."""
    lasting_subjects: int
    """Those who are the same animal, other than a dove, under both systems."""
    lasting: tuple[LastingAnimal, ...]
    """Up to 50 of them, by their share of the errors."""


@dataclass(frozen=True)
class Caveat:
    kind: str
    message: str


@dataclass(frozen=True, repr=False)
class Comparison:
    alpha: float
    """The smallest of the audits'."""
    pseudonymized: bool
    subjects_in_all: int
    systems: tuple[System, ...]
    ranges: tuple[FmrRange, ...]
    """Where one system is better than all the others."""
    pairs: tuple[Pair, ...]
    findings: tuple[Caveat, ...]

    def to_dict(self) -> dict[str, Any]:
        """The contents of comparison.json."""
        header = {"format": f"{MARK}-comparison", "format_version": FORMAT_VERSION}
        return {**header, "version": __version__, **to_plain(self)}

    def save(self, folder: str | os.PathLike[str], *, report: bool = True) -> None:
        """Write comparison.json and report.html, replacing an earlier comparison there."""
        from menagerie_scale.tools.compare.saving import save

        save(self, Location.of(folder), report=report)

    @property
    def plot(self) -> "ComparisonPlots":
        """Matplotlib figures, such as `comparison.plot.det()`."""
        from menagerie_scale.tools.compare.plots import ComparisonPlots

        return ComparisonPlots(self)

    def __str__(self) -> str:
        from menagerie_scale.tools.compare.summary import styled_summary

        return click.unstyle(styled_summary(self))

    def __repr__(self) -> str:
        from menagerie_scale.tools.compare.conclusion import headline

        return f"<Comparison of {[system.name for system in self.systems]}: {headline(self)!r}>"

    def _repr_html_(self) -> str:
        from menagerie_scale.tools.compare.report import notebook_html

        return notebook_html(self)
