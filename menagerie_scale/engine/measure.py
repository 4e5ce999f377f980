"""The passes of an audit over its ranked scores, in order."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from menagerie_scale.engine.batches import ByClass
from menagerie_scale.engine.distinct_pairs import rank_distinct_pairs
from menagerie_scale.engine.distribution import (
    Distribution,
    Histograms,
    histogram_edges,
    lattice_edges,
    shape_positions,
)
from menagerie_scale.engine.groupby import Together, groupby
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.near_misses import find_near_misses
from menagerie_scale.engine.searches import search_gallery
from menagerie_scale.engine.subjects import (
    Accepted,
    ByRole,
    PartnerRanks,
    count_type,
    rank_by_subject,
)
from menagerie_scale.engine.thresholds import FmrTargets, Thresholds, find_thresholds
from menagerie_scale.engine.trial import Trial
from menagerie_scale.options import AnalysisOptions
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


def rank(job: Job, trial: Trial, fmr_targets: Sequence[float] = ()) -> Ranked:
    """`fmr_targets` add operating points."""
    totals = trial.scores.totals
    targets = FmrTargets.of(totals.impostor, fmr_targets)
    positions = (
        shape_positions(totals.genuine),
        shape_positions(totals.impostor) + targets.positions,
    )
    roles, distribution, pairs = rank_by_subject(
        job, trial.scores, trial.subjects, ByClass(*positions), trial.design.symmetric
    )
    job.held_bytes += trial.subjects * _HELD_BYTES_PER_SUBJECT + trial.subject_ids.nbytes
    return Ranked(roles, distribution, targets, pairs)


def measure(
    job: Job, trial: Trial, ranked: Ranked, options: AnalysisOptions, search: bool
) -> Measurements:
    """Run the other passes. With `search`, each probe searches the gallery."""
    scores, sign = trial.scores, trial.design.sign
    roles, distribution, targets, pairs = ranked
    shapes = distribution.shapes()
    distinct_pairs = rank_distinct_pairs(job, trial, roles.genuine, shapes.genuine)
    partners, (histogram, lattice) = _sum_partners_and_bins(job, trial, roles, shapes)
    thresholds = find_thresholds(job, scores, distribution, targets)
    given = options.threshold
    threshold = thresholds.equal_error.threshold if given is None else sign * given
    roles, at_eer, at_targets = _count_errors(job, trial, roles, threshold, thresholds)
    system = ErrorCounts(
        threshold, int(roles.as_probe.errors.sum()), int(roles.genuine.errors.sum())
    )
    points = [system, thresholds.equal_error, *thresholds.operating_points.values()]
    near_misses = find_near_misses(job, scores, points)
    levels = [threshold, *(point.threshold for point in thresholds.curve.values())]
    searches = search_gallery(job, trial, options.top, np.unique(levels)) if search else None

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
    partners, counted = groupby(job, trial.scores, Together(partner_ranks, histograms))
    return partners, counted


def _count_errors(
    job: Job, trial: Trial, roles: ByRole[RoleSums], threshold: float, thresholds: Thresholds
) -> tuple[ByRole[RoleSums], SubjectErrors, dict[float, SubjectErrors]]:
    """Count each subject's errors at the system's threshold, the EER's and each target's."""
    dtype = count_type(*roles)
    points = [thresholds.equal_error, *thresholds.operating_points.values()]
    counting = Together(
        Accepted(trial.subjects, threshold, dtype),
        *(Accepted(trial.subjects, point.threshold, dtype, pooled=True) for point in points),
    )
    accepted = groupby(job, trial.scores, counting)
    for counts in accepted:
        # The genuine errors are the scores that were not accepted.
        np.subtract(roles.genuine.n, counts.genuine, out=counts.genuine, casting="same_kind")
    at_system, *at_points = accepted
    at_eer, *at_targets = (
        SubjectErrors(point, errors.as_reference, errors.genuine)
        for point, errors in zip(points, at_points, strict=True)
    )
    roles = ByRole(*(r._replace(errors=n) for r, n in zip(roles, at_system, strict=True)))
    return roles, at_eer, dict(zip(thresholds.operating_points, at_targets, strict=True))
