"""A finished audit, in a folder or in memory, whose subject table is read only as needed."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import from_strings
from menagerie_scale.io.output.provenance import Provenance
from menagerie_scale.report.view import AuditData
from menagerie_scale.results.saving import audit_folder, load_figures, open_subjects
from menagerie_scale.runtime.location import Location
from menagerie_scale.stats.figures import Figures

_BATCH_ROWS = 1 << 16


@dataclass(frozen=True)
class FinishedAudit:
    figures: Figures
    provenance: Provenance
    home: Location | AuditData

    @classmethod
    def of(cls, audit: AuditData | str | os.PathLike[str]) -> "FinishedAudit":
        if isinstance(audit, AuditData):
            return cls(audit.figures, audit.provenance, audit)
        if not isinstance(audit, str | os.PathLike):
            raise InputError(
                f"A {type(audit).__name__} is no audit. Give what `audit` returned, or its folder."
            )
        folder = audit_folder(audit)
        return cls(*load_figures(folder), folder)

    def id_bytes(self) -> int:
        """Return about how much the subject ids take in memory, without reading them."""
        if isinstance(self.home, AuditData):
            return int(self.home.subjects["subject_id"].nbytes)
        with open_subjects(self.home, self.figures.counts.subjects) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            return sum(group.column(0).total_uncompressed_size for group in groups)

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        if isinstance(self.home, AuditData):
            yield from self.home.subjects.select(columns).to_batches(_BATCH_ROWS)
            return
        with open_subjects(self.home, self.figures.counts.subjects) as file:
            # One by one, or the reader holds the pages of them all.
            for group in range(file.num_row_groups):
                yield from file.iter_batches(_BATCH_ROWS, [group], columns, use_threads=False)

    @property
    def column_names(self) -> list[str]:
        if isinstance(self.home, AuditData):
            return list(self.home.subjects.column_names)
        with open_subjects(self.home, self.figures.counts.subjects) as file:
            return list(file.schema_arrow.names)

    def column(self, name: str) -> pa.ChunkedArray:
        return pa.chunked_array([batch[name] for batch in self.batches([name])])

    def row(self, subject_id: str) -> dict[str, Any] | None:
        if isinstance(self.home, AuditData):
            place = _place(self.home.subjects["subject_id"], subject_id)
            return None if place < 0 else self.home.subjects.slice(place, 1).to_pylist()[0]
        with open_subjects(self.home, self.figures.counts.subjects) as file:
            for group in range(file.num_row_groups):
                ids = file.metadata.row_group(group).column(0).statistics
                if ids and ids.has_min_max and not ids.min <= subject_id <= ids.max:
                    continue
                place = _place(file.read_row_group(group, ["subject_id"])[0], subject_id)
                if place >= 0:
                    return {
                        name: file.read_row_group(group, [name])[0][place].as_py()
                        for name in file.schema_arrow.names
                    }
        return None

    def __str__(self) -> str:
        return str(self.home) if isinstance(self.home, Location) else "The audit"


def _place(ids: pa.ChunkedArray, subject_id: str) -> int:
    return int(pc.index(ids, from_strings([subject_id]).cast(ids.type)[0]).as_py())
