"""The zoo plot as data for the page's script."""

from typing import Any

import numpy as np

from menagerie_scale.report.plots import palette
from menagerie_scale.report.plots.zoo_layout import Axis, ZooLayout
from menagerie_scale.stats.arrays import Floats
from menagerie_scale.text import visible

_COUNTS = ("genuine_count", "genuine_errors", "impostor_count", "impostor_errors")


def zoo_data(layout: ZooLayout) -> dict[str, Any]:
    return {
        "across": layout.across._asdict(),
        "up": layout.up._asdict(),
        "corners": [corner._asdict() for corner in layout.corners],
        "ids": [visible(text) for text in layout.shown["subject_id"].to_pylist()],
        "x": _rounded(layout.x, layout.across),
        "y": _rounded(layout.y, layout.up),
        **{name: layout.shown[name].to_pylist() for name in _COUNTS},
        "dotSize": layout.dot_size,
        "density": None if layout.density is None else layout.opacity.round(2).tolist(),
        "densityColour": palette.DENSITY,
        "colourings": [
            [
                {**series._asdict(), "members": np.flatnonzero(series.members).tolist()}
                for series in layout.series(by)
            ]
            for by in [None, *layout.groups]
        ],
        "groups": [
            {
                "column": visible(column),
                "names": [visible(name) for name in grouping.names],
                "numbers": layout.group_numbers(column).tolist(),
            }
            for column, grouping in layout.groups.items()
        ],
    }


def _rounded(values: Floats, axis: Axis) -> list[float]:
    """To a hundred-thousandth of the axis, which halves the size of the page's data."""
    decimals = 5 - int(np.floor(np.log10(abs(axis.ends[1] - axis.ends[0]))))
    return [round(value, decimals) for value in values.tolist()]
