"""The data from which the report's scripts draw the live zoo plot and the subjects' cards."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from menagerie_scale.report.plots import palette
from menagerie_scale.report.plots.zoo_layout import Axis, ZooLayout, most_points
from menagerie_scale.report.subject_columns import as_numpy, rows_of, take
from menagerie_scale.report.view import AuditData
from menagerie_scale.report.wording.numbers import score
from menagerie_scale.stats.arrays import Floats
from menagerie_scale.text import visible

_COUNTS = ("genuine_count", "genuine_errors", "impostor_count", "impostor_errors")


def zoo_data(result: AuditData, layout: ZooLayout, named: Iterable[str]) -> dict[str, Any]:
    """Hold everyone if they fit, or else the plot's own points and the subjects in `named`.

    The scripts know a subject by their place in `ids`. One without a dot has a null x or y.
    """
    subjects = result.subjects
    if len(subjects) > most_points(subjects):
        subjects = take(subjects, np.union1d(layout.rows, rows_of(subjects, list(named))))
    x, y = layout.crowd.places(subjects)
    layout = replace(layout, shown=subjects, x=x, y=y)
    ids = subjects["subject_id"].to_pylist()
    failures = as_numpy(subjects["genuine_failures"]) + as_numpy(subjects["impostor_failures"])
    return {
        "allSubjects": result.counts.subjects,
        "pseudonymized": result.provenance.pseudonymized,
        "across": layout.across._asdict(),
        "up": layout.up._asdict(),
        "corners": [corner._asdict() for corner in layout.corners],
        "ids": ids,
        "spelledOut": [(text, visible(text)) for text in ids if not text.isprintable()],
        "x": _rounded(x, layout.across),
        "y": _rounded(y, layout.up),
        **{name: subjects[name].to_pylist() for name in _COUNTS},
        "failures": failures.tolist(),
        "pairs": [
            {**pair._asdict(), "score": score(pair.score, result)}
            for view in result.views()
            for pair in view.confused_pairs()
        ],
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


def _rounded(values: Floats, axis: Axis) -> list[float | None]:
    """To a hundred-thousandth of the axis, which halves the size of the page's data."""
    decimals = 5 - int(np.floor(np.log10(abs(axis.ends[1] - axis.ends[0]))))
    return [round(value, decimals) if math.isfinite(value) else None for value in values.tolist()]
