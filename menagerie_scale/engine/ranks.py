"""Exact ranks without a global sort.

The scan has shuffled the scores into ranges, and the ranges' sizes say how many scores lie below
each. So a range is ranked by itself, when a pass reads it. A cross-match's impostor scores are in
no file: each range has their counts, and their rows come from tiles.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from menagerie_scale.engine.batches import (
    ByClass,
    ClassCounts,
    CountedRows,
    RankedBatch,
    Rows,
    ScoreCounts,
)
from menagerie_scale.engine.cross_match.ranking import Tiles, on_tiles
from menagerie_scale.engine.groupby import CLASSES, COLUMNS, Aggregation, Result, Selection
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.runs import Columns, KeyRange, Kinds, row_bytes
from menagerie_scale.io.model import Partition
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.keys import FAILED_KEY, scores_of
from menagerie_scale.kernels.ranks import ValueCounts, rank_rows
from menagerie_scale.runtime.progress import report_rows


@dataclass(frozen=True)
class ScoreRange:
    """A range of scores, and its place among all."""

    keys: KeyRange
    kinds: ByClass[Kinds]
    """The kinds of row that make up each class."""
    mirrored: bool
    """Whether the scores are distances, which are negated as they are read."""
    below: ByClass[int]
    within: ByClass[int]
    totals: ByClass[int]
    counted: ValueCounts | None = None
    """The impostor scores, if they are a cross-match's. Their keys are already mirrored."""

    @property
    def has_failed(self) -> bool:
        return self.keys.high == FAILED_KEY

    @cached_property
    def bounds(self) -> tuple[float, float]:
        keys = np.array([self.keys.low, self.keys.high], self.keys.layout["key"])
        low, high = scores_of(~keys[::-1] if self.mirrored else keys).tolist()
        return (-math.inf if math.isnan(low) else low, math.inf if math.isnan(high) else high)

    def selected(self, selection: Selection) -> ByClass[Kinds]:
        """Return the kinds of row to read for each class."""
        if not self.has_failed and self.bounds[1] < selection.least_score:
            return ByClass((), ())
        prefix = "failed_" if self.has_failed else ""
        return ByClass(
            self.kinds.genuine if f"{prefix}genuine" in selection.classes else (),
            self.kinds.impostor if f"{prefix}impostor" in selection.classes else (),
        )


@dataclass(frozen=True)
class RankedScores:
    """The comparisons of a trial, from least to most alike. Its batches are `RankedBatch`es."""

    ranges: list[ScoreRange]
    failures: list[ScoreRange]
    totals: ByClass[int]
    constant_rows: int
    """A range of one score may be of any size. It is read in partitions of this many rows."""
    tiles: Tiles | None = None
    windows: Sequence[tuple[float, float]] = ((-math.inf, math.inf),)
    """No impostor score outside these is needed."""

    @classmethod
    def of(
        cls,
        job: Job,
        shuffled: Sequence[KeyRange],
        kinds: ByClass[Kinds],
        mirrored: bool = False,
        tiles: Tiles | None = None,
    ) -> "RankedScores":
        counted: dict[int, ValueCounts] = {}
        if tiles:
            shuffled, counted = tiles.counted.spread_over(job.scratch, shuffled)

        def sizes(keys: KeyRange) -> ByClass[int]:
            impostors = int(counted[keys.low].cumulative[-1]) if keys.low in counted else 0
            return ByClass(keys.rows(kinds.genuine), keys.rows(kinds.impostor) + impostors)

        scored = [keys for keys in shuffled if keys.high != FAILED_KEY and any(sizes(keys))]
        if mirrored:
            scored.reverse()
        within = [sizes(keys) for keys in scored]
        totals = ByClass(sum(n.genuine for n in within), sum(n.impostor for n in within))
        ranges, below = [], ByClass(0, 0)
        for keys, n in zip(scored, within, strict=True):
            ranges.append(
                ScoreRange(keys, kinds, mirrored, below, n, totals, counted.get(keys.low))
            )
            below = ByClass(below.genuine + n.genuine, below.impostor + n.impostor)
        failures = [
            ScoreRange(keys, kinds, mirrored, ByClass(0, 0), sizes(keys), sizes(keys))
            for keys in shuffled
            if keys.high == FAILED_KEY
        ]
        width = row_bytes(shuffled[0].layout) if shuffled else 0
        constant_rows = min(job.plan.cached_rows, job.plan.task_rows(width))
        return cls(ranges, failures, totals, constant_rows, tiles)

    @property
    def key_type(self) -> np.dtype[np.unsignedinteger]:
        return self.ranges[0].keys.layout["key"]

    @property
    def pair_type(self) -> np.dtype[np.unsignedinteger]:
        return self.ranges[0].keys.layout["pair"]

    def where(self, wanted: Callable[[ScoreRange], bool]) -> "RankedScores":
        """Return some of the ranges. Their ranks are still those among all."""
        return replace(self, ranges=list(filter(wanted, self.ranges)))

    def within(self, windows: ByClass[Sequence[tuple[float, float]]]) -> "RankedScores":
        """Return at least the scores of each class that are from one bound to another."""

        def is_met(scores: ScoreRange) -> bool:
            least, most = scores.bounds
            return any(least <= high and low <= most for own in windows for low, high in own)

        return replace(self.where(is_met), windows=windows.impostor)

    def bounds_at(
        self, side: int, first: int, stop: int, largest_tie: float = math.inf
    ) -> tuple[float, float]:
        """Return bounds on one class's scores at some positions. Larger ties may be left out."""
        if self.tiles and side == 1:
            return self.tiles.counted.bounds_at(first, stop, largest_tie)
        low, high = math.inf, -math.inf
        for each in self.ranges:
            start, rows = each.below[side], each.within[side]
            is_large_tie = each.keys.is_constant and rows > largest_tie
            if max(start, first) < min(start + rows, stop) and not is_large_tie:
                low, high = min(low, each.bounds[0]), max(high, each.bounds[1])
        return low, high

    def count(self, *classes: str) -> int:
        return sum(partition.rows for partition in self.select(Selection(classes, ())))

    def select(self, selection: Selection) -> list[Partition]:
        columns = {*COLUMNS, *(name for each in self.ranges[:1] for name in each.keys.layout)}
        if unknown := {*selection.classes} - {*CLASSES} | {*selection.columns} - columns:
            raise TypeError(f"The scores have no class or column called {sorted(unknown)}.")
        partitions = []
        for scores in self.ranges + self.failures:
            kinds = scores.selected(selection)
            wanted = kinds.genuine + kinds.impostor
            keys = scores.keys
            parts = keys.split(self.constant_rows) if keys.is_constant else [keys]
            for number, part in enumerate(part for part in parts if part.rows(wanted)):
                reader = _Reader(replace(scores, keys=part, kinds=kinds), selection, number == 0)
                partitions.append(Partition(reader, reader.rows, files=part.files))
            if scores.counted and kinds.impostor and not keys.rows(wanted):
                reader = _Reader(replace(scores, kinds=kinds), selection, True)
                partitions.append(Partition(reader, reader.rows))
        if self.tiles and selection.as_tiles:
            partitions += self.tiles.partitions
        elif self.tiles:
            partitions += self.tiles.select(self._wanted_levels(selection), selection.pairs)
        return partitions

    def adapt(self, aggregation: Aggregation[Result]) -> Aggregation[Result]:
        if self.tiles is None or aggregation.selection().as_tiles:
            return aggregation
        return on_tiles(
            aggregation, self.tiles.counted, self._wanted_levels(aggregation.selection())
        )

    def _wanted_levels(self, selection: Selection) -> Array:
        """Flag those of the cross-match's levels whose rows are selected."""
        assert self.tiles
        counted = self.tiles.counted
        if "impostor" not in selection.classes or not selection.columns:
            return counted.flags([])
        ranges = [each.bounds for each in self.ranges if each.within.impostor]
        windows = [(max(low, selection.least_score), high) for low, high in self.windows]
        wanted: Array = counted.flags(ranges) & counted.flags(windows)
        return wanted


@dataclass(frozen=True)
class _Reader:
    """Reads one partition, as one batch."""

    scores: ScoreRange
    selection: Selection
    is_first_of_range: bool

    def __call__(self, *, batch_rows: int) -> Iterator[RankedBatch]:
        yield self._batch()
        report_rows(self.rows)

    @property
    def rows(self) -> int:
        stored = sum(map(self.scores.keys.rows, self.scores.kinds))
        return stored + (self.scores.within.impostor if self._has_counted_rows else 0)

    @property
    def _has_counted_rows(self) -> bool:
        """Impostor rows that need no column need no tile either."""
        is_selected = self.scores.kinds.impostor and not self.selection.columns
        return bool(self.scores.counted and self.is_first_of_range and is_selected)

    def _batch(self) -> RankedBatch:
        scores, wanted = self.scores, set(self.selection.columns)
        if wanted & {"score", "rank"}:
            wanted.add("key")
        loaded = self._load(scores.kinds, [name for name in scores.keys.layout if name in wanted])
        counted = [_add_ranks(columns) if "rank" in wanted else None for columns in loaded]
        genuine, impostor = (self._rows(which, columns) for which, columns in enumerate(loaded))
        nothing = {name: np.empty(0, column.dtype) for name, column in genuine.columns.items()}
        no_rows = replace(genuine, n=0, columns=nothing, load_keys=partial(self._load_keys, ()))
        if scores.has_failed:
            return RankedBatch(no_rows, no_rows, genuine, impostor, None)
        counts = partial(self._score_counts, counted) if self.is_first_of_range else None
        if self._has_counted_rows and scores.counted:
            keys, cumulative = scores.counted
            impostor = CountedRows(
                n=scores.within.impostor,
                columns={},
                bounds=scores.bounds,
                rank_offset=impostor.rank_offset,
                load_keys=lambda: keys.repeat(np.diff(cumulative)),
                counts=ClassCounts(scores_of(keys), cumulative, 0, scores.totals.impostor),
            )
        return RankedBatch(genuine, impostor, no_rows, no_rows, counts)

    def _rows(self, which: int, columns: Columns) -> Rows:
        scores, kinds = self.scores, self.scores.kinds[which]
        above = scores.totals[which] - scores.below[which] - scores.within[which]
        return Rows(
            n=scores.keys.rows(kinds),
            columns=columns,
            bounds=scores.bounds,
            rank_offset=scores.below[which] - above,
            load_keys=partial(self._load_keys, kinds),
        )

    def _load(self, classes: Sequence[Kinds], names: list[str]) -> list[Columns]:
        loaded = self.scores.keys.load(*classes, names=names)
        if self.scores.mirrored and "key" in names:
            for columns in loaded:
                np.invert(columns["key"], out=columns["key"])
        return loaded

    def _load_keys(self, kinds: Kinds) -> Array:
        return self._load([kinds], ["key"])[0]["key"]

    def _score_counts(self, counted: list[ValueCounts | None]) -> ScoreCounts:
        scores, by_class = self.scores, []
        for which, counts in enumerate(counted):
            if scores.counted and which == 1:
                counts = scores.counted
            elif scores.keys.is_constant:
                counts = self._constant_counts(scores.within[which])
            elif counts is None:
                counts = _add_ranks({"key": self._load_keys(scores.kinds[which])})
            place = scores.below[which], scores.totals[which]
            by_class.append(ClassCounts(scores_of(counts.keys), counts.cumulative, *place))
        return ScoreCounts(*by_class)

    def _constant_counts(self, rows: int) -> ValueCounts:
        keys = np.full(min(rows, 1), self.scores.keys.low, self.scores.keys.layout["key"])
        # The wider type would compile the kernels again, so only a range that needs it gets it.
        cumulative = np.unique(np.array([0, rows], np.int32 if rows < 1 << 31 else np.int64))
        return ValueCounts(~keys if self.scores.mirrored else keys, cumulative)


def _add_ranks(columns: Columns) -> ValueCounts:
    """Add the column "rank": within these rows, the number below less the number above.

    The rows may change their order, all columns alike.
    """
    keys = columns["key"]
    if columns.keys() == {"key", "pair"}:
        counts, columns["rank"] = rank_rows(keys, columns["pair"])
        return counts
    # Ranking may reorder the keys and one more column, so any others need their order kept.
    order = np.arange(len(keys), dtype=np.uint32)
    counts, ranks = rank_rows(keys.copy(), order)
    columns["rank"] = np.empty_like(ranks)
    columns["rank"][order] = ranks
    return counts
