"""Imported datasets: ordinary Parquet, audited whole or not at all."""

import json

import duckdb
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from distributed import Client

import menagerie_scale as ms
from benchmarks.local_cluster import local_cluster
from menagerie_scale.io.files import MANIFEST
from menagerie_scale.io.output.folders import INCOMPLETE
from menagerie_scale.tools import importing
from tests.score_tables import PROBE, REFERENCE, trials, write_parts
from tests.sources.helpers import assert_same_audit, named_trials, refused, write

FRAME = named_trials(samples=6).replace({"s07": "007", "s08": "7", "s09": "NA"})
SUBJECTS = np.arange(60) % 12
VECTORS = np.eye(12)[SUBJECTS] + np.random.default_rng(0).normal(0, 0.3, (60, 12))


@pytest.fixture
def dataset(tmp_path, monkeypatch):
    monkeypatch.setattr(importing, "_PART_ROWS", 200)
    source = write_parts(FRAME, tmp_path / "source", 3)
    assert ms.import_scores(source, output=tmp_path / "dataset").parts == 3
    return tmp_path / "dataset"


def parts(folder):
    return sorted(folder.glob("part-*"))


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_its_audit_is_that_of_its_source(dataset):
    found, wanted = ms.audit(dataset, accept="similar_ids"), ms.audit(FRAME, accept="similar_ids")
    assert wanted.counts.self_comparisons > 0
    assert_same_audit(found, wanted)


@pytest.mark.parametrize("kind", ["str", "category"])
def test_pandas_and_duckdb_read_the_ids_as_given(kind, tmp_path):
    ms.import_scores(FRAME.astype({PROBE: kind}), output=tmp_path / "ds")
    by_duckdb = duckdb.read_parquet(str(tmp_path / "ds/*.parquet")).df()
    for frame in (pd.read_parquet(tmp_path / "ds"), by_duckdb):
        pd.testing.assert_frame_equal(frame[FRAME.columns], FRAME)


def test_integer_ids_and_narrow_scores_stay_so(tmp_path):
    frame = trials(0, kind="float32").astype({PROBE: "int16", REFERENCE: "int32"})
    ms.import_scores(frame, output=tmp_path / "ds")
    assert list(map(str, pq.read_schema(*parts(tmp_path / "ds")).types)) == [
        "int64",
        "int64",
        "float",
    ]


def test_what_was_said_and_set_aside_is_recorded(tmp_path):
    labels = np.where(FRAME[PROBE] == FRAME[REFERENCE], "target", "nontarget")
    labels[:5], labels[5:60] = "spoof", "target"
    frame = FRAME.assign(key=labels)
    options = {"label": "key", "polarity": "distance", "symmetric": True, "sample_ids": "separate"}
    doubts = ["label_conflicts", "similar_ids", "worse_than_chance"]
    wanted = ms.audit(frame, **options, accept=doubts)
    assert wanted.counts.attacks == 5
    for source, folder, given in ((frame, "first", options), (tmp_path / "first", "second", {})):
        imported = ms.import_scores(source, output=tmp_path / folder, **given)
        assert imported.set_aside.keys() == {"attacks", "label_conflicts"}
        assert_same_audit(found := ms.audit(imported.folder, accept=doubts), wanted)
        assert found.findings == wanted.findings
    with refused('contradicts polarity="similarity"'):
        ms.audit(tmp_path / "first", polarity="similarity")


def flip_a_score(folder):
    part = parts(folder)[1]
    page = pq.read_metadata(part).row_group(0).column(2)
    data = bytearray(part.read_bytes())
    data[page.data_page_offset + page.total_compressed_size - 9] ^= 1
    write(part, bytes(data))


def edit_manifest(folder, **changes):
    write(folder / MANIFEST, json.dumps(json.loads((folder / MANIFEST).read_text()) | changes))


DAMAGE = {
    "lost this part": lambda folder: parts(folder)[1].unlink(),
    "was written with": lambda folder: write(parts(folder)[1], parts(folder)[1].read_bytes()[:-9]),
    "CRC checksum": flip_a_score,
    "no part of the dataset": lambda folder: FRAME.to_parquet(folder / "more.parquet"),
    "is incomplete": lambda folder: write(folder / INCOMPLETE, "0"),
    "is missing or damaged": lambda folder: (folder / MANIFEST).unlink(),
    "missing or damaged": lambda folder: write(folder / MANIFEST, '{"format": "menag'),
    "manifest is damaged": lambda folder: edit_manifest(folder, parts=None),
    "Upgrade menagerie-scale": lambda folder: edit_manifest(folder, format_version=2),
}


@pytest.mark.parametrize("named", ["dataset", "dataset/*.parquet"])
@pytest.mark.parametrize("phrase", DAMAGE)
def test_a_damaged_dataset_is_refused(dataset, phrase, named):
    DAMAGE[phrase](dataset)
    with refused("dataset", phrase):
        ms.audit(dataset.parent / named)


def test_some_of_the_parts_are_said_to_be_so(dataset):
    assert (
        "2 of its 3 parts" in ms.audit(parts(dataset)[:2], accept="similar_ids").provenance.read_as
    )


def test_a_failed_import_leaves_things_as_they_were(dataset, tmp_path):
    before, bad = contents(dataset), FRAME.assign(score=[*FRAME.score[1:], "high"])
    for output in (dataset, tmp_path / "new"):
        with refused("row 600"):
            ms.import_scores(FRAME, bad, output=output)
    assert contents(dataset) == before
    assert not (tmp_path / "new").exists()


def test_an_import_replaces_a_dataset_even_an_interrupted_one(dataset):
    write(dataset / INCOMPLETE, "0")
    ms.import_scores(FRAME[:300], output=dataset)
    ms.import_scores(dataset, output=dataset)
    assert len(pd.read_parquet(dataset)) == 300


@pytest.mark.parametrize("name", ["notes.txt", MANIFEST, "part-000000-0123abcd.parquet"])
def test_a_folder_of_someone_elses_is_never_overwritten(name, tmp_path):
    write(tmp_path / name, "{}")
    with refused("new or empty folder"):
        ms.import_scores(FRAME, output=tmp_path)
    assert contents(tmp_path) == {name: b"{}"}


@pytest.mark.slow
def test_on_s3_and_a_cluster(s3, tmp_path):
    s3.pipe("bucket/scores.csv", FRAME.to_csv(index=False).encode())
    np.savez(tmp_path / "vectors.npz", vectors=VECTORS, subjects=SUBJECTS)
    s3.put(str(tmp_path / "vectors.npz"), "bucket/vectors.npz")
    wide = pd.DataFrame(VECTORS, SUBJECTS).add_prefix("s").add_prefix("s", axis=0)
    s3.pipe("bucket/matrix.csv", wide.to_csv().encode())
    twins = {
        "scores.csv": FRAME,
        "vectors.npz": ms.embeddings(VECTORS, SUBJECTS),
        "matrix.csv": ms.matrix(wide),
    }
    with local_cluster(1) as cluster, Client(cluster.address, set_as_default=False) as client:
        for name, twin in twins.items():
            running = {"client": client, "scratch": "s3://bucket/scratch"}
            ms.import_scores(f"s3://bucket/{name}", output="s3://bucket/dataset", **running)
            assert_same_audit(
                ms.audit("s3://bucket/dataset", accept="similar_ids"),
                ms.audit(twin, accept="similar_ids"),
            )
        found = ms.audit("s3://bucket/vectors.npz", client=client)
    assert_same_audit(found, ms.audit(twins["vectors.npz"]))
    assert not s3.find("bucket/scratch")
    s3.rm(s3.glob("bucket/dataset/part-*"))
    with refused("s3://bucket/dataset"):
        ms.audit("s3://bucket/dataset")


def test_a_dataset_inside_its_source_is_not_read_with_it(tmp_path):
    FRAME.to_csv(tmp_path / "scores.csv", index=False)
    ms.import_scores(tmp_path, output=tmp_path / "dataset")
    with refused("holds both the dataset", "scores.csv"):
        ms.import_scores(tmp_path, output=tmp_path / "dataset")
    assert ms.audit(
        tmp_path / "dataset", tmp_path / "scores.csv", accept=["similar_ids", "repeated_rows"]
    ).counts.rows == 2 * len(FRAME)


def test_a_subject_option_that_names_nothing_is_refused(tmp_path):
    with refused("no use for `subject`"):
        ms.import_scores(FRAME, output=tmp_path / "dataset", subject="who")
    assert not (tmp_path / "dataset").exists()
    with refused("no use for `subject`"):
        ms.audit(FRAME, subject="who")


def test_an_option_that_a_dataset_would_ignore_is_refused(dataset):
    with refused("no use for `metric`"):
        ms.audit(dataset, metric="dot")


def test_one_of_several_datasets_that_has_lost_every_part_is_missed(dataset):
    ms.import_scores(FRAME, output=dataset.parent / "other")
    for part in parts(dataset):
        part.unlink()
    with refused("dataset", "lost all its parts"):
        ms.audit(dataset.parent)
