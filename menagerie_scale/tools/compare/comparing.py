"""Finished audits side by side (Yager and Dunstone, 5.2)."""

import os
from collections import Counter
from collections.abc import Sequence
from itertools import combinations

from menagerie_scale.errors import InputError
from menagerie_scale.options import RunOptions
from menagerie_scale.report.subject_columns import shared_places
from menagerie_scale.report.wording.animals import verdicts
from menagerie_scale.results.audit import Audit
from menagerie_scale.results.finished import FinishedAudit
from menagerie_scale.results.keys import read_key
from menagerie_scale.runtime.budget import local_budget
from menagerie_scale.runtime.location import Location
from menagerie_scale.stats.estimates import pairing_factors, system_differences
from menagerie_scale.stats.figures import Figures
from menagerie_scale.tools.compare import curves
from menagerie_scale.tools.compare.agreement import (
    animal_agreement,
    error_overlap,
    lasting_animals,
    rank_correlations,
)
from menagerie_scale.tools.compare.caveats import audit_caveats, pair_caveats
from menagerie_scale.tools.compare.comparison import Comparison
from menagerie_scale.tools.compare.curves import Pairing
from menagerie_scale.tools.compare.population import Population, count_in_all
from menagerie_scale.tools.compare.result import Pair, System

MOST_AUDITS = 12

_HELD_BYTES_PER_SUBJECT = 146
"""Each audit holds this much throughout."""
_PAIR_BYTES_PER_SUBJECT = 310
"""Joining and ranking two audits takes this much more."""


def compare(
    *audits: Audit,
    names: Sequence[str] | None = None,
    key: str | os.PathLike[str] | None = None,
    memory_limit: str | int | None = None,
) -> Comparison:
    """Compare the audits of several systems, on the same subjects or others.

    Parameters
    ----------
    *audits : AuditResult or path
        From 2 to 12 results of `audit`, or their folders. Subjects are joined by id.
    names : list of str, optional
        What to call the systems. By default, the folders' names; under pseudonyms, "system 1" and
        so on.
    key : path, optional
        A key file, under which audits that have real ids are pseudonymized first.
    memory_limit : str or int, optional
        Audits that need more memory than this are refused. By default 75% of the machine's
        or container's memory.

    Examples
    --------
    >>> import menagerie_scale as ms
    >>> scores = ms.matrix([[9, 1], [2, 8]], probes=["ann", "bo"], references=["ann", "bo"])
    >>> result = ms.audit(scores, polarity="similarity")
    >>> ms.compare(result, result, names=["old", "new"]).pairs[0].shared_subjects
    2
    """
    if not 2 <= len(audits) <= MOST_AUDITS:
        raise InputError(f"Give from 2 to {MOST_AUDITS} audits to compare, not {len(audits)}.")
    limit = RunOptions.pick({"memory_limit": memory_limit}).memory_limit
    secret = None if key is None else read_key(key)
    finished = [FinishedAudit.of(audit) for audit in audits]
    opened = _name_audits(finished, names)
    is_pseudonymized = secret is not None or _all_or_none_pseudonymized(opened)
    if is_pseudonymized and names is None:
        opened = {f"system {number}": audit for number, audit in enumerate(finished, 1)}
    _require_room(finished, limit)
    populations = {name: Population.of(audit, secret) for name, audit in opened.items()}
    figures = {name: population.figures for name, population in populations.items()}
    alpha = min(each.alpha for each in figures.values())
    systems = [_system(name, each) for name, each in figures.items()]

    pairs = []
    pairing: Pairing = {}
    for first, second in combinations(systems, 2):
        a, b = populations[first.name], populations[second.name]
        pairs.append(_pair(first, second, a, b, alpha, pairing))
    shared = count_in_all(populations.values()) if len(pairs) > 1 else pairs[0].shared_subjects
    return Comparison(
        alpha=alpha,
        pseudonymized=is_pseudonymized,
        subjects_in_all=shared,
        systems=tuple(systems),
        ranges=curves.fmr_ranges(systems, pairing),
        pairs=tuple(pairs),
        findings=(*audit_caveats(figures), *pair_caveats(pairs, figures)),
    )


def _require_room(audits: Sequence[FinishedAudit], memory_limit: int | None) -> None:
    subjects = [audit.figures.counts.subjects for audit in audits]
    id_bytes = [audit.id_bytes() for audit in audits]
    held = _HELD_BYTES_PER_SUBJECT * sum(subjects) + sum(id_bytes)
    pair = _PAIR_BYTES_PER_SUBJECT * max(subjects) + 4 * max(id_bytes)
    purpose = f"a comparison of {len(audits)} audits of up to {max(subjects):,} subjects"
    local_budget(memory_limit, threads=1).require(held + pair, purpose)


def _system(name: str, figures: Figures) -> System:
    return System(
        name=name,
        polarity=figures.polarity,
        statistic=figures.quartiles.statistic,
        subjects=figures.counts.subjects,
        genuine=figures.counts.genuine,
        impostor=figures.counts.impostor,
        missing_genuine=figures.counts.missing_genuine,
        eer=figures.eer.value,
        eer_interval=figures.eer.interval,
        threshold=figures.system_threshold.threshold,
        fmr=figures.system_threshold.fmr,
        fnmr_with_failures=figures.system_threshold.fnmr_with_failures,
        verdicts=verdicts(figures),
        det=curves.band(figures),
    )


def _pair(
    first: System, second: System, a: Population, b: Population, alpha: float, pairing: Pairing
) -> Pair:
    """Compare two audits, and add them to `pairing`."""
    shared = shared_places(a.ids, b.ids)
    factors = pairing_factors(a, b, shared, first.det.target_fmr)
    pairing[frozenset((first.name, second.name))] = factors
    ranges = curves.fmr_ranges([first, second], pairing)
    differences = system_differences(a, b, shared, alpha)
    a, b = a.take(shared[0]), b.take(shared[1])
    corners, animals = animal_agreement(a, b, alpha)
    false_rejects = error_overlap(a.rejects, b.rejects, alpha)
    lasting_subjects, lasting = lasting_animals(a, b)
    return Pair(
        first=first.name,
        second=second.name,
        shared_subjects=len(a),
        only_first=first.subjects - len(a),
        only_second=second.subjects - len(a),
        differences=differences,
        ranges=ranges,
        crossings=curves.crossings(ranges),
        measured_curves_cross=curves.measured_curves_cross(first.det, second.det),
        corners=corners,
        animals=animals,
        correlations=rank_correlations(a, b),
        false_rejects=false_rejects,
        false_accepts=error_overlap(a.accepts, b.accepts, alpha),
        fusion="unknown",
        lasting_subjects=lasting_subjects,
        lasting=lasting,
    )


def _all_or_none_pseudonymized(audits: dict[str, FinishedAudit]) -> bool:
    kinds = {audit.provenance.pseudonymized: name for name, audit in audits.items()}
    if len(kinds) > 1:
        raise InputError(
            f"{kinds[True]} is pseudonymized and {kinds[False]} is not, so their subjects cannot "
            "be joined. Give the key with --key KEYFILE."
        )
    return True in kinds


def _name_audits(
    audits: Sequence[FinishedAudit], names: Sequence[str] | None
) -> dict[str, FinishedAudit]:
    if names is None:
        return dict(zip(_default_names(audits), audits, strict=True))
    given = [str(name).strip() for name in ([names] if isinstance(names, str) else names)]
    if not len(set(given) - {""}) == len(given) == len(audits):
        raise InputError(
            f"--name {', '.join(map(repr, given))}: give a different name for each of the "
            f"{len(audits)} audits, in their order, or none."
        )
    return dict(zip(given, audits, strict=True))


def _default_names(audits: Sequence[FinishedAudit]) -> list[str]:
    """As little of the folders' paths as tells them apart, since a report may be handed on."""
    paths = [
        tuple(audit.home.path.strip("/").split("/"))
        if isinstance(audit.home, Location)
        else (f"system {number}",)
        for number, audit in enumerate(audits, 1)
    ]
    distinct = set(paths)

    def shortest(path: tuple[str, ...]) -> str:
        others = distinct - {path}
        depths = (n for n in range(1, len(path)) if all(path[-n:] != o[-n:] for o in others))
        return "/".join(path[-next(depths, len(path)) :])

    names = list(map(shortest, paths))
    uses = Counter(names)
    return [f"{name} ({at})" if uses[name] > 1 else name for at, name in enumerate(names, 1)]
