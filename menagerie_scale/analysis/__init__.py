"""From what the engine measured to the figures of an audit, in the order of the paper's method."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from menagerie_scale import figures as f
from menagerie_scale.analysis.groups import groupings
from menagerie_scale.analysis.suspects import suspects
from menagerie_scale.findings import find_oddities
from menagerie_scale.measurements import Counts, Measurements, RoleSums
from menagerie_scale.options import AnalysisOptions
from menagerie_scale.statistics import blame, distributions, existence, quartiles, rates
from menagerie_scale.statistics.arrays import Flags, in_units, per_score
from menagerie_scale.statistics.existence import ImpostorRole, RankSums
from menagerie_scale.statistics.identification import identification
from menagerie_scale.statistics.intervals import Tally
from menagerie_scale.statistics.naming import name_subjects
from menagerie_scale.statistics.roles import counted_twice, partners, pool
from menagerie_scale.statistics.sample_effects import sample_effects
from menagerie_scale.subject_table import Axes, mean_percentile, subject_table

Roles = dict[str, RoleSums]
"""By the prefix of the subject table's columns."""
Members = dict[str, Flags]
"""By animal, which subjects are one."""


def analyse(measurements: Measurements, options: AnalysisOptions) -> tuple[f.Figures, pa.Table]:
    """The figures of audit.json, and the table of subjects.parquet."""
    m, sign = measurements, measurements.sign
    impostor = pool(m.as_reference, m.as_probe)
    roles = {
        "genuine": m.genuine,
        "as_reference": impostor if m.symmetric else m.as_reference,
        "as_probe": impostor if m.symmetric else m.as_probe,
        "impostor": impostor,
    }
    has_both = (m.genuine.scores > 0) & (impostor.scores > 0)

    old_animals, named = _goats_lambs_wolves(m, impostor, options.alpha)
    samples = None
    if options.sample_effects:
        samples, named_whatever_the_sample = sample_effects(m, options.alpha)
        named |= named_whatever_the_sample
    axes = _zoo_axes(m, impostor, options.statistic)
    new_animals, corners = _worms_doves_chameleons_phantoms(axes, roles, options)
    figures = f.Figures(
        polarity=m.polarity,
        alpha=options.alpha,
        counts=_counts(m, has_both),
        existence=old_animals,
        quartiles=new_animals,
        eer=_equal_error_rate(m, impostor.scores),
        system_threshold=_system_threshold(m, impostor, options.threshold),
        operating_points=_operating_points(m, impostor.scores),
        det=rates.det_curve(m.curve, sign),
        correlation=f.Correlations(
            false_rejects=blame.correlation(m.genuine.mean[has_both], m.genuine.errors[has_both]),
            false_accepts=blame.correlation(impostor.mean[has_both], impostor.errors[has_both]),
        ),
        concentration=_concentration(roles, named, corners),
        watch_list=_watch_list(m, roles, named),
        separation=distributions.separation(m.genuine_shape, m.impostor_shape),
        degrees_of_freedom=distributions.degrees_of_freedom(
            m.impostor_shape, m.impostor_lattice, sign
        ),
        distributions=f.Distributions(
            genuine=distributions.class_shape(m.genuine_shape, sign),
            impostor=distributions.class_shape(m.impostor_shape, sign),
            histogram=distributions.score_histogram(m.histogram, sign),
        ),
        identification=_identification(m, options),
        sample_effects=samples,
        groups=groupings(m, roles, named | corners, axes.placed, options),
        suspects=suspects(m, impostor),
        findings=(),
    )
    figures = replace(figures, findings=find_oddities(m, impostor, figures))
    groups = [counts.membership for counts in m.groups]
    return figures, subject_table(m.subject_ids, roles, sign, axes, corners, named, groups)


def _counts(m: Measurements, has_both: Flags) -> f.RowCounts:
    rows = {
        "genuine": int(m.genuine.scores.sum()),
        "impostor": int(m.as_probe.scores.sum()),
        "missing_genuine": int(m.genuine.failures.sum()),
        "missing_impostor": int(m.as_probe.failures.sum()),
        "self_comparisons": int(m.self_comparisons),
        "attacks": int(m.attacks),
    }
    both = int(np.count_nonzero(has_both))
    return f.RowCounts(sum(rows.values()), **rows, subjects=len(has_both), subjects_with_both=both)


def _goats_lambs_wolves(
    m: Measurements, impostor: RoleSums, alpha: float
) -> tuple[f.Existence, Members]:
    genuine = pairs = RankSums(m.genuine.scores, m.genuine.rank_sum, m.genuine_ranks)
    if m.distinct_pairs:
        pairs = RankSums(
            m.distinct_pairs.scores, m.distinct_pairs.rank_sum, m.distinct_pairs.moments
        )
    goat = name_subjects(-pairs.rank_sum, pairs.scores, pairs.scores, alpha)
    goats = _existence_test(existence.independent_test(pairs, alpha), pairs, genuine, goat, alpha)

    def test_and_name(
        verdict: existence.Verdict, ranks: RankSums, met: NDArray[np.uint8]
    ) -> tuple[f.ExistenceTest, Flags]:
        named = name_subjects(ranks.rank_sum, ranks.scores, met, alpha)
        return _existence_test(verdict, ranks, ranks, named, alpha), named

    if m.symmetric:
        pooled = RankSums(impostor.scores, impostor.rank_sum, counted_twice(m.impostor_ranks))
        verdict = existence.pooled_test(pooled, partners(impostor), alpha)
        lambs, lamb = wolves, wolf = test_and_name(verdict, pooled, partners(impostor))
    else:
        references, probes = (
            ImpostorRole(
                RankSums(role.scores, role.rank_sum, m.impostor_ranks), met, partners(role)
            )
            for role, met in (
                (m.as_reference, m.reference_partners),
                (m.as_probe, m.probe_partners),
            )
        )
        (lambs, lamb), (wolves, wolf) = (
            test_and_name(existence.role_test(role, other, alpha), role.ranks, role.partners)
            for role, other in ((references, probes), (probes, references))
        )
    named = {"goat": goat, "lamb": lamb, "wolf": wolf}
    return f.Existence(goats, lambs, wolves, m.symmetric), named


def _existence_test(
    verdict: existence.Verdict, tested: RankSums, stored: RankSums, named: Flags, alpha: float
) -> f.ExistenceTest:
    return f.ExistenceTest(
        *verdict,
        rank_icc=existence.rank_icc(tested),
        subjects=int(np.count_nonzero(stored.scores)),
        named=int(np.count_nonzero(named)),
        paper=existence.paper_test(stored, alpha),
    )


def _zoo_axes(m: Measurements, impostor: RoleSums, statistic: str) -> Axes:
    if statistic == "mean":
        return Axes(m.genuine.mean, impostor.mean, m.sign)
    if statistic == "errors":
        fnmr = per_score(m.genuine.errors, m.genuine.scores)
        return Axes(0.0 - fnmr, per_score(impostor.errors, impostor.scores), 1)
    assert m.probes is not None
    return Axes(*m.probes.extreme, m.sign) if statistic == "extreme" else Axes(*m.probes.rank, 1)


def _worms_doves_chameleons_phantoms(
    axes: Axes, roles: Roles, options: AnalysisOptions
) -> tuple[f.Quartiles, Members]:
    placed = axes.placed
    genuine = quartiles.quarters(axes.genuine[placed])
    impostor = quartiles.quarters(axes.impostor[placed])
    strata = quartiles.count_strata(
        roles["genuine"].scores[placed], roles["impostor"].scores[placed], options.statistic
    )
    tests = quartiles.quartile_tests(genuine, impostor, strata, options.alpha)
    corners = {animal: np.zeros_like(placed) for animal in tests}
    for animal, flags in corners.items():
        flags[placed] = quartiles.members(animal, genuine, impostor)

    def cuts(axis: quartiles.Quarters) -> f.QuartileCuts:
        low, high = axis["low"].cut, axis["high"].cut
        return f.QuartileCuts(*(cut and in_units(cut, axes.sign) for cut in (low, high)))

    return f.Quartiles(
        **{f"{animal}s": test for animal, test in tests.items()},
        statistic=options.statistic,
        top=options.top,
        subjects=len(strata),
        genuine_cuts=cuts(genuine),
        impostor_cuts=cuts(impostor),
    ), corners


def _equal_error_rate(m: Measurements, impostor_scores: Counts) -> f.EqualErrorRate:
    crossing = m.equal_error.permissive, m.equal_error.strict
    return rates.equal_error_rate(
        crossing, m.equal_error.chosen, m.curve.values(), m.genuine.scores, impostor_scores, m.sign
    )


def _system_threshold(
    m: Measurements, impostor: RoleSums, given: float | None
) -> f.SystemThreshold:
    return f.SystemThreshold(
        source="eer" if given is None else "given",
        threshold=in_units(m.threshold.threshold, m.sign) if given is None else given,
        **rates.error_rates(
            Tally(m.genuine.errors, m.genuine.scores),
            Tally(impostor.errors, impostor.scores),
            m.genuine.failures,
        ),
    )


def _operating_points(m: Measurements, impostor_scores: Counts) -> tuple[f.OperatingPoint, ...]:
    return tuple(
        f.OperatingPoint(
            target_fmr=float(target),
            threshold=in_units(errors.total.threshold, m.sign),
            **rates.error_rates(
                Tally(errors.false_non_matches, m.genuine.scores),
                Tally(errors.false_matches, impostor_scores),
                m.genuine.failures,
            ),
        )
        for target, errors in m.operating_points.items()
    )


def _concentration(roles: Roles, named: Members, corners: Members) -> f.Concentration:
    def share(members: Flags, role: str = "impostor") -> f.ErrorShare:
        return f.ErrorShare(
            subjects=int(np.count_nonzero(members)),
            false_rejects=blame.error_share(roles["genuine"].errors, members),
            false_accepts=blame.error_share(roles[role].errors, members),
        )

    return f.Concentration(
        animals={
            "goats": share(named["goat"]),
            "lambs": share(named["lamb"], "as_reference"),
            "wolves": share(named["wolf"], "as_probe"),
            **{f"{animal}s": share(members) for animal, members in corners.items()},
        },
        false_rejects=blame.concentration_curve(roles["genuine"]),
        false_accepts=blame.concentration_curve(roles["impostor"]),
    )


def _watch_list(m: Measurements, roles: Roles, named: Members) -> f.WatchList:
    def describe(
        role: RoleSums, animal: str, places: Counts, all_errors: int
    ) -> tuple[f.WatchedSubject, ...]:
        percentiles = mean_percentile(role.rank_sum[places], role.scores[places])
        return tuple(
            f.WatchedSubject(
                subject_id=m.subject_ids[place].as_py(),
                named=bool(named[animal][place]),
                scores=int(role.scores[place]),
                failures=int(role.failures[place]),
                mean=in_units(role.mean[place], m.sign) if role.scores[place] else None,
                mean_percentile=percentile if role.scores[place] else None,
                errors=int(role.errors[place]),
                error_share=int(role.errors[place]) / all_errors if all_errors else None,
            )
            for place, percentile in zip(places.tolist(), percentiles.tolist(), strict=True)
        )

    rejects, accepts = int(m.threshold.false_non_matches), int(m.threshold.false_matches)
    references, probes = roles["as_reference"], roles["as_probe"]
    goats = np.append(blame.always_failed(m.genuine), blame.worst_subjects(m.genuine, -1))
    return f.WatchList(
        goats=describe(m.genuine, "goat", goats, rejects),
        lambs=describe(references, "lamb", blame.worst_subjects(references, 1), accepts),
        wolves=describe(probes, "wolf", blame.worst_subjects(probes, 1), accepts),
    )


def _identification(m: Measurements, options: AnalysisOptions) -> f.Identification | None:
    if not options.identification:
        return None
    assert m.probes is not None
    curve = (point.threshold for point in m.curve.values())
    figures = identification(m.probes, curve, m.threshold.threshold, options.top, m.sign)
    if options.threshold is None:
        return figures
    return replace(figures, at_threshold=replace(figures.at_threshold, threshold=options.threshold))
