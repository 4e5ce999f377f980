"""What every check may look at, and the phrases that they share."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from menagerie_scale.stats.arrays import Flags, in_units
from menagerie_scale.stats.figures import Figures
from menagerie_scale.stats.measurements import Measurements, RoleSums

EXAMPLES = 3


@dataclass(frozen=True)
class Evidence:
    measurements: Measurements
    impostor: RoleSums
    """Both roles, pooled."""
    figures: Figures

    def ids(self, places: Iterable[int]) -> tuple[str, ...]:
        return tuple(self.measurements.subject_ids[int(place)].as_py() for place in places)

    def examples(self, subjects: Flags) -> tuple[str, tuple[str, ...]]:
        """Such as "5 subjects ('a', 'b', 'c' and 2 more)", and the ids that it shows."""
        places = np.flatnonzero(subjects)
        ids = self.ids(places[:EXAMPLES])
        more = f" and {len(places) - len(ids):,} more" if len(places) > len(ids) else ""
        return f"{counted(len(places), 'subject')} ({', '.join(map(quoted, ids))}{more})", ids

    def score(self, similarity: float) -> str:
        """In the input's units, and in full, so that it can be typed as an option."""
        return repr(in_units(similarity, self.measurements.sign)).removesuffix(".0")


def quoted(subject_id: str) -> str:
    return f"'{subject_id}'"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(share: float) -> str:
    return f"{np.format_float_positional(100 * share, 3, fractional=False, trim='-')}%"
