"""The table of subjects.parquet: one row a subject, in the order of their ids as text."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from menagerie_scale.io.arrow import from_numpy, from_strings
from menagerie_scale.stats.arrays import Flags, Floats, mean_percentile, per_score
from menagerie_scale.stats.figures import SubjectFigures
from menagerie_scale.stats.measurements import Measurements, Roles, RoleSums, partners
from menagerie_scale.stats.overlap import Strata
from menagerie_scale.stats.quartiles import zoo_keys

_ROLES = {
    "genuine": "genuine scores",
    "as_reference": "impostor scores as the reference",
    "as_probe": "impostor scores as the probe",
    "impostor": "impostor scores in either role",
}
_BY_ROLE = {
    "count": "Number of {}.",
    "mean": "Mean of the {}.",
    "sd": "Sample standard deviation of the {}; null under two.",
    "min": "Smallest of the {}.",
    "max": "Largest of the {}.",
    "mean_percentile": "Mean percentile of the {} in their class, 0 to 100; high is more alike.",
    "errors": "Errors at the system threshold among the {}.",
    "failures": "Failed comparisons, which are left out of the {}.",
    "partners": "A lower bound, at most 64, on the distinct subjects met in the {}.",
}
COLUMNS = {
    "subject_id": "The subject's id, as text.",
    **{
        f"{role}_{name}": description.format(scores)
        for role, scores in _ROLES.items()
        for name, description in _BY_ROLE.items()
        if (role, name) != ("genuine", "partners")
    },
    "genuine_statistic": "Place across the zoo plot, under the chosen statistic.",
    "impostor_statistic": "Place up the zoo plot, under the chosen statistic.",
    "animal": "Corner of the zoo plot: worm, dove, chameleon, phantom or null.",
    "goat": "Named as a goat.",
    "lamb": "Named as a lamb.",
    "wolf": "Named as a wolf.",
}
"""Each column's description, in order. Scores are in the input's own units."""
STRATUM = "stratum"
"""A further column, under the statistics that come from searches."""


def statistics_table(subject_ids: pa.Array, roles: Roles, sign: int) -> pa.Table:
    """Return the columns that need no threshold and no test."""
    columns = _statistics(subject_ids, roles, sign)
    names = [name for name in COLUMNS if name in columns and not name.endswith("_errors")]
    return _described({name: (columns[name], COLUMNS[name]) for name in names})


def subject_table(
    measured: Measurements, subjects: SubjectFigures, more: Mapping[str, tuple[pa.Array, str]]
) -> pa.Table:
    """`more` are the columns of the analyses, with their descriptions."""
    roles, axes = subjects.roles, subjects.axes
    columns = _statistics(measured.subject_ids, roles, measured.sign)
    columns["animal"] = _animals(subjects.corners)
    columns |= {animal: from_numpy(flags) for animal, flags in subjects.named.items()}
    for side, values in (("genuine", axes.genuine), ("impostor", axes.impostor)):
        is_mean = values is roles[side].mean
        columns[f"{side}_statistic"] = (
            columns[f"{side}_mean"] if is_mean else _numbers(values * axes.sign + 0.0)
        )
    described = {name: (columns[name], COLUMNS[name]) for name in COLUMNS}
    for name, errors in subjects.other_errors.items():
        meaning = "Errors at the threshold of the EER, or of the FMR, that the name gives."
        described[name] = from_numpy(errors.astype(np.int64)), meaning
    if axes.searches:
        keys = zoo_keys(axes, roles["genuine"].n, roles["impostor"].n, subjects.statistic)
        meaning = "Equal for subjects with about as many probes, and scores a probe."
        described[STRATUM] = from_numpy(Strata(*keys).codes), meaning
    return _described({**described, **more})


def _described(columns: Mapping[str, tuple[pa.Array, str]]) -> pa.Table:
    schema = pa.schema(
        pa.field(name, values.type, metadata={"description": description})
        for name, (values, description) in columns.items()
    )
    return pa.Table.from_arrays([values for values, _ in columns.values()], schema=schema)


def _statistics(subject_ids: pa.Array, roles: Roles, sign: int) -> dict[str, pa.Array]:
    """To spare memory, columns share the buffers of the sums, and overwrite them."""
    fits_string = subject_ids.nbytes < 2**31
    columns = {"subject_id": subject_ids.cast(pa.string()) if fits_string else subject_ids}
    pooled = _role_columns(roles["impostor"], sign)
    for prefix, role in roles.items():
        made = pooled if role is roles["impostor"] else _role_columns(role, sign)
        columns |= {f"{prefix}_{name}": column for name, column in made.items()}
    return columns


def _role_columns(role: RoleSums, sign: int) -> dict[str, pa.Array]:
    def in_units(values: Floats) -> Floats:
        return values if sign > 0 else np.subtract(0, values, out=values)

    variance = per_score(role.squared_deviations, role.n - 1, overwrite=True)
    low, high = (role.minimum, role.maximum) if sign > 0 else (role.maximum, role.minimum)
    columns: dict[str, NDArray[Any]] = {
        "count": role.n.astype(np.int64, copy=False),
        "mean": in_units(role.mean),
        "sd": np.sqrt(variance, out=variance),
        "min": in_units(low),
        "max": in_units(high),
        "mean_percentile": mean_percentile(role.rank_sum, role.n, overwrite=True),
        "errors": role.errors.astype(np.int64, copy=False),
        "failures": role.failures.astype(np.int64, copy=False),
        "partners": partners(role),
    }
    return {name: _numbers(values) for name, values in columns.items()}


def _numbers(values: NDArray[Any]) -> pa.Array:
    """NaN becomes null."""
    return _masked(values, ~np.isnan(values)) if values.dtype.kind == "f" else from_numpy(values)


def _masked(values: NDArray[Any], valid: Flags) -> pa.Array:
    array = from_numpy(values)
    buffers = [from_numpy(valid).buffers()[1], array.buffers()[1]]
    return pa.Array.from_buffers(array.type, len(array), buffers)


def _animals(corners: dict[str, Flags]) -> pa.Array:
    codes = np.select(list(corners.values()), list(np.arange(len(corners), dtype=np.int8)), -1)
    return from_strings(list(corners)).take(_masked(codes, codes >= 0))
