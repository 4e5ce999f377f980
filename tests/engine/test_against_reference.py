"""The engine equals the reference for any row order, partitioning and memory limit."""

import numpy as np
import pandas as pd
import pytest

import menagerie_scale as ms
from menagerie_scale.findings import DOUBTS
from menagerie_scale.kernels import pairs, ranks
from tests.agreement import assert_agrees
from tests.score_tables import (
    PROBE,
    PROBE_SAMPLE,
    REFERENCE,
    REFERENCE_SAMPLE,
    SCORE_KINDS,
    reversed_rows,
    trials,
    write_parts,
)

ORDERS = {
    "shuffled": lambda frame: frame,
    "by score": lambda frame: frame.sort_values("score"),
    "by score, descending": lambda frame: frame.sort_values("score", ascending=False),
    "by subject": lambda frame: frame.sort_values([PROBE, REFERENCE]),
}
ID_TYPES = {
    "integer": lambda ids: ids,
    "sparse integer": lambda ids: (ids - 5) * 2**40,
    "text": lambda ids: "subject number " + ids.astype(str),
    "dictionary": lambda ids: ids.astype(str).astype("category").cat.add_categories("unused"),
}


@pytest.fixture
def check(tmp_path, shrink_plan, monkeypatch):
    """Audit a frame in an order, partitioning and plan drawn from the seed, and compare."""

    def check(frame, seed, **options):
        rng = np.random.default_rng(seed)
        frame = list(ORDERS.values())[seed % len(ORDERS)](frame)
        convert = list(ID_TYPES.values())[rng.integers(len(ID_TYPES))]
        frame = frame.assign(**{name: convert(frame[name]) for name in (PROBE, REFERENCE)})
        shrink_plan(
            rows=int(rng.choice([60, 250, 10_000])),
            batch_rows=int(rng.choice([31, 200, 10_000])),
            dictionary_memory=int(rng.choice([1, 1 << 20])),
        )
        monkeypatch.setattr(ranks, "LEAST_COUNTED_ROWS", 1 if seed % 3 else 1 << 16)
        folder = write_parts(frame, tmp_path / "scores", rng.integers(1, 7))
        result = ms.audit(folder, workers=int(rng.integers(1, 4)), **options, accept=DOUBTS)
        assert_agrees(result, frame, **options)
        return result

    return check


@pytest.mark.parametrize("order", range(len(ORDERS)))
@pytest.mark.parametrize("kind", SCORE_KINDS)
@pytest.mark.sampled
def test_every_kind_of_score(check, kind, order):
    seed = len(ORDERS) * list(SCORE_KINDS).index(kind) + order
    frame = trials(seed, kind=kind, failures=0.03 * (seed % 3 == 0))
    check(frame, seed, polarity=["similarity", "distance"][(order + seed // 4) % 2])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("statistic", ["errors", "extreme", "rank"])
@pytest.mark.sampled
def test_statistics_and_identification(check, statistic, seed):
    kind = ["float32", "heavy ties", "float64", "signed zeros"][seed]
    frame = trials(seed, kind=kind, samples=[12, 4, 0, 0][seed], failures=0.1)
    is_distance = seed in (1, 2)
    check(
        frame.assign(score=-frame.score) if is_distance else frame,
        seed + len(statistic),
        statistic=statistic,
        identification=True,
        top=1 + seed,
        threshold=[None, -1.0, -0.7, 0.0][seed],
    )


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.sampled
def test_symmetric_scores(check, seed):
    frame = trials(seed, samples=8 * (seed % 2), failures=0.02)
    check(frame, seed, symmetric=True, identification=True, statistic="rank")


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.sampled
def test_pairs_stored_both_ways_and_self_comparisons(check, seed):
    frame = trials(seed, kind=["float32", "integers"][seed % 2], samples=12, failures=0.02)
    frame = pd.concat([frame, reversed_rows(frame.sample(frac=0.5, random_state=seed))])
    result = check(frame.assign(score=frame.score * (-1) ** (seed // 4)), seed)
    assert result.counts.self_comparisons > 0


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.sampled
def test_pairs_stored_both_ways_without_sample_ids(check, seed):
    frame = trials(seed, rows=700, kind=["float64", "heavy ties", "mostly one value"][seed % 3])
    again = reversed_rows(frame).assign(score=frame.score + 1e-5 * (seed % 3 == 0))
    frame = pd.concat([frame, again]).sample(frac=1, random_state=seed)
    check(frame, seed, polarity=["similarity", "distance"][seed % 2])


@pytest.mark.parametrize("seed", range(2))
def test_one_pair_of_samples_in_very_many_rows(check, seed):
    frame = trials(seed, samples=12)
    frame.loc[:600, [PROBE, REFERENCE, PROBE_SAMPLE, REFERENCE_SAMPLE]] = 7, 7, 701, 702
    check(frame, 11 + seed, sample_ids="shared", identification=True)


@pytest.mark.parametrize("seed", range(2))
def test_one_subject_in_half_of_the_rows(check, seed):
    frame = trials(seed)
    frame.loc[::2, PROBE] = 7
    check(frame, 11 + seed, statistic="extreme")


def test_probes_and_references_numbered_separately(check):
    frame = trials(1)
    numbers = np.random.default_rng(1).integers(1, 4, (2, len(frame)))
    result = check(frame.assign(**{PROBE_SAMPLE: numbers[0], REFERENCE_SAMPLE: numbers[1]}), 1)
    assert result.counts.self_comparisons == 0


def test_a_filler_sample_column_counts_as_absent(check):
    result = check(trials(2).assign(**{PROBE_SAMPLE: "x", REFERENCE_SAMPLE: "x"}), 2)
    assert result.counts.self_comparisons == 0


def test_codes_that_widen_during_the_scan(check, monkeypatch):
    monkeypatch.setattr(pairs, "MOST_NARROW_SUBJECTS", 30)
    check(trials(3, kind="float32", samples=6, failures=0.02), 3, identification=True)


@pytest.mark.parametrize("numbering", ["whole", "with gaps", "text"])
def test_more_subjects_than_the_pilot_sees(numbering, tmp_path, tasks):
    """Too many for the whole reference in a quick test, so only the ranks are checked."""
    frame = trials(3, rows=200_000, subjects=100_000, kind="float32")
    frame.loc[:99_999, PROBE] = np.arange(100_000)
    convert = {"whole": int, "with gaps": lambda id: id + id // 9, "text": str}[numbering]
    frame[[PROBE, REFERENCE]] = frame[[PROBE, REFERENCE]].map(convert)
    subjects = ms.audit(write_parts(frame, tmp_path / "scores", 2)).subjects.to_pandas()

    assert ("recode" in tasks.started) == (numbering != "whole")
    assert subjects.subject_id.tolist() == sorted(frame[PROBE].astype(str).unique())
    impostor = frame[frame[PROBE] != frame[REFERENCE]]
    percentile = 100 * (impostor.score.rank() - 0.5) / len(impostor)
    for role, column in (("as_probe", PROBE), ("as_reference", REFERENCE)):
        wanted = percentile.groupby(impostor[column].astype(str)).mean()
        found = subjects.set_index("subject_id")[f"{role}_mean_percentile"].dropna()
        assert found.index.tolist() == wanted.index.tolist()
        np.testing.assert_allclose(found, wanted, rtol=1e-9)


@pytest.mark.parametrize("memory_limit", ["450MiB", "2GiB", "64GiB"])
def test_real_memory_limits(memory_limit):
    frame = trials(4, rows=100_000, subjects=300, kind="float32")
    assert_agrees(ms.audit(frame, memory_limit=memory_limit), frame)
