"""The engine's phases, in order."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from menagerie_scale.engine import distinct_pairs, shapes, suspects, thresholds
from menagerie_scale.engine.collect import HELD_BYTES_PER_SUBJECT, collect
from menagerie_scale.engine.groups import count_groups
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.ordering import ByClass, by_class
from menagerie_scale.engine.rank import rank, rank_moments, role_sums
from menagerie_scale.engine.reading import interpret
from menagerie_scale.engine.revisit import revisit
from menagerie_scale.engine.sample_effects import measure_sample_effects
from menagerie_scale.engine.searches import measure_searches
from menagerie_scale.engine.subject_errors import count_errors, count_failures
from menagerie_scale.measurements import (
    EqualError,
    ErrorCounts,
    Histogram,
    Measurements,
    Membership,
    SubjectErrors,
)
from menagerie_scale.options import AnalysisOptions
from menagerie_scale.sources.model import Source


def measure(
    job: Job,
    source: Source,
    options: AnalysisOptions,
    more_targets: Sequence[float],
    groups_of: Callable[[pa.Array], list[Membership]] | None,
) -> tuple[Measurements, list[int]]:
    """The measurements, and the rows read from each of the source's origins."""
    searches = options.identification or options.statistic in ("extreme", "rank")
    sample_columns: tuple[str, ...] = (
        ("probe_sample",) if searches and source.has_probe_samples else ()
    )
    if searches and source.symmetric and source.has_reference_samples:
        sample_columns += ("reference_sample",)
    if options.sample_effects:
        sample_columns = ("probe_sample",) * source.has_probe_samples
        sample_columns += ("reference_sample",) * source.has_reference_samples
    rows = collect(job, source, sample_columns)
    memberships = groups_of(rows.subject_ids) if groups_of else []
    reading = interpret(job, source, rows)
    ordering, subjects = reading.ordering, len(rows.subject_ids)
    totals, mirrored = ordering.totals, reading.polarity == "distance"

    positions = by_class(shapes.shape_positions, totals)
    positions.impostor.extend(thresholds.curve_positions(totals.impostor).values())
    targets = thresholds.operating_positions(totals.impostor, more_targets)
    positions.impostor.extend(targets.values())
    ranked = rank(job, ordering, subjects, ByClass(*positions))
    job = replace(job, held_bytes=subjects * HELD_BYTES_PER_SUBJECT + rows.subject_ids.nbytes)
    failures = count_failures(job, rows.failures, reading.kinds, subjects)
    # Popped one by one, so that no two copies of all the sums exist at once.
    genuine, as_reference, as_probe = (
        role_sums(ranked.tables.pop(0), total, failed)
        for total, failed in zip((*totals, totals.impostor), failures, strict=True)
    )
    shape = by_class(shapes.shape_of, ranked.stretches, ranked.landmarks, (0, 1))

    if reading.sample_ids == "shared":
        distinct = distinct_pairs.by_sample_ids(job, ordering, rows.sample_pairs, subjects)
    else:
        variance = shape.genuine.central_moments[0]
        distinct = distinct_pairs.by_scores(job, ordering, genuine.scores, variance)

    bins, lattice = shapes.histogram_edges(shape), shapes.lattice_edges(shape.impostor, mirrored)
    edges = np.union1d(bins, lattice)
    roles = [(role.rank_sum, role.scores) for role in (as_reference, as_probe)]
    revisited = revisit(job, ordering, edges, roles, pooled=source.symmetric)

    def counts_in(own_edges: np.ndarray, which: int) -> np.ndarray:
        below = revisited.below_edges[which][np.searchsorted(edges, own_edges)]
        return shapes.counts_between(below, totals[which])

    curve = thresholds.errors_by_target(
        ordering, ranked, thresholds.curve_positions(totals.impostor)
    )
    permissive, strict, nearer = thresholds.equal_error_counts(job, ordering, ranked)
    points = [nearer, *thresholds.errors_by_target(ordering, ranked, targets).values()]
    threshold = nearer.threshold
    if options.threshold is not None:
        threshold = -options.threshold if mirrored else options.threshold
    most_scores = max(genuine.scores.max(), as_reference.scores.max() + as_probe.scores.max())
    count_type = np.int32 if most_scores < 1 << 31 else np.int64
    errors = count_errors(
        job,
        ordering,
        [threshold, *(point.threshold for point in points)],
        genuine.scores,
        count_type,
    )
    at_eer, *at_targets = map(SubjectErrors, points, errors.false_matches, errors.false_non_matches)

    probes = None
    if searches:
        levels = np.unique([threshold, *(point.threshold for point in curve.values())])
        probes = measure_searches(
            job, ordering, rows.failures, subjects, source.symmetric, options.top, levels
        )

    samples = None
    if options.sample_effects:
        samples = measure_sample_effects(
            job, source, rows, reading, (genuine, as_reference, as_probe), threshold
        )

    set_aside, is_shared = rows.scanned.set_aside, reading.sample_ids == "shared"
    measurements = Measurements(
        subject_ids=rows.subject_ids,
        polarity=reading.polarity,
        symmetric=source.symmetric,
        sample_ids=reading.sample_ids,
        equal_id_rows=reading.equal_id_rows,
        self_comparisons=set_aside["self_comparisons"] + reading.equal_id_rows * is_shared,
        attacks=set_aside["attacks"],
        label_conflicts=set_aside["label_conflicts"],
        genuine=genuine._replace(errors=errors.by_role.genuine),
        as_reference=as_reference._replace(errors=errors.by_role.as_reference),
        as_probe=as_probe._replace(errors=errors.by_role.as_probe),
        genuine_ranks=rank_moments(ranked.stretches.genuine),
        impostor_ranks=rank_moments(ranked.stretches.impostor),
        distinct_pairs=distinct,
        reference_partners=revisited.reference_partners,
        probe_partners=revisited.probe_partners,
        genuine_shape=shape.genuine,
        impostor_shape=shape.impostor,
        histogram=Histogram(bins, counts_in(bins, 0), counts_in(bins, 1)),
        impostor_lattice=counts_in(lattice, 1)[:: -1 if mirrored else 1] if len(lattice) else None,
        equal_error=EqualError(
            permissive, strict, at_eer, *thresholds.windows_around(job, ordering, nearer)
        ),
        threshold=ErrorCounts(
            threshold, int(errors.by_role.as_probe.sum()), int(errors.by_role.genuine.sum())
        ),
        curve=curve,
        operating_points=dict(zip(targets, at_targets, strict=True)),
        best_pairs=suspects.best_pairs(job, ordering, subjects, threshold),
        worst_genuine=suspects.worst_genuine(rows.scanned, reading),
        groups=count_groups(job, ordering, memberships, threshold, count_type),
        probes=probes,
        samples=samples,
    )
    return measurements, [rows.scanned.rows_by_origin[i] for i in range(len(source.origins))]
