"""Whether the memory limit has room for an audit of so many subjects."""

from typing import NamedTuple

from menagerie_scale.engine.plan import ROW_SHARE, Plan
from menagerie_scale.errors import InputError
from menagerie_scale.runtime.budget import Budget

MOST_SUBJECTS = 1 << 30
PEAK_BYTES_PER_SUBJECT = 320
"""When the sums, the figures and the subject table are all in memory."""

_SAMPLE_BYTES_PER_SUBJECT = 160
"""More at the peak, for what is measured by sample."""
_FAILURE_BYTES_PER_SUBJECT = 24
_THREAD_BYTES_PER_SUBJECT = 32
"""For each further thread that works out figures."""
_ID_COPIES = 5
"""While the ids are merged, sorted and checked."""
_SPARE_BYTES_PER_SUBJECT = 128
"""Short ids do that in memory that the sums take only later."""
_ESTIMATE_MARGIN = 1.1


class Room(NamedTuple):
    budget: Budget
    plan: Plan
    expected_subjects: int
    by_sample: bool
    has_failures: bool = False

    def require(self, subjects: int, bytes_per_id: float) -> None:
        if subjects > MOST_SUBJECTS:
            raise InputError(f"{subjects:,} subjects are more than the limit of {MOST_SUBJECTS:,}.")
        purpose = f"an audit of about {subjects:,} subjects"
        self.budget.require(self._needed(subjects, bytes_per_id), purpose)

    def require_so_far(self, met: int, bytes_per_id: float) -> None:
        """Refuse during the scan, if those `met` prove what the estimate suggests.

        An estimate alone may be far too high. Without one, only the whole scan can tell what
        limit would do.
        """
        expected = int(_ESTIMATE_MARGIN * self.expected_subjects)
        if met <= expected and self._needed(met, bytes_per_id) > self.budget.data_bytes:
            purpose = f"an audit of at least {met:,} subjects, and perhaps {expected:,},"
            self.budget.require(self._needed(expected, bytes_per_id), purpose)

    def figure_threads(self, subjects: int, bytes_per_id: float) -> int:
        """Return how many threads may work out the figures at once."""
        # No rows are in memory by then.
        spare = self.budget.data_bytes + self.plan.row_memory - self._needed(subjects, bytes_per_id)
        further = max(spare, 0) // (_THREAD_BYTES_PER_SUBJECT * max(subjects, 1))
        return min(self.budget.threads, 1 + further)

    def _needed(self, subjects: int, bytes_per_id: float) -> int:
        bytes_each = PEAK_BYTES_PER_SUBJECT + (_SAMPLE_BYTES_PER_SUBJECT if self.by_sample else 0)
        if self.has_failures:
            bytes_each += _FAILURE_BYTES_PER_SUBJECT
        bytes_of_ids = max(2 * bytes_per_id, _ID_COPIES * bytes_per_id - _SPARE_BYTES_PER_SUBJECT)
        tables = int(subjects * (bytes_each + bytes_of_ids))
        if tables + self.plan.row_memory <= self.budget.data_bytes:
            return tables + self.plan.row_memory
        # A higher limit also raises the memory for rows, up to a ceiling.
        needed = min(int(tables / (1 - ROW_SHARE)) + 1, tables + self.plan.most_row_memory)
        return max(needed, self.budget.data_bytes + 1)
