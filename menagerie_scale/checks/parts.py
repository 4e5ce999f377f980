"""Parts of a source that do not belong together: matchers, fingers, a key, and failures.

A part is the rows of one file, folder or named source, or with one value in a further column.
"""

import math
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise
from typing import Literal

import numpy as np

from menagerie_scale.checks.evidence import RankedEvidence, percent
from menagerie_scale.checks.sample import INSTANCE_NAME, MATCHER_NAME, STATUS_NAME, Coded, Sample
from menagerie_scale.findings import Finding
from menagerie_scale.io.columns import common_stem
from menagerie_scale.io.rows.where import where_option
from menagerie_scale.kernels.jit import Array
from menagerie_scale.stats.arrays import in_units
from menagerie_scale.text import listing, plural

_MANY_SUBJECTS = 5
_STANDARD_ERRORS = 4
_WORKING_AUC = 0.7
_APART_AUC = 0.95
_LIKE_ODDS = 3
"""A cut through one matcher's scores leaves odds of a genuine row that differ by more."""
_SAME_SHARE = 0.8
_KEYS = ((0, 1), (-1, 1))
_CAPTURE_NAME = re.compile(r"(?i)session|visit|day|date|attempt|device|sensor|cam|site|pose")


@dataclass(frozen=True)
class _Part:
    sample: Sample
    value: str
    rows: Array
    """Ascending, and so in order of score."""

    @cached_property
    def scores(self) -> Array:
        scores: Array = self.sample.score[self.rows]
        return scores

    @cached_property
    def genuine(self) -> Array:
        scores: Array = self.scores[self.sample.genuine[self.rows]]
        return scores

    @cached_property
    def impostor(self) -> Array:
        scores: Array = self.scores[~self.sample.genuine[self.rows]]
        return scores

    @property
    def odds(self) -> float:
        return (len(self.genuine) + 0.5) / (len(self.impostor) + 0.5)

    @cached_property
    def direction(self) -> int:
        """1 if it is by itself a working similarity, -1 if a distance, and otherwise 0."""
        direction = _direction(self.genuine, self.impostor, _WORKING_AUC)
        genuine_rows = self.rows[self.sample.genuine[self.rows]]
        return direction if direction and _are_many(self.sample.probe[genuine_rows]) else 0

    @property
    def medians(self) -> str:
        classes = {"genuine": self.genuine, "impostor": self.impostor}
        return listing([f"{_at(s, 0.5):.4g} {name}" for name, s in classes.items() if len(s)])


@dataclass(frozen=True)
class _Split:
    """One way to divide the sample into parts."""

    kind: Literal["column", "source", "folder", "file"]
    name: str
    parts: list[_Part]

    def describe(self, part: _Part) -> str:
        if self.kind == "column":
            return f"the rows with {part.value!r} in column {self.name!r}"
        return f"the {self.kind} {part.value!r}"

    def only(self, parts: Sequence[_Part]) -> str:
        """Say how to audit just these parts."""
        values = [part.value for part in parts]
        if self.kind != "column":
            is_whole = self.parts[0].sample.has_every_file
            return f"name only {', '.join(map(repr, values))}" + (
                "" if is_whole else " and their like"
            )
        if len(values) == 1:
            return f"give {where_option(self.name, '==', values[0])}"
        others = [part.value for part in self.parts if part.value not in values]
        return "give " + " ".join(where_option(self.name, "!=", value) for value in others)


def _auc(these: Array, those: Array) -> float:
    """The chance that one of these is above one of those, which ascend. Ties count half."""
    below = those.searchsorted(these, "left").sum() + those.searchsorted(these, "right").sum()
    return float(below / (2 * len(these) * len(those)))


def _direction(these: Array, those: Array, least_auc: float) -> int:
    """1 if these lie so far above those, and beyond chance; -1 if below; and otherwise 0."""
    if not len(these) or not len(those):
        return 0
    error = math.sqrt((len(these) + len(those) + 1) / (12 * len(these) * len(those)))
    excess = _auc(these, those) - 0.5
    return (
        int(np.sign(excess)) if abs(excess) >= max(least_auc - 0.5, _STANDARD_ERRORS * error) else 0
    )


def _lies_apart(these: Array, those: Array) -> int:
    """The direction in which these barely overlap those, or 0."""
    # If the middle halves overlap, the AUC is at most 15/16, and need not be computed.
    if _at(these, 0.25) < _at(those, 0.75) and _at(those, 0.25) < _at(these, 0.75):
        return 0
    return _direction(these, those, _APART_AUC)


def _at(ascending: Array, share: float) -> float:
    return float(ascending[int(share * (len(ascending) - 1))])


def _are_many(subjects: Array) -> bool:
    return len(np.unique(subjects)) >= _MANY_SUBJECTS


def _splits(sample: Sample) -> list[_Split]:
    """Columns come first and files last, since that is the order of the shortest advice."""
    folders, folder_of = np.unique(
        [*map(posixpath.dirname, sample.files.values)], return_inverse=True
    )
    by_folder = Coded(folder_of.astype(np.uint8)[sample.files.codes], folders.tolist())
    splits = [_Split("column", name, _parts(sample, c)) for name, c in sample.columns.items()]
    splits.append(_Split("source", "", _parts(sample, sample.origins)))
    splits.append(_Split("folder", "", _parts(sample, by_folder)))
    splits.append(_Split("file", "", _parts(sample, sample.files)))
    # Naming a folder would bring in the folders within it.
    if any(b.startswith(f"{a}/") or not a for a, b in combinations(by_folder.values, 2)):
        del splits[-2]
    return [split for split in splits if len(split.parts) > 1]


def _parts(sample: Sample, column: Coded) -> list[_Part]:
    counts = np.bincount(column.codes, minlength=len(column.values))
    by_value = np.split(np.argsort(column.codes, kind="stable"), counts.cumsum()[:-1])
    pairs = zip(column.values, by_value, strict=True)
    return [_Part(sample, value, rows) for value, rows in pairs if len(rows)]


def mixed_parts(sample: Sample) -> list[Finding]:
    """Return at most one doubt of each kind."""
    splits = _splits(sample)
    key = next(filter(None, map(_pooled_key, splits)), None)
    # A key would also pass for a second matcher.
    matchers = key or next(filter(None, map(_mixed_matchers, splits)), None)
    failures = next(filter(None, map(_failure_codes, splits)), None)
    return list(filter(None, [matchers, next(_mixed_instances(sample), None), failures]))


def _mixed_matchers(split: _Split) -> Finding | None:
    working = [part for part in split.parts if part.direction]
    for one, other in combinations(working, 2):
        if difference := _difference(one, other):
            alike = [p for p in split.parts if p is one or _is_nearer(p, one, other)]
            return _matchers_finding(split, one, other, difference, alike)
    if len(working) > 1:
        one, other = sorted(working, key=lambda part: -len(part.rows))[:2]
        if _lists_comparisons_again(split, one, other):
            difference = "they give different scores to the same comparisons"
            return _matchers_finding(split, one, other, difference, [one])
    if apart := _far_apart(split):
        one, other = apart
        difference = "a wide gap lies between their impostor scores"
        alike = [p for p in split.parts if p is one or _is_nearer(p, one, other)]
        return _matchers_finding(split, one, other, difference, alike)
    return None


def _matchers_finding(
    split: _Split, one: _Part, other: _Part, difference: str, alike: list[_Part]
) -> Finding:
    return Finding(
        "mixed_matchers",
        f"Two matchers seem to be mixed, in {split.describe(one)} (medians {one.medians}) and "
        f"{split.describe(other)} ({other.medians}): {difference}. Audit one at a time: for the "
        f"first, {split.only(alike)}.",
        changes_answer=True,
    )


def _is_nearer(part: _Part, one: _Part, other: _Part) -> bool:
    """Whether a part belongs with `one`, for advice that keeps a matcher's several files."""
    if part is other or part.direction == -one.direction != 0:
        return False
    if len(part.impostor):
        if _lies_apart(part.impostor, one.impostor):
            return False
        # Two working matchers of one scale would list the same comparisons.
        return not _same_comparisons(part, one)
    middle = _at(part.genuine, 0.5)
    return abs(middle - _at(one.scores, 0.5)) < abs(middle - _at(other.scores, 0.5))


def _difference(one: _Part, other: _Part) -> str | None:
    """Say how two working parts differ by more than any condition of capture would."""
    if one.direction != other.direction:
        if _are_right_and_wrong_decisions(one, other):
            return None
        return "higher means more alike in one, and lower in the other"
    higher = _lies_apart(one.impostor, other.impostor)
    is_cut_by_score = (one.odds / other.odds) ** (higher * one.direction) > _LIKE_ODDS
    if not higher or is_cut_by_score:
        return None
    share = _auc(one.impostor, other.impostor)
    return (
        f"each works alone, yet one's impostor scores lie above the other's "
        f"{percent(max(share, 1 - share))} of the time"
    )


def _are_right_and_wrong_decisions(one: _Part, other: _Part) -> bool:
    """The errors at a threshold lie on the wrong side of it in both classes."""
    rising, falling = (one, other) if one.direction > 0 else (other, one)
    low = max(_at(rising.impostor, 0.98), _at(falling.genuine, 0.98))
    high = min(_at(rising.genuine, 0.02), _at(falling.impostor, 0.02))
    fewer, more = sorted([len(one.rows), len(other.rows)])
    # Two accurate matchers may also share a threshold, but then they are tried alike.
    are_alike = fewer > _SAME_SHARE * more and 1 / _LIKE_ODDS < one.odds / other.odds < _LIKE_ODDS
    return low <= high and not are_alike


def _far_apart(split: _Split) -> tuple[_Part, _Part] | None:
    """Where genuine rows are rare or elsewhere, find impostor scores that no cut could part.

    A cut through one matcher's scores leaves no gap, unless the sample skips what lies between.
    """
    sample = split.parts[0].sample
    if sample.was_sorted.any() or (split.kind != "column" and len(split.parts) > 8):
        return None
    parts = [part for part in split.parts if len(part.impostor) >= 100]
    parts.sort(key=lambda part: _at(part.impostor, 0.5))
    for lower, upper in pairwise(parts):
        start, end = _at(lower.impostor, 0.99), _at(upper.impostor, 0.01)
        spreads = [_at(p.impostor, 0.75) - _at(p.impostor, 0.25) for p in (lower, upper)]
        if not min(spreads) or end - start < sum(spreads) / 2:
            continue
        impostor = sample.score[~sample.genuine]
        is_empty = np.mean((impostor > start) & (impostor < end)) < 0.02
        sides = (ids[p.rows] for p in (lower, upper) for ids in (sample.probe, sample.reference))
        is_cut = max(lower.odds / upper.odds, upper.odds / lower.odds) > _LIKE_ODDS**2
        if is_empty and not is_cut and all(map(_are_many, sides)):
            return lower, upper
    return None


def _same_comparisons(one: _Part, other: _Part) -> bool:
    """Whether nearly every comparison in either part occurs as often in the other."""
    if not _SAME_SHARE < len(one.rows) / len(other.rows) < 1 / _SAME_SHARE:
        return False
    codes = one.sample.comparisons
    these, those = (np.bincount(codes[p.rows], minlength=len(codes)) for p in (one, other))
    are_equal = (these == those)[these + those > 0]
    return bool(len(are_equal) >= 30 and are_equal.mean() >= _SAME_SHARE)


def _lists_comparisons_again(split: _Split, one: _Part, other: _Part) -> bool:
    """Sessions may compare the same subjects again, so it takes more than that to show matchers."""
    sample, names = one.sample, split.name
    if split.kind != "column":
        shared = posixpath.dirname(posixpath.commonprefix([one.value, other.value]))
        names = f"{one.value.removeprefix(shared)} {other.value.removeprefix(shared)}"
    is_named = bool(MATCHER_NAME.search(names))
    if not is_named and (_CAPTURE_NAME.search(names) or INSTANCE_NAME.search(names)):
        return False
    has_samples = sample.probe_sample.any() and sample.reference_sample.any()
    if not (is_named or has_samples or split.kind != "column") or not _same_comparisons(one, other):
        return False
    codes = sample.comparisons
    these, those = (
        np.bincount(codes[p.rows], p.scores, len(codes))[codes[one.rows]] for p in (one, other)
    )
    spread = _at(one.scores, 0.99) - _at(one.scores, 0.01)
    if np.isclose(these, those, atol=spread / 1000).mean() >= _SAME_SHARE:
        return False  # These are copies, and not another matcher's scores.
    probes, references = sample.probe[one.rows], sample.reference[one.rows]
    samples = sample.probe_sample[one.rows]
    # Samples that are numbered within each subject may be numbered afresh in each session.
    names_captures = has_samples and len(np.unique(samples)) == len(
        np.unique(samples ^ (probes >> 1))
    )
    grid = len(np.unique(probes)) * len(np.unique(references))
    is_drawn_list = split.kind != "column" and len(np.unique(codes[one.rows])) < 0.4 * grid
    return bool(is_named or names_captures or is_drawn_list)


def _pooled_key(split: _Split) -> Finding | None:
    keys = [part for part in split.parts if _is_key(part)]
    others = [part for part in split.parts if not any(part is key for key in keys)]
    if not keys or not others:
        return None
    scores = np.concatenate([part.scores for part in others])
    # A matcher that saturates has such values everywhere, and a column may point them out.
    if np.isin(scores, (-1, 0, 1)).mean() > 0.5:
        return None
    if split.kind == "column" and not any(_same_comparisons(keys[0], part) for part in others):
        return None
    return Finding(
        "key_as_scores",
        f"A key seems to be read as scores: in {split.describe(keys[0])}, the only values are "
        f"{keys[0].scores[0]:g} for impostors and 1 for genuine pairs, beside real scores. Leave "
        f"it out: {split.only(others)}.",
        changes_answer=True,
    )


def _is_key(part: _Part) -> bool:
    ends = (part.scores[0], part.scores[-1])
    if ends not in _KEYS or not np.isin(part.scores, ends).all() or not part.direction:
        return False
    return _auc(part.genuine, part.impostor) >= _APART_AUC


def sole_key(evidence: RankedEvidence) -> Iterator[Finding]:
    """This waits for all the rows, since one error shows that they are decisions and no key."""
    scores = np.concatenate([evidence.impostor.scores, evidence.genuine.scores])
    values = tuple(in_units(score, evidence.sign) for score in scores[:3])
    if values in _KEYS:
        yield Finding(
            "key_as_scores",
            f"Every genuine score is 1 and every impostor score is {values[0]:g}, so these "
            "seem to be labels. Name the column of scores with --score, or give the file of "
            "scores in place of its key.",
            changes_answer=True,
        )


def _mixed_instances(sample: Sample) -> Iterator[Finding]:
    """Find two columns whose disagreement makes a subject's own rows score like impostors."""
    genuine, impostor = sample.score[sample.genuine], sample.score[~sample.genuine]
    for (first, one), (second, other) in combinations(sample.columns.items(), 2):
        stem = common_stem(first, second) or common_stem(second, first)
        is_named = all(map(INSTANCE_NAME.search, (first, second)))
        # A matcher may truly fail across sensors or poses, and that is for the audit to show.
        if not is_named and (_CAPTURE_NAME.search(first) or _CAPTURE_NAME.search(second)):
            continue
        if not (is_named or stem or one.values == other.values):
            continue
        as_one = np.array([one.values.index(v) if v in one.values else -1 for v in other.values])
        agree = one.codes[sample.genuine] == as_one[other.codes[sample.genuine]]
        same, different = genuine[agree], genuine[~agree]
        direction = _direction(same, impostor, _WORKING_AUC)
        if not direction or _direction(same, different, _WORKING_AUC) != direction:
            continue
        matching, crossed = (0.5 + direction * (_auc(s, impostor) - 0.5) for s in (same, different))
        # Two fingers of one person are a little more alike than two people's.
        if crossed - 0.5 > 0.4 * (matching - 0.5):
            continue
        if not _are_many(sample.probe[sample.genuine][~agree]):
            continue
        # Labels and decisions also disagree where scores are low, but then only one value matches.
        codes = one.codes[sample.genuine][agree]
        by_value = [same[codes == code] for code in np.unique(codes)]
        working = [_direction(each, impostor, _WORKING_AUC) for each in by_value].count(direction)
        if not is_named and (working < 2 or matching < 0.85):
            continue
        columns = stem or f"{first},{second}"
        yield Finding(
            "mixed_instances",
            f"Fingers or eyes seem to be mixed. Where the columns {first!r} and {second!r} agree, "
            f"a subject's own rows beat an impostor's {percent(matching)} of the time; where they "
            f"differ ({percent(len(different) / len(genuine))} of those rows), only "
            f"{percent(crossed)}. To take each finger or eye as a subject, give --instance "
            f"{columns!r}.",
            changes_answer=True,
        )


def _failure_codes(split: _Split) -> Finding | None:
    """Find values of a column that always go with one score, which is no score of the matcher."""
    constant = [p for p in split.parts if p.scores[0] == p.scores[-1]]
    varied = [p for p in split.parts if p.scores[0] != p.scores[-1]]
    if split.kind != "column" or not constant or not varied:
        return None
    sample = varied[0].sample
    rest = _Part(sample, "", np.sort(np.concatenate([part.rows for part in varied])))
    if len(np.unique(rest.scores)) < 10:
        return None

    def marks_failures(part: _Part) -> bool:
        usual_share = (np.count_nonzero(rest.scores == part.scores[0]) + 1) / len(rest.rows)
        if len(part.rows) < 2 or usual_share ** (len(part.rows) - 1) > 1e-5:
            return False
        if STATUS_NAME.search(split.name) and len(part.rows) < len(rest.rows):
            return True
        # A score that is clipped or saturated belongs to one class. A failure strikes both.
        is_like = 1 / 3 < part.odds / rest.odds < 3
        return is_like and min(len(part.genuine), len(part.impostor)) >= 3 and bool(rest.direction)

    if not (failed := list(filter(marks_failures, constant))):
        return None
    markers = np.unique([part.scores[0] for part in failed])
    # `str` gives the fewest digits that name the score in its own precision.
    shown = [str(marker).removesuffix(".0") for marker in markers]
    if np.isin(rest.scores, markers).any():
        advice = f"Other rows have that score too, so leave these out: {split.only(varied)}"
    else:
        advice = "To count them as failures, give " + " ".join(
            f"--missing-score {s}" for s in shown
        )
    rows = sum(len(part.rows) for part in failed)
    return Finding(
        "failure_code",
        f"The column {split.name!r} seems to mark failed comparisons: where it is "
        f"{listing([repr(part.value) for part in failed], 'or')}, the score is always "
        f"{listing(shown, 'or')} ({plural(rows, 'row')} of {len(sample.score):,} sampled). "
        f"{advice}.",
        changes_answer=True,
    )
