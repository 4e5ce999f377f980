"""The figures of identification. Scores are in the input's units, and intervals are at 95%."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from menagerie_scale.stats.intervals import ENOUGH_ERRORS, Interval
from menagerie_scale.text import Prose, SubjectId

Kind = Literal["whole", "top-k", "floor", "partial"]


@dataclass(frozen=True)
class OpenSetPoint:
    """The errors of searching at one threshold.

    Attributes
    ----------
    threshold : float
    false_positives, fpir : int, float or None
        The searches without a mate that return someone, and their share.
    false_negatives, fnir : int, float or None
        The mated searches whose mate is below the threshold, outside the top or missing, and
        their share. A rate is None without such searches.
    """

    threshold: float
    false_positives: int
    false_negatives: int
    fpir: float | None
    fnir: float | None


@dataclass(frozen=True)
class SearchRates(OpenSetPoint):
    """The same, with intervals whose unit is the searching subject. The gallery counts as fixed.

    Attributes
    ----------
    threshold, false_positives, false_negatives, fpir, fnir
        As in `OpenSetPoint`.
    fpir_interval, fnir_interval : (float, float) or None
        At a target, the FNIR's allows for a threshold that was set on the same searches.
    false_candidates, selectivity, selectivity_interval : int, float, (float, float) or None
        The false candidates of the searches without a mate: in all, and for each search.
    selectivity_is_lower_bound : bool
        Whether some list was full of them, and may have had more.
    target_fpir : float or None
        The threshold is the most permissive that meets it. None for a threshold that was given.
    """

    fpir_interval: Interval | None = None
    fnir_interval: Interval | None = None
    false_candidates: int | None = None
    selectivity: float | None = None
    selectivity_interval: Interval | None = None
    selectivity_is_lower_bound: bool = False
    target_fpir: float | None = None


def main_point(given: SearchRates | None, points: Sequence[SearchRates]) -> SearchRates | None:
    """Return the given one, or else the strictest that rests on enough false positives."""
    if given or not points:
        return given
    solid = [each for each in points if each.false_positives >= ENOUGH_ERRORS]
    return solid[-1] if solid else points[0]


@dataclass(frozen=True)
class ProjectedTarget:
    """What keeps the FPIR of a larger gallery within a target.

    Attributes
    ----------
    target_fpir : float
    threshold, fnir : float or None
        None if the trial has too few false candidates there. The FNIR is that of the trial.
    comparisons_needed : int
        The comparisons, in searches without a mate, that a trial needs to show the threshold.
    """

    target_fpir: float
    threshold: float | None
    fnir: float | None
    comparisons_needed: int


@dataclass(frozen=True)
class Projection:
    """Searches without a mate in a gallery of another size, drawn from the same population.

    Attributes
    ----------
    gallery_size, threshold : int, float
    is_exact : bool
        Up to the trial's size, it is the mean over all the galleries that are part of the trial's.
    fpir, selectivity : float or None
        The selectivity is the false candidates a search. None if the trial had none to go by.
    fpir_interval, selectivity_interval : (float, float)
        Above the trial's size, they also allow for its gallery being a sample.
    is_lower_bound : bool
        Whether some list was full of false candidates, so that the figures may be higher.
    reason : str
        Why the trial cannot show the figures well, and which trial could. Otherwise empty.
    targets : tuple of ProjectedTarget
        Above the trial's size, one for each decade of FPIR.
    """

    gallery_size: int
    threshold: float
    is_exact: bool
    fpir: float | None
    fpir_interval: Interval
    selectivity: float | None
    selectivity_interval: Interval
    is_lower_bound: bool
    reason: Prose = ""
    targets: tuple[ProjectedTarget, ...] = ()


@dataclass(frozen=True)
class Animal:
    """A subject with more errors than chance would give.

    Attributes
    ----------
    subject_id : str
    count, expected : int, float
        The subjects whose searches return a lamb, those whom a wolf's return, or a goat's misses;
        and as many as chance would give.
    log10_p : float
    """

    subject_id: SubjectId
    count: int
    expected: float
    log10_p: float


@dataclass(frozen=True)
class AnimalTest:
    """Whether errors fall on some subjects more than chance would have them.

    Attributes
    ----------
    verdict, reason : {"present", "not found", "untestable"}, str
    threshold : float or None
        At which the errors were counted. None if only the rank counts.
    errors : int
        False candidates, with each pair of subjects once; or misses.
    log10_p : float or None
    named, share : int, float
        The subjects who are singled out, and their share of the errors.
    worst : tuple of Animal
        Up to 100 of those, worst first.
    """

    verdict: Literal["present", "not found", "untestable"]
    reason: Prose = ""
    threshold: float | None = None
    errors: int = 0
    log10_p: float | None = None
    named: int = 0
    share: float = 0.0
    worst: tuple[Animal, ...] = ()


@dataclass(frozen=True)
class SamePerson:
    """Two ids that score like mates, and far beyond the other false candidates.

    Attributes
    ----------
    subject_ids : (str, str)
    score, searches : float, int
        Their best score, and the searches in which one returned the other with such a score.
    """

    subject_ids: tuple[SubjectId, ...]
    score: float
    searches: int


@dataclass(frozen=True)
class Menagerie:
    """Who causes the errors.

    Attributes
    ----------
    lambs, wolves, goats : AnimalTest
        Those who draw false candidates, those who make them, and those who are missed.
    never_found, never_found_by_chance : int, float
        The subjects with several mated searches who are missed in all; and as many as chance gives.
    same_person, same_person_pairs : tuple of SamePerson, int
        Up to 100 pairs, best first; and how many there are.
    """

    lambs: AnimalTest
    wolves: AnimalTest
    goats: AnimalTest
    never_found: int
    never_found_by_chance: float
    same_person: tuple[SamePerson, ...]
    same_person_pairs: int


@dataclass(frozen=True, kw_only=True)
class Identification:
    """Each probe sample as a search of the gallery, in which a subject has their best score.

    Attributes
    ----------
    kind, list_length : {"whole", "top-k", "floor", "partial"}, int or None
        Every score, each search's best candidates, or those from some score up. With "partial",
        a probe was searched only among the subjects that it was compared with.
    gallery_size : int or None
        The enrolled subjects.
    mated_searches, unmated_searches, failed_searches : int
        Those of enrolled subjects, and of others; and those among both that returned nobody.
    mates_withheld : bool
        Whether the FPIR is that of every search, with its mate left out of the gallery.
    top : int
        The rank within which a mate counts as found.
    cmc, cmc_intervals : tuple of float, tuple of (int, (float, float))
        The share of mated searches whose mate is within rank 1, 2 and so on, as far as it is known
        or until it stops rising; and the intervals of some ranks.
    at_threshold : SearchRates or None
        At the threshold that was given.
    operating_points, open_set : tuple of SearchRates, tuple of OpenSetPoint
        At each decade of FPIR that the searches can show; and the curve, most permissive first.
    projections, gallery_curve : tuple of Projection
        At the sizes that were asked for; and at sizes up to the largest.
    menagerie : Menagerie or None
    left_out : tuple of str
        The figures that the rows cannot show, each with its reason.
    """

    kind: Kind = "partial"
    list_length: int | None = None
    gallery_size: int | None = None
    mated_searches: int = 0
    unmated_searches: int = 0
    failed_searches: int = 0
    mates_withheld: bool = False
    top: int
    cmc: tuple[float, ...]
    cmc_intervals: tuple[tuple[int, Interval], ...] = ()
    at_threshold: SearchRates | None
    operating_points: tuple[SearchRates, ...] = ()
    open_set: tuple[OpenSetPoint, ...]
    projections: tuple[Projection, ...] = ()
    gallery_curve: tuple[Projection, ...] = ()
    menagerie: Menagerie | None = None
    left_out: tuple[Prose, ...] = ()


@dataclass(frozen=True, kw_only=True)
class AuditIdentification(Identification):
    """The fields of `Identification`, and three by the names of the first release.

    Attributes
    ----------
    mated_probes, unmated_probes : int
        The same as `mated_searches` and `unmated_searches`.
    failed_probes : int
        The probes that are in no rate. There are none, unless an earlier release left them out.
    """

    mated_probes: int
    unmated_probes: int
    failed_probes: int = 0

    def __post_init__(self) -> None:
        # A folder of the first release has only these names.
        vars(self).update(mated_searches=self.mated_probes, unmated_searches=self.unmated_probes)
