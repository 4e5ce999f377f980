"""Which part of an id is the subject, where ids are file names. The labels or scores decide."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa

from menagerie_scale.engine.ids import as_text
from menagerie_scale.io.arrow import values_of
from menagerie_scale.io.cells.ids import subjects_in
from menagerie_scale.io.table import BadCell
from menagerie_scale.kernels.jit import Array

_PATTERNS = (
    "([^/_-]+)[_-][^/]*$",  # The file's name up to its first separator,
    "([^/]+)[_-][^/_-]*$",  # or up to its last;
    "([^/]+)/[^/]*$",  # its folder,
    "^[^/]+",  # or the top folder;
    "([^/.]+)[.][^/]*$",  # its name up to a point,
    "([^/0-9]*[0-9]+)[^/]*$",  # or through its first number;
    "([^/]*[^/0-9])[0-9]+[.][^/.]*$",  # its name up to its last number;
    "([^/]+)/[^/]*/[^/]*$",  # the folder above its folder;
    "([^/_-]*[0-9]+)",  # or the first word with a number.
)
_GENUINE_LIKE = 0.4
"""A rank from -1 to 1, which a weak matcher's genuine scores reach on average."""


def groupings(ids: pa.Array) -> dict[str, Array]:
    """For each usual pattern that gathers distinct ids into subjects, each id's subject code.

    The finest come first, to win ties: a list of pairs may never compare Ann_Lee with Ann_Roe.
    """
    patterns = list(_PATTERNS)
    if "\\" in ids[0].as_py():
        patterns = [p.replace("[^/", r"[^/\\").replace(")/", r")[/\\]") for p in patterns]
    found = {}
    for pattern in patterns:
        with suppress(BadCell):
            coded = subjects_in(ids, pattern, "the ids").dictionary_encode()
            if 1 < len(coded.dictionary) < len(ids):
                found[pattern] = values_of(coded.indices)
    return dict(sorted(found.items(), key=lambda item: -item[1].max()))


def rank_sum_error(rows: Array) -> Array:
    """The standard error of a sum of ranks, each uniform from -1 to 1 and perhaps stored twice."""
    return np.sqrt(2 / 3 * rows)


def best_by_ranks(patterns: Sequence[str], rows: Array, rank_sums: Array, total: int) -> str | None:
    """Choose the pattern whose subjects' own rows, ranked from -1 to 1, lie furthest out."""
    # The more of the rows are genuine, the less far out their mean rank can lie.
    least = _GENUINE_LIKE * rows * (1 - rows / total)
    excess = np.abs(rank_sums) - np.maximum(least, 3 * rank_sum_error(rows))
    return patterns[int(excess.argmax())] if excess.max(initial=0) > 0 else None


def _within_subjects(probes: pa.Array, references: pa.Array) -> dict[str, Array]:
    """For each usual pattern, flag the rows whose two ids have one subject."""
    if not len(probes):
        return {}
    ids = pa.concat_arrays([as_text(probes), as_text(references)]).dictionary_encode()
    one, other = np.split(values_of(ids.indices), 2)
    return {p: codes[one] == codes[other] for p, codes in groupings(ids.dictionary).items()}


def pattern_by_labels(probes: pa.Array, references: pa.Array, labels: Array) -> str | None:
    """Return the first pattern that agrees with every label, of which both kinds must occur."""
    within = _within_subjects(probes, references) if labels.any() and not labels.all() else {}
    return next((pattern for pattern in within if np.array_equal(within[pattern], labels)), None)


def pattern_by_scores(probes: pa.Array, references: pa.Array, scores: Array) -> str | None:
    """No row may have the same id on both sides."""
    within = _within_subjects(probes, references)
    ordered = np.sort(scores)
    ranks = (ordered.searchsorted(scores) + ordered.searchsorted(scores, "right")) / len(scores) - 1
    rows = np.array([flags.sum() for flags in within.values()])
    rank_sums = np.array([ranks @ flags for flags in within.values()])
    return best_by_ranks(list(within), rows, rank_sums, len(scores))
