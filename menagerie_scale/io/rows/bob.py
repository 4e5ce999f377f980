"""Bob's score files: 4 or 5 columns with no header, the reference first and the score last."""

from collections.abc import Sequence

import pyarrow as pa

from menagerie_scale.errors import InputError
from menagerie_scale.io.columns import describe_table
from menagerie_scale.io.model import Source
from menagerie_scale.io.rows.comparisons import comparisons, uniform_runs
from menagerie_scale.io.rows.labels import UNKNOWN, label_meaning
from menagerie_scale.io.rows.score_table import given_columns
from menagerie_scale.io.table import Column, Table
from menagerie_scale.options import ReadOptions
from menagerie_scale.runtime.running import Runtime

_COLUMNS: dict[int, dict[str, Column]] = {
    4: {"probe": 1, "reference": 0, "score": 3, "probe_sample": 2},
    5: {"probe": 2, "reference": 0, "score": 4, "probe_sample": 3, "reference_sample": 1},
}
_INSPECTED_FILES = 8
_INSPECTED_PARTS = ("probe", "reference", "probe_sample")


def recognises(tables: Sequence[Table], options: ReadOptions) -> bool:
    """Whether the values fit Bob's columns, and rule out the other layouts of this width."""
    first = tables[0]
    columns = _COLUMNS.get(len(first.names))
    if columns is None or first.has_header:
        return False
    if not given_columns(first, options).items() <= columns.items():
        return False
    has_genuine_or_attack = False
    for table in tables[:_INSPECTED_FILES]:
        *ids, score = table.types
        probes, references, samples = table.peek([columns[p] for p in _INSPECTED_PARTS])
        if (
            score == pa.string()
            or any(pa.types.is_floating(kind) for kind in ids)
            # A whole number before the last column might be another score, and a word a label.
            or (len(ids) == 3 and pa.types.is_integer(ids[2]))
            or all(label_meaning(sample) != UNKNOWN for sample in samples)
        ):
            return False
        has_genuine_or_attack |= not set(probes).isdisjoint([*references, "attack"])
    return has_genuine_or_attack


def plan(tables: Sequence[Table], options: ReadOptions, runtime: Runtime) -> list[Source]:
    width = len(tables[0].names)
    if width not in _COLUMNS:
        raise InputError(
            f"{tables[0].name}: has {width} columns, and Bob's files have 4 or 5. Leave out "
            f"--format, and name the columns if need be. {describe_table(tables[0])}"
        )
    if width == 4 and options.score is None and pa.types.is_floating(tables[0].types[2]):
        raise InputError(
            f"{tables[0].name}: its third column holds scores, where Bob's names a sample. Leave "
            "out --format, and name the columns, as in: --probe 1 --reference 2 --score 3. "
            + describe_table(tables[0])
        )
    columns = _COLUMNS[width] | given_columns(tables[0], options)
    layout = f", as Bob's {width} columns"
    return [
        comparisons(group, columns, options, layout=layout, marks_attacks=True)
        for group in uniform_runs(tables)
    ]
