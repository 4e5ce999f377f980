"""Sums over the rows that share a key, which is the hash of a sample or of a pair.

Keys come sorted, and `order` says where each one's row is. A pair of subject codes holds the
subject who is credited above their partner. A rank is signed: scores below less scores above.
"""

from typing import Any

import numpy as np

from menagerie_scale.kernels.jit import Array, kernel, prefetch

_LOOK_AHEAD = 16

# The first four fields, in ascending order, put the worst sample first.
SAMPLE = np.dtype(
    [
        ("minus_errors", "i8"),
        ("mean_rank_if_high_is_good", "f8"),
        ("subject", "i8"),
        ("key", "u8"),
        ("scores", "i8"),
        ("failures", "i8"),
        ("errors", "i8"),
        ("score_sum", "f8"),
        ("rank_sum", "f8"),
        ("last_partner", "i8"),
        ("changes_of_partner", "i8"),
    ]
)
VACANT = 1
"""The `minus_errors` of a place that holds no sample."""

# Columns of the table by subject, over groups of n rows with sum S. Those with an S, and the
# total, take two columns each: for the ranks, and for the residuals.
N_BY_N, N_BY_S, S_BY_S, TOTAL = 0, 1, 3, 5
ROWS, GROUPS, LARGEST_GROUP = 7, 8, 9
SUBJECT_COLUMNS = 10


@kernel
def _add_row(
    sample: Any, subject: int, partner: int, score: float, rank: float, threshold: float
) -> None:
    """A failure's score is NaN."""
    sample.subject = subject
    if np.isnan(score):
        sample.failures += 1
        return
    sample.changes_of_partner += sample.scores > 0 and partner != sample.last_partner
    sample.last_partner = partner
    sample.scores += 1
    sample.errors += (score >= threshold) != (subject == partner)
    sample.score_sum += score
    sample.rank_sum += rank


@kernel
def _split(pair: Any, half: int) -> tuple[Any, Any]:
    return np.int64(pair) >> half, np.int64(pair) & (1 << half) - 1


@kernel
def tally(sample: Any, pairs: Array, scores: Array, ranks: Array, threshold: float) -> None:
    """Add rows that are all of one sample to its record."""
    for row in range(len(pairs)):
        subject, partner = _split(pairs[row], 4 * pairs.itemsize)
        _add_row(sample, subject, partner, scores[row], ranks[row], threshold)


@kernel
def baseline(sample: Any, of_subject: float) -> Any:
    """What to take from the ranks of those who met this sample."""
    return sample.rank_sum / sample.scores if sample.changes_of_partner else of_subject


@kernel
def _is_worse(a: Any, b: Any) -> Any:
    standing = a.minus_errors, a.mean_rank_if_high_is_good, a.subject, a.key
    return standing < (b.minus_errors, b.mean_rank_if_high_is_good, b.subject, b.key)


@kernel
def keep_if_worst(sample: Any, is_genuine: bool, worst: Array) -> None:
    if sample.scores == 0 and not is_genuine:
        return
    mean_rank = sample.rank_sum / sample.scores if sample.scores else -np.inf
    sample.minus_errors = -sample.errors - is_genuine * sample.failures
    sample.mean_rank_if_high_is_good = mean_rank if is_genuine else -mean_rank
    place = len(worst)
    while place > 0 and _is_worse(sample, worst[place - 1]):
        place -= 1
        if place + 1 < len(worst):
            worst[place + 1] = worst[place]
    if place < len(worst):
        worst[place] = sample


@kernel
def survey(
    keys: Array,
    order: Array,
    pairs: Array,
    scores: Array,
    ranks: Array,
    threshold: float,
    is_genuine: bool,
    baselines: Array,
    worst: Array,
    residuals: Array,
) -> None:
    """Keep the worst of these whole samples. A residual is an impostor rank less its baseline."""
    records = np.zeros(2, SAMPLE)
    sample, start, last = records[0], 0, len(keys) - 1
    for i in range(len(keys)):
        row, coming = order[i], order[min(i + _LOOK_AHEAD, last)]
        prefetch(pairs, coming)
        prefetch(scores, coming)
        prefetch(ranks, coming)
        prefetch(residuals, coming)
        subject, partner = _split(pairs[row], 4 * pairs.itemsize)
        _add_row(sample, subject, partner, scores[row], ranks[row], threshold)
        if i < last and keys[i + 1] == keys[i]:
            continue
        sample.key = keys[i]
        if -sample.errors - sample.failures <= worst[-1].minus_errors:
            keep_if_worst(sample, is_genuine, worst)
        if not is_genuine:
            mean = baseline(sample, baselines[subject])
            for member in range(start, i + 1):
                residuals[order[member]] = ranks[order[member]] - mean
        records[0], start = records[1], i + 1


@kernel
def _add_square(sums: Array, rows: float, totals: tuple[float, float], weight: float) -> None:
    sums[N_BY_N] += weight * rows * rows
    for i in range(2):
        sums[N_BY_S + i] += weight * rows * totals[i]
        sums[S_BY_S + i] += weight * totals[i] * totals[i]


@kernel
def add_squares(
    keys: Array,
    order: Array,
    pairs: Array,
    ranks: Array,
    residuals: Array,
    is_last: bool,
    less_cells: bool,
    cells: Array,
    partners: Array,
    open_cells: int,
    table: Array,
) -> int:
    """Add each group to its subject and, if `less_cells`, take away its part with each partner.

    Unless `is_last`, the last group goes on in the next call: `cells` holds its rows and two sums
    by partner, and `partners` lists the `open_cells` in use. Returns their number.
    """
    last = len(keys) - 1
    for i in range(len(keys)):
        row, coming = order[i], order[min(i + 2 * _LOOK_AHEAD, last)]
        prefetch(pairs, coming)
        prefetch(ranks, coming)
        prefetch(residuals, coming)
        # A row's pair must be in the cache before its subjects' sums can be asked for.
        subject, partner = _split(pairs[order[min(i + _LOOK_AHEAD, last)]], 4 * pairs.itemsize)
        prefetch(table, subject * SUBJECT_COLUMNS)
        prefetch(table, subject * SUBJECT_COLUMNS + LARGEST_GROUP)
        prefetch(cells, partner * cells.shape[1] if less_cells else 0)
        subject, partner = _split(pairs[row], 4 * pairs.itemsize)
        partner = partner if less_cells else 0
        if cells[partner, 0] == 0:
            partners[open_cells] = partner
            open_cells += 1
        cells[partner, 0] += 1
        cells[partner, 1] += ranks[row]
        cells[partner, 2] += residuals[row]
        if (i == last and is_last) or (i < last and keys[i + 1] != keys[i]):
            sums, rows, totals = table[subject], 0.0, (0.0, 0.0)
            for place in range(open_cells):
                cell = cells[partners[place]]
                if less_cells:
                    _add_square(sums, cell[0], (cell[1], cell[2]), -1.0)
                rows, totals = rows + cell[0], (totals[0] + cell[1], totals[1] + cell[2])
                cell[0] = cell[1] = cell[2] = 0
            _add_square(sums, rows, totals, 1.0)
            sums[TOTAL] += totals[0]
            sums[TOTAL + 1] += totals[1]
            sums[ROWS] += rows
            sums[GROUPS] += 1
            sums[LARGEST_GROUP] = max(sums[LARGEST_GROUP], rows)
            open_cells = 0
    return open_cells
