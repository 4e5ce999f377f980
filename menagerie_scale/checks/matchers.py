"""Parts of a source that were scored by different matchers."""

import math
import posixpath
from itertools import pairwise

import numpy as np

from menagerie_scale.checks.parts import (
    SAME_SHARE,
    Part,
    Split,
    are_many,
    are_ranges_of_score,
    direction_of,
    quantile,
    same_comparisons,
)
from menagerie_scale.checks.sample import CAPTURE_NAME, INSTANCE_NAME, MATCHER_NAME
from menagerie_scale.findings import Finding
from menagerie_scale.kernels.jit import Array

_LIKE_ODDS = 3
"""A cut through one matcher's scores leaves odds of a genuine row that differ by more."""
_UNLIKE = 1 / 3
"""The overlap of normal scores that are shifted by 1.7 SD, or spread 3 times as widely."""
_UNLIKE_IF_NAMED = 1 / 2
"""The overlap for a shift of 1.3 SD, or for scores spread twice as widely."""
_CONDITION_OVERLAP = 0.6
"""The overlap for a shift of 1 SD, which a device or a session may cause."""


def mixed_matchers(split: Split) -> Finding | None:
    if not (found := _two_matchers(split)):
        return None
    one, other = sorted(found[:2], key=split.parts.index)
    kept, rest = _alike(split, one, other), _alike(split, other, one)
    if SAME_SHARE * sum(len(p.rows) for p in rest) > sum(len(p.rows) for p in kept):
        one, other, kept = other, one, rest
    return Finding.of(
        "mixed_matchers",
        f"Two matchers seem to be mixed, in {split.describe(one)} (medians {one.medians}) and "
        f"{split.describe(other)} ({other.medians}): {found[2]}. Audit one at a time: for the "
        f"first, {split.only(kept)}.",
    )


def _two_matchers(split: Split) -> tuple[Part, Part, str] | None:
    working = [part for part in split.parts if part.direction]
    if len(working) > 1:
        working.sort(key=lambda part: quantile(part.impostor, 0.5))
        rows = np.cumsum([len(part.rows) for part in working])
        typical = working[int(rows.searchsorted(rows[-1] / 2))]
        for part in working:
            bar = _UNLIKE_IF_NAMED if _name_matchers(_names(split, typical, part)) else _UNLIKE
            if _are_conditions(split, typical, part):
                bar = 0
            if part is not typical and (difference := _difference(typical, part, bar)):
                return typical, part, difference
        # Conditions may lie on both sides of the typical one, so the extremes may differ more.
        bar = 0 if _are_conditions(split, working[0], working[-1]) else _UNLIKE / 2
        if difference := _difference(working[0], working[-1], bar):
            return working[0], working[-1], difference
        one, other = sorted(working, key=lambda part: (-len(part.rows), part.value))[:2]
        if _lists_comparisons_again(split, one, other):
            return one, other, "they give different scores to the same comparisons"
    if apart := _far_apart(split):
        return *apart, "a wide gap lies between their impostor scores"
    return None


def _are_conditions(split: Split, one: Part, other: Part) -> bool:
    """Whether a column of --by tells the parts apart, so that their scores may well differ.

    Opposite polarities, scales that lie far apart, or a name such as "matcher" still count.
    """
    columns = (one.sample.columns.get(name) for name in one.sample.conditions)
    return not _name_matchers(_names(split, one, other)) and any(
        not np.isin(column.codes[one.rows], column.codes[other.rows]).any()
        for column in columns
        if column
    )


def _names(split: Split, one: Part, other: Part) -> str:
    """The column's name, or the two paths without the folders that they share."""
    if split.kind == "column":
        return split.name
    shared = posixpath.dirname(posixpath.commonprefix([one.value, other.value]))
    return f"{one.value.removeprefix(shared)} {other.value.removeprefix(shared)}"


def _name_matchers(names: str) -> bool:
    return bool(MATCHER_NAME.search(names)) and not CAPTURE_NAME.search(names)


def _alike(split: Split, one: Part, other: Part) -> list[Part]:
    """The parts that belong with `one`, for advice that keeps a matcher's several files."""
    has_same_lists = same_comparisons(one, other)

    def belongs(part: Part) -> bool:
        if part is other or part.direction == -one.direction != 0:
            return False
        if has_same_lists and same_comparisons(part, one):
            return False
        if part.direction and one.direction and _difference(one, part, _UNLIKE):
            return False
        return _distance(part, one) <= _distance(part, other)

    return [part for part in split.parts if part is one or belongs(part)]


def _distance(part: Part, other: Part) -> float:
    """How far apart the quartiles lie, in the part's larger class if the other has it too."""
    these, those = max(
        (part.impostor, other.impostor), (part.genuine, other.genuine), key=lambda c: len(c[0])
    )
    those = those if len(those) else other.scores
    return sum(abs(quantile(these, at) - quantile(those, at)) for at in (0.25, 0.5, 0.75))


def _difference(one: Part, other: Part, bar: float) -> str | None:
    """Say how two working parts differ by more than any condition of capture would."""
    if one.direction != other.direction:
        if _are_right_and_wrong_decisions(one, other):
            return None
        return "higher means more alike in one, and lower in the other"
    if not _are_unlike(one.impostor, other.impostor, bar) or not _genuine_differ(one, other, bar):
        return None
    higher = direction_of(one.impostor, other.impostor, 0.8)
    if (one.odds / other.odds) ** (higher * one.direction) > _LIKE_ODDS:
        return None
    # Where one part's classes lie between the other's, it may be just the harder comparisons.
    if higher and direction_of(one.genuine, other.genuine, 0.5) == -higher:
        these, those = (np.array([_spread(p.impostor), _spread(p.genuine)]) for p in (one, other))
        is_rescaled = (these > 3 * those).all() or (those > 3 * these).all()
        if not is_rescaled or are_ranges_of_score(one, other):
            return None
    return "each works alone, yet the scores of both classes differ in level or in spread"


def _are_unlike(these: Array, those: Array, bar: float) -> bool:
    """Whether the overlap is below the bar, and beyond chance below that of two conditions.

    The overlap is the share of one's scores within the middle 80% of the other's. It falls with
    a shift and with a change of spread, and is the same on any monotone scale.
    """
    overlap = min(
        (b.searchsorted(quantile(a, 0.9), "right") - b.searchsorted(quantile(a, 0.1))) / len(b)
        for a, b in ((these, those), (those, these))
    )
    error = math.sqrt(1 / len(these) + 1 / len(those)) / 2
    return bool(overlap < min(bar, _CONDITION_OVERLAP - 3 * error))


def _genuine_differ(one: Part, other: Part, bar: float) -> bool:
    """Skilled forgeries move only the impostor scores. Another matcher moves these too."""
    if _are_unlike(one.genuine, other.genuine, bar):
        return True
    # Genuine scores may be so widely spread that they still overlap after a like shift.
    shift = quantile(one.genuine, 0.5) - quantile(other.genuine, 0.5)
    impostor_shift = quantile(one.impostor, 0.5) - quantile(other.impostor, 0.5)
    direction = direction_of(one.genuine, other.genuine, 0.55)
    return direction * impostor_shift > 0 and abs(shift) > abs(impostor_shift) / 2


def _spread(scores: Array) -> float:
    return quantile(scores, 0.75) - quantile(scores, 0.25)


def _are_right_and_wrong_decisions(one: Part, other: Part) -> bool:
    """The errors at a threshold lie on the wrong side of it in both classes."""
    rising, falling = (one, other) if one.direction > 0 else (other, one)
    low = max(quantile(rising.impostor, 0.98), quantile(falling.genuine, 0.98))
    high = min(quantile(rising.genuine, 0.02), quantile(falling.impostor, 0.02))
    fewer, more = sorted([len(one.rows), len(other.rows)])
    # Two accurate matchers may also share a threshold, but then they are tried alike.
    are_alike = fewer > SAME_SHARE * more and 1 / _LIKE_ODDS < one.odds / other.odds < _LIKE_ODDS
    return low <= high and not are_alike


def _far_apart(split: Split) -> tuple[Part, Part] | None:
    """Where genuine rows are rare or elsewhere, find impostor scores that no cut could part.

    A cut through one matcher's scores leaves no gap, unless the sample skips what lies between.
    """
    sample = split.parts[0].sample
    if sample.was_sorted.any() or (split.kind != "column" and len(split.parts) > 8):
        return None
    parts = [part for part in split.parts if len(part.impostor) >= 100]
    parts.sort(key=lambda part: quantile(part.impostor, 0.5))
    for lower, upper in pairwise(parts):
        start, end = quantile(lower.impostor, 0.99), quantile(upper.impostor, 0.01)
        spreads = [_spread(lower.impostor), _spread(upper.impostor)]
        if not min(spreads) or end - start < sum(spreads) / 2:
            continue
        if lower.direction and upper.direction and not _genuine_differ(lower, upper, _UNLIKE):
            continue
        impostor = sample.score[~sample.genuine]
        is_empty = np.mean((impostor > start) & (impostor < end)) < 0.02
        sides = (ids[p.rows] for p in (lower, upper) for ids in (sample.probe, sample.reference))
        is_cut = max(lower.odds / upper.odds, upper.odds / lower.odds) > _LIKE_ODDS**2
        if is_empty and not is_cut and all(map(are_many, sides)):
            return lower, upper
    return None


def _lists_comparisons_again(split: Split, one: Part, other: Part) -> bool:
    """Sessions may compare the same subjects again, so it takes more than that to show matchers."""
    sample, names = one.sample, _names(split, one, other)
    is_named = _name_matchers(names)
    if not is_named and (CAPTURE_NAME.search(names) or INSTANCE_NAME.search(names)):
        return False
    if split.kind != "column" and _are_conditions(split, one, other):
        return False
    has_samples = sample.probe_sample.any() and sample.reference_sample.any()
    if not (is_named or has_samples or split.kind != "column") or not same_comparisons(one, other):
        return False
    codes = sample.comparisons
    these, those = (
        np.bincount(codes[p.rows], p.scores, len(codes))[codes[one.rows]] for p in (one, other)
    )
    spread = quantile(one.scores, 0.99) - quantile(one.scores, 0.01)
    if np.isclose(these, those, atol=spread / 1000).mean() >= SAME_SHARE:
        return False  # These are copies, and not another matcher's scores.
    probes, references = sample.probe[one.rows], sample.reference[one.rows]
    samples = sample.probe_sample[one.rows]
    # Samples that are numbered within each subject may be numbered afresh in each session.
    subjects_samples = samples ^ (probes >> 1)
    names_captures = has_samples and len(np.unique(samples)) == len(np.unique(subjects_samples))
    grid = len(np.unique(probes)) * len(np.unique(references))
    is_drawn_list = split.kind != "column" and len(np.unique(codes[one.rows])) < 0.4 * grid
    return bool(is_named or names_captures or is_drawn_list)
