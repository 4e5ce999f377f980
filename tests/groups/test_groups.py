"""The figures of groups, against the reference and against cases with known answers."""

import json

import numpy as np
import pandas as pd
import pytest

import menagerie_scale as ms
from menagerie_scale.findings import DOUBTS
from tests.agreement import assert_agrees
from tests.score_tables import PROBE, REFERENCE, trials, write_parts

BY = ["sex", "age", "site"]


def people(seed, subjects):
    """Some are not listed, some have empty cells, and some have no scores."""
    rng, listed = np.random.default_rng(seed), subjects + 5
    return pd.DataFrame(
        {
            "subject": np.arange(3, listed + 3),
            "sex": rng.choice(["f", "m", ""], listed, p=[0.6, 0.35, 0.05]),
            "age": np.where(rng.random(listed) < 0.1, np.nan, rng.integers(18, 60, listed)),
            "site": np.append(12, rng.choice([1, 2, 10], listed - 1)),
        }
    ).sample(frac=1, random_state=seed)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("float32", {}),
        ("float64", {"polarity": "distance", "threshold": -1.0, "alpha": 0.5}),
        ("heavy ties", {"statistic": "errors", "threshold": 1.0}),
        ("signed zeros", {"polarity": "distance", "threshold": 0.0}),
        ("mostly one value", {"polarity": "similarity", "threshold": 0.25}),
        ("integers", {"symmetric": True, "statistic": "extreme"}),
        ("float64", {"threshold": 99.0}),
    ],
)
@pytest.mark.sampled
def test_groups_equal_the_reference(tmp_path, shrink_plan, kind, options):
    seed = len(kind) + len(options)
    frame = trials(seed, rows=3000, subjects=90, kind=kind, failures=0.03)
    if options.get("symmetric"):
        frame = frame[frame[PROBE] <= frame[REFERENCE]]
    if options.get("polarity") == "distance":
        frame = frame.assign(score=-frame.score)
    options = options | {"groups": people(seed, 90), "by": BY}
    shrink_plan(rows=400)
    result = ms.audit(
        write_parts(frame, tmp_path / "scores", 3), workers=2, **options, accept=DOUBTS
    )
    assert_agrees(result, frame, **options)
    assert list(result.groups["site"].rates) == ["1", "2", "10", "12", "(missing)"]


def test_groups_of_more_subjects_than_fit_in_sixteen_bits():
    frame = trials(3, rows=50_000, subjects=150_000, kind="float32")
    thirds = {"subject": np.arange(150_000), "third": np.arange(150_000) % 3}
    result = ms.audit(frame, groups=thirds, by="third", threshold=1)
    assert result.counts.subjects > 1 << 16
    rows, found = frame[frame[PROBE] != frame[REFERENCE]], result.groups["third"]
    fmr = (rows.score >= 1).groupby([rows[PROBE] % 3, rows[REFERENCE] % 3]).mean().unstack()
    np.testing.assert_allclose(found.matrix.fmr, fmr)
    np.testing.assert_allclose([group.fmr for group in found.rates.values()], np.diag(fmr))


def test_groups_and_suspects_on_a_cluster(tmp_path, shrink_plan):
    from distributed import Client, LocalCluster

    frame, options = trials(5, samples=9), {"groups": people(5, 40), "by": BY}
    shrink_plan(rows=400)
    place = {"host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, memory_limit="1GiB", **place) as cluster,
        Client(cluster) as client,
    ):
        folder = write_parts(frame, tmp_path / "scores", 3)
        result = ms.audit(folder, client=client, scratch=tmp_path, **options)
    assert_agrees(result, frame, **options)


def test_rates_and_summaries_worked_by_hand():
    def rows(probe, reference, accepted, rejected):
        return [(probe, reference, 1.0)] * accepted + [(probe, reference, 0.0)] * rejected

    frame = pd.DataFrame(
        [
            *rows("a1", "a1", 9, 1),
            *rows("b1", "b1", 6, 4),
            *rows("a1", "a2", 1, 19),
            *rows("b2", "b1", 3, 17),
            *rows("a1", "b1", 1, 3),
        ],
        columns=[PROBE, REFERENCE, "score"],
    )
    groups = {"subject": ["a1", "a2", "b1", "b2"], "team": list("aabb")}
    found = ms.audit(frame, groups=groups, by="team", threshold=0.5, accept=DOUBTS).groups["team"]
    assert [(g.fmr, g.fnmr) for g in found.rates.values()] == [(0.05, 0.1), (0.15, 0.4)]
    assert found.matrix.fmr == ((0.05, 0.25), (None, 0.15))
    fmr, fnmr = found.fairness.fmr, found.fairness.fnmr
    assert (fnmr.highest, fnmr.max_over_min) == ("b", 4)
    assert fnmr.max_over_geometric_mean == pytest.approx(2)
    assert (fmr.gini, fnmr.gini) == pytest.approx((0.5, 0.6))
    assert (found.fairness.garbe, found.fairness.fdr) == pytest.approx((0.55, 0.8))
    assert found.rates["a"].thin
    assert found.fairness_without_thin.fmr.reason == "Fewer than two groups have this rate."


@pytest.mark.parametrize("seed", range(3))
def test_the_phantoms_wear_glasses(tmp_path, seed):
    """The case of Yager and Dunstone, section 4. A tenth of those with glasses are not phantoms."""
    scores = tmp_path / "scores"
    design = {"subjects": 600, "rows": 100_000, "genuine_share": 0.1, "subject_effect": 0.3}
    ms.simulate(scores, phantoms=60, seed=seed, **design)
    truth, rng = pd.read_parquet(scores / "_truth.parquet"), np.random.default_rng(seed)
    groups = truth[["subject_id"]].assign(
        glasses=np.where((truth.planted == "phantom") | (rng.random(600) < 0.012), "yes", "no"),
        hand=rng.choice(["left", "right"], 600),
    )
    found = ms.audit(scores, groups=groups, by=["glasses", "hand"]).groups
    assert found["glasses"].animals["yes"]["phantoms"].verdict == "over"
    assert found["glasses"].animals["no"]["phantoms"].verdict == "under"
    with_glasses, without = (found["glasses"].rates[name] for name in ("yes", "no"))
    assert with_glasses.fnmr_interval[0] > without.fnmr_interval[1]
    unrelated = {
        test.verdict for tests in found["hand"].animals.values() for test in tests.values()
    }
    assert unrelated - {"untestable"} == {"not found"}


@pytest.mark.slow
def test_voxceleb_by_gender_and_nationality(shared_data):
    scores, speakers = (shared_data / "voxceleb1-h" / f for f in ("scores.csv.gz", "speakers.csv"))
    columns = {"probe": "com_file", "reference": "ref_file"}
    by = ["Gender", "Nationality"]
    result = ms.audit(
        scores, **columns, score="sc", subject_pattern="^[^/]+", groups=speakers, by=by
    )
    rows = pd.read_csv(scores)
    frame = pd.DataFrame({"score": rows.sc})
    for role, column in columns.items():
        frame[f"{role}_subject_id"], frame[f"{role}_sample_id"] = rows[column].str[:7], rows[column]
    assert_agrees(result, frame, groups=pd.read_csv(speakers, sep="\t"), by=by)
    assert sum(group.subjects for group in result.groups["Gender"].rates.values()) == 1190


def test_groups_survive_saving_and_pseudonyms(tmp_path):
    frame, groups = trials(6, rows=8000, subjects=400, samples=9), people(6, 400)
    # No group is small enough for pseudonyms to pool it.
    groups = groups[groups.subject > 20]
    result = ms.audit(frame, groups=groups, by=BY)
    result.save(tmp_path / "audit", report=False)
    options = json.loads((tmp_path / "audit" / "audit.json").read_text())["provenance"]["options"]
    assert options == {"groups": "the DataFrame of groups", "by": BY}
    loaded = ms.load(tmp_path / "audit")
    assert (loaded.groups, loaded.suspects) == (result.groups, result.suspects)
    assert loaded.subjects["group_age"].to_pylist() == result.subjects["group_age"].to_pylist()

    (tmp_path / "key").write_text("a secret that is long enough for this purpose")
    hidden = ms.audit(frame, groups=groups, by=BY, pseudonymize=tmp_path / "key")
    assert hidden.groups == result.groups
    pseudonyms = set(hidden.subjects["subject_id"].to_pylist())
    for pair in hidden.suspects.impostor_pairs:
        assert {pair.subject_id, pair.other_subject_id} <= pseudonyms
    samples = set(frame.probe_sample_id.astype(str))
    assert not samples & {row.probe_sample_id for row in hidden.suspects.genuine_comparisons}
