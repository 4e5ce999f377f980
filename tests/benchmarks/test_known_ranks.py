"""The benchmarks' inputs are what they claim to be, and their H is SciPy's."""

import numpy as np
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest

from benchmarks import known_ranks, shapes
from benchmarks.reference import moments_and_h

ROWS = 3000


def written(name, folder):
    shape = shapes.SHAPES[name]
    h = shapes.write(shape.recipe(ROWS, 1), shape.order_by, shape.hive, folder / "scores")
    return pyarrow.dataset.dataset(folder / "scores", partitioning="hive").to_table().to_pandas(), h


def genuine_share(frame):
    return (frame.probe_subject_id == frame.reference_subject_id).mean()


def row_groups(folder):
    return [pq.read_metadata(file).num_row_groups for file in folder.rglob("*.parquet")]


CLAIMS = {
    "plain": lambda f, _: f.score.is_unique and abs(f.score.autocorr()) < 0.06,
    "many-subjects": lambda f, _: (
        isinstance(f.probe_subject_id[0], str) and f.probe_subject_id.nunique() == 300
    ),
    "unique-samples": lambda f, _: len({*f.probe_sample_id, *f.reference_sample_id}) == 2 * ROWS,
    "one-row-group": lambda _, folder: row_groups(folder) == [1],
    "tiny-files": lambda _, folder: row_groups(folder) == [1, 1],
    "hive": lambda _, folder: len(list(folder.glob("*/probe_subject_id=*/*.parquet"))) == 30,
    "sorted-by-score": lambda f, _: f.score.is_monotonic_increasing,
    "sorted-by-subject": lambda f, _: f.probe_subject_id.is_monotonic_increasing,
    "one-value": lambda f, _: f.score.value_counts().max() == 0.99 * ROWS,
    "one-subject": lambda f, _: 0.48 < (f.probe_subject_id == 0).mean() < 0.55,
    "half-genuine": lambda f, _: genuine_share(f) == 0.5 and "probe_sample_id" not in f,
    "half-genuine-samples": lambda f, _: genuine_share(f) == 0.5 and "probe_sample_id" in f,
}


@pytest.mark.parametrize("name", shapes.SHAPES)
def test_each_shape_is_as_named_and_its_h_is_scipys(name, tmp_path):
    frame, h = written(name, tmp_path)
    assert CLAIMS[name](frame, tmp_path)
    assert h == pytest.approx(moments_and_h(frame)[1], rel=1e-10)


def test_h_holds_with_ties_and_across_blocks(monkeypatch, tmp_path):
    few_rungs = known_ranks.Ladder(2970, 0.0, 130), known_ranks.Ladder(30, 0.3, 8)
    monkeypatch.setattr(known_ranks, "ladders", lambda recipe: few_rungs)
    monkeypatch.setattr(known_ranks, "_BLOCK_ROWS", 170)
    monkeypatch.setattr(known_ranks, "_ROW_GROUP_ROWS", 700)
    frame, h = written("tiny-files", tmp_path)
    assert frame.score.nunique() == 130 + 8
    assert h == pytest.approx(moments_and_h(frame)[1], rel=1e-10)


@pytest.mark.parametrize("genuine", [False, True])
def test_the_closest_rungs_are_distinct_in_float32(genuine):
    """Rungs are never closer than when each of the most rungs has one place."""
    ladder = known_ranks.ladders(known_ranks.Recipe(10**9, 2))[genuine]
    ladder = ladder._replace(places=ladder.most_rungs)
    for start in np.linspace(0, ladder.places - 10_000, 200).astype(int):
        scores, _ = ladder.scores_and_ranks(np.arange(start, start + 10_000))
        assert (np.diff(scores) > 0).all()


@pytest.mark.parametrize("size", [1, 2, 5, 1024, 1025, 70_001])
def test_every_place_is_dealt_once(size):
    assert (np.sort(known_ranks.permuted(np.arange(size), size, seed=3)) == np.arange(size)).all()
