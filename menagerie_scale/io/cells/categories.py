"""What the columns of groups and of conditions share: their limits, and how cells are read."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from menagerie_scale.io.arrow import flags_of

MOST_GROUPS = 250
"""The most in one column. With the group of missing subjects, a subject's code fits a byte."""

MOST_CODES = 10
"""So few different numbers are taken for codes, such as 0 and 1, and never cut."""
MISSING = "(missing)"

MAYBE_THOUSANDS = r"^[+-]?[1-9]\d{0,2},\d{3}$"
NO_NUMBER = r"^(|#?n/?a|nan|<na>|null|none|unknown|[-.?])$"
"""How programs and people write a gap among numbers. Among words these are names: NA is one."""


def matches(texts: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return flags_of(pc.match_substring_regex(texts, pattern, ignore_case=True))


def unused_name(name: str, names: Collection[str]) -> str:
    while name in names:
        name = f"({name})"
    return name
