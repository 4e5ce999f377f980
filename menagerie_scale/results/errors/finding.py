"""An audit's errors: found again, held against the audit's figures, and read worst first."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from menagerie_scale.engine.groupby import groupby
from menagerie_scale.engine.ids import hashes_of
from menagerie_scale.engine.job import open_job
from menagerie_scale.engine.sources import SourceRows
from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import values_of
from menagerie_scale.io.dataset import table_schema
from menagerie_scale.io.inputs.listing import withholding
from menagerie_scale.options import RunOptions
from menagerie_scale.results.errors.collecting import (
    GENUINE,
    GROUP_ROWS,
    IMPOSTOR,
    RUN_ROWS,
    SAME_SAMPLE,
    Collected,
    CollectErrors,
)
from menagerie_scale.results.errors.reopening import reopen
from menagerie_scale.results.finished import FinishedAudit
from menagerie_scale.results.keys import namer, read_key, spellings_of
from menagerie_scale.runtime.location import Location
from menagerie_scale.runtime.scratch import MARKER, private_folder
from menagerie_scale.sources.score_frame import StagedFiles
from menagerie_scale.stats.figures import Figures
from menagerie_scale.stats.precision import least_accepted, were_float32

ERRORS = ("false_match", "false_non_match")
_ROUNDING = 1e-12


@dataclass(frozen=True)
class ErrorList:
    """The errors, in scratch files that last as long as this or a frame of it does."""

    figures: Figures
    subject_id: str | None
    counts: dict[str, int]
    schema: pa.Schema
    folder: Location
    runs: list[str]
    group_starts: list[bytes]
    ignored_kinds: list[int]
    staged: StagedFiles

    def __dask_tokenize__(self) -> str:
        return self.folder.path

    def parts(self, error: str) -> list[tuple[bytes, bytes]]:
        """Cut one kind of error into ranges of its order, each of about the size of a run."""
        # The order of a row starts with the number of its kind of error.
        low, high = bytes([ERRORS.index(error)]), bytes([ERRORS.index(error) + 1])
        starts = sorted(start for start in self.group_starts if low <= start < high)
        step = max(1, RUN_ROWS // GROUP_ROWS)
        return list(pairwise([low, *starts[step::step], high]))

    def read(self, part: tuple[bytes, bytes]) -> pa.Table:
        if not self.runs:
            return self.schema.empty_table()
        order, kind = pc.field("order"), pc.field("kind")
        rows = pq.read_table(
            [(self.folder / run).path for run in self.runs],
            filesystem=self.folder.fs,
            partitioning=None,
            filters=(order >= part[0]) & (order < part[1]) & ~kind.isin(self.ignored_kinds),
        ).sort_by("order")
        rows = rows.append_column("error", pa.repeat(ERRORS[part[0][0]], len(rows)))
        return rows.select(self.schema.names).cast(self.schema)

    def tables(self, errors: Sequence[str] = ERRORS) -> Iterator[pa.Table]:
        return (self.read(part) for error in errors for part in self.parts(error))

    def _read_frame(self, part: tuple[bytes, bytes]) -> pd.DataFrame:
        return _as_frame(self.read(part))

    def to_dask(self) -> dd.DataFrame:
        parts = [part for error in ERRORS for part in self.parts(error)]
        meta = _as_frame(self.schema.empty_table())
        frame: dd.DataFrame = dd.from_map(self._read_frame, parts, meta=meta, label="errors")
        return frame


def _as_frame(table: pa.Table) -> pd.DataFrame:
    return table.to_pandas(types_mapper={pa.string(): pd.StringDtype("pyarrow")}.get)


def find_errors(
    audit: FinishedAudit,
    sources: Sequence[object],
    subject: str | int | None,
    keyfile: Any,
    options: Mapping[str, Any],
) -> ErrorList:
    figures, provenance = audit.figures, audit.provenance
    if provenance.pseudonymized and keyfile is None:
        raise InputError(
            "The audit is pseudonymized, and records neither its key nor its sources. Give --key "
            "KEYFILE, the sources, and the audit's reading options."
        )
    key = None if keyfile is None else read_key(keyfile)
    own_key = key if provenance.pseudonymized else None
    subject_id = None if subject is None else _known(subject, audit, own_key)
    running = RunOptions.pick(options)
    sign = 1 if figures.polarity == "similarity" else -1
    threshold = least_accepted(
        sign * figures.system_threshold.threshold, are_float32=were_float32(figures.det.thresholds)
    )
    with withholding(key), open_job(running) as job, ExitStack() as cleanup:
        source = reopen(job, provenance, sources, options)
        # The job's own folder would be gone before the errors are read.
        folder = cleanup.enter_context(private_folder(running.scratch))
        job.runtime.require_visible([folder / MARKER])
        id_columns = [name for name in table_schema(source).names if name != "score"]
        collecting = CollectErrors(
            threshold=threshold,
            sign=sign,
            means=(figures.distributions.impostor.mean, figures.distributions.genuine.mean),
            id_columns=id_columns,
            subject_id=subject_id,
            key=key,
            has_pseudonyms=provenance.pseudonymized,
            folder=folder,
        )
        found = groupby(job, SourceRows(source.partitions), collecting)
        ignored = [SAME_SAMPLE] if found.scores[GENUINE] == figures.counts.genuine else []
        kinds = [[IMPOSTOR], [kind for kind in (GENUINE, SAME_SAMPLE) if kind not in ignored]]
        if difference := _difference(found, kinds, audit):
            name = "The source" if key else source.name
            also = ", the key" if provenance.pseudonymized else ""
            raise InputError(
                f"{name} has changed, or is not what was audited: {difference}. Check the "
                f"sources{also} and the reading options, or audit them again."
            )
        staged = StagedFiles(cleanup.pop_all())
    if subject_id is not None and key is not None and own_key is None:
        subject_id = namer(key, "subject")(subject_id)
    texts = [(name, pa.string()) for name in ("error", *id_columns)]
    return ErrorList(
        figures,
        subject_id,
        {error: int(found.kept[own].sum()) for error, own in zip(ERRORS, kinds, strict=True)},
        pa.schema([*texts, ("score", pa.from_numpy_dtype(source.score_type))]),
        folder,
        found.runs,
        found.group_starts,
        ignored,
        staged,
    )


def _known(subject: str | int, audit: FinishedAudit, key: bytes | None) -> str:
    for spelling in spellings_of(subject, audit.provenance, key):
        if audit.row(spelling):
            return spelling
    raise InputError(
        "The audit has no subject of the id that --subject gives. `menagerie subject DIR ID` "
        "suggests near ones."
    )


def _difference(found: Collected, kinds: list[list[int]], audit: FinishedAudit) -> str | None:
    """Say how the rows differ from the audit's. One changed score moves the mean of its class."""
    figures, system = audit.figures, audit.figures.system_threshold
    counted = {"impostor": system.false_matches, "genuine": system.false_non_matches}
    for (name, errors), own in zip(counted.items(), kinds, strict=True):
        count, shape = getattr(figures.counts, name), getattr(figures.distributions, name)
        if (scores := found.scores[own].sum()) != count:
            return f"it has {scores:,} {name} scores, and the audit had {count:,}"
        shift = abs(found.deviations[own].sum()) / count
        if shift > _ROUNDING * (abs(shape.mean) + shape.sd) or found.errors[own].sum() != errors:
            return f"its {name} scores are not the same"
        # A false match counts once for each subject, and a false non-match names its own twice.
        batches = (batch.columns for batch in audit.batches(["subject_id", f"{name}_errors"]))
        expected = sum(int(hashes_of(ids) @ values_of(n).astype(np.uint64)) for ids, n in batches)
        times = 2 if name == "genuine" else 1
        if int(found.subject_hashes[own].sum()) != times * expected % (1 << 64):
            return "its errors are those of other subjects"
    return None
