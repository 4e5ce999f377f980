"""The audit's test of the four corners, on statistics that the user brings."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from dask.base import compute
from numpy.typing import NDArray

from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import is_number
from menagerie_scale.options import AnalysisOptions, MeaningOptions
from menagerie_scale.stats.arrays import Counts, Floats
from menagerie_scale.stats.quartiles import (
    CORNERS,
    MUTUAL_SHARE,
    RATES,
    Axes,
    QuartileCuts,
    QuartileTest,
    worms_doves_chameleons_phantoms,
)


@dataclass(frozen=True, repr=False, eq=False)
class QuartileTestResult:
    """What `quartile_test` returns.

    Attributes
    ----------
    worms, doves, chameleons, phantoms
        Each corner's test, with `verdict`, `observed`, `expected` and `log10_p`.
    subjects
        How many have both statistics.
    genuine_cuts, impostor_cuts
        Where the `low` and `high` quarters end.
    animal
        Each subject's corner in the input's order: "worm", "dove", "chameleon", "phantom" or None.
    """

    worms: QuartileTest
    doves: QuartileTest
    chameleons: QuartileTest
    phantoms: QuartileTest
    subjects: int
    genuine_cuts: QuartileCuts
    impostor_cuts: QuartileCuts
    animal: NDArray[np.object_]

    def __repr__(self) -> str:
        verdicts = ", ".join(f"{name}s {getattr(self, f'{name}s').verdict}" for name in CORNERS)
        return f"<QuartileTestResult: {verdicts}>"


def quartile_test(
    genuine: Any,
    impostor: Any,
    *,
    genuine_count: Any = None,
    impostor_count: Any = None,
    stratum: Any = None,
    alpha: float = 0.05,
    polarity: str = "similarity",
    statistic: str = "mean",
) -> QuartileTestResult:
    """Test for worms, doves, chameleons and phantoms, from two statistics of each subject.

    Parameters
    ----------
    genuine, impostor : array, list, pandas or Dask Series, or Arrow column
        A value for each subject, such as their mean score. NaN or null leaves the subject out.
    genuine_count, impostor_count : the same, optional
        Each subject's number of scores. Give them if they differ: few scores make a subject
        extreme, which would pass for an animal. With them, the test is the audit's.
    stratum : the same, optional
        In place of the counts, a number that is equal for subjects who may be compared. An
        audit under "extreme" or "rank" has this column, as those depend on the scores a probe.
    alpha : float
        The false-alarm rate of the four tests together.
    polarity : {"similarity", "distance"}
        Whether high or low scores mean more alike.
    statistic : {"mean", "extreme", "errors", "rank"}
        What the values are, as in `audit`. The last two are rates, which have no polarity.
        "rank" assumes that no sample was both a probe and a reference.

    Examples
    --------
    >>> found = quartile_test(range(100), range(100, 0, -1))
    >>> found
    <QuartileTestResult: worms present, doves present, chameleons absent, phantoms absent>
    >>> found.worms.observed, found.worms.expected, found.animal[0]
    (25, 6.25, 'worm')
    """
    options = AnalysisOptions(alpha=alpha, statistic=statistic)
    is_distance = MeaningOptions(polarity=polarity).polarity == "distance"
    sign = -1 if is_distance and options.statistic not in RATES else 1
    counts = {"genuine_count": genuine_count, "impostor_count": impostor_count, "stratum": stratum}
    given = {name: values for name, values in counts.items() if values is not None}
    columns = _aligned({"genuine": genuine, "impostor": impostor, **given})
    axes = Axes(sign * columns["genuine"], sign * columns["impostor"], sign)
    if options.statistic == "rank":
        axes = axes._replace(mutual_share=MUTUAL_SHARE)
    found, corners = worms_doves_chameleons_phantoms(
        axes,
        _counts("genuine_count", columns, axes),
        _counts("impostor_count", columns, axes),
        options,
        None if stratum is None else np.unique(columns["stratum"], return_inverse=True)[1],
    )
    animal = np.full(len(axes.genuine), None)
    for name, members in corners.items():
        animal[members] = name
    tests = found.worms, found.doves, found.chameleons, found.phantoms
    cuts = found.genuine_cuts, found.impostor_cuts
    return QuartileTestResult(*tests, found.subjects, *cuts, animal)


def _aligned(given: dict[str, Any]) -> dict[str, Floats]:
    # Computed together, so that the columns of one Dask DataFrame share their work.
    computed = dict(zip(given, compute(*given.values(), traverse=False), strict=True))
    columns = {name: _floats(name, values) for name, values in computed.items()}
    if len({len(values) for values in columns.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(values):,}" for name, values in columns.items())
        raise InputError(f"The lengths differ: {lengths}. Give one value for each subject.")
    indexes = [values.index for values in computed.values() if hasattr(values, "iloc")]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise InputError(
            "The Series' indexes differ, so their values may be different subjects'. "
            "Align them first, as with genuine.align(impostor)."
        )
    return columns


def _floats(name: str, values: Any) -> Floats:
    """Convert by way of Arrow, which knows each library's nulls and takes no text for a number."""
    try:
        if (dimensions := np.ndim(values)) != 1:
            raise ValueError(f"it has {dimensions} dimensions")
        # `pa.array` would read a chunked column value by value.
        is_chunked = hasattr(values, "__arrow_c_stream__")
        array = pa.chunked_array(values) if is_chunked else pa.array(values, from_pandas=True)
    except (TypeError, ValueError, OverflowError, pa.ArrowException) as error:
        raise InputError(f"{name} must hold one number for each subject: {error}.") from None
    if not (is_number(array.type) or pa.types.is_decimal(array.type) or array.type == pa.null()):
        raise InputError(f"{name} must hold numbers, not values of type {array.type}.")
    floats = np.asarray(array.cast(pa.float64(), safe=False))
    if np.isinf(floats).any():
        raise InputError(f"{name} holds an infinite value. To leave a subject out, give NaN.")
    return floats


def _counts(name: str, columns: dict[str, Floats], axes: Axes) -> Counts:
    """Without counts, every subject is taken to have as many scores."""
    counts = np.where(axes.placed, columns.get(name, 1), 1)
    if not ((counts >= 1) & (counts % 1 == 0)).all():
        raise InputError(f"{name} must be a whole number, 1 or more, wherever there are values.")
    return counts.astype(np.int64)
