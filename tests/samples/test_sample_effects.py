"""Sample effects through the engine: equal to the reference, and right on known systems."""

import tracemalloc
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from distributed import Client

import menagerie_scale as ms
from benchmarks.calibration import sample_sums, sums
from benchmarks.local_cluster import local_cluster
from benchmarks.reference import sample_effects as twin
from benchmarks.reference.comparisons import classify
from menagerie_scale.analyses.sample_effects.analysis import persistence_test
from menagerie_scale.findings import DOUBTS
from menagerie_scale.io.embeddings.layout import embeddings
from tests.score_tables import (
    PROBE,
    PROBE_SAMPLE,
    REFERENCE,
    REFERENCE_SAMPLE,
    reversed_rows,
    trials,
    write_parts,
)

ANIMALS = ("goats", "lambs", "wolves")


def nearly(fields, rel):
    return {
        name: pytest.approx(value, rel=rel, abs=1e-9) if isinstance(value, float) else value
        for name, value in fields.items()
    }


def assert_agrees(result, frame, symmetric=False, sample_ids="auto", **_):
    data = classify(frame, result.figures.polarity, sample_ids)
    threshold = data.sign * result.figures.system_threshold.threshold
    wanted, columns = twin.audit_samples(data, symmetric, threshold, 0.05, listed=10**6)
    assert result.subjects.select(list(columns)).to_pydict() == columns
    for animal, found in asdict(result.figures.sample_effects).items():
        listed, ranking = found.pop("worst_samples"), wanted[animal].pop("worst_samples")
        del found["reason"]
        assert found == nearly(wanted[animal], 1e-7), animal

        # Which of one subject's equally bad samples end the list is not specified.
        def identity(sample):
            return sample["subject_id"], sample["sample_id"], sample["side"]

        def place(sample):
            return {name: sample[name] for name in ("subject_id", "mean_percentile")}

        by_identity = {identity(sample): sample for sample in ranking}
        assert len(set(map(identity, listed))) == len(listed) == min(100, len(ranking))
        for sample, due in zip(listed, ranking, strict=False):
            assert sample == nearly(by_identity[identity(sample)], 1e-9)
            assert place(sample) == nearly(place(due), 0)


@pytest.fixture
def check(tmp_path, shrink_plan):
    def check(frame, rows=300, **options):
        shrink_plan(rows=rows)
        folder = write_parts(frame, tmp_path / "scores", 3)
        result = ms.audit(folder, sample_effects=True, workers=2, **options, accept=DOUBTS)
        assert_agrees(result, frame, **options)
        return result.figures.sample_effects

    return check


def system(seed, subject_sd, subjects=60, samples=5):
    """Every sample against every other, once. Poor samples score low, and resemble strangers."""
    rng = np.random.default_rng(seed)
    pairs = rng.permuted(np.stack(np.triu_indices(subjects * samples, 1)), axis=0)
    owners = pairs // samples
    effects = rng.normal(size=subjects * samples)[pairs].sum(axis=0)
    effects += subject_sd * rng.normal(size=subjects)[owners].sum(axis=0)
    scores = np.where(owners[0] == owners[1], 12 - effects, effects) + rng.normal(size=len(effects))
    columns = dict(zip((PROBE, REFERENCE), owners, strict=True))
    columns |= {PROBE_SAMPLE: pairs[0] % samples, REFERENCE_SAMPLE: pairs[1] % samples}
    return pd.DataFrame(columns | {"score": scores})


@pytest.mark.parametrize(
    ("kind", "polarity", "sample_ids", "samples", "rows"),
    [
        ("float64", "similarity", "auto", 6, 300),
        ("float32", "distance", "separate", 3, 10_000),
        ("heavy ties", "distance", "shared", 12, 300),
        ("mostly one value", "similarity", "shared", 5, 10_000),
        ("all equal", "similarity", "separate", 4, 300),
    ],
)
def test_equals_the_reference(check, kind, polarity, sample_ids, samples, rows):
    frame = trials(samples, rows=1000, subjects=25, kind=kind, samples=samples, failures=0.05)
    check(frame, rows, polarity=polarity, sample_ids=sample_ids)


@pytest.mark.parametrize("sample_ids", ["shared", "separate"])
def test_pooled_roles(check, sample_ids):
    frame = system(1, 2, subjects=16, samples=4)
    effects = check(frame, 1000, symmetric=True, sample_ids=sample_ids)
    assert effects.lambs == effects.wolves


def test_a_sample_and_a_pair_too_large_for_a_task(check):
    frame = trials(2, rows=900, subjects=20, samples=5, failures=0.02)
    frame.loc[:250, [PROBE, PROBE_SAMPLE]] = 3, 301
    frame.loc[250:400, [PROBE, REFERENCE, PROBE_SAMPLE, REFERENCE_SAMPLE]] = 4, 5, 400, 500
    frame.loc[400:550, [PROBE, REFERENCE, PROBE_SAMPLE, REFERENCE_SAMPLE]] = 6, 6, 600, 601
    check(frame, 120, sample_ids="shared", polarity="similarity", threshold=1.5)


def test_text_ids_and_a_new_sample_in_every_row(check):
    frame = trials(3, rows=800, subjects=20)
    numbers = frame.index.astype(str)
    frame[PROBE_SAMPLE], frame[REFERENCE_SAMPLE] = "prøbe " + numbers, "0" + numbers
    effects = check(frame.astype({PROBE_SAMPLE: "category"}))
    assert effects.wolves.worst_samples[0].sample_id.startswith("prøbe ")


@pytest.mark.parametrize(
    ("dropped", "testable"),
    [
        ([REFERENCE_SAMPLE], ["wolves"]),
        ([PROBE_SAMPLE], ["lambs"]),
        ([PROBE_SAMPLE, REFERENCE_SAMPLE], []),
    ],
)
def test_missing_sample_ids_leave_what_they_can(check, dropped, testable):
    effects = check(trials(4, rows=800, subjects=20, samples=6).drop(columns=dropped), 10_000)
    for animal in ANIMALS:
        test = getattr(effects, animal)
        assert (test.verdict != "untestable") == (animal in testable)
        assert animal in testable or "sample ids" in test.reason
    assert bool(effects.goats.worst_samples) == bool(testable)


def test_three_samples_cannot_test_goats(check):
    goats = check(system(5, 2, subjects=12, samples=3), 10_000).goats
    assert (goats.verdict, goats.subjects, goats.named) == ("untestable", 0, 0)
    assert "four samples" in goats.reason


def test_ids_that_hide_pairs_stored_both_ways_cannot_test_goats(check):
    frame = system(6, 0, subjects=12, samples=4)
    frame = pd.concat([frame, reversed_rows(frame)])
    assert check(frame, 10_000, sample_ids="separate").goats.verdict == "untestable"


@pytest.mark.parametrize(("subject_sd", "verdict"), [(0, "not shown"), (1.5, "subject")])
def test_only_effects_of_subjects_give_subject(subject_sd, verdict):
    result = ms.audit(system(7, subject_sd, samples=8), sample_effects=True)
    for animal in ANIMALS:
        assert getattr(result.figures.existence, animal).verdict == "present"
        assert getattr(result.figures.sample_effects, animal).verdict == verdict


def test_a_ruined_reference_heads_the_list_and_earns_no_strict_name():
    rng = np.random.default_rng(8)
    subject, probe, reference = np.indices((40, 12, 12)).reshape(3, -1)
    kept = (subject != 7) | (reference == 0) | ((probe == 0) & (reference == 1))
    frame = pd.DataFrame({PROBE: subject, REFERENCE: subject, "score": rng.normal(8, 1, len(kept))})
    frame[PROBE_SAMPLE], frame[REFERENCE_SAMPLE] = probe, reference
    frame.loc[(subject == 7) & (reference == 0), "score"] -= 12
    frame.loc[subject == 9, "score"] -= 3
    impostors = frame.assign(**{PROBE: (subject + 1) % 40}, score=rng.normal(size=len(kept)))
    frame = pd.concat([frame[kept], impostors])
    result = ms.audit(frame, sample_effects=True, sample_ids="separate", threshold=1)

    first = result.figures.sample_effects.goats.worst_samples[0]
    assert (first.subject_id, first.sample_id, first.side) == ("7", "0", "reference")
    assert (first.errors, first.scores) == (12, 12)
    subjects = result.subjects.to_pandas().set_index("subject_id")
    assert list(subjects.index[subjects.goat]) == ["7", "9"]
    assert list(subjects.index[subjects.persistent_goat]) == ["9"]


def test_the_columns_come_only_with_the_option():
    result = ms.audit(trials(0, samples=6))
    assert result.figures.sample_effects is None
    assert "persistent_goat" not in result.subjects.column_names


def test_embeddings_agree_with_their_score_table():
    rng = np.random.default_rng(9)
    owners = np.repeat(np.arange(14), 5)
    vectors = 3 * rng.normal(size=(14, 6))[owners] + rng.normal(size=(70, 6))
    names = [f"take {row}" for row in range(70)]
    source = embeddings(vectors, owners, samples=names, metric="euclidean")
    result = ms.audit(source, sample_effects=True)
    a, b = np.triu_indices(70, 1)
    frame = pd.DataFrame({PROBE: owners[a], REFERENCE: owners[b]})
    frame[PROBE_SAMPLE], frame[REFERENCE_SAMPLE] = np.take(names, a), np.take(names, b)
    frame["score"] = np.linalg.norm(vectors[a] - vectors[b], axis=1)
    # The distance at the threshold differs in its last bits, so stand between two scores.
    threshold = result.figures.system_threshold.threshold + 1e-9
    assert_agrees(ms.audit(source, sample_effects=True, threshold=threshold), frame, True)
    assert result.figures.sample_effects.goats.subjects == 14


def test_the_same_on_a_cluster(tmp_path, shrink_plan):
    frame = trials(10, rows=1500, subjects=25, samples=6, failures=0.02)
    shrink_plan(rows=1000)
    with local_cluster(2) as cluster, Client(cluster.address, set_as_default=False) as client:
        folder = write_parts(frame, tmp_path / "scores", 3)
        assert_agrees(ms.audit(folder, sample_effects=True, client=client), frame)


def test_memory_does_not_follow_the_number_of_samples(tmp_path, shrink_plan, tasks):
    shrink_plan(rows=100_000, batch_rows=5000)
    peaks = []
    for rows in (1000, 150_000, 600_000):
        frame = trials(11, rows=rows, subjects=8)
        frame[PROBE_SAMPLE], frame[REFERENCE_SAMPLE] = frame.index, -1 - frame.index
        ms.audit(write_parts(frame, tmp_path / str(rows), 2), sample_effects=True, workers=1)
        if tracemalloc.is_tracing():
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
        # The first audit only compiles the kernels.
        tasks.started.clear()
        tasks.before["grouping_by_sample"] = tracemalloc.start
    # One word a sample would add 7 MB.
    assert peaks[1] < peaks[0] + 3e6


def test_the_calibration_measures_what_the_engine_does():
    frame = trials(12, samples=6)
    effects = ms.audit(frame, sample_effects=True).figures.sample_effects
    frame = frame[frame[PROBE_SAMPLE] != frame[REFERENCE_SAMPLE]]
    for animal, rows in frame.groupby(np.where(frame[PROBE] == frame[REFERENCE], "goats", "lambs")):
        subjects = rows[[PROBE, REFERENCE]].to_numpy().T
        samples, r = rows[[PROBE_SAMPLE, REFERENCE_SAMPLE]].to_numpy().T, sums.ranks(rows.score)[0]
        if animal == "goats":
            disjoint = sample_sums.genuine_pairs(subjects[0], samples, r, 40)
        else:
            disjoint = sample_sums.impostor_pairs(subjects, samples, r, 40)
        log10_p = persistence_test(disjoint, animal, 0.05).log10_p
        assert log10_p == pytest.approx(getattr(effects, animal).log10_p)
