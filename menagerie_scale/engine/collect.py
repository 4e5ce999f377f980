"""From a source to its rows in scratch: coded, and in ranges that each fit a task."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from menagerie_scale.engine.cuts import even_cuts
from menagerie_scale.engine.dictionary import merge_dictionaries, recode_wave
from menagerie_scale.engine.exchange import Block, ranges_of
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.pilot import run_pilot
from menagerie_scale.engine.plan import ROW_SHARE
from menagerie_scale.engine.refine import refined
from menagerie_scale.engine.scan import SAMPLE_PAIRS, SCORES, Scanned, ScanOrders, Stream, scan
from menagerie_scale.errors import InputError
from menagerie_scale.io.model import Source
from menagerie_scale.kernels.keys import FAILED_KEY
from menagerie_scale.kernels.ranks import MOST_SCORES
from menagerie_scale.runtime.scratch import require_space

MOST_SUBJECTS = 1 << 30
PEAK_BYTES_PER_SUBJECT = 480
"""When the sums, one task's table and the subject table are all in memory."""
HELD_BYTES_PER_SUBJECT = 220
"""The sums alone."""
_SAMPLE_BYTES_PER_SUBJECT = 104
"""More at the peak, for what is measured by sample."""

_WORD = 8


@dataclass(frozen=True)
class Collected:
    subject_ids: pa.Array
    scores: list[Block]
    failures: list[Block]
    sample_pairs: list[Block]
    scanned: Scanned


def collect(job: Job, source: Source, sample_columns: tuple[str, ...]) -> Collected:
    compares_samples = source.has_probe_samples and source.has_reference_samples
    rows = sum(partition.rows for partition in source.partitions)
    if rows > MOST_SCORES:
        raise InputError(f"{rows:,} comparisons are more than the limit of {MOST_SCORES:,}.")
    job.runtime.require_visible([origin.location for origin in source.origins if origin.location])
    # Sizes allow for the wider pair of codes, since the number of subjects is not yet known.
    key_bytes, plan = np.dtype(source.score_type).itemsize, job.plan
    width, pair_width = key_bytes + _WORD * (1 + len(sample_columns)), key_bytes + 3 * _WORD
    require_room = partial(_require_room, job, _SAMPLE_BYTES_PER_SUBJECT * bool(sample_columns))
    pilot = run_pilot(job, source, plan.fan_out(rows, width))
    if source.subjects is not None:
        require_room(len(pilot.seed), pilot.seed.nbytes / max(len(pilot.seed), 1))

    streams = {SCORES: Stream(pilot.cuts, plan.run_rows(rows, width, len(pilot.cuts)))}
    genuine_rows = int(rows * pilot.genuine_share) if compares_samples else 0
    if compares_samples and source.sample_ids != "separate":
        cuts = even_cuts(plan.fan_out(genuine_rows, pair_width))
        streams[SAMPLE_PAIRS] = Stream(cuts, max(1, plan.block_rows(pair_width) // 3))

    stored = rows * (width - (_WORD // 2 if pilot.expected_subjects <= 1 << 15 else 0))
    rewritten = min(stored, recode_wave(job) * streams[SCORES].capacity * width)
    spare = stored if plan.levels(rows, width) > 1 or sample_columns else rewritten
    require_space(job.scratch, stored + spare + genuine_rows * (pair_width + width))

    orders = ScanOrders(job.scratch, streams, plan.batch_rows, compares_samples, sample_columns)
    scanned = scan(job, source, orders, pilot)
    ids, runs = merge_dictionaries(job, pilot.seed, scanned.chapters, require_room)
    ranges = {
        name: ranges_of(job.scratch, runs.get(name, []), stream.cuts)
        for name, stream in streams.items()
    }
    by_score = refined(job, ranges[SCORES])
    return Collected(
        subject_ids=ids,
        scores=[block for block in by_score if block.low != FAILED_KEY],
        failures=[block for block in by_score if block.low == FAILED_KEY],
        sample_pairs=ranges.get(SAMPLE_PAIRS, []),
        scanned=replace(scanned, chapters=[]),
    )


def _require_room(job: Job, more_bytes: int, subjects: int, bytes_per_id: float) -> None:
    if subjects > MOST_SUBJECTS:
        raise InputError(f"{subjects:,} subjects are more than the limit of {MOST_SUBJECTS:,}.")
    tables = int(subjects * (PEAK_BYTES_PER_SUBJECT + more_bytes + 2 * bytes_per_id))
    budget, purpose = job.runtime.budget, f"an audit of about {subjects:,} subjects"
    if tables + job.plan.row_memory > budget.data_bytes:
        # A higher limit also raises the memory for rows, up to a ceiling.
        needed = min(int(tables / (1 - ROW_SHARE)) + 1, tables + job.plan.most_row_memory)
        budget.require(max(needed, budget.data_bytes + 1), purpose)
