"""The columns of an audit that a comparison needs."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from menagerie_scale.io.arrow import from_numpy, from_strings, values_of
from menagerie_scale.report.subject_columns import as_numpy
from menagerie_scale.report.wording.animals import CORNER_ANIMALS, ROLE_ANIMALS
from menagerie_scale.results.finished import FinishedAudit
from menagerie_scale.results.keys import namer
from menagerie_scale.results.pseudonyms import renamed_figures, renamed_ids
from menagerie_scale.results.subject_table import STRATUM
from menagerie_scale.stats.estimates import Estimates, is_count_column

ROLE_OF = {"goat": "genuine", "lamb": "as_reference", "wolf": "as_probe"}
CORNERS = (*(animal.singular for animal in CORNER_ANIMALS), "none")
_COLUMNS = (
    *(f"{role}_{name}" for role in (*ROLE_OF.values(), "impostor") for name in ("count", "mean")),
    *(f"{side}_statistic" for side in ("genuine", "impostor")),
    *(animal.singular for animal in ROLE_ANIMALS),
    STRATUM,
)


@dataclass(frozen=True)
class Population(Estimates):
    """Its columns are as in the subject table, but `animal` is a place in `CORNERS`."""

    ids: pa.Array

    @classmethod
    def of(cls, audit: FinishedAudit, key: bytes | None) -> "Population":
        """With a key, real ids become pseudonyms, and the subjects take the order of those."""
        names = [name for name in audit.column_names if name in _COLUMNS or is_count_column(name)]
        columns = {name: as_numpy(audit.column(name)) for name in names}
        corners = pc.index_in(audit.column("animal"), from_strings(CORNERS)).cast(pa.float32())
        columns["animal"] = np.nan_to_num(as_numpy(corners), nan=CORNERS.index("none")).astype("i1")
        ids = audit.column("subject_id")
        if key is None or audit.provenance.pseudonymized:
            return cls(audit.figures, columns, ids.cast(pa.large_string()).combine_chunks())
        ids = renamed_ids(ids, namer(key, "subject")).cast(pa.large_string()).combine_chunks()
        hidden = cls(renamed_figures(audit.figures, key), columns, ids)
        return hidden.take(values_of(pc.sort_indices(ids)))

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.columns[name]

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, places: NDArray[np.integer[Any]]) -> "Population":
        if np.array_equal(places, np.arange(len(self))):
            return self
        columns = {name: values[places] for name, values in self.columns.items()}
        return replace(self, ids=self.ids.take(from_numpy(places)), columns=columns)


def count_in_all(populations: Iterable[Population]) -> int:
    ids, *others = (population.ids for population in populations)
    for other in others:
        if not ids.equals(other):
            ids = ids.filter(pc.is_in(ids, other))
    return len(ids)
