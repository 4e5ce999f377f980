"""Lists that keep only the best scores: each probe's top K, or those from some score up."""

import math
from collections.abc import Iterator

import numpy as np
import scipy

from menagerie_scale.checks.evidence import RankedEvidence
from menagerie_scale.checks.sample import Sample
from menagerie_scale.checks.shape import Marginal
from menagerie_scale.findings import Finding
from menagerie_scale.kernels.jit import Array
from menagerie_scale.stats.arrays import Counts, distinct_counts
from menagerie_scale.stats.kruskal import sum_of_squares_between
from menagerie_scale.stats.measurements import RoleSums

_FEWEST_ROWS = 100
_FEWEST_SUBJECTS = 15
_STANDARD_ERRORS = 4
_MOST_TELLING_SUBJECTS = 200
_REMEDY = (
    "Such a list cannot give an EER, means or a zoo plot. Give it to `menagerie identify`, which "
    "measures searches of a gallery. Or audit all the comparisons that were made, or a sample of "
    "them that does not depend on the score."
)


def cut_lists(evidence: RankedEvidence) -> Iterator[Finding]:
    roles, impostor = evidence.roles, evidence.impostor
    is_small = evidence.genuine.n + impostor.n < _FEWEST_ROWS or impostor.n < _FEWEST_SUBJECTS
    if is_small or evidence.trial.subjects < _FEWEST_SUBJECTS:
        return
    # Very many failures are rather the empty cells of a matrix, whose scores were cut.
    if roles.as_probe.failures.sum() < impostor.n / 4:
        genuine, references, probes = (role.n + role.failures for role in roles)
    else:
        genuine, references, probes = (role.n for role in roles)
    by_probe, by_reference = _period(probes + genuine), _period(references + genuine)
    if min(by_probe - np.count_nonzero(references), by_reference - np.count_nonzero(probes)) >= -1:
        return  # Every probe meets every reference.
    if _period(probes + references + 2 * genuine) >= evidence.trial.subjects - 1:
        return  # Every two samples meet once.
    if (probes + genuine).max() == 1 and (references + genuine).max() > 1:
        yield _top_candidates("probe", "each has one row, with its mate or with someone else")
        return
    for side, length, other, searching, found in (
        ("probe", by_probe, by_reference, roles.as_probe, roles.as_reference),
        ("reference", by_reference, by_probe, roles.as_reference, roles.as_probe),
    ):
        if length > max(other, 1):
            if sign := _sign_of_selection(evidence, searching, found):
                lists = f"they come in lists of one length ({length}, or a part of it)"
                yield _top_candidates(side, f"{lists}, and {sign}")
                return
            if length > 2:
                return  # A floor would leave lists of all lengths.
    if not _has_floor(impostor):
        return
    is_selected = _selection_by_score(roles.as_reference) > _STANDARD_ERRORS
    if is_selected or not _ends_at_a_bound(impostor, evidence.sign):
        message = (
            f"The rows seem to be only those that score {evidence.score(impostor.scores[0])} or "
            f"better: the impostor scores are densest there, and end there. {_REMEDY}"
        )
        yield Finding.of("cut_lists", message)


def _top_candidates(side: str, evidence: str) -> Finding:
    message = f"The rows seem to be only each {side}'s best candidates: {evidence}. {_REMEDY}"
    return Finding.of("cut_lists", message)


def _period(totals: Counts) -> int:
    """Return the largest number that divides nearly every subject's count of rows."""
    values, subjects = distinct_counts(totals)
    usual = int(values[subjects.argmax()])
    if usual > 10 and totals[totals > 0].var() < usual / 10:
        return usual  # A list may be one longer, where the mate is added to it.
    small = [d for d in range(1, math.isqrt(usual) + 1) if usual % d == 0]
    divisors = sorted({*small, *(usual // d for d in small)}, reverse=True)
    return next(d for d in divisors if subjects[values % d == 0].sum() >= 0.9 * subjects.sum())


def _sign_of_selection(evidence: RankedEvidence, searching: RoleSums, found: RoleSums) -> str:
    """Tell a probe's best candidates from a fixed number of impostors drawn at random."""
    selection = _selection_by_score(found)
    if selection > _STANDARD_ERRORS:
        return "the subjects who score higher are in more of them"
    if _are_mates_displaced(evidence.roles.genuine, searching):
        return "where the mate is missing, one more impostor has its place"
    # Lambs who are in no more lists than the others were not chosen by score.
    if _differ(found) and selection < 2:
        return ""
    # A matcher's scores may crowd at the end of its own scale.
    impostor = evidence.impostor
    if (_ends_at_a_bound(impostor, evidence.sign) or _has_floor(impostor)) and selection < 3:
        return ""
    lean = _lean(searching)
    if max(lean, (lean + selection) / math.sqrt(2)) > _STANDARD_ERRORS:
        return "each list's scores crowd at its end, as a tail does"
    return ""


def _are_mates_displaced(genuine: RoleSums, searching: RoleSums) -> bool:
    """Whether many subjects have a mate in every list, none has more, and others only in some."""
    mates = genuine.n + genuine.failures
    rows = (searching.n + searching.failures + mates)[mates > 0]
    lengths = rows / mates[mates > 0]
    length = lengths.min()
    always = np.count_nonzero(lengths == length)
    sometimes = np.count_nonzero((lengths > length) & (rows % length == 0))
    is_usual = always >= max(10, len(rows) / 5) and always + sometimes > 0.9 * len(rows)
    # Two trials a subject, each genuine at random, look like two lists of one candidate.
    is_telling = length >= 2 or np.median(rows) > 2
    return bool(length.is_integer() and is_telling and is_usual and sometimes >= 3)


def _lean(role: RoleSums) -> float:
    """Return, in standard errors, how far subjects' means lie below the middle of their extremes.

    It is 0 unless they lean nearly as a normal tail does, for sound scores are a little skewed too.
    """
    is_long = (role.n >= 3) & (role.maximum > role.minimum)
    if np.count_nonzero(is_long) < _FEWEST_SUBJECTS:
        return 0
    n, low, high = role.n[is_long], role.minimum[is_long], role.maximum[is_long]
    lean = (high - role.mean[is_long]) / (high - low) - 0.5
    harmonic = scipy.special.digamma(n + 1) + np.euler_gamma
    if_exponential = (harmonic - 1) / (harmonic - 1 / n) - 0.5
    if lean.mean() < if_exponential.mean() / 4 or lean.std() == 0:
        return 0
    return float(lean.mean() / lean.std() * math.sqrt(len(lean)))


def _selection_by_score(role: RoleSums) -> float:
    """Return, in standard errors, how far the subjects with more rows have higher ranks."""
    n, rank_sum = role.n[role.n > 0], role.rank_sum[role.n > 0]
    spread = np.log(n) - np.average(np.log(n), weights=n)
    squares = float(n @ spread**2)
    if squares < 1e-9 or not rank_sum.any():
        return 0
    correlation = spread @ rank_sum / math.sqrt(squares * sum_of_squares_between(rank_sum, n))
    # Among very many subjects, a slight link may have any cause.
    return float(correlation * math.sqrt(min(len(n), _MOST_TELLING_SUBJECTS)))


def _differ(role: RoleSums) -> bool:
    """Whether the subjects' ranks differ beyond chance. A rank's variance is at most 1/12."""
    subjects = np.count_nonzero(role.n)
    between = sum_of_squares_between(role.rank_sum, role.n)
    return bool(12 * between > subjects + _STANDARD_ERRORS * math.sqrt(2 * subjects))


def _has_floor(impostor: Marginal) -> bool:
    """Whether the scores start at full density, with no pile, and thin out toward the best."""
    if (
        impostor.n < _FEWEST_ROWS
        or len(impostor.scores) < 10
        or impostor.ties[0] > 2 * impostor.ties[1] + 3
    ):
        return False
    least, low, quarter, median, upper, high = map(
        impostor.quantile, (0, 0.1, 0.25, 0.5, 0.75, 0.99)
    )
    is_dense = (low - least) / 0.1 < 1.5 * (upper - quarter) / 0.5
    return is_dense and high - median > 1.75 * (median - least)


def _ends_at_a_bound(impostor: Marginal, sign: int) -> bool:
    """Whether the least alike scores lie where a scale may end, such as a similarity of 0."""
    least = float(impostor.scores[0])
    reach = float(impostor.steps[0]) + (impostor.quantile(0.5) - least) / 4
    bounds = (0, -1) if sign > 0 else (0, -1, -2, -100)
    return any(0 <= least - bound <= reach for bound in bounds)


def short_ranks(sample: Sample) -> Iterator[Finding]:
    if sample.was_sorted.any() and not sample.has_whole_files:
        return
    for name, ranks in sample.ranks.items():
        rows = np.flatnonzero(~sample.genuine & np.isfinite(ranks))
        if len(rows) < _FEWEST_ROWS or ranks[rows].min() > 2:
            continue
        last, references = ranks[rows].max(), len(np.unique(sample.reference))
        steps = np.diff(ranks[rows])
        # A band or a percentile follows the score across all the probes.
        if 3 * last > references or (steps >= 0).all() or (steps <= 0).all():
            continue
        searches = (sample.probe ^ (sample.probe_sample >> 1))[rows]
        _, search = np.unique(searches, return_inverse=True)
        direction = _direction(search, ranks[rows], is_named="rank" in name.lower())
        has_later_mates = np.count_nonzero(ranks[sample.genuine] > last + 1) >= 3
        if direction and (has_later_mates or _may_be_tails(search, direction * sample.score[rows])):
            yield _top_candidates(
                "probe",
                f"the column {name!r} ranks its scores, and among impostors ends at {last:g}, "
                f"though there are at least {references:,} references",
            )


def _direction(search: Array, ranks: Array, is_named: bool) -> int:
    """1 if the first ranks go to each search's highest scores, -1 if to its lowest, or else 0."""
    order = np.argsort(search, kind="stable")
    steps = np.diff(ranks[order])[np.diff(search[order]) == 0]
    if len(steps) >= _FEWEST_ROWS and abs(trend := np.sign(steps).mean()) > 0.9:
        return -int(np.sign(trend))
    # Tied scores, or several searches under one id, leave only a correlation.
    if is_named and abs(trend := np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]) > 0.3:
        return -int(np.sign(trend))
    return 0


def _may_be_tails(search: Array, scores: Array) -> bool:
    """Impostors that were drawn at random can be ranked too, but do not crowd at a list's end."""
    counts = np.bincount(search)
    deviations = (scores - (np.bincount(search, scores) / counts)[search])[counts[search] >= 3]
    if not len(deviations):
        return True
    least_skewness = max(0.4, 3 * np.sqrt(6 / len(deviations)))
    return bool(np.mean(deviations**3) > least_skewness * deviations.std() ** 3)
