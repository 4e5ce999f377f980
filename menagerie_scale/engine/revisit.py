"""The second pass over all rows, for what needed the ranks first."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from menagerie_scale.engine.job import Job, added
from menagerie_scale.engine.ordering import ByClass, Ordering, Step
from menagerie_scale.kernels.jit import Array, aligned_zeros
from menagerie_scale.kernels.keys import least_keys_reaching
from menagerie_scale.kernels.sort import sort_rows
from menagerie_scale.kernels.tallies import add_partner_values
from menagerie_scale.runtime.progress import report_rows
from menagerie_scale.stats.measurements import PartnerSums

_EDGES_WORTH_A_SORT = 32


class Revisited(NamedTuple):
    reference_partners: PartnerSums
    probe_partners: PartnerSums
    below_edges: ByClass[Array]
    """The scores of each class below each edge."""


def revisit(
    job: Job, ordering: Ordering, edges: Array, roles: Sequence[tuple[Array, Array]], pooled: bool
) -> Revisited:
    """`roles` are the rank sums and score counts as reference and as probe. `edges` ascend."""
    subjects = len(roles[0][0])
    shared = job.shared([] if pooled else roles)
    revisited = job.reduce(
        "Revisiting", ordering.steps, _revisit, added, 96 * subjects, shared, edges=edges
    )
    if pooled:
        nothing = PartnerSums(np.zeros(subjects), np.zeros(subjects))
        return revisited._replace(reference_partners=nothing, probe_partners=nothing)
    return revisited


def _partner_table(rank_sum: Array, scores: Array) -> Array:
    table = aligned_zeros(len(scores), np.dtype((np.float64, 4)))
    np.divide(rank_sum, scores, out=table[:, 0], where=scores > 0)
    np.divide(1.0, scores, out=table[:, 1], where=scores > 0)
    return table


def _revisit(roles: Sequence[tuple[Array, Array]], work: Sequence[Step], edges: Array) -> Revisited:
    tables = [_partner_table(*role) for role in roles] or [np.zeros((0, 4))] * 2
    below_edges = ByClass(np.zeros(len(edges), np.int64), np.zeros(len(edges), np.int64))
    edge_keys = least_keys_reaching(edges, work[0].block.layout["key"])
    for step in work:
        first, stop = np.searchsorted(edges, step.bounds, "right")
        names = ["key"] * int(first < stop) + ["pair"] * bool(roles)
        loaded = step.load(*names) if names else ByClass({}, {})
        if roles:
            add_partner_values(loaded.impostor["pair"], *(t.ravel().view(complex) for t in tables))
        for counts, columns, kinds in zip(below_edges, loaded, step.kinds, strict=True):
            if first < stop:
                counts[first:stop] += _count_below(columns["key"], edge_keys[first:stop])
            counts[stop:] += step.block.rows(kinds)
        report_rows(step.rows())
    as_reference, as_probe = (PartnerSums(t[:, 2].copy(), t[:, 3].copy()) for t in tables)
    return Revisited(as_reference, as_probe, below_edges)


def _count_below(keys: Array, edges: Array) -> Array:
    if len(edges) < _EDGES_WORTH_A_SORT:
        return np.array([np.count_nonzero(keys < edge) for edge in edges], np.int64)
    sort_rows(keys, np.empty(len(keys), np.uint32))
    return np.searchsorted(keys, edges)
