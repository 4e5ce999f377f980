"""What the zoo plot shows, for its drawn and its interactive form alike."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from menagerie_scale.report.plots import palette
from menagerie_scale.report.plots.crowd import Crowd, Ends
from menagerie_scale.report.subject_columns import as_numpy, take
from menagerie_scale.report.view import AuditData, Colouring
from menagerie_scale.report.wording.animals import CORNER_ANIMALS, ROLE_ANIMALS, corner_tests
from menagerie_scale.stats.arrays import Floats
from menagerie_scale.stats.quartiles import QuartileCuts
from menagerie_scale.text import plural, visible

MOST_POINTS = 50_000
"""Beyond this, points hide one another and a browser lags."""
EXTREME_POINTS = 5_000
_FEWEST_POINTS = 80
_MOST_ID_BYTES = 4 << 20
"""Of all the points together, which keeps a page small enough to send."""
_CORNER_SIDES = {"worms": (0, 1), "doves": (1, 0), "chameleons": (1, 1), "phantoms": (0, 0)}


class Axis(NamedTuple):
    label: str
    title: str
    """The label, and which way is which."""
    ends: tuple[float, float]
    """The less alike end first: it is drawn left, or below."""
    reach: tuple[float, float]
    """Low and high. A subject beyond is drawn at its end."""
    cuts: tuple[float | None, float | None]
    is_rate: bool


class Corner(NamedTuple):
    label: str
    colour: str
    sides: tuple[int, int]
    """Across and up: 0 for the less alike end, 1 for the more alike."""
    box: tuple[float, float, float, float] | None
    """x0, x1, y0, y1. None where ties leave one of its quarters empty."""


class Series(NamedTuple):
    label: str
    colour: str
    members: NDArray[np.bool_]
    marker: str = "o"
    """Any other than a dot is an outline around the subject's dot."""


@dataclass(frozen=True)
class ZooLayout:
    across: Axis
    up: Axis
    corners: list[Corner]
    rows: NDArray[np.intp]
    """Of the subject table: the plot's own choice of points."""
    shown: pa.Table
    """The subjects drawn as points, at `x` and `y`."""
    x: Floats
    y: Floats
    density: NDArray[np.int64] | None
    """Of everyone, in equal cells between the axes' ends, by row from below."""
    note: str
    groups: dict[str, Colouring]
    crowd: Crowd

    @property
    def dot_size(self) -> float:
        """The diameter, in points."""
        return float(np.clip(13 - 2.6 * np.log10(max(len(self.x), 1)), 2.2, 7))

    @property
    def opacity(self) -> Floats:
        """Of the density's cells: logarithmic, and such that a lone subject still shows."""
        assert self.density is not None
        depth = np.log(np.maximum(self.density, 1)) / np.log(self.density.max() + 1)
        return np.where(self.density > 0, 0.14 + 0.8 * depth, 0.0)

    def series(self, by: str | None = None) -> list[Series]:
        """By animal, or by a column of groups. In the order of drawing, without empty ones."""
        found = self._animals() if by is None else self._groups(by)
        beyond = self.x != self.x.clip(*self.across.reach)
        beyond |= self.y != self.y.clip(*self.up.reach)
        found.append(Series("far off the scale", palette.INK, beyond & self._has_dot, "D"))
        return [series for series in found if series.members.any()]

    @property
    def _has_dot(self) -> NDArray[np.bool_]:
        return np.isfinite(self.x) & np.isfinite(self.y)

    def _animals(self) -> list[Series]:
        corner = np.array(self.shown["animal"].to_pylist(), dtype=object)
        series = [Series("in no corner", palette.ORDINARY, ~corner.astype(bool) & self._has_dot)]
        for name, singular, _, _ in CORNER_ANIMALS:
            series.append(Series(name, palette.ANIMALS[name], corner == singular))
        for (name, singular, _, _), marker in zip(ROLE_ANIMALS, "sv^", strict=True):
            named = as_numpy(self.shown[singular])
            series.append(Series(f"named {singular}", palette.ANIMALS[name], named, marker))
        return series

    def group_numbers(self, column: str) -> NDArray[np.intp]:
        """Each point's place among the column's groups."""
        numbers = {name: number for number, name in enumerate(self.groups[column].names)}
        names = self.shown[self.groups[column].column].cast(pa.string()).to_pylist()
        return np.array([numbers[name] for name in names], dtype=np.intp)

    def _groups(self, column: str) -> list[Series]:
        """The largest have colours, and are drawn first so as to hide no smaller one."""
        _, names, known = self.groups[column]
        numbers = self.group_numbers(column)
        colours = dict(zip(map(names.index, known), palette.SERIES, strict=False))
        series = [Series(visible(names[at]), colours[at], numbers == at) for at in colours]
        rest = ~np.isin(numbers, list(colours))
        label = "other groups" if len(known) > len(series) else "no group given"
        return [Series(label, palette.ORDINARY, rest), *series]


def zoo_layout(result: AuditData) -> ZooLayout:
    quartiles = result.quartiles
    as_fnmr = quartiles.statistic == "errors"
    crowd = Crowd(result.subjects, negate_across=as_fnmr)
    reaches = crowd.reaches()
    is_rate = quartiles.statistic in ("errors", "rank")
    mirrored = result.polarity == "distance" and not is_rate
    labels, genuine_cuts = _labels(result), quartiles.genuine_cuts
    if as_fnmr:
        low, high = (-cut if cut else cut for cut in (genuine_cuts.low, genuine_cuts.high))
        genuine_cuts = QuartileCuts(low, high)
    across = _axis(labels[0], False, reaches[0], genuine_cuts, mirrored or as_fnmr, is_rate)
    up = _axis(labels[1], True, reaches[1], quartiles.impostor_cuts, mirrored, is_rate)

    density, note = None, f"Each dot is one of {plural(crowd.size, 'subject')}."
    most = most_points(result.subjects)
    if crowd.size > most:
        density = crowd.density([across.ends, up.ends], reaches)
        rows = crowd.most_extreme(min(EXTREME_POINTS, most))
        note = (
            f"Grey shows the density of all {crowd.size:,} subjects. "
            f"Dots are the {len(rows):,} most extreme, all round."
        )
    else:
        rows = crowd.rows()
    if left_out := result.counts.subjects - quartiles.subjects:
        note += f" Left out for lack of one kind of score: {left_out:,}."
    shown = take(result.subjects, rows)
    x, y = crowd.places(shown)
    corners, groups = _corners(result, across, up), result.colourings()
    return ZooLayout(across, up, corners, rows, shown, x, y, density, note, groups, crowd)


def most_points(subjects: pa.Table) -> int:
    """Fewer where the ids are long, but always some in each direction."""
    fitting = _MOST_ID_BYTES * len(subjects) // subjects["subject_id"].nbytes
    return int(np.clip(fitting, _FEWEST_POINTS, MOST_POINTS))


def _labels(result: AuditData) -> tuple[str, str]:
    unit = "score" if result.polarity == "similarity" else "distance"
    top = f"In the top {result.quartiles.top}"
    return {
        "mean": (f"Mean genuine {unit}", f"Mean impostor {unit}"),
        "extreme": (f"Worst genuine {unit} by probe", f"Best impostor {unit} by probe"),
        "errors": ("Subject's FNMR", "Subject's FMR"),
        "rank": (f"{top} for own probes", f"{top} for others' probes"),
    }[result.quartiles.statistic]


def _axis(
    label: str, up: bool, reach: Ends, cuts: QuartileCuts, mirrored: bool, is_rate: bool
) -> Axis:
    low, high = reach
    # Above and below, the margins hold the corners' names.
    room = max((0.11 if up else 0.05) * (high - low), 1e-12 * abs(high))
    if low == high:
        room = abs(high) / 10 or 0.1
    ends = (high + room, low - room) if mirrored else (low - room, high + room)
    title = f"{label}  (more like {'others' if up else 'themselves'} →)"
    return Axis(label, title, ends, reach, (cuts.low, cuts.high), is_rate)


def _corners(result: AuditData, across: Axis, up: Axis) -> list[Corner]:
    corners = []
    for animal, test in corner_tests(result):
        right, above = sides = _CORNER_SIDES[animal.name]
        x_cut, y_cut = across.cuts[right], up.cuts[above]
        box = None
        if x_cut is not None and y_cut is not None:
            box = (across.ends[right], x_cut, up.ends[above], y_cut)
        label = f"{animal.name.title()} ({test.observed:,})"
        corners.append(Corner(label, palette.ANIMALS[animal.name], sides, box))
    return corners
