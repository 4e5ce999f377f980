"""The errors themselves, and whom the watched subjects are confused with."""

import gc
import json
import os
import shutil

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import menagerie_scale as ms
from menagerie_scale.analyses.suspects import confusions
from menagerie_scale.analyses.suspects.view import SuspectsView
from menagerie_scale.cli import menagerie
from menagerie_scale.engine.cross_match import counting, sums
from menagerie_scale.findings import DOUBTS
from menagerie_scale.io.inputs import stamps
from menagerie_scale.results.errors import collecting, finding
from menagerie_scale.results.keys import namer
from tests.score_tables import PROBE, PROBE_SAMPLE, REFERENCE, REFERENCE_SAMPLE, trials
from tests.sources.helpers import refused

IDS = [PROBE, REFERENCE, PROBE_SAMPLE, REFERENCE_SAMPLE]
KEY = b"sixteen bytes or more"


def scores(seed=0):
    frame = trials(seed, rows=1500, subjects=25, samples=6, failures=0.02)
    names = {name: frame[name].map("person-{}".format) for name in IDS[:2]}
    names |= {name: frame[name].map("capture-{}".format) for name in IDS[2:]}
    return frame.assign(**names, score=frame.score.round(2))


def run(*arguments):
    return CliRunner().invoke(menagerie, list(map(str, arguments)), catch_exceptions=False).stdout


def expected(frame, result, shared):
    sign = 1 if result.polarity == "similarity" else -1
    frame = frame[np.isfinite(frame.score)].astype(dict.fromkeys(IDS, str))
    is_genuine = frame[PROBE] == frame[REFERENCE]
    is_accepted = sign * frame.score.astype(float) >= sign * result.system_threshold.threshold
    is_self = is_genuine & (frame[PROBE_SAMPLE] == frame[REFERENCE_SAMPLE]) & shared
    frame = frame.assign(error=np.where(is_genuine, "false_non_match", "false_match"))
    return frame[(is_genuine != is_accepted) & ~is_self]


def rows(frame):
    return sorted(frame[["error", *IDS, "score"]].itertuples(index=False, name=None))


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    """An audit of relative paths, with a side file and options that change the rows."""
    folder = tmp_path_factory.mktemp("errors")
    frame = scores().replace({"person-3": "=1+1"}).assign(site=np.arange(1500) % 4)
    frame.rename(columns={"score": "sc"}).to_csv(folder / "scores.csv", index=False)
    (folder / "out.txt").write_text("person-7\n")
    options = ["--score", "sc", "--where", "site != 0", "--exclude", "out.txt"]
    options += ["--merge", "person-1=person-2", "--sample-ids", "separate"]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        run("audit", "scores.csv", *options, "-o", "audit", "--no-report")
    frame = frame[(frame.site != 0) & (frame[[PROBE, REFERENCE]] != "person-7").all(axis=1)]
    return folder, frame.replace({"person-2": "person-1"})


@pytest.mark.parametrize("seed", range(4))
def test_the_errors_are_those_of_pandas_worst_first(seed, monkeypatch, shrink_plan, tmp_path):
    sign, shared = (1, -1)[seed % 2], seed >= 2
    frame = scores(seed)
    frame["score"] *= sign
    options = {"sample_ids": "shared" if shared else "separate", "accept": DOUBTS}
    result = ms.audit(frame, **options, threshold=[None, -0.5, 99, None][seed])
    shrink_plan(rows=500, batch_rows=200)
    for module in (collecting, finding):
        monkeypatch.setattr(module, "RUN_ROWS", 40)
        monkeypatch.setattr(module, "GROUP_ROWS", 8)
    errors = result.errors(frame, scratch=tmp_path)
    found, wanted = errors.compute(), expected(frame, result, shared)
    assert errors.npartitions > 2 and rows(found) == rows(wanted)
    system = result.system_threshold
    kinds = ["false_match"] * system.false_matches + ["false_non_match"] * system.false_non_matches
    assert list(found.error) == kinds
    assert (-sign * found.score[found.error == "false_match"]).is_monotonic_increasing
    assert (sign * found.score[found.error != "false_match"]).is_monotonic_increasing
    own = wanted[(wanted[[PROBE, REFERENCE]] == "person-4").any(axis=1)]
    assert rows(result.errors(frame, subject="person-4").compute()) == rows(own)
    del errors
    gc.collect()
    assert not list(tmp_path.iterdir())


def test_the_command_applies_the_recorded_options_from_anywhere(audited, tmp_path, monkeypatch):
    folder, frame = audited
    monkeypatch.chdir(tmp_path)
    wanted = expected(frame, ms.load(folder / "audit"), shared=False)
    for name in ("errors.parquet", "errors.csv", "errors.csv"):
        printed = run("errors", folder / "audit", "-o", name)
    found = pd.read_parquet("errors.parquet")
    columns = ["error", PROBE, REFERENCE, "score"]
    assert sorted(found[columns].to_numpy().tolist()) == sorted(wanted[columns].to_numpy().tolist())
    text = pd.read_csv("errors.csv")
    assert "'=1+1" in set(text[PROBE]) and not text[PROBE].str.startswith("=").any()
    assert rows(text.replace({"'=1+1": "=1+1"})) == rows(found)
    assert f"matches: {(found.error == 'false_match').sum()}" in printed
    assert found[PROBE_SAMPLE][0] in printed
    listed = json.loads(run("errors", folder / "audit", "--subject", "=1+1", "--json"))
    standing = ms.subject(folder / "audit", "=1+1").roles
    assert listed["false_matches"] == standing["impostor"].errors > 0
    assert listed["false_non_matches"] == standing["genuine"].errors
    with refused("no subject"):
        run("errors", folder / "audit", "--subject", "nobody")
    with refused("will not replace it"):
        run("errors", folder / "audit", "-o", folder / "scores.csv")
    with refused("among the sources"):
        run("errors", folder / "audit", folder, "-o", folder / "errors.csv")


@pytest.mark.parametrize("hashed_bytes", [0, 1 << 20])
def test_a_source_that_changed_or_moved(hashed_bytes, tmp_path, monkeypatch):
    monkeypatch.setattr(stamps, "_HASHED_BYTES", hashed_bytes)
    frame, file = scores(), tmp_path / "scores.csv"
    frame.to_csv(file, index=False)
    result, original = ms.audit(file, sample_ids="separate"), file.read_text()
    moved = shutil.move(file, tmp_path / "moved.csv")
    with refused("If they have moved", "name the sources"):
        result.errors()
    count = len(result.errors(moved))
    file.write_text(original.replace("capture-1", "capture-9", 1))
    os.utime(file, (1, 1))
    with refused("has changed since the audit"):
        result.errors()
    shutil.move(moved, file)
    assert len(result.errors()) == count

    harmless = frame.score[(frame[PROBE] != frame[REFERENCE]) & np.isfinite(frame.score)].idxmin()
    nudged = frame.assign(score=frame.score + 1e-6 * (frame.index == harmless))
    exchanged = frame.replace({"person-1": "person-2", "person-2": "person-1"})
    for changed, cause in [(nudged, "not the same"), (frame[9:], "had"), (exchanged, "other sub")]:
        with refused("is not what was audited", cause):
            result.errors(changed)


def test_what_was_in_memory_must_be_given_again(tmp_path):
    frame = scores()
    with refused("keeps no copy", "result.errors(scores)"):
        ms.audit(frame, sample_ids="separate").errors()
    frame.to_parquet(tmp_path / "a.parquet")
    left_out = pd.DataFrame({"subject": ["person-1"]})
    result = ms.audit(tmp_path / "a.parquet", sample_ids="separate", exclude=left_out)
    with refused("keeps no copy", "`exclude`"):
        result.errors()
    assert "person-1" not in set(result.errors(exclude=left_out)[PROBE].compute())


def test_no_real_id_comes_out_under_a_key(tmp_path):
    frame, key, other_key = scores(), tmp_path / "key", tmp_path / "other"
    key.write_bytes(KEY)
    other_key.write_bytes(KEY[::-1])
    frame.to_parquet(file := tmp_path / "scores.parquet")
    hidden = ms.audit(file, sample_ids="separate", pseudonymize=key)
    hidden.save(tmp_path / "audit", report=False)
    wanted = expected(frame, hidden, shared=False)
    for name, kind in zip(IDS, ["subject"] * 2 + ["sample"] * 2, strict=True):
        wanted[name] = wanted[name].map(namer(KEY, kind))
    assert rows(hidden.errors(file, key=key).compute()) == rows(wanted)
    assert rows(ms.audit(file, sample_ids="separate").errors(key=key).compute()) == rows(wanted)
    command = ["errors", tmp_path / "audit", file, "--key", key, "--subject", "person-4"]
    printed = run(*command, "-o", tmp_path / "errors.csv") + run(*command, "--json")
    written = (tmp_path / "errors.csv").read_text()
    assert all(namer(KEY, "subject")("person-4") in row for row in written.splitlines()[1:])
    assert "person-" not in printed + written and "capture-" not in printed + written
    with refused("pseudonymized", "key="):
        hidden.errors(file)
    with refused("records no paths"):
        hidden.errors(key=key)
    with refused("other subjects", "the key"):
        hidden.errors(file, key=other_key)


def test_the_portrait_and_the_report_show_the_confusions(audited):
    folder, _ = audited
    result = ms.load(folder / "audit")
    lamb = result.watch_list.lambs[0].subject_id
    portrait = ms.subject(result, lamb)
    assert portrait.confusions == result.suspects.confusions[lamb]
    assert portrait.confusions[0].subject_id in str(portrait).partition("confused with")[2]
    (section,) = SuspectsView(result.suspects, result.figures).sections(None)
    shown = {row[0].text: row[1].text for row in section.blocks[-1].cells}
    assert shown[lamb] == portrait.confusions[0].subject_id


@pytest.mark.parametrize(("metric", "has_gallery"), [("cosine", False), ("hamming", True)])
def test_a_large_cross_match_compares_only_watched_vectors_again(metric, has_gallery, monkeypatch):
    rng, subjects = np.random.default_rng(0), np.arange(240) % 80
    vectors = (rng.normal(size=(80, 24))[subjects] + rng.normal(size=(240, 24))).astype("f4")
    vectors = vectors > 0 if metric == "hamming" else vectors
    split = 160 if has_gallery else None
    gallery = {"gallery": vectors[160:], "gallery_subjects": subjects[160:]} if has_gallery else {}
    source = ms.embeddings(vectors[:split], subjects[:split], metric=metric, **gallery)
    result = ms.audit(source, accept=DOUBTS)
    system = result.system_threshold
    assert len(result.errors(source)) == system.false_matches + system.false_non_matches
    monkeypatch.setattr(counting, "BEST_CELLS", 20)
    monkeypatch.setattr(sums, "FEW_FALSE_MATCHES", 0)
    wanted, found = result.suspects.confusions, ms.audit(source, accept=DOUBTS).suspects.confusions
    assert len(wanted) > 20 and found.keys() == wanted.keys()
    for subject, people in wanted.items():
        assert [vars(each) for each in found[subject]] == [
            vars(each) | {"score": pytest.approx(each.score, abs=2e-6)} for each in people
        ]
    monkeypatch.setattr(confusions, "LEAST_VECTORS", 10)
    few = ms.audit(source, accept=DOUBTS).suspects.confusions
    assert result.watch_list.lambs[0].subject_id in few and len(few) <= 10
