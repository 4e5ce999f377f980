"""Pairs that are stored both ways, where neither ids nor equal scores pair them up."""

import math
from typing import Literal

import numpy as np

from menagerie_scale.stats.arrays import Counts, Flags
from menagerie_scale.stats.kruskal import (
    RankSums,
    rank_icc,
    sum_of_squares_between,
)
from menagerie_scale.stats.measurements import Design, Measurements, RankMoments, Twins
from menagerie_scale.stats.repeats import SampledRows, come_in_twos, count_repeats

# Above this `mirrored_share`, impostor pairs count as stored both ways.
MIRRORED = 0.95


def mirrored_share(a: RankSums, b: RankSums) -> float:
    """How far each score has a twin with the roles swapped: 1 if stored both ways, else near 0."""
    scores = a.n + b.n
    if_independent = np.count_nonzero(scores) * a.moments.sum_of_squares / a.moments.n
    differences = sum_of_squares_between(a.rank_sum - b.rank_sum, scores)
    return max(0.0, 1 - differences / float(if_independent))


Sign = Literal[
    "self-comparisons", "cross-match", "mirrored impostors", "twin scores", "close couples"
]

_TWINS_ICC = 0.9
# Among fewer, two roles or two scores agree by chance too often.
_FEWEST_SUBJECTS = 10
_MOST_SUBJECTS = 0.8


def find_twins(genuine: SampledRows, design: Design) -> Twins:
    if design.sample_ids == "shared":
        return Twins(1, in_twos=False)
    subjects, _, scores = genuine
    # Ids that are numbered separately say that close couples are only a sample's two scores.
    in_twos = design.sample_ids == "absent" and come_in_twos(subjects, scores)
    return Twins(count_repeats(subjects, scores).copies, in_twos)


def sign_of_doubling(measured: Measurements) -> Sign | None:
    sign = _sign_in_sums(measured)
    if sign is None and measured.twins.in_twos and not measured.distinct_pairs:
        return "close couples"
    return sign


def copies_of_each(exact_copies: float, is_doubled: bool) -> float:
    """How many times the average genuine pair is stored."""
    if not is_doubled:
        return max(1, exact_copies)
    # Where most scores have an exact copy, that is their twin. Otherwise the repeats come on top.
    return max(2, exact_copies) if exact_copies > 1.5 else 2 * exact_copies


def _sign_in_sums(measured: Measurements) -> Sign | None:
    genuine = measured.genuine
    if measured.sample_ids != "absent" or measured.symmetric or genuine.n.max() < 2:
        return None
    samples = _cross_matched_samples(measured)
    if samples is not None and _holds_self_comparisons(measured, samples):
        return "self-comparisons"
    if measured.distinct_pairs:
        return None
    if samples is not None and _most((genuine.n <= samples * (samples - 1))[genuine.n > 0]):
        return "cross-match"
    if np.count_nonzero(genuine.n) < _FEWEST_SUBJECTS:
        return None
    if impostors_are_mirrored(measured):
        return "mirrored impostors"
    ranks = RankSums(genuine.n, genuine.rank_sum, measured.genuine_ranks)
    if genuine.n.max() == 2 and (rank_icc(ranks) or 0) > _TWINS_ICC:
        return "twin scores"
    return None


def _most(flags: Flags) -> bool:
    return bool(flags.mean() >= _MOST_SUBJECTS)


def discounted(ranks: RankSums, copies: float) -> RankSums:
    """As if each score were there so many times. For twins that differ, that errs safely."""
    if copies == 1:
        return ranks
    pairs = np.ceil(ranks.n / copies).astype(np.int64)
    scores, squares, fourth_powers, largest_gap = ranks.moments
    kept = int(pairs.sum())
    moments = RankMoments(kept, squares * kept / scores, fourth_powers * kept / scores, largest_gap)
    # This divides each T^2 / n by the copies, however the count was rounded.
    rank_sum = ranks.rank_sum * np.sqrt(pairs / np.maximum(copies * ranks.n, 1))
    return RankSums(pairs, rank_sum, moments)


def _cross_matched_samples(measured: Measurements) -> Counts | None:
    """Each subject's samples, if most have the rows that comparing all with all would give.

    Of M samples, a subject's s then give s (M - s) impostor rows in each role, and s (s - 1)
    genuine ones, or s^2 with self-comparisons.
    """
    rows = measured.genuine.n + measured.genuine.failures
    impostor_rows = measured.impostor_ranks.n + int(measured.as_probe.failures.sum())
    if 2 * impostor_rows < math.comb(len(rows), 2):
        return None  # Most pairs of subjects never met.
    # Both s^2 and s (s + 1) have this whole root.
    root = np.sqrt(rows).astype(np.int64)
    beyond_square, subjects = rows - root * root, np.count_nonzero(rows)
    for itself, expected in ((False, root), (True, 0)):
        if np.count_nonzero((beyond_square == expected) & (rows > 0)) / subjects < _MOST_SUBJECTS:
            continue
        samples: Counts = np.rint(np.sqrt(rows)).astype(np.int64) if itself else root + 1
        probes = measured.as_probe.n + measured.as_probe.failures
        references = measured.as_reference.n + measured.as_reference.failures
        impostor = samples * (samples.sum() - samples)
        miss = np.maximum(np.abs(probes - impostor), np.abs(references - impostor))
        if _most(miss <= 0.02 * impostor):
            return samples
    return None


def _holds_self_comparisons(measured: Measurements, samples: Counts) -> bool:
    """Separate probes and references give s^2 rows too, but not one best score for each sample."""
    return bool(
        measured.genuine_shape.scores_at_maximum == samples.sum()
        and (measured.genuine.n == samples * samples).all()
        and (measured.genuine.maximum == measured.genuine_shape.maximum).all()
    )


def impostors_are_mirrored(measured: Measurements) -> bool:
    moments = measured.impostor_ranks
    probes = RankSums(measured.as_probe.n, measured.as_probe.rank_sum, moments)
    references = RankSums(measured.as_reference.n, measured.as_reference.rank_sum, moments)
    return moments.sum_of_squares > 0 and mirrored_share(probes, references) > MIRRORED


def counted_twice(moments: RankMoments) -> RankMoments:
    """Repeating every score leaves each r as it was."""
    scores, squares, fourth_powers, largest_gap = moments
    return RankMoments(2 * scores, 2 * squares, 2 * fourth_powers, largest_gap)
