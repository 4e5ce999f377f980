"""The parts of a sample, and how to compare their scores.

A part is the rows of one file, folder or named source, or with one value in a further column.
"""

import math
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Literal

import numpy as np

from menagerie_scale.checks.sample import Coded, Sample
from menagerie_scale.io.rows.where import where_option
from menagerie_scale.kernels.jit import Array
from menagerie_scale.text import listing

WORKING_AUC = 0.7
APART_AUC = 0.95
SAME_SHARE = 0.8
_MANY_SUBJECTS = 5
_MOST_NAMED = 8
_STANDARD_ERRORS = 4


@dataclass(frozen=True, eq=False)
class Part:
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
        direction = direction_of(self.genuine, self.impostor, WORKING_AUC)
        genuine_rows = self.rows[self.sample.genuine[self.rows]]
        return direction if direction and are_many(self.sample.probe[genuine_rows]) else 0

    @property
    def medians(self) -> str:
        classes = {"genuine": self.genuine, "impostor": self.impostor}
        return listing([f"{quantile(s, 0.5):.4g} {name}" for name, s in classes.items() if len(s)])


@dataclass(frozen=True)
class Split:
    """One way to divide the sample into parts."""

    kind: Literal["column", "source", "folder", "file"]
    name: str
    parts: list[Part]

    def describe(self, part: Part) -> str:
        if self.kind == "column":
            return f"the rows with {part.value!r} in column {self.name!r}"
        return f"the {self.kind} {part.value!r}"

    def only(self, kept: Sequence[Part]) -> str:
        """Say how to audit just these parts."""
        values = [part.value for part in kept]
        if self.kind == "column" and len(kept) == 1:
            return f"give {where_option(self.name, '==', values[0])}"
        if self.kind != "column" and kept[0].sample.has_every_file and len(kept) <= _MOST_NAMED:
            return f"name only {', '.join(map(repr, values))}"
        return self.without([part for part in self.parts if part not in kept])

    def without(self, dropped: Sequence[Part]) -> str:
        """Say how to audit all but these parts, which keeps whatever the sample did not see."""
        values = [part.value for part in dropped]
        if self.kind == "column":
            return "give " + " ".join(where_option(self.name, "!=", value) for value in values)
        advice = f"move away {', '.join(map(repr, values))}"
        if dropped[0].sample.has_every_file:
            return advice
        return f"{advice} and any like them (not all were read)"


def auc(these: Array, those: Array) -> float:
    """The chance that one of these is above one of those, which ascend. Ties count half."""
    below = those.searchsorted(these, "left").sum() + those.searchsorted(these, "right").sum()
    return float(below / (2 * len(these) * len(those)))


def direction_of(these: Array, those: Array, least_auc: float) -> int:
    """1 if these lie so far above those, and beyond chance; -1 if below; and otherwise 0."""
    if not len(these) or not len(those):
        return 0
    excess = auc(these, those) - 0.5
    least = max(least_auc - 0.5, _STANDARD_ERRORS * auc_error(these, those))
    return int(np.sign(excess)) if abs(excess) >= least else 0


def auc_error(these: Array, those: Array) -> float:
    """The standard error of the AUC, if both have one distribution."""
    return math.sqrt((len(these) + len(those) + 1) / (12 * len(these) * len(those)))


def quantile(ascending: Array, share: float) -> float:
    return float(ascending[int(share * (len(ascending) - 1))])


def are_many(subjects: Array) -> bool:
    return len(np.unique(subjects)) >= _MANY_SUBJECTS


def splits_of(sample: Sample) -> list[Split]:
    """Columns come first and files last, since that is the order of the shortest advice."""
    folders, folder_of = np.unique(
        list(map(posixpath.dirname, sample.files.values)), return_inverse=True
    )
    by_folder = Coded(folder_of.astype(np.uint16)[sample.files.codes], folders.tolist())
    splits = [Split("column", name, _parts(sample, c)) for name, c in sample.columns.items()]
    splits.append(Split("source", "", _parts(sample, sample.origins)))
    # Naming a folder would bring in the folders within it.
    if not any(b.startswith(f"{a}/") or not a for a, b in combinations(by_folder.values, 2)):
        splits.append(Split("folder", "", _parts(sample, by_folder)))
    splits.append(Split("file", "", _parts(sample, sample.files)))
    return [split for split in splits if len(split.parts) > 1]


def _parts(sample: Sample, column: Coded) -> list[Part]:
    counts = np.bincount(column.codes, minlength=len(column.values))
    by_value = np.split(np.argsort(column.codes, kind="stable"), counts.cumsum()[:-1])
    pairs = zip(column.values, by_value, strict=True)
    return [Part(sample, value, rows) for value, rows in pairs if len(rows)]


def joined(parts: Sequence[Part]) -> Part:
    return Part(parts[0].sample, "", np.sort(np.concatenate([part.rows for part in parts])))


def are_ranges_of_score(one: Part, other: Part) -> bool:
    """Whether the parts hardly mingle, as when a column is derived from the score."""
    is_one = np.isin(joined([one, other]).rows, one.rows)
    return bool(np.count_nonzero(np.diff(is_one)) <= 4 + min(len(one.rows), len(other.rows)) / 100)


def same_comparisons(one: Part, other: Part) -> bool:
    """Whether nearly every comparison in either part occurs as often in the other."""
    if not SAME_SHARE < len(one.rows) / len(other.rows) < 1 / SAME_SHARE:
        return False
    codes = one.sample.comparisons
    these, those = (np.bincount(codes[p.rows], minlength=len(codes)) for p in (one, other))
    are_equal = (these == those)[these + those > 0]
    return bool(len(are_equal) >= 30 and are_equal.mean() >= SAME_SHARE)
