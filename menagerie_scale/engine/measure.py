"""The passes of an audit over its ranked scores, in order."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from menagerie_scale.engine.batches import ByClass
from menagerie_scale.engine.cross_match.ranking import Tiles
from menagerie_scale.engine.cross_match.sums import SumTiles
from menagerie_scale.engine.distinct_pairs import rank_distinct_pairs
from menagerie_scale.engine.distribution import (
    Distribution,
    Histograms,
    Positions,
    describe_ranges,
    histogram_edges,
    lattice_edges,
    shape_positions,
)
from menagerie_scale.engine.groupby import Together, groupby
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.near_misses import find_near_misses
from menagerie_scale.engine.pair_sample import SamplePairs
from menagerie_scale.engine.searches import search_gallery
from menagerie_scale.engine.subjects import (
    Accepted,
    ByRole,
    PartnerRanks,
    SubjectSums,
    count_type,
    rank_by_subject,
    with_failures,
)
from menagerie_scale.engine.thresholds import FmrTargets, Thresholds, find_thresholds
from menagerie_scale.engine.trial import Trial
from menagerie_scale.kernels.jit import Array
from menagerie_scale.options import AnalysisOptions
from menagerie_scale.stats.arrays import Counts
from menagerie_scale.stats.doubling import find_twins
from menagerie_scale.stats.measurements import (
    EqualError,
    ErrorCounts,
    Histogram,
    Measurements,
    PairSums,
    PartnerSums,
    RoleSums,
    Shape,
    SubjectErrors,
)

_HELD_BYTES_PER_SUBJECT = 220
"""The sums of three roles."""


class Ranked(NamedTuple):
    """What the first pass over all rows finds. It is enough to check the scores."""

    roles: ByRole[RoleSums]
    distribution: Distribution
    targets: FmrTargets
    pairs: PairSums
    accepted: list[ByRole[Array]] | None = None
    """The result of `_accepting`, if the same pass could count it."""


def rank(
    job: Job, trial: Trial, fmr_targets: Sequence[float] = (), threshold: float | str | None = None
) -> Ranked:
    """`fmr_targets` add operating points. `threshold` is the one that the user gave."""
    totals = trial.scores.totals
    targets = FmrTargets.of(totals.impostor, fmr_targets, threshold)
    positions: Positions = ByClass(
        shape_positions(totals.genuine),
        shape_positions(totals.impostor) + targets.positions,
    )
    if trial.scores.tiles:
        ranked = _rank_tiles(job, trial, trial.scores.tiles, positions, targets, threshold)
    else:
        roles, distribution, pairs = rank_by_subject(
            job, trial.scores, trial.subjects, positions, trial.design.symmetric
        )
        ranked = Ranked(roles, distribution, targets, pairs)
    job.held_bytes += trial.subjects * _HELD_BYTES_PER_SUBJECT + trial.subject_ids.nbytes
    return ranked


def _rank_tiles(
    job: Job,
    trial: Trial,
    tiles: Tiles,
    positions: Positions,
    targets: FmrTargets,
    given: float | str | None,
) -> Ranked:
    """The distribution needs no tile, so the thresholds are known before the rows are read."""
    scores = trial.scores
    distribution = Distribution.joined(groupby(job, scores, describe_ranges(positions)))
    thresholds = find_thresholds(job, scores, distribution, targets)
    dtype = np.int32 if sum(scores.totals) < 1 << 31 else np.int64
    sums = SubjectSums(trial.subjects, scores.totals)
    summing = SumTiles(
        tiles.counted,
        tiles.kept[0].cells,
        sums,
        SamplePairs(trial.subjects, scores.totals.impostor, trial.design.symmetric),
        _accepting(trial, thresholds.system(given, trial.design.sign), thresholds, dtype),
    )
    tables, pairs, accepted, kept = groupby(job, scores, summing)
    roles = sums.by_role(tables, job.runtime.budget.threads)
    tiles.kept.extend(summing.kept(kept))
    return Ranked(with_failures(job, scores, roles), distribution, targets, pairs, accepted)


def measure(job: Job, trial: Trial, ranked: Ranked, options: AnalysisOptions) -> Measurements:
    """Run the other passes."""
    scores, sign = trial.scores, trial.design.sign
    roles, distribution, targets, pairs, accepted = ranked
    shapes = distribution.shapes()
    distinct_pairs = rank_distinct_pairs(job, trial, roles.genuine, shapes.genuine)
    partners, (histogram, lattice) = _sum_partners_and_bins(job, trial, roles, shapes)
    thresholds = find_thresholds(job, scores, distribution, targets)
    threshold = thresholds.system(options.threshold, sign)
    if accepted is None:
        accepting = _accepting(trial, threshold, thresholds, count_type(*roles))
        accepted = groupby(job, scores, Together(*accepting))
    roles, at_eer, at_targets = _as_errors(roles, accepted, thresholds)
    system = ErrorCounts(
        threshold, int(roles.as_probe.errors.sum()), int(roles.genuine.errors.sum())
    )
    points = [system, thresholds.equal_error, *thresholds.operating_points.values()]
    near_misses = find_near_misses(job, scores, points)
    searches = search_gallery(job, trial, options.top) if options.needs_searches else None

    return Measurements(
        **vars(trial.design),
        subject_ids=trial.subject_ids,
        genuine=roles.genuine,
        as_reference=roles.as_reference,
        as_probe=roles.as_probe,
        genuine_ranks=distribution.genuine.rank_moments(),
        impostor_ranks=distribution.impostor.rank_moments(),
        distinct_pairs=distinct_pairs,
        twins=find_twins(trial.sampled_genuine, trial.design),
        reference_partners=partners[0],
        probe_partners=partners[1],
        impostor_pairs=pairs,
        genuine_shape=shapes.genuine,
        impostor_shape=shapes.impostor,
        histogram=histogram,
        impostor_lattice=lattice.impostor[::sign] if len(lattice.edges) else None,
        equal_error=EqualError(thresholds.permissive, thresholds.strict, at_eer),
        threshold=system,
        curve=thresholds.curve,
        operating_points=at_targets,
        near_misses=near_misses,
        searches=searches,
    )


def _sum_partners_and_bins(
    job: Job, trial: Trial, roles: ByRole[RoleSums], shapes: ByClass[Shape]
) -> tuple[Sequence[PartnerSums], list[Histogram]]:
    """The second pass over all rows, for what needed the ranks and quantiles first."""
    edges = [histogram_edges(shapes), lattice_edges(shapes.impostor, trial.design.sign)]
    histograms = Histograms(edges, trial.scores.totals)
    if trial.design.symmetric:
        # With the two roles pooled, there is no other role to allow for.
        nothing = PartnerSums(np.zeros(trial.subjects), np.zeros(trial.subjects))
        return (nothing, nothing), groupby(job, trial.scores, histograms)
    references, probes = roles.as_reference, roles.as_probe
    partner_ranks = PartnerRanks((references.rank_sum, probes.rank_sum), (references.n, probes.n))
    if tiles := trial.scores.tiles:
        vectors = tiles.counted.grid.vectors_by_subject()[::-1]
        partners = partner_ranks.of_complete_design(job, trial.scores, vectors)
        return partners, groupby(job, trial.scores, histograms)
    partners, counted = groupby(job, trial.scores, Together(partner_ranks, histograms))
    return partners, counted


def _accepting(
    trial: Trial, threshold: float, thresholds: Thresholds, dtype: type
) -> list[Accepted]:
    """Count by subject at the system's threshold, the EER's and each target's."""
    points = [thresholds.equal_error, *thresholds.operating_points.values()]
    return [
        Accepted(trial.subjects, threshold, dtype),
        *(Accepted(trial.subjects, point.threshold, dtype, pooled=True) for point in points),
    ]


def _as_errors(
    roles: ByRole[RoleSums], accepted: list[ByRole[Array]], thresholds: Thresholds
) -> tuple[ByRole[RoleSums], SubjectErrors, dict[float, SubjectErrors]]:
    points = [thresholds.equal_error, *thresholds.operating_points.values()]
    for counts in accepted:
        # The genuine errors are the scores that were not accepted.
        np.subtract(roles.genuine.n, counts.genuine, out=counts.genuine, casting="same_kind")
    at_system, *at_points = accepted
    at_eer, *at_targets = (
        SubjectErrors(point, _narrowed(errors.as_reference), _narrowed(errors.genuine))
        for point, errors in zip(points, at_points, strict=True)
    )
    roles = ByRole(*(r._replace(errors=n) for r, n in zip(roles, at_system, strict=True)))
    return roles, at_eer, dict(zip(thresholds.operating_points, at_targets, strict=True))


def _narrowed(counts: Counts) -> Counts:
    """Where subjects are millions, each has few errors: a byte will usually do."""
    return counts.astype(np.min_scalar_type(-1 - int(counts.max())), copy=False)
