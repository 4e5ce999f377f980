"""Normalized and fused scores equal the reference's, and `improve` measures those very scores."""

import json
import re
from dataclasses import replace

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from click.testing import CliRunner

import menagerie_scale as ms
from benchmarks.reference import remedies as reference
from menagerie_scale.cli import menagerie
from menagerie_scale.engine.ids import hashes_of
from menagerie_scale.tools.improve import what_ifs
from menagerie_scale.tools.improve.audited import as_audited
from menagerie_scale.tools.improve.cohorts import SAMPLE_BINS
from menagerie_scale.tools.improve.comparisons import half_of
from tests.score_tables import PROBE, PROBE_SAMPLE, REFERENCE, REFERENCE_SAMPLE, trials

SUBJECTS, LAMBS = 70, 6
IDS = np.array([f"person-{number:02}" for number in range(SUBJECTS)])
KEY = [PROBE, PROBE_SAMPLE, REFERENCE]
HALVES = dict(zip(IDS, half_of(hashes_of(pa.array(IDS))).tolist(), strict=True))


def cross_match(seed, lambs=LAMBS, separation=4.5, probes=4):
    """Each probe meets every subject's one reference. The first subjects are lambs."""
    rng = np.random.default_rng(seed)
    probe, sample, subject = np.indices((SUBJECTS, probes, SUBJECTS)).reshape(3, -1)
    shifts = np.where(probe == subject, separation, 3.0 * (subject < lambs))
    columns = {PROBE: IDS[probe], PROBE_SAMPLE: np.char.add("take-", sample.astype(str))}
    return pd.DataFrame(
        {**columns, REFERENCE: IDS[subject], "score": shifts + rng.normal(size=len(probe))}
    )


UNNAMED = cross_match(0).drop(columns=PROBE_SAMPLE)


def scores_of(recipe, like, **options):
    frame = ms.read_scores(recipe, **options).compute()
    assert len(frame) == len(like)
    return like[KEY].merge(frame, on=KEY).score.to_numpy()


def by_name(entries):
    return {entry.name: entry for entry in entries}


@pytest.mark.parametrize("seed, method", [(0, "s-norm"), (1, "subject-thresholds")])
def test_normalized_scores_equal_the_reference(seed, method, shrink_plan):
    table = cross_match(seed).sample(frac=0.9, random_state=seed).reset_index(drop=True)
    table = table.assign(score=(1e6 - table.score).mask(table.index % 97 == 0))
    table = table.drop(table.index[table[REFERENCE] == IDS[-1]][12:]).reset_index(drop=True)
    shrink_plan(15_000, batch_rows=6000)
    expected = reference.normalized(table, method, HALVES)
    assert scores_of(ms.normalize(table, method), table) == pytest.approx(
        expected.to_numpy(), abs=1e-7, nan_ok=True
    )


@pytest.mark.parametrize("method", ["z-norm", "subject-thresholds"])
def test_a_genuine_probe_is_left_out_of_its_references_mean(method):
    rng, names = np.random.default_rng(0), [f"image-{at}" for at in range(2 * SUBJECTS)]
    one, other = np.nonzero(1 - np.eye(len(names)))
    effects, samples = rng.normal(size=len(names)), np.array(names)
    noise = rng.normal(size=len(one))
    table = pd.DataFrame(
        {
            PROBE: IDS[one // 2],
            PROBE_SAMPLE: samples[one],
            REFERENCE: IDS[other // 2],
            REFERENCE_SAMPLE: samples[other],
            "score": effects[one] + effects[other] + 5 * (one // 2 == other // 2) + noise,
        }
    )
    bins = dict(zip(names, hashes_of(pa.array(names)) % SAMPLE_BINS, strict=True))
    expected = reference.normalized(table, method, HALVES, bins)
    frame = ms.read_scores(ms.normalize(table, method)).compute()
    assert frame.score.tolist() == pytest.approx(expected.tolist())


def test_fusion_keeps_what_a_matcher_failed_or_lacks():
    first, second = cross_match(0), cross_match(1, lambs=0, separation=3)
    second["score"] *= -100
    first.loc[::50, "score"] = np.nan
    rows = np.arange(len(first))
    first_has, second_has = rows % 31 > 0, (rows % 7 > 0) | (rows % 31 == 0)
    table = first.assign(a=first.score.where(first_has), b=second.score.where(second_has))
    recipe = ms.fuse(first[first_has], second[second_has].sample(frac=1, random_state=0))
    expected = reference.fused(table, ["a", "b"], HALVES).to_numpy()
    assert scores_of(recipe, table) == pytest.approx(expected, abs=2e-3, nan_ok=True)


def test_dask_frames_with_repeated_pairs_fuse_as_pandas_frames_do():
    frames = UNNAMED, cross_match(1).drop(columns=PROBE_SAMPLE)
    lazy = dd.from_pandas(frames[0], npartitions=2), dd.from_pandas(frames[1], npartitions=3)
    expected, found = (ms.read_scores(ms.fuse(*each)).score.compute() for each in (frames, lazy))
    assert found.to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-5)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Lambs, a subject who is enrolled twice, a bad sample, and a second matcher."""
    folder = tmp_path_factory.mktemp("improving")
    table = cross_match(0)
    twice = table[PROBE].isin(IDS[[20, 30]]) & table[REFERENCE].isin(IDS[[20, 30]])
    table.loc[twice & (table[PROBE] != table[REFERENCE]), "score"] += 8
    bad = (table[PROBE] == IDS[40]) & (table[REFERENCE] == IDS[40])
    table.loc[bad & (table[PROBE_SAMPLE] == "take-2"), "score"] = -2
    table.to_parquet(folder / "face.parquet")
    cross_match(1, lambs=0).drop(range(1, 6)).to_parquet(folder / "finger.parquet")
    sites = np.where(np.arange(SUBJECTS) < 35, "north", "south")
    pd.DataFrame({"subject": IDS, "site": sites}).to_csv(folder / "sites.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def found(folder):
    return ms.improve(
        folder / "face.parquet",
        fuse=folder / "finger.parquet",
        threshold="fmr=1%",
        groups=folder / "sites.csv",
        by="site",
    )


def test_lambs_make_z_norm_help_and_a_good_matcher_helps_more(found):
    remedies = by_name(found.remedies)
    assert found.remedies[0].name == "fusion"
    assert found.fusion.missing == (0, 5)
    helping = {name for name, remedy in remedies.items() if remedy.verdict == "helps"}
    assert {"fusion", "z-norm", "subject-thresholds"} <= helping
    assert "t-norm" not in helping
    before, after = remedies["z-norm"].before, remedies["z-norm"].after
    assert (before.lambs.named, after.lambs.named) == (LAMBS, 0)
    assert before.lambs.false_match_share > 0.9 > 0.2 > after.lambs.false_match_share
    assert before.groups["site"].fmr.gap > 2 * after.groups["site"].fmr.gap
    offsets = found.offsets.to_pandas()
    assert offsets.subject_id.tolist() == IDS.tolist()
    assert offsets.z_mean.round().tolist() == [3] * LAMBS + [0] * (SUBJECTS - LAMBS)


def test_each_figure_is_that_of_an_audit_which_the_user_can_run(found, folder):
    face, remedies, what_if = folder / "face.parquet", by_name(found.remedies), found.what_if
    merge, re_enrol = by_name(what_if)["merge"], by_name(what_if)["re-enrol"]
    assert merge.pairs[0] == (IDS[20], IDS[30])
    assert re_enrol.samples[0] == (IDS[40], "take-2")
    left_out = pd.DataFrame(re_enrol.samples, columns=["subject", "sample"])
    for rates, source, options in [
        (merge.before, face, {}),
        (remedies["s-norm"].after, ms.normalize(face, "s"), {}),
        (remedies["fusion"].after, ms.fuse(face, folder / "finger.parquet"), {}),
        (merge.after, face, {"merge": merge.pairs}),
        (re_enrol.after, face, {"exclude": left_out}),
    ]:
        audited = ms.audit(source, threshold="fmr=1%", **options)
        assert (rates.eer, rates.fnmr) == (audited.eer.value, audited.system_threshold.fnmr)


def test_the_folder_reopens_and_holds_what_a_deployment_needs(found, tmp_path):
    found.save(tmp_path)
    assert ms.Improvements.load(tmp_path) == found
    assert pd.read_parquet(tmp_path / "offsets.parquet").equals(found.offsets.to_pandas())
    fusion = json.loads((tmp_path / "fusion.json").read_text())
    assert (fusion["format"], fusion["format_version"]) == ("menagerie-scale/audit-fusion", 1)
    weights = fusion["weights"]
    assert [each["comparisons"] for each in weights] == [4 * SUBJECTS**2 - 5, 5]
    assert weights[1]["weights"][1] is None
    for shown in (str(found), (tmp_path / "report.html").read_text()):
        assert "First try: Fusion" in shown


def test_the_command_hides_ids_and_replaces_its_folder(found, folder, tmp_path):
    found.save(out := tmp_path / "out", report=False)
    (tmp_path / "key").write_text("sixteen bytes or more")
    arguments = [folder / "face.parquet", "--threshold", 4, "--pseudonymize", tmp_path / "key"]
    ended = CliRunner().invoke(menagerie, ["improve", *map(str, arguments), "-o", str(out)])
    assert ended.exit_code == 0, ended.output
    names = sorted(file.name for file in out.iterdir())
    assert names == ["improvements.json", "offsets.parquet", "report.html"]
    for contents in [ended.output.encode(), *(file.read_bytes() for file in out.iterdir())]:
        assert not [word for word in (b"person-", b"take-", b"face.parq") if word in contents]
    assert pd.read_parquet(out / "offsets.parquet").subject_id.is_monotonic_increasing
    table = pd.read_parquet(folder / "face.parquet")
    is_genuine = table[PROBE] == table[REFERENCE]
    before = ms.Improvements.load(out).remedies[0].before
    assert before.fmr == (table.score[~is_genuine] >= 4).mean()


def test_with_nothing_wrong_no_remedy_helps_and_chance_explains_the_what_ifs(monkeypatch):
    """The scores are coarse, so any remedy could lower the FNMR by using up the target FMR."""
    table = cross_match(2, lambs=0, separation=2.5).drop(columns=PROBE_SAMPLE)
    found = ms.improve(table.assign(score=table.score.round()), threshold="fmr=5%")
    assert "helps" not in [remedy.verdict for remedy in found.remedies]
    assert [remedy.name for remedy in found.remedies if remedy.lacks] == ["t-norm", "s-norm"]
    assert "ids of the probe samples" in found.remedies[-1].lacks
    re_enrol, merge = found.what_if
    assert merge.lacks  # One lucky score makes no double enrolment, among eight or among two.
    sparse = cross_match(2, lambs=0, separation=2.5, probes=1)
    assert by_name(ms.improve(sparse, threshold="fmr=5%").what_if)["merge"].lacks
    monkeypatch.setattr(what_ifs, "standing_out_in", lambda figures, pairs: (pairs, []))
    once = ms.improve(sparse, threshold="fmr=5%")
    for what_if in (re_enrol, by_name(once.what_if)["merge"]):
        assert what_if.after.fnmr == pytest.approx(what_if.by_chance.fnmr, abs=0.005)


def test_an_audits_folder_stands_for_its_scores_and_options(tmp_path):
    UNNAMED.rename(columns={"score": "mine"}).assign(other=0).to_csv(
        file := tmp_path / "scores.csv", index=False
    )
    (table := tmp_path / "spk2gender").write_text(
        "".join(f"{id_} {'mf'[at % 2] if at else 'x'}\n" for at, id_ in enumerate(IDS))
    )
    options = {"score": "mine", "threshold": "fmr=5%", "groups": table}
    ms.audit(file, **options).save(folder := tmp_path / "audit", report=False)
    found = ms.improve(folder)
    assert found.target_fmr == 0.05 and list(found.remedies[0].before.groups) == ["column 2"]
    _, taken = as_audited([folder], {"threshold": 0, "groups": UNNAMED})
    assert taken["threshold"] == 0 and taken["groups"] is UNNAMED


def test_a_random_matcher_gains_nothing_by_scoring_the_failed_impostors():
    table = cross_match(0, lambs=0, separation=3)
    is_failed = (table[PROBE] != table[REFERENCE]) & (table.index % 5 > 0)
    first = table.assign(score=table.score.mask(is_failed))
    found = ms.improve(first, fuse=cross_match(1, lambs=0, separation=0), threshold="fmr=2%")
    fusion = by_name(found.remedies)["fusion"]
    assert fusion.verdict == "not shown"
    assert fusion.after.fmr * (len(table) - 4 * SUBJECTS) <= found.allowed_false_matches + 1e-6


def test_the_advice_works_on_fresh_whole_distances_far_from_zero():
    old, fresh = (cross_match(seed, probes=probes) for seed, probes in [(3, 4), (4, 20)])
    for table in (old, fresh):
        table["score"] = (1e7 - 2 * table.score).round().astype(int)
    found = ms.improve(old.drop(columns=PROBE_SAMPLE), threshold=9_999_992)
    best, what_if = by_name(found.remedies)["subject-thresholds"], by_name(found.what_if)
    advice = " ".join(str(replace(found, remedies=(best,))).split())
    assert best.after.fmr == pytest.approx(best.before.fmr, rel=0.02)
    threshold = float(re.search(r"accept scores of (\S+) or less", advice)[1])
    fresh = fresh.merge(found.offsets.to_pandas(), left_on=REFERENCE, right_on="subject_id")
    is_accepted = fresh.score - fresh.offset <= threshold
    fmr, accepted = is_accepted.groupby(fresh[PROBE] == fresh[REFERENCE]).mean()
    assert fmr < 1.2 * best.before.fmr
    assert 1 - accepted == pytest.approx(best.after.fnmr, abs=0.03)
    assert what_if["re-enrol"].after.fnmr <= best.before.fnmr
    assert what_if["merge"].pairs == ()


def test_symmetric_pairs_are_normalized_alike_however_they_are_stored():
    rng = np.random.default_rng(0)
    one, other = np.triu_indices(2 * SUBJECTS, 1)
    scores = rng.normal(size=len(one)) + 4 * (one // 2 == other // 2)
    columns = [PROBE, PROBE_SAMPLE, REFERENCE, REFERENCE_SAMPLE, "score"]
    stored = [IDS[one // 2], one, IDS[other // 2], other, scores]
    results = [
        ms.read_scores(ms.normalize(dict(zip(columns, each, strict=True)), "s", symmetric=True))
        for each in (stored, [*stored[2:4], *stored[:2], scores])
    ]
    assert results[0].score.compute().tolist() == pytest.approx(results[1].score.compute().tolist())


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: ms.audit(ms.normalize(trials(0, subjects=12))), "meet about 20 other subjects"),
        (lambda: ms.improve(trials(0), threshold=50), "it accepts 0 of the"),
        (lambda: ms.improve(cross_match(0).assign(score=lambda t: t.score.clip(0, 3))), "tie for"),
        (lambda: ms.normalize(trials(0), "zt"), "choose from z-norm"),
        (lambda: ms.audit(ms.normalize(trials(0)), trials(1)), "together with others"),
        (lambda: ms.audit(ms.fuse(trials(0), cross_match(0))), "has none of the comparisons"),
        (lambda: ms.audit(ms.fuse(UNNAMED, UNNAMED[::-1])), "ids of their samples"),
        (lambda: ms.audit(ms.normalize(trials(0, kind="failure marker"))), "-9999"),
    ],
)
def test_what_cannot_be_done_is_refused_with_its_reason(call, message):
    with pytest.raises(ms.InputError, match=message):
        call()


def test_numbers_have_the_hashes_of_their_texts():
    numbers = pa.array([0, 7, 10, 4096, 10**7 - 1])
    assert hashes_of(numbers).tolist() == hashes_of(numbers.cast(pa.string())).tolist()


def test_three_real_matchers_fuse_to_an_eer_near_one_percent(shared_data):
    files = [shared_data / "bssr1" / f"{name}.csv" for name in ("face-C", "face-G", "finger-left")]
    assert 0.005 < ms.audit(ms.fuse(*files), missing_score=-1).eer.value < 0.013


def test_the_real_double_enrolment_heads_the_what_ifs(shared_data):
    file = shared_data / "megaface" / "embeddings.csv"
    merge = ms.improve(file, format="embeddings", metric="euclidean").what_if[0]
    assert merge.pairs[0] == ("371", "78")
    assert merge.after.fnmr_by_fmr["0.0001"] < 0.42 < 0.85 < merge.by_chance.fnmr_by_fmr["0.0001"]
