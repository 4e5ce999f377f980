"""The pass over rows grouped by sample: who is worst, and what is left for their partners."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from menagerie_scale.analyses.sample_effects import kernels as samples
from menagerie_scale.analyses.sample_effects.shuffles import (
    Exchange,
    load_grouped,
    pieces_of,
    slices,
)
from menagerie_scale.analyses.sample_effects.sums import WORST_SAMPLES
from menagerie_scale.engine.exchange import ALL_KINDS, IMPOSTOR, Block, Columns, Run
from menagerie_scale.engine.job import Job
from menagerie_scale.kernels.hashing import mix_in
from menagerie_scale.kernels.jit import Array
from menagerie_scale.kernels.pairs import reversed_pairs
from menagerie_scale.runtime.progress import report_rows


class Surveyed(NamedTuple):
    worst: Array
    """Records of `samples.SAMPLE`, worst first."""
    by_sample: list[Run]
    by_pair: list[Run]
    """Ranks and residuals, credited to the other side: by its sample, and by the two subjects."""


def survey(
    job: Job,
    blocks: Sequence[Block],
    threshold: float,
    baselines: Array | None = None,
    onward: Exchange | None = None,
) -> Surveyed:
    """Impostor rows need `baselines`, by subject. Their residuals are filed in `onward`."""
    return job.reduce(
        "Surveying samples",
        blocks,
        _survey,
        _merge,
        0,
        job.shared(np.zeros(0) if baselines is None else baselines),
        threshold=float(threshold),
        onward=onward,
        most_rows=job.block_rows(blocks[0].layout),
    )


def _survey(
    baselines: Array,
    work: Sequence[Block],
    threshold: float,
    onward: Exchange | None,
    most_rows: int,
) -> Surveyed:
    worst = np.zeros(WORST_SAMPLES, samples.SAMPLE)
    worst["minus_blame"] = samples.VACANT
    spills = [onward.spill(), onward.spill()] if onward else []
    for block in work:
        for residuals in _residuals(pieces_of(block, most_rows), threshold, baselines, worst):
            for rows in slices(residuals) if spills else ():
                for spill, filed in zip(spills, _for_the_other_side(rows), strict=True):
                    spill.add(filed, IMPOSTOR)
            residuals.clear()
        report_rows(block.rows())
    by_sample, by_pair = [spill.finish() for spill in spills] or ([], [])
    return Surveyed(worst[worst["minus_blame"] != samples.VACANT], by_sample, by_pair)


def _residuals(
    pieces: Sequence[Block], threshold: float, baselines: Array, worst: Array
) -> Iterator[Columns]:
    """Also enters the samples in `worst`."""
    is_genuine = len(baselines) == 0
    if len(pieces) == 1:
        keys, order, rows = load_grouped(pieces[0])
        columns = rows["pair"], rows["score"], rows["rank"]
        rows["residual"] = np.empty(len(keys))
        samples.survey(
            keys, order, *columns, threshold, is_genuine, baselines, worst, rows["residual"]
        )
        del keys, order, columns
        yield rows
        return

    # One sample with more rows than fit: read them once for its mean, and again to subtract it.
    sample = np.zeros(1, samples.SAMPLE)[0]
    sample["key"] = pieces[0].low
    for piece in pieces:
        (rows,) = piece.load(ALL_KINDS)
        samples.tally(sample, rows["pair"], rows["score"], rows["rank"], threshold)
    samples.keep_if_worst(sample, is_genuine, worst)
    for piece in () if is_genuine else pieces:
        (rows,) = piece.load(ALL_KINDS)
        rows["residual"] = rows["rank"] - samples.baseline(sample, baselines[sample["subject"]])
        yield rows


def _for_the_other_side(rows: Columns) -> tuple[Columns, Columns]:
    scored = ~np.isnan(rows["score"])
    if not scored.all():
        rows = {name: column[scored] for name, column in rows.items()}
    kept = {name: rows[name] for name in ("rank", "residual")}
    kept["pair"] = reversed_pairs(rows["pair"])
    pair_keys = np.zeros(len(kept["pair"]), np.uint64)
    mix_in(pair_keys, kept["pair"])
    return {"key": rows["other"], **kept}, {"key": pair_keys, **kept}


def _merge(*parts: Surveyed) -> Surveyed:
    return Surveyed(
        np.sort(np.concatenate([part.worst for part in parts]))[:WORST_SAMPLES],
        [run for part in parts for run in part.by_sample],
        [run for part in parts for run in part.by_pair],
    )
