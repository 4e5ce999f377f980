"""The subjects' places in the zoo plot, read in slices so that millions take no more memory."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from menagerie_scale.report.subject_columns import Leaders, as_numpy, slices
from menagerie_scale.stats.arrays import Floats

Ends = tuple[float, float]
_DENSITY_BINS = (130, 200)
_FEWEST_FOR_OUTLIERS, _ONE_OUTLIER_IN = 50, 500


class Crowd:
    """Those who have both statistics. Places are arrays of two rows: across, and up."""

    def __init__(self, subjects: pa.Table, negate_across: bool) -> None:
        self._table = subjects.select(["genuine_statistic", "impostor_statistic"])
        self._negate_across = negate_across
        self.size = sum(len(rows) for rows, _ in self._parts())

    def places(self, table: pa.Table) -> Floats:
        x, y = (as_numpy(table[name]) for name in self._table.column_names)
        return np.array([0 - x if self._negate_across else x, y])

    def rows(self) -> NDArray[np.intp]:
        return np.concatenate([rows for rows, _ in self._parts()])

    def _parts(self) -> Iterator[tuple[NDArray[np.intp], Floats]]:
        for start, part in slices(self._table):
            places = self.places(part)
            rows = np.flatnonzero(np.isfinite(places[0]) & np.isfinite(places[1]))
            yield start + rows, places.take(rows, axis=1)

    def reaches(self) -> list[Ends]:
        """Of all but a very few far outliers, which would squeeze everyone else into a speck."""
        few = max(1, self.size // _ONE_OUTLIER_IN) if self.size >= _FEWEST_FOR_OUTLIERS else 0
        tails = [(Leaders(few + 1), Leaders(few + 1)) for _ in range(2)]
        for rows, places in self._parts():
            for (lowest, highest), values in zip(tails, places, strict=True):
                lowest.offer(rows, -values)
                highest.offer(rows, values)
        return [_reach(-lowest.values, highest.values) for lowest, highest in tails]

    def density(self, ends: list[Ends], reaches: list[Ends]) -> NDArray[np.int64]:
        """In equal cells between the axes' ends, by row from below."""
        height, width = _DENSITY_BINS
        counts = np.zeros(height * width, np.int64)
        for _, places in self._parts():
            across, up = (
                ((values.clip(*reach) - first) * (bins / (last - first))).astype(np.intp)
                for values, (first, last), reach, bins in zip(
                    places, ends, reaches, (width, height), strict=True
                )
            )
            counts += np.bincount(up * width + across, minlength=len(counts))
        return counts.reshape(height, width)

    def most_extreme(self, most: int) -> NDArray[np.intp]:
        """The rows furthest from the centre, in standard deviations, in each of eight directions.

        With fewer directions, a far cloud of goats would leave worms and phantoms no dots.
        """
        centre = sum(places.sum(axis=1, keepdims=True) for _, places in self._parts()) / self.size
        squares = sum(((places - centre) ** 2).sum(axis=1) for _, places in self._parts())
        spread = np.sqrt(np.where(squares, squares, 1.0))[:, None]
        sectors = [Leaders(most // 8) for _ in range(8)]
        for rows, places in self._parts():
            across, up = (places - centre) / spread
            distance = across**2 + up**2
            direction = np.rint(np.arctan2(up, across) * (4 / np.pi)).astype(np.int8) % 8
            for sector, leaders in enumerate(sectors):
                leaders.offer(rows, np.where(direction == sector, distance, -np.inf))
        return np.sort(np.concatenate([leaders.rows for leaders in sectors]))


def _reach(lowest: Floats, highest: Floats) -> Ends:
    """Each tail runs from its outermost value inwards."""
    if not len(lowest):
        return 0.0, 1.0
    low, high = lowest[-1], highest[-1]
    room = 3 * (high - low) or np.inf
    return float(lowest[lowest >= low - room][0]), float(highest[highest <= high + room][0])
