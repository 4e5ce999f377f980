"""Equal vectors: a sample that is stored twice, or a stand-in for one that failed."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from menagerie_scale.findings import Finding
from menagerie_scale.io.arrow import values_of
from menagerie_scale.io.embeddings.staging import Staged

_BLOCK_VALUES = 1 << 18
_MOST_REPEATS = 0.02
_FEWEST_WORDS = 8
"""Of a vector, or of a code with its mask. Shorter ones may be equal by chance."""


def equal_vectors(staged: Staged, subjects: pa.Array, name: str) -> Iterator[Finding]:
    if staged.parts[0].shape[1] < _FEWEST_WORDS:
        return
    hashes = np.fromiter(_hashes(staged), np.int64)
    rows = np.flatnonzero(hashes)
    _, firsts, vectors = np.unique(hashes[rows], return_index=True, return_inverse=True)
    if len(firsts) == len(rows):
        return
    owners = values_of(subjects.dictionary_encode().indices)[rows]
    distinct = np.unique(vectors * len(subjects) + owners)
    sharers = np.bincount(distinct // len(subjects))
    # Where many vectors are shared between subjects, the features are merely coarse.
    if np.count_nonzero(sharers > 1) > 2 + len(sharers) / 100:
        return
    if sharers.max() >= 3:
        shared = sharers.argmax()
        message = (
            f"Vector {rows[firsts[shared]] + 1:,} of {name} occurs {(vectors == shared).sum():,} "
            f"times, for {sharers[shared]:,} subjects. It may stand for a failure, such as no "
            "face, and its copies would match each other perfectly. Remove those rows, or empty "
            "their cells so that their comparisons count as failures."
        )
        yield Finding("shared_vector", message, changes_answer=True)
    elif (repeats := len(rows) - len(distinct)) >= _MOST_REPEATS * len(rows):
        message = (
            f"{repeats:,} of the {len(subjects):,} vectors of {name} repeat another of the same "
            "subject. Each would match its copy perfectly, and its other comparisons would count "
            f"twice. Drop the duplicates, which leaves {len(subjects) - repeats:,} vectors."
        )
        yield Finding("repeated_rows", message, changes_answer=True)


def _hashes(staged: Staged) -> Iterator[int]:
    """Yield a hash of each vector, or 0 for a failure: NaN, or a code whose mask keeps nothing."""
    for part in staged.parts:
        width = part.shape[1]
        step = max(1, _BLOCK_VALUES // width)
        for start in range(0, len(part), step):
            block = np.asarray(part[start : start + step])
            is_code = block.dtype.kind == "u"
            sound = block[:, width // 2 :].any(axis=1) if is_code else ~np.isnan(block[:, 0])
            for vector, is_sound in zip(block, np.asarray(sound), strict=True):
                yield hash(vector.tobytes()) if is_sound else 0
