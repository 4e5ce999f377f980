"""The parts of the audit that users can call: `kruskal`, `subject_stats` and `to_pandas`."""

from collections import Counter

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from scipy import stats

import menagerie_scale as ms
from benchmarks.local_cluster import local_cluster
from tests.agreement import assert_agrees
from tests.score_tables import SCORE_KINDS, trials


def devices(seed, kind="heavy ties", rows=3000):
    rng = np.random.default_rng(seed)
    device = rng.integers(0, 7, rows)
    quality = SCORE_KINDS[kind](rng.normal(size=rows) + 0.03 * device, rng)
    return pd.DataFrame({"device": np.char.add("camera ", device.astype(str)), "quality": quality})


def assert_equals_scipy(test, frame):
    kept = frame.dropna()
    # SciPy would compute in float32 if it were given that.
    wanted = stats.kruskal(*(rows.quality.astype(float) for _, rows in kept.groupby("device")))
    assert test.h == pytest.approx(wanted.statistic, rel=1e-9)
    assert 10**test.log10_p == pytest.approx(wanted.pvalue, rel=1e-8)
    assert (test.df, test.n) == (kept.device.nunique() - 1, len(kept))
    assert test.missing == len(frame) - len(kept)
    ranks = kept.quality.rank().groupby(kept.device)
    assert test.groups["count"].to_dict() == ranks.size().to_dict()
    assert test.groups.mean_rank.to_dict() == pytest.approx(ranks.mean().to_dict(), rel=1e-12)


@pytest.mark.parametrize("seed, kind", list(enumerate(sorted(set(SCORE_KINDS) - {"all equal"}))))
def test_kruskal_equals_scipy(seed, kind, shrink_plan):
    shrink_plan(rows=[150, 10_000][seed % 2])
    frame = devices(seed, kind)
    lazy = dd.from_pandas(frame, npartitions=1 + seed % 5)
    assert_equals_scipy(ms.kruskal(lazy, value="quality", by="device"), frame)


def test_kruskal_leaves_out_gaps_and_ranks_infinities():
    frame = devices(0, "float64")
    frame.loc[::7, "quality"] = np.nan
    frame.loc[::11, "device"] = None
    frame.loc[::13, "quality"] = np.inf
    frame.loc[frame.device == "camera 3", "quality"] = np.nan
    assert_equals_scipy(ms.kruskal(frame, value="quality", by="device"), frame)


def test_kruskal_knows_a_key_however_a_file_writes_it(tmp_path):
    (tmp_path / "a.csv").write_text("v,k\n1,1\n2,10\n3,1\n4,10\n")
    (tmp_path / "b.csv").write_text("v,k\n5,1.0\n6,10.0\n7,\n8,1.0\n")
    test = ms.kruskal(tmp_path / "?.csv", value="v", by="k")
    assert (test.h, test.df, test.missing) == (pytest.approx(0), 1, 1)
    assert test.groups["count"].to_dict() == {"1": 4, "10": 3}

    days = pd.DataFrame({"v": range(4), "k": pd.to_datetime(["2020-01-10", "2020-01-20"] * 2)})
    for unit in ("ns", "us"):
        days.astype({"k": f"datetime64[{unit}]"}).to_parquet(tmp_path / f"{unit}.parquet")
    assert ms.kruskal(tmp_path / "*.parquet", value="v", by="k").groups["count"].tolist() == [4, 4]


@pytest.mark.parametrize(
    "keys",
    [
        [10, 2, 1],
        [0.5, 10.0, 2.25],
        [True, False, True],
        pd.to_timedelta([10, 2, 1], "D"),
        pd.to_datetime(["2020-01-10 00:00:00.5", "2020-01-02 00:00:10.0", "2020-01-01 00:00:00.0"]),
        pd.Categorical([10, 2, 1]),
    ],
)
def test_kruskal_gives_groups_that_join_with_pandas_own(keys):
    frame = pd.DataFrame({0: [3, 1, 2], 1: keys})
    sizes = frame.groupby(1, observed=True).size()
    groups = ms.kruskal(frame, value=0, by=1).groups
    assert list(groups["count"].items()) == list(sizes.items())


def test_kruskal_refuses_options_that_it_would_ignore():
    with pytest.raises(ms.InputError, match="no option 'score'"):
        ms.kruskal({"v": [1, 2], "score": [2, 1], "k": [1, 2]}, score="v", by="k")


def test_kruskal_has_no_statistic_for_one_group_or_one_value():
    for frame in (devices(0).assign(device="only"), devices(0, "all equal")):
        test = ms.kruskal(frame, value="quality", by="device")
        assert (test.h, test.log10_p, test.rank_icc, test.n) == (None, None, None, len(frame))
    with pytest.raises(ms.InputError, match="no row has both a value and a group"):
        ms.kruskal(devices(0).assign(quality=np.nan), value="quality", by="device")


def test_kruskal_of_genuine_scores_is_the_papers_test_for_goats():
    frame = trials(0)
    scores = ms.read_scores(frame)
    genuine = scores[scores.probe_subject_id == scores.reference_subject_id]
    test, goats = ms.kruskal(genuine, by="probe_subject_id"), ms.audit(frame).existence.goats
    assert (test.h, test.df, test.log10_p, test.rank_icc) == pytest.approx(
        (goats.paper.h, goats.paper.df, goats.paper.log10_p, goats.rank_icc)
    )


def assert_same_statistics(found, result):
    wanted = result.to_pandas()
    at_thresholds = wanted.filter(regex="_(errors(_at_.*)?|statistic)$")
    needs_a_test = ["animal", "goat", "lamb", "wolf", *at_thresholds]
    pd.testing.assert_frame_equal(
        found.compute(), wanted.drop(columns=needs_a_test), check_dtype=False, rtol=1e-9
    )


@pytest.mark.parametrize(("sign", "symmetric"), [(1, False), (-1, False), (-1, True)])
def test_subject_stats_are_the_audits_columns(sign, symmetric):
    frame = trials(1, samples=6, failures=0.03)
    frame["score"] *= sign
    found = ms.subject_stats(frame, symmetric=symmetric)
    assert isinstance(found, dd.DataFrame)
    result = ms.audit(frame, symmetric=symmetric)
    assert_agrees(result, frame, symmetric=symmetric)
    assert_same_statistics(found, result)


def test_the_parts_on_a_cluster(shrink_plan):
    shrink_plan(rows=1000)
    frame, scores = devices(2), trials(2)
    with local_cluster(2) as cluster, Client(cluster.address, set_as_default=False) as client:
        lazy = dd.from_pandas(frame, npartitions=5)
        test = ms.kruskal(lazy, value="quality", by="device", client=client)
        found = ms.subject_stats(dd.from_pandas(scores, npartitions=3), client=client)
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 20
    assert_equals_scipy(test, frame)
    assert_same_statistics(found, ms.audit(scores))


@pytest.mark.parametrize("partitions", [8, 40])
def test_an_audit_computes_each_partition_once_and_three_again(partitions, tmp_path):
    frame = trials(3)

    def compute(number):
        with (tmp_path / "computed").open("a") as log:
            log.write(f"{number}\n")
        return frame.iloc[number::partitions]

    result = ms.audit(dd.from_map(compute, range(partitions), meta=frame[:0]))
    times = Counter((tmp_path / "computed").read_text().split())
    assert sorted(times.values()) == [1] * (partitions - 3) + [2] * 3
    assert_agrees(result, frame)
