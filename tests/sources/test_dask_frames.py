"""A Dask DataFrame's partitions are computed only to be read, and a task holds just one."""

from collections import Counter

import dask.dataframe as dd
import numpy as np
import pandas as pd

import menagerie_scale as ms
from tests.sources.helpers import named_trials, rows_in, rows_of


def counted(frame, partitions=8):
    """The frame as a Dask DataFrame, and how often each partition has been computed."""
    computed = Counter()
    size = -(-len(frame) // partitions)

    def partition(number):
        computed[number] += 1
        return frame.iloc[number * size : (number + 1) * size]

    return dd.from_map(partition, range(partitions), meta=frame.iloc[:0]), computed


def test_scores_are_computed_once_to_be_read():
    scores = named_trials()
    lazy, computed = counted(scores)
    assert rows_of(lazy) == rows_in(scores)
    assert computed == Counter(range(8))


def test_an_import_takes_one_partition_at_a_time(tmp_path):
    scores = named_trials()
    lazy, computed = counted(scores, 24)
    imported = ms.import_scores(lazy, output=tmp_path / "set", workers=1)
    assert (imported.parts, computed) == (24, Counter(range(24)))
    assert rows_of(tmp_path / "set") == rows_in(scores)


def test_embeddings_are_computed_once():
    vectors = pd.DataFrame(np.random.default_rng(0).normal(size=(24, 6))).add_prefix("f")
    vectors.insert(0, "subject", np.arange(24) // 3)
    lazy, computed = counted(vectors)
    assert rows_of(lazy, format="embeddings") == rows_of(vectors, format="embeddings")
    assert computed == Counter(range(8))


def test_a_matrix_counts_its_own_rows():
    matrix = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 5)), columns=list("abcde"))
    matrix.insert(0, "probe", list("abcde") * 4)
    lazy, computed = counted(matrix)
    assert rows_of(lazy, format="matrix") == rows_of(matrix, format="matrix")
    assert computed == Counter(2 * list(range(8)))  # For the labels, then for the scores.
