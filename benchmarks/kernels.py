"""`python -m benchmarks.kernels`: our sort and tables of ids, beside NumPy's and Arrow's.

A hand-written kernel stays only while it wins here.
"""

import sys
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import click
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks import trials
from benchmarks.reporting import print_heading, print_machine, print_row
from benchmarks.trials import COUNT
from menagerie_scale.engine.coder import SubjectCoder
from menagerie_scale.kernels.keys import keys_of
from menagerie_scale.kernels.sort import sorting_order

_RANGE_ROWS = 1 << 19
_BATCH_ROWS = 1 << 18


class Contest(NamedTuple):
    label: str
    rows: int
    ours: Callable[[], np.ndarray]
    library: str
    theirs: Callable[[], np.ndarray]
    """Gives the same array as `ours`."""


def _sorting(rows: int, dtype: type, rng: np.random.Generator) -> Contest:
    """One range of scores, sorted with each row's place."""
    keys = keys_of(rng.uniform(0.3, 0.6, rows).astype(dtype))

    def ours() -> np.ndarray:
        ordered = keys.copy()
        sorting_order(ordered)
        return ordered

    def by_packing() -> np.ndarray:
        packed = keys.astype(np.uint64) << 32 | np.arange(rows, dtype=np.uint64)
        packed.sort()
        return packed >> 32

    label = f"Sorting a range of {np.dtype(dtype).name} scores"
    if dtype is np.float32:
        return Contest(label, rows, ours, "`np.sort` of packed rows", by_packing)
    return Contest(label, rows, ours, "`np.argsort`", lambda: keys[np.argsort(keys)])


def _coding(ids: pa.Array, kind: str) -> Contest:
    """Arrow gets all the batches at once, since it keeps no table between calls."""
    batches = [ids[start : start + _BATCH_ROWS] for start in range(0, len(ids), _BATCH_ROWS)]

    def ours() -> np.ndarray:
        coder = SubjectCoder()
        return np.concatenate([coder.codes(batch) for batch in batches])

    def theirs() -> np.ndarray:
        coded = pc.dictionary_encode(pa.chunked_array(batches))
        return np.concatenate([chunk.indices.to_numpy() for chunk in coded.chunks])

    return Contest(f"Coding {kind} ids", len(ids), ours, "`dictionary_encode`", theirs)


def contests(rows: int, seed: int) -> Iterator[Contest]:
    rng = np.random.default_rng(seed)
    for dtype in (np.float32, np.float64):
        yield _sorting(min(rows, _RANGE_ROWS), dtype, rng)
    for subjects in (trials.usual_subjects(rows), max(2, rows // 20)):
        numbers = pa.array(rng.integers(subjects, size=rows))
        yield _coding(numbers, f"{subjects:,} integer")
        yield _coding(pc.ascii_lpad(numbers.cast(pa.large_string()), 12, "x"), f"{subjects:,} text")


def _timed(call: Callable[[], np.ndarray], repeats: int) -> tuple[float, np.ndarray]:
    """Return the least time, and the answer. A first call, which may compile, is not timed."""
    answer, seconds = call(), []
    for _ in range(repeats):
        start = time.process_time()
        call()
        seconds.append(time.process_time() - start)
    return min(seconds), answer


@click.command()
@click.option("--rows", default="2e7", type=COUNT, show_default=True, metavar="N")
@trials.seed_option
@trials.repeats_option
def main(rows: int, seed: int, repeats: int) -> None:
    """Time each hand-written kernel beside the library call that could replace it."""
    print_machine()
    print_heading("CPU ns a row", "", "Ours", "The library", "", "Same answer")
    all_agree = True
    for contest in contests(rows, seed):
        ours, answer = _timed(contest.ours, repeats)
        theirs, expected = _timed(contest.theirs, repeats)
        agree = np.array_equal(answer, expected)
        times = [f"{seconds / contest.rows * 1e9:.1f}" for seconds in (ours, theirs)]
        print_row([contest.label, *times, contest.library, "yes" if agree else "**no**"])
        all_agree &= agree
    sys.exit(0 if all_agree else 1)


if __name__ == "__main__":
    main()
