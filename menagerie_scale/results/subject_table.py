"""The table of subjects.parquet: one row a subject, in the order of their ids as text."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from menagerie_scale.io.arrow import from_numpy, from_strings
from menagerie_scale.stats.arrays import Flags, Floats, mean_percentile, per_score
from menagerie_scale.stats.measurements import Membership, RoleSums, partners
from menagerie_scale.stats.quartiles import Axes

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
SAMPLE_EFFECT_COLUMNS = {
    f"persistent_{animal}": f"Named as a {animal} whatever the sample."
    for animal in ("goat", "lamb", "wolf")
}
GROUP_PREFIX = "group_"


def subject_table(
    subject_ids: pa.Array,
    roles: dict[str, RoleSums],
    sign: int,
    axes: Axes,
    corners: dict[str, Flags],
    named: dict[str, Flags],
    groups: Iterable[Membership],
) -> pa.Table:
    """To spare memory, columns share the buffers of the sums, and overwrite the pooled role's."""
    fits_string = subject_ids.nbytes < 2**31
    columns = {
        "subject_id": subject_ids.cast(pa.string()) if fits_string else subject_ids,
        "animal": _animals(corners),
        **{animal: from_numpy(flags) for animal, flags in named.items()},
    }
    pooled = _role_columns(roles["impostor"], sign, overwrite=True)
    for prefix, role in roles.items():
        made = pooled if role is roles["impostor"] else _role_columns(role, sign, overwrite=False)
        columns |= {f"{prefix}_{name}": column for name, column in made.items()}
    for side, values in (("genuine", axes.genuine), ("impostor", axes.impostor)):
        is_mean = values is roles[side].mean
        columns[f"{side}_statistic"] = (
            columns[f"{side}_mean"] if is_mean else _numbers(values * axes.sign + 0.0)
        )
    described = COLUMNS | {n: text for n, text in SAMPLE_EFFECT_COLUMNS.items() if n in named}
    for membership in groups:
        name, codes = GROUP_PREFIX + membership.column, membership.codes.astype(np.int16)
        described[name] = f"The subject's group by {membership.column}."
        columns[name] = pa.DictionaryArray.from_arrays(
            from_numpy(codes), from_strings(membership.names)
        )
    schema = pa.schema(
        pa.field(name, columns[name].type, metadata={"description": description})
        for name, description in described.items()
    )
    return pa.Table.from_arrays([columns[name] for name in described], schema=schema)


def _role_columns(role: RoleSums, sign: int, overwrite: bool) -> dict[str, pa.Array]:
    def in_units(values: Floats) -> Floats:
        return values if sign > 0 else np.subtract(0, values, out=values if overwrite else None)

    variance = per_score(role.squared_deviations, role.n - 1, overwrite)
    low, high = (role.minimum, role.maximum)[::sign]
    columns: dict[str, NDArray[Any]] = {
        "count": role.n.astype(np.int64, copy=False),
        "mean": in_units(role.mean),
        "sd": np.sqrt(variance, out=variance),
        "min": in_units(low),
        "max": in_units(high),
        "mean_percentile": mean_percentile(role.rank_sum, role.n, overwrite),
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
