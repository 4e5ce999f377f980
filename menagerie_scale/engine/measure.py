"""The engine's phases, in order."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from menagerie_scale.analyses.groups.counts import count_groups
from menagerie_scale.analyses.sample_effects.passes import measure_sample_effects
from menagerie_scale.analyses.suspects import best_pairs as suspects
from menagerie_scale.checks.trial import interpret
from menagerie_scale.engine import distinct_pairs, shapes
from menagerie_scale.engine.collect import HELD_BYTES_PER_SUBJECT, collect
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.ordering import ByClass, by_class
from menagerie_scale.engine.rank import rank, rank_moments, role_sums
from menagerie_scale.engine.rates import Targets, count_type, measure_rates
from menagerie_scale.engine.revisit import revisit
from menagerie_scale.engine.searches import measure_searches
from menagerie_scale.engine.subject_errors import count_failures
from menagerie_scale.io.model import Source
from menagerie_scale.options import AnalysisOptions
from menagerie_scale.stats.measurements import Histogram, Measurements, Membership


def measure(
    job: Job,
    source: Source,
    options: AnalysisOptions,
    more_targets: Sequence[float],
    groups_of: Callable[[pa.Array], list[Membership]] | None,
) -> tuple[Measurements, list[int]]:
    """The measurements, and the rows read from each of the source's origins."""
    rows = collect(job, source, _sample_columns(source, options))
    memberships = groups_of(rows.subject_ids) if groups_of else []
    reading = interpret(job, source, rows)
    ordering, subjects = reading.ordering, len(rows.subject_ids)
    totals, sign = ordering.totals, -1 if reading.polarity == "distance" else 1

    targets = Targets.of(totals.impostor, more_targets)
    positions = by_class(shapes.shape_positions, totals)
    positions.impostor.extend(position for each in targets for position in each.values())
    ranked = rank(job, ordering, subjects, ByClass(*positions))
    job = replace(job, held_bytes=subjects * HELD_BYTES_PER_SUBJECT + rows.subject_ids.nbytes)
    failures = count_failures(job, rows.failures, reading.kinds, subjects)
    # Popped one by one, so that no two copies of all the sums exist at once.
    genuine, as_reference, as_probe = roles = [
        role_sums(ranked.tables.pop(0), total, failed)
        for total, failed in zip((*totals, totals.impostor), failures, strict=True)
    ]
    shape = by_class(shapes.shape_of, ranked.stretches, ranked.landmarks, (0, 1))

    if reading.sample_ids == "shared":
        distinct = distinct_pairs.by_sample_ids(job, ordering, rows.sample_pairs, subjects)
    else:
        variance = shape.genuine.central_moments[0]
        distinct = distinct_pairs.by_scores(job, ordering, genuine.n, variance)

    bins, lattice = shapes.histogram_edges(shape), shapes.lattice_edges(shape.impostor, sign)
    edges, sums = np.union1d(bins, lattice), [(role.rank_sum, role.n) for role in roles[1:]]
    revisited = revisit(job, ordering, edges, sums, pooled=source.symmetric)
    in_bins, in_lattice = (
        by_class(shapes.counts_between, (own, own), (edges, edges), revisited.below_edges, totals)
        for own in (bins, lattice)
    )

    given = None if options.threshold is None else sign * options.threshold
    rates = measure_rates(job, ordering, ranked, roles, targets, given)
    threshold, probes, samples = rates.system.threshold, None, None
    if _needs_searches(options):
        levels = np.unique([threshold, *(point.threshold for point in rates.curve.values())])
        probes = measure_searches(
            job, ordering, rows.failures, subjects, source.symmetric, options.top, levels
        )
    if options.sample_effects:
        samples = measure_sample_effects(job, source, rows, reading, roles, threshold)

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
        genuine=genuine._replace(errors=rates.by_role.genuine),
        as_reference=as_reference._replace(errors=rates.by_role.as_reference),
        as_probe=as_probe._replace(errors=rates.by_role.as_probe),
        genuine_ranks=rank_moments(ranked.stretches.genuine),
        impostor_ranks=rank_moments(ranked.stretches.impostor),
        distinct_pairs=distinct,
        reference_partners=revisited.reference_partners,
        probe_partners=revisited.probe_partners,
        genuine_shape=shape.genuine,
        impostor_shape=shape.impostor,
        histogram=Histogram(bins, *in_bins),
        impostor_lattice=in_lattice.impostor[::sign] if len(lattice) else None,
        equal_error=rates.equal_error,
        threshold=rates.system,
        curve=rates.curve,
        operating_points=rates.operating_points,
        best_pairs=suspects.best_pairs(job, ordering, subjects, threshold),
        worst_genuine=suspects.worst_genuine(rows.scanned, reading),
        groups=count_groups(job, ordering, memberships, threshold, count_type(*roles)),
        probes=probes,
        samples=samples,
    )
    return measurements, [rows.scanned.rows_by_origin[i] for i in range(len(source.origins))]


def _needs_searches(options: AnalysisOptions) -> bool:
    return options.identification or options.statistic in ("extreme", "rank")


def _sample_columns(source: Source, options: AnalysisOptions) -> tuple[str, ...]:
    """Those that every row must carry through scratch."""
    of_probes = options.sample_effects or _needs_searches(options)
    # With symmetric scores, each reference is a probe too.
    of_references = options.sample_effects or (of_probes and source.symmetric)
    wanted = {
        "probe_sample": of_probes and source.has_probe_samples,
        "reference_sample": of_references and source.has_reference_samples,
    }
    return tuple(name for name, is_wanted in wanted.items() if is_wanted)
