"""The inputs of `benchmarks.features`. Each writes about so many comparisons, and names them."""

import math
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

import menagerie_scale as ms

GROUPS_FILE, IDS_FILE = "groups.csv", "ids.txt"
KEY_FILE, SAMPLES_FILE, BASELINE, OTHER_MATCHER = "trials", "utt2spk", "audit-0", "other.npy"
_ROWS_A_SUBJECT = 1000
_SAMPLES = 5


def _simulated(folder: Path, rows: int, seed: int, **options: Any) -> str:
    usual = {"imbalance": 30, "genuine_share": 0.05, "subject_effect": 0.3, "id_type": "string"}
    subjects = max(20, rows // _ROWS_A_SUBJECT)
    return ms.simulate(folder, rows=rows, subjects=subjects, seed=seed, **usual | options).folder


def _write_text(table: pa.Table, file: Path, **options: Any) -> list[str]:
    with pa.output_stream(str(file)) as stream:
        pyarrow.csv.write_csv(
            table, stream, pyarrow.csv.WriteOptions(quoting_style="none", **options)
        )
    return [str(file)]


def parquet(folder: Path, rows: int, seed: int) -> list[str]:
    return [_simulated(folder / "scores", rows, seed)]


def with_samples(folder: Path, rows: int, seed: int) -> list[str]:
    return [_simulated(folder / "scores", rows, seed, sample_ids=True, sample_effect=0.2)]


def with_groups(folder: Path, rows: int, seed: int) -> list[str]:
    (scores,) = parquet(folder, rows, seed)
    subjects, rng = (
        pq.read_table(f"{scores}/_truth.parquet")["subject_id"],
        np.random.default_rng(seed),
    )
    columns = {
        "subject": subjects,
        "sex": rng.choice(["f", "m"], len(subjects)),
        "country": rng.choice([f"country {number}" for number in range(100)], len(subjects)),
        "age": rng.integers(18, 90, len(subjects)),
    }
    _write_text(pa.table(columns), folder / GROUPS_FILE)
    return [scores]


def with_device(folder: Path, rows: int, seed: int) -> list[str]:
    table = pq.read_table(*parquet(folder, rows, seed))
    devices = np.random.default_rng(seed).integers(3, size=len(table))
    table = table.append_column("device", pa.array(["gate", "kiosk", "phone"]).take(devices))
    pq.write_table(table, folder / "log.parquet")
    return [str(folder / "log.parquet")]


def kaldi(folder: Path, rows: int, seed: int) -> list[str]:
    """Scores in another order than their key, and a table of samples."""
    ids, scores = _square(rows, seed)
    rng, size = np.random.default_rng(seed), len(ids)
    models, tests = (pa.array([f"{kind}{number}" for number in range(size)]) for kind in "mt")
    across, down = np.divmod(np.arange(size * size), size)
    labels = pa.array(["nontarget", "target"]).take((across == down).view(np.int8))
    pairs = pa.table({"model": models.take(across), "test": tests.take(down)})
    as_kaldi = {"include_header": False, "delimiter": " "}
    _write_text(pairs.append_column("label", labels), folder / KEY_FILE, **as_kaldi)
    owners = pa.table({"sample": pa.concat_arrays([models, tests]), "subject": ids + ids})
    _write_text(owners, folder / SAMPLES_FILE, **as_kaldi)
    scored = pairs.append_column("score", pa.array(scores.ravel()))
    return _write_text(scored.take(rng.permutation(len(scored))), folder / "scores", **as_kaldi)


def csv(folder: Path, rows: int, seed: int) -> list[str]:
    return _write_text(pq.read_table(*parquet(folder, rows, seed)), folder / "scores.csv")


def gzipped_csv(folder: Path, rows: int, seed: int) -> list[str]:
    return _write_text(pq.read_table(*parquet(folder, rows, seed)), folder / "scores.csv.gz")


def bob(folder: Path, rows: int, seed: int) -> list[str]:
    columns = ["reference_subject_id", "probe_subject_id", "probe_sample_id", "score"]
    table = pq.read_table(*with_samples(folder, rows, seed), columns=columns)
    return _write_text(table, folder / "scores-dev", include_header=False, delimiter=" ")


def dataset(folder: Path, rows: int, seed: int) -> list[str]:
    return [ms.import_scores(*parquet(folder, rows, seed), output=folder / "dataset").folder]


def two_audits(folder: Path, rows: int, seed: int) -> list[str]:
    for number in (0, 1):
        scores = _simulated(folder / "scores", rows, seed + number)
        ms.audit(scores).save(folder / f"audit-{number}", report=False)
    return [str(folder / f"audit-{number}") for number in (0, 1)]


def audited(folder: Path, rows: int, seed: int) -> list[str]:
    ms.audit(*parquet(folder, rows, seed)).save(folder / BASELINE, report=False)
    return [str(folder / BASELINE)]


def with_baseline(folder: Path, rows: int, seed: int) -> list[str]:
    audited(folder, rows, seed + 1)
    return parquet(folder, rows, seed)


def _square(rows: int, seed: int) -> tuple[list[str], np.ndarray]:
    side = math.isqrt(rows)
    scores = np.random.default_rng(seed).normal(size=(side, side)) + 3 * np.eye(side)
    return [f"S{number}" for number in range(side)], scores.astype(np.float32)


def csv_matrix(folder: Path, rows: int, seed: int) -> list[str]:
    ids, scores = _square(rows, seed)
    table = pa.table({"": ids, **dict(zip(ids, scores, strict=True))})
    return _write_text(table, folder / "matrix.csv")


def npy_matrix(folder: Path, rows: int, seed: int) -> list[str]:
    ids, scores = _square(rows, seed)
    np.save(folder / "matrix.npy", scores)
    (folder / IDS_FILE).write_text("\n".join(ids))
    return [str(folder / "matrix.npy")]


def two_matchers(folder: Path, rows: int, seed: int) -> list[str]:
    np.save(folder / OTHER_MATCHER, _square(rows, seed + 1)[1])
    return npy_matrix(folder, rows, seed)


def hdf5_matrix(folder: Path, rows: int, seed: int) -> list[str]:
    with h5py.File(folder / "matrix.h5", "w") as file:
        file["scores"] = _square(rows, seed)[1]
    return [str(folder / "matrix.h5")]


def zipped_csv(folder: Path, rows: int, seed: int) -> list[str]:
    with ZipFile(folder / "scores.zip", "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.write(*csv(folder, rows, seed), "scores.csv")
    return [str(folder / "scores.zip")]


def embeddings(folder: Path, rows: int, seed: int) -> list[str]:
    rng, subjects = np.random.default_rng(seed), np.arange(math.isqrt(2 * rows)) // _SAMPLES
    vectors = rng.normal(size=(len(subjects), 128))[subjects] + rng.normal(
        size=(len(subjects), 128)
    )
    lists = pa.FixedSizeListArray.from_arrays(vectors.astype(np.float32).ravel(), 128)
    pq.write_table(
        pa.table({"subject_id": subjects, "embedding": lists}), folder / "vectors.parquet"
    )
    return [str(folder / "vectors.parquet")]
