"""Samples that are compared with themselves, where no two equal sample ids show it."""

import math
import re
from collections.abc import Iterator
from functools import partial

import numpy as np

from menagerie_scale.checks.evidence import RankedEvidence, percent
from menagerie_scale.checks.patterns import pattern_advice
from menagerie_scale.checks.shape import Marginal
from menagerie_scale.engine.batches import ScoreCounts
from menagerie_scale.engine.distribution import ByRange
from menagerie_scale.engine.groupby import groupby
from menagerie_scale.findings import Finding
from menagerie_scale.io.arrow import as_strings, from_numpy
from menagerie_scale.io.model import Batch
from menagerie_scale.kernels.jit import Array
from menagerie_scale.stats.arrays import in_units
from menagerie_scale.stats.kruskal import sum_of_squares_between

_FEWEST_ROWS = 10
_FEWEST_SAMPLES = 8
_LEAST_SHARE = 0.005
_MOST_SHARE = 0.75
"""Beyond this share of the genuine rows, a pile is a matcher that saturates."""
_ROUNDING = 0.005
"""A share of the way from the median impostor score to the best. Half precision errs by less."""
_BY_SAMPLE_IDS = (
    "Such rows flatter the error rates, and their scores do not tell them from the others. Name "
    "both sample columns (--probe-sample, --reference-sample), or remove them."
)


def self_comparisons(evidence: RankedEvidence) -> Iterator[Finding]:
    if evidence.roles.genuine.n.max() == 1:
        yield from _ids_name_samples(evidence)
        return
    best_first = evidence.genuine.mirrored()
    place = _tight_cluster(evidence, best_first)
    kind = "hidden_self_comparisons"
    if place is None:
        place = _far_cluster(evidence, best_first)
    elif place == 0:
        kind = "genuine_at_best"
    if place is not None:
        yield Finding.of(kind, _describe_cluster(evidence, best_first, place))
    elif _is_on_every_subject(evidence):
        message = (
            f"Every subject has a genuine score of {evidence.score(-best_first.scores[0])}, the "
            "best there is, and too evenly for a matcher that merely saturates. Samples seem to be "
            f"compared with themselves. {_BY_SAMPLE_IDS}"
        )
        yield Finding.of("genuine_at_best", message)
    elif _is_cross_match_with_diagonal(evidence):
        message = (
            "Every sample seems to be compared with all, itself included: each subject's rows "
            f"are exactly as many as that would give. {_BY_SAMPLE_IDS}"
        )
        yield Finding.of(kind, message)


def _tight_cluster(evidence: RankedEvidence, best_first: Marginal) -> int | None:
    """Return the last place of a pile at the best score, unless saturation explains it."""
    depths = best_first.scores - best_first.scores[0]
    reach = _ROUNDING * (-best_first.scores[0] - evidence.impostor.quantile(0.5))
    is_last = (depths[:-1] <= reach) & (np.diff(depths) > 10 * depths[:-1])
    # Next to a pile the profile skips rows, which is no gap unless it is much the widest there.
    is_last[1:] &= np.diff(depths)[1:] > reach
    if not is_last.any():
        return None
    place = int(np.flatnonzero(is_last)[-1])
    rows = best_first.rows_through(place)
    if _is_one_for_each_sample(evidence, rows, -best_first.scores[place]):
        return place
    if rows < _FEWEST_ROWS or not _is_beside_real_scores(evidence, best_first, rows):
        return None
    return place if best_first.stands_apart(place) else None


def _far_cluster(evidence: RankedEvidence, best_first: Marginal) -> int | None:
    """Minutiae match themselves with scores that vary, but lie far above all the others."""
    rows = (best_first.below + best_first.ties)[:-1]
    is_possible = (rows >= _FEWEST_ROWS) & (rows <= _MOST_SHARE * best_first.n)
    if not is_possible.any():
        return None
    gaps = np.where(is_possible, np.diff(best_first.scores), 0)
    place = int(gaps.argmax())
    others = -best_first.score_at((rows[place] + best_first.n) / 2)
    is_far = gaps[place] > (others - evidence.impostor.quantile(0.5)) / 2
    is_far &= _is_beside_real_scores(evidence, best_first, rows[place])
    genuine = evidence.roles.genuine
    has_one = genuine.maximum[genuine.n > 0] >= -best_first.scores[place + 1] + gaps[place] / 2
    return place if is_far and has_one.mean() > 0.9 and best_first.stands_apart(place) else None


def _is_beside_real_scores(evidence: RankedEvidence, best_first: Marginal, rows: int) -> bool:
    """A strong matcher's genuine scores also stand apart, from a few mislabelled ones."""
    others = -best_first.score_at((rows + best_first.n) / 2)
    impostors = evidence.impostor
    beyond = impostors.ties[impostors.scores >= -best_first.score_at(rows - 0.5)]
    if len(beyond) and 1 - impostors.below[-len(beyond)] / impostors.n > rows / best_first.n / 5:
        return False  # No impostor is compared with itself.
    is_minor = _LEAST_SHARE <= rows / best_first.n <= _MOST_SHARE
    return is_minor and others > evidence.impostor.quantile(0.75)


def _is_one_for_each_sample(evidence: RankedEvidence, rows: int, score: float) -> bool:
    """Whether every subject has such a score, and they are as many as the samples."""
    genuine = evidence.roles.genuine
    counts = genuine.n[genuine.n > 0]
    if not _FEWEST_SAMPLES <= rows < counts.sum() or (genuine.maximum < score).any():
        return False
    # A gallery has one sample of each subject.
    layouts = (np.ones(len(counts)), *_cross_matched_samples(counts))
    return any(_are_whole(samples) and rows == samples.sum() for samples in layouts)


def _are_whole(numbers: Array) -> bool:
    return np.array_equal(numbers, np.floor(numbers))


def _cross_matched_samples(rows: Array) -> tuple[Array, Array]:
    """With their diagonal, s samples give s^2 rows in a square, and s (s + 1) / 2 in a triangle."""
    return np.sqrt(rows), (np.sqrt(8 * rows + 1) - 1) / 2


def _is_on_every_subject(evidence: RankedEvidence) -> bool:
    """Whether all have the best score, although chance would leave some without it."""
    genuine, scores = evidence.roles.genuine, evidence.genuine
    if (genuine.maximum < scores.scores[-1]).any():
        return False
    chance_of_none = (1 - scores.ties[-1] / scores.n) ** genuine.n[genuine.n > 0]
    return bool(np.log1p(-chance_of_none).sum() < math.log(1e-4))


def _are_impostors_mirrored(evidence: RankedEvidence) -> bool:
    """Whether subjects' two roles agree as only the same pairs would, but for rounding."""
    probes, references = evidence.roles.as_probe, evidence.roles.as_reference
    differences = sum_of_squares_between(probes.rank_sum - references.rank_sum, probes.n)
    return (
        len(evidence.impostor.scores) >= _FEWEST_ROWS
        and np.array_equal(probes.n, references.n)
        and differences < 1e-5 * len(probes.n)
    )


def _is_cross_match_with_diagonal(evidence: RankedEvidence) -> bool:
    """Of M samples, a subject's s meet the others s (M - s) times, in each role or in one."""
    genuine, references, probes = (role.n + role.failures for role in evidence.roles)

    def fits(samples: Array, impostors: Array) -> bool:
        return _are_whole(samples) and np.array_equal(
            impostors, samples * (samples.sum() - samples)
        )

    if evidence.trial.design.sample_ids != "absent":
        return False
    # Separate probes and references may give the counts of a square too, but not of a triangle.
    in_square, in_triangle = _cross_matched_samples(genuine)
    is_square = fits(in_square, probes) and _are_impostors_mirrored(evidence)
    return is_square or fits(in_triangle, probes + references)


def _ids_name_samples(evidence: RankedEvidence) -> Iterator[Finding]:
    """If file names are taken for subjects, each has one genuine row: the file with itself."""
    roles = evidence.roles
    has_one = roles.genuine.n > 0
    rival = np.fmax(roles.as_probe.maximum, roles.as_reference.maximum)[has_one]
    is_beaten = rival > roles.genuine.maximum[has_one]
    if len(rival) < 3 or is_beaten.mean() > 0.1:
        return
    advice = pattern_advice(evidence.job, evidence.trial.scores, evidence.trial.subject_ids)
    is_constant = min(len(rival), len(evidence.impostor.scores)) >= _FEWEST_ROWS and (
        evidence.genuine.scores[-1] - evidence.genuine.scores[0]
        <= _ROUNDING * (evidence.genuine.scores[-1] - evidence.impostor.quantile(0.5))
    )
    if advice or is_constant or _are_impostors_mirrored(evidence):
        remedy = advice or "Name the columns that hold the subjects, with --probe and --reference."
        message = (
            "The ids seem to name samples, and not subjects: each has one genuine row, which "
            f"beats its other scores as a sample compared with itself would. {remedy}"
        )
        yield Finding.of("hidden_self_comparisons", message)


def _describe_cluster(evidence: RankedEvidence, best_first: Marginal, place: int) -> str:
    best, least, other = (-best_first.scores[[0, place, place + 1]]).tolist()
    rows = best_first.rows_through(place)
    if rows < best_first.below[place + 1]:
        other, least, rows = _widest_gap(evidence, other, least)
    # The shortest number in the gap is the easiest to type.
    middle = in_units((least + other) / 2, evidence.sign)
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    cut = next((at for at in rounded if other < evidence.sign * at < least), evidence.sign * least)
    condition = f"{'>=' if evidence.sign > 0 else '<='}{cut!r}".removesuffix(".0")
    scores = evidence.score(best)
    if least < best:
        scores = f"from {evidence.sign * least:.7g} to {evidence.sign * best:.7g}"
    return (
        f"{percent(rows / best_first.n)} of the genuine scores ({rows:,}) are {scores}, and the "
        f"next best is {evidence.sign * other:.7g}. They seem to compare a sample with itself or "
        f"its copy, which flatters the error rates. To leave them out, give --self-scores "
        f"'{condition}'."
    )


def _widest_gap(evidence: RankedEvidence, low: float, high: float) -> tuple[float, float, int]:
    """Return the genuine scores around the widest gap between two, and the rows above it."""
    ranges = evidence.trial.scores.where(lambda r: r.bounds[0] <= high and r.bounds[1] >= low)
    found = groupby(evidence.job, ranges, ByRange(partial(_around_gaps, low=low, high=high)))
    scores, above = np.concatenate(found, axis=1)
    place = int(np.diff(scores).argmax())
    return scores[place], scores[place + 1], int(above[place + 1])


def _around_gaps(counts: ScoreCounts, low: float, high: float) -> Array:
    """Return a range's first and last score, and the two around its widest gap, with counts."""
    genuine = counts.genuine
    places = np.flatnonzero((genuine.scores >= low) & (genuine.scores <= high))
    if len(places) > 4:
        widest = int(np.diff(genuine.scores[places]).argmax())
        places = np.unique(places[[0, widest, widest + 1, -1]])
    at_or_above = genuine.total - genuine.below - genuine.cumulative[places].astype(np.int64)
    return np.array([genuine.scores[places], at_or_above])


_SAMPLED_ROWS = 1 << 15
_FOLDER_OR_EXTENSION = re.compile(r".*[/\\]|\.[A-Za-z]\w*$")


def renamed_samples(evidence: RankedEvidence) -> Iterator[Finding]:
    """Two sessions may also have equal names in two folders, so the scores must bear it out."""
    trial, best = evidence.trial, evidence.genuine.scores[-1]
    tables = [table for table in trial.source.tables if not table.is_computed]
    at_best = evidence.ties_at(best)[0]
    if not tables or len(trial.sample_sides) < 2 or at_best < _FEWEST_ROWS:
        return
    scores = [
        score
        for part in tables[0].partitions([], _SAMPLED_ROWS)
        for batch in part.read(batch_rows=0)
        for score in _scores_of_namesakes(batch)
    ]
    share = at_best / evidence.genuine.n
    if share ** len(scores) < 1e-6 and all(evidence.sign * score == best for score in scores):
        message = (
            f"In {len(scores):,} genuine rows of those examined, the sample ids differ only by "
            f"folder or extension. All have the best score, {evidence.score(best)}, as only "
            f"{percent(share)} of the genuine rows do, so they seem to compare a sample with "
            "itself. Remove such rows, or write each sample's id alike on both sides."
        )
        yield Finding.of("hidden_self_comparisons", message)


def _scores_of_namesakes(batch: Batch) -> Iterator[float]:
    if batch.probe_sample is None or batch.reference_sample is None:
        return
    is_genuine = batch.has_equal_ids() & np.isfinite(batch.score)
    sides = (batch.probe_sample, batch.reference_sample)
    names = (as_strings(ids.filter(from_numpy(is_genuine))).to_pylist() for ids in sides)
    for score, one, other in zip(batch.score[is_genuine], *names, strict=True):
        stems = {_FOLDER_OR_EXTENSION.sub("", name) for name in (one, other)}
        if one != other and len(stems) == 1:
            yield score
