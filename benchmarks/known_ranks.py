"""Scores of any number whose three H are known without sorting or counting them.

Each row is dealt a distinct place in its class by a seeded permutation, and its score is an
increasing function of that place. So its mid-rank is known in closed form as it is written, and H
follows from plain sums. Nothing here comes from the product.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

Integers = NDArray[np.int64]

_ROW_GROUP_ROWS = 1_000_000
_BLOCK_ROWS = 62_500
SAMPLES_IN_A_ROLE = 50


@dataclass(frozen=True)
class Recipe:
    rows: int
    subjects: int
    seed: int = 0
    files: int | None = None
    """By default, one for each 5 million rows."""
    genuine_share: float = 0.01
    one_value_share: float = 0.0
    """Of all rows: impostor comparisons that tie for the lowest score."""
    one_probe_share: float = 0.0
    """Of all rows: those whose probe is subject 0."""
    id_width: int | None = None
    """Ids are strings of at least this length, rather than integers."""
    sample_ids: Literal["few", "unique"] | None = None
    one_row_group: bool = False
    """Also uncompressed and without dictionaries, which makes the file as large as can be."""


class Ladder(NamedTuple):
    """One class's float32 scores, in order: quantiles of a logistic law, some places to a rung."""

    places: int
    centre: float
    most_rungs: int
    """Few enough that neighbouring rungs lie more than one float32 step apart."""
    lowest_rung_places: int = 0

    def scores_and_ranks(self, place: Integers) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
        """Ranks are mid-ranks less their mean."""
        per_rung, floor = max(1, -(-self.places // self.most_rungs)), self.lowest_rung_places
        start = floor + (place - floor) // per_rung * per_rung
        middle = (start + np.minimum(start + per_rung, self.places)) / 2
        middle[place < floor] = floor / 2
        scores = self.centre + 0.04 * np.log(middle / (self.places - middle))
        return scores.astype(np.float32), middle - self.places / 2


def ladders(recipe: Recipe) -> tuple[Ladder, Ladder]:
    """The impostors', then the genuine one."""
    genuine = round(recipe.genuine_share * recipe.rows)
    tied = round(recipe.one_value_share * recipe.rows)
    return Ladder(recipe.rows - genuine, 0.0, 32_000_000, tied), Ladder(genuine, 0.3, 2_000_000)


def permuted(numbers: Integers, size: int, seed: int) -> Integers:
    """A one-to-one scrambling of 0 .. size-1.

    Every step is one-to-one on numbers of so many bits, and is repeated until it lands in range.
    """
    bits = max(2, (size - 1).bit_length())
    mask, shift = np.uint64((1 << bits) - 1), np.uint64(bits // 2)
    keys = np.random.default_rng(seed).integers(1 << 63, size=(3, 2), dtype=np.uint64)

    def scramble(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
        for multiplier, offset in keys:
            values = (values * (multiplier | np.uint64(1)) + offset) & mask
            values ^= values >> shift
        return values

    result = scramble(numbers.astype(np.uint64))
    outside = np.flatnonzero(result >= size)
    while len(outside):
        result[outside] = scramble(result[outside])
        outside = outside[result[outside] >= size]
    return result.astype(np.int64)


class _Tally:
    """One test's sums."""

    def __init__(self, subjects: int) -> None:
        self.counts, self.rank_sums = np.zeros(subjects, np.int64), np.zeros(subjects)
        self.rank_squares = 0.0

    def add(self, subjects: Integers, ranks: NDArray[np.float64]) -> None:
        np.add.at(self.counts, subjects, 1)
        np.add.at(self.rank_sums, subjects, ranks)
        self.rank_squares += float(np.square(ranks).sum())

    def h(self) -> float:
        between = (self.rank_sums**2 / np.maximum(self.counts, 1)).sum()
        return float((self.counts.sum() - 1) * between / self.rank_squares)


def _ids(numbers: NDArray[np.integer[Any]], width: int | None) -> pa.Array:
    ids = pa.array(numbers)
    return ids if width is None else pc.ascii_lpad(ids.cast(pa.string()), width, "x")


def _block(recipe: Recipe, rows: range, tallies: dict[str, _Tally]) -> pa.RecordBatch:
    random, count = np.random.default_rng([recipe.seed, rows.start]), len(rows)
    numbers = np.arange(rows.start, rows.stop)
    place = permuted(numbers, recipe.rows, recipe.seed)
    impostors, mates = ladders(recipe)
    genuine = place >= impostors.places
    impostor = ~genuine

    probe = random.integers(recipe.subjects, size=count)
    probe[random.random(count) < recipe.one_probe_share] = 0
    reference = (probe + impostor * random.integers(1, recipe.subjects, count)) % recipe.subjects

    scores = np.empty(count, np.float32)
    scores[genuine], ranks = mates.scores_and_ranks(place[genuine] - impostors.places)
    tallies["goats"].add(probe[genuine], ranks)
    scores[impostor], ranks = impostors.scores_and_ranks(place[impostor])
    tallies["lambs"].add(reference[impostor], ranks)
    tallies["wolves"].add(probe[impostor], ranks)

    columns = {"score": pa.array(scores)}
    for side, (role, subjects) in enumerate([("probe", probe), ("reference", reference)]):
        columns[f"{role}_subject_id"] = _ids(subjects.astype(np.int32), recipe.id_width)
        if recipe.sample_ids == "unique":
            columns[f"{role}_sample_id"] = _ids(2 * numbers + side, recipe.id_width)
        elif recipe.sample_ids == "few":
            own = random.integers(SAMPLES_IN_A_ROLE, size=count)
            samples = (2 * subjects + side) * SAMPLES_IN_A_ROLE + own
            columns[f"{role}_sample_id"] = _ids(samples, recipe.id_width)
    return pa.record_batch(columns)


def _cut(rows: range, size: int) -> Iterator[range]:
    for start in range(rows.start, rows.stop, size):
        yield range(start, min(start + size, rows.stop))


def _write_file(file: Path, recipe: Recipe, rows: range, tallies: dict[str, _Tally]) -> None:
    schema = _block(recipe, range(0), tallies).schema
    settings: dict[str, Any] = {"use_dictionary": schema.names[1:]}
    if recipe.one_row_group:
        settings = {"use_dictionary": False, "compression": "none"}
    with pq.ParquetWriter(file, schema, **settings) as writer:
        for group in _cut(rows, len(rows) if recipe.one_row_group else _ROW_GROUP_ROWS):
            blocks = [_block(recipe, block, tallies) for block in _cut(group, _BLOCK_ROWS)]
            writer.write_table(pa.Table.from_batches(blocks), row_group_size=len(group))
    if recipe.one_row_group and pq.read_metadata(file).num_row_groups != 1:
        raise ValueError(f"PyArrow will not put {len(rows):,} rows in one row group.")


def write(recipe: Recipe, folder: Path) -> dict[str, float]:
    """Write shuffled Parquet parts to a new folder, and return the three H."""
    folder.mkdir()
    tallies = {animal: _Tally(recipe.subjects) for animal in ("goats", "lambs", "wolves")}
    files = recipe.files or -(-recipe.rows // 5_000_000)
    cuts = [recipe.rows * number // files for number in range(files + 1)]
    for number, ends in enumerate(pairwise(cuts)):
        _write_file(folder / f"part-{number:06d}.parquet", recipe, range(*ends), tallies)
    return {animal: tally.h() for animal, tally in tallies.items()}
