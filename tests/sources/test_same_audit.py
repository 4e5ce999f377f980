"""The same scores give the same audit in every format, directly and after an import."""

import io

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import menagerie_scale as ms
from tests.agreement import assert_agrees
from tests.score_tables import PROBE, REFERENCE, write_parts
from tests.sources.helpers import assert_same_audit, write

PROBES = [f"s{n % 9}" for n in range(27)]
REFERENCES = [f"s{n}" for n in range(12)]
_MATES = np.equal.outer(PROBES, REFERENCES)
SCORES = np.round(64 * (np.random.default_rng(0).normal(size=_MATES.shape) + 2 * _MATES)) / 64
SCORES[3, 7] = np.nan
WIDE = pd.DataFrame(SCORES, PROBES, REFERENCES)
LONG = pd.DataFrame(
    {PROBE: np.repeat(PROBES, 12), REFERENCE: np.tile(REFERENCES, 27), "score": SCORES.ravel()}
)


def saved(path, save, **how):
    save(path, **how)
    return path


def id_lists(folder):
    lists = {"probe_ids": PROBES, "reference_ids": REFERENCES}
    return {name: write(folder / name, "\n".join(ids)) for name, ids in lists.items()}


def bob(folder, *columns):
    table = LONG.assign(sample=np.repeat([f"p{n}" for n in range(27)], 12), model="m")
    style = {"sep": " ", "header": False, "index": False, "na_rep": "nan"}
    return saved(folder / "scores-dev", table[[*columns, "sample", "score"]].to_csv, **style)


def by_class(folder):
    classes = LONG.groupby(LONG[PROBE] == LONG[REFERENCE])
    (_, impostor), (_, genuine) = classes
    return [
        saved(folder / "impostor.csv", impostor.to_csv, index=False),
        saved(folder / "genuine.parquet", genuine.astype({"score": "float32"}).to_parquet),
    ]


def openbr(folder):
    header = "S2\ntargets\nqueries\nM{} 27 12 xV4\x12\n"
    cells = np.nan_to_num(SCORES, nan=np.finfo("f4").min).astype("<f4")
    mask = np.where(_MATES, 255, 127).astype("u1")
    write(folder / "a.mask", header.format("B").encode() + mask.tobytes())
    return write(folder / "a.mtx", header.format("F").encode() + cells.tobytes())


def lists(folder):
    return write_parts(pd.DataFrame({"probe": PROBES, "scores": list(SCORES)}), folder / "parts", 3)


TEXT = {"index": False}
SOURCES = {
    "csv": lambda f: saved(f / "a.csv", LONG.to_csv, **TEXT),
    "csv with an index": lambda f: saved(f / "a.csv", LONG.to_csv),
    "semicolons": lambda f: saved(f / "a.csv", LONG.to_csv, sep=";", decimal=",", **TEXT),
    "tabs, gzip": lambda f: saved(f / "a.tsv.gz", LONG.to_csv, sep="\t", **TEXT),
    "stream": lambda f: io.BytesIO(LONG.to_csv(**TEXT).encode()),
    "xlsx": lambda f: saved(f / "a.xlsx", LONG.to_excel, startrow=2, **TEXT),
    "bob 4": lambda f: bob(f, REFERENCE, PROBE),
    "bob 5": lambda f: bob(f, REFERENCE, "model", PROBE),
    "one file a class": by_class,
    "parquet": lambda f: saved(f / "a.parquet", LONG.to_parquet, row_group_size=50),
    "tiny files": lambda f: write_parts(LONG, f / "parts", 70),
    "glob": lambda f: str(write_parts(LONG, f / "parts", 3) / "part-*"),
    "hive": lambda f: saved(f / "hive", LONG.to_parquet, partition_cols=[PROBE, REFERENCE]),
    "matrix csv": lambda f: saved(f / "a.csv", WIDE.to_csv),
    "matrix xlsx": lambda f: saved(f / "a.xlsx", WIDE.to_excel),
    "matrix parquet": lambda f: write_parts(WIDE.reset_index(names="probe"), f / "parts", 4),
    "matrix lists": lambda f: (lists(f), {"reference_ids": id_lists(f)["reference_ids"]}),
    "npy": lambda f: (saved(f / "a.npy", np.save, arr=SCORES), id_lists(f)),
    "npy by columns": lambda f: (
        saved(f / "a.npy", np.save, arr=np.asfortranarray(SCORES, ">f4")),
        id_lists(f),
    ),
    "npz": lambda f: saved(
        f / "a.npz", np.savez_compressed, scores=SCORES, probes=PROBES, references=REFERENCES
    ),
    "openbr": lambda f: (openbr(f), id_lists(f)),
    "numpy": lambda f: ms.matrix(SCORES, PROBES, REFERENCES),
    "dask array": lambda f: ms.matrix(da.from_array(SCORES, (10, 5)), PROBES, REFERENCES),
    "pandas matrix": lambda f: ms.matrix(WIDE),
    "categorical": lambda f: LONG.astype({PROBE: "category", REFERENCE: "category"}),
    "indexed": lambda f: LONG.set_index([PROBE, REFERENCE]),
    "polars": lambda f: pl.from_pandas(LONG).cast({PROBE: pl.Categorical}),
    "lazy polars": lambda f: pl.from_pandas(LONG).lazy(),
    "arrow": lambda f: pa.Table.from_pandas(LONG),
    "dask": lambda f: dd.from_pandas(LONG, npartitions=3),
}


@pytest.fixture(scope="module")
def wanted():
    result = ms.audit(LONG)
    assert_agrees(result, LONG)
    return result


@pytest.mark.parametrize("imported", [False, True], ids=["direct", "imported"])
@pytest.mark.parametrize("kind", SOURCES)
def test_same_audit(kind, imported, wanted, tmp_path):
    source = SOURCES[kind](tmp_path)
    source, options = source if isinstance(source, tuple) else (source, {})
    if imported:
        source, options = ms.import_scores(source, output=tmp_path / "ds", **options).folder, {}
    assert_same_audit(ms.audit(source, **options), wanted)


def test_an_openbr_mask_alone_gives_the_subjects(wanted, tmp_path):
    result = ms.audit(openbr(tmp_path))
    assert (result.counts, result.eer.value) == (wanted.counts, wanted.eer.value)
    assert result.existence.lambs.paper.h == pytest.approx(wanted.existence.lambs.paper.h)
