"""Any source's comparisons as rows of the score table, in Arrow."""

import pyarrow as pa

from menagerie_scale.io.arrow import from_numpy
from menagerie_scale.io.combining import common_type
from menagerie_scale.io.model import Batch, Source

BATCH_ROWS = 1 << 17
ID_COLUMNS = {
    "probe_subject_id": "probe",
    "reference_subject_id": "reference",
    "probe_sample_id": "probe_sample",
    "reference_sample_id": "reference_sample",
}
"""The field of `Batch` that fills each."""


def table_schema(source: Source) -> pa.Schema:
    """The columns. Both sides' ids get one type, so that a query can compare them."""

    def id_fields(names: list[str]) -> list[tuple[str, pa.DataType]]:
        types = [source.id_types.get(ID_COLUMNS[name], pa.string()) for name in names]
        return [(name, common_type(types)) for name in names]

    samples = ["probe_sample_id"] if source.has_probe_samples else []
    if source.has_reference_samples:
        samples.append("reference_sample_id")
    fields = [
        *id_fields(["probe_subject_id", "reference_subject_id"]),
        ("score", pa.from_numpy_dtype(source.score_type)),
        *id_fields(samples),
    ]
    return pa.schema(pa.field(name, kind, nullable=False) for name, kind in fields)


def as_records(batch: Batch, schema: pa.Schema) -> pa.RecordBatch:
    columns = []
    for field in schema:
        if field.name == "score":
            columns.append(from_numpy(batch.score))
            continue
        ids = getattr(batch, ID_COLUMNS[field.name])
        if pa.types.is_dictionary(field.type):
            ids = ids.dictionary_encode()
        columns.append(ids.cast(field.type))
    return pa.RecordBatch.from_arrays(columns, schema=schema)
