"""`python -m benchmarks.identification`: `identify` beside DuckDB, and beside the bare product."""

import json
import os
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import click
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from scipy.special import ndtri
from threadpoolctl import threadpool_limits

from benchmarks import trials
from benchmarks.measuring import MENAGERIE, Measurement, measure
from benchmarks.reporting import gib, print_heading, print_machine, print_row
from benchmarks.trials import COUNT, Trial

_CANDIDATES = 50
_SEARCHES_A_GROUP = 20_000
_WIDTH, _TILE = 128, 2048
_COLUMNS = ("", "Time", "CPU time", "Peak memory", "Peak scratch")
_RIVAL = """
import json, sys, duckdb
folder, kind, threshold = sys.argv[1:]
duckdb.execute('SET enable_progress_bar = false')
print(json.dumps(duckdb.sql(f'''
    WITH searches AS (
        SELECT probe_subject_id AS subject, max(score) AS best,
            max(score) FILTER (probe_subject_id = reference_subject_id) AS mate
        FROM '{folder}/lists.parquet' GROUP BY probe_subject_id, probe_sample_id
    )
    SELECT avg((mate IS NULL OR mate < {threshold} OR mate < best)::INT) FILTER (id IS NOT NULL),
        avg((best >= {threshold})::INT) FILTER (id IS NULL)
    FROM searches
    LEFT JOIN read_csv('{folder}/enrolled.txt', columns = {{id: {kind}}}, header = false)
        ON subject = id
''').fetchall()[0]))
"""


def write_lists(folder: Path, searches: int, gallery: int, as_text: bool, seed: int) -> None:
    """Half of the searches are mated. Impostors score as a standard normal variable does."""
    rng = np.random.default_rng(seed)

    def ids(numbers: np.ndarray, prefix: str) -> pa.Array:
        if not as_text:
            return pa.array(numbers)
        digits = pc.utf8_lpad(pa.array(numbers).cast(pa.string()), 9, "0")
        return pc.binary_join_element_wise(prefix, digits, "")

    def lists(first: int) -> pa.Table:
        count = min(_SEARCHES_A_GROUP, searches - first)
        subjects = rng.integers(2 * gallery, size=count)
        scores = -ndtri(rng.exponential(size=(count, _CANDIDATES)).cumsum(axis=1) / gallery)
        references = (subjects[:, None] + rng.integers(1, gallery, scores.shape)) % gallery
        mates = np.where(subjects < gallery, rng.normal(8, 1.5, count), -np.inf)
        is_listed = mates > scores[:, -1]
        scores[is_listed, -1], references[is_listed, -1] = mates[is_listed], subjects[is_listed]
        order = np.argsort(-scores, axis=1)
        columns = {
            "probe_subject_id": ids(subjects.repeat(_CANDIDATES), "S"),
            "probe_sample_id": ids(np.arange(first, first + count).repeat(_CANDIDATES), "search-"),
            "reference_subject_id": ids(np.take_along_axis(references, order, 1).ravel(), "S"),
            "score": np.take_along_axis(scores, order, 1).ravel().astype(np.float32),
        }
        return pa.table(columns)

    tables = map(lists, range(0, searches, _SEARCHES_A_GROUP))
    first = next(tables)
    with pq.ParquetWriter(folder / "lists.parquet", first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)
    enrolled = ids(rng.permutation(gallery), "S").cast(pa.string()).to_pylist()
    (folder / "enrolled.txt").write_text("\n".join(enrolled) + "\n")


def write_vectors(folder: Path, probes: int, gallery: int, seed: int) -> None:
    """Half of the probes are mated, and some of those rank their mate far down."""
    rng = np.random.default_rng(seed)
    references = rng.standard_normal((gallery, _WIDTH), np.float32)
    subjects = rng.integers(2 * gallery, size=probes)
    vectors = 2 * rng.standard_normal((probes, _WIDTH), np.float32)
    vectors[subjects < gallery] += references[subjects[subjects < gallery]]
    np.savez(folder / "gallery.npz", embeddings=references, subjects=np.arange(gallery))
    np.savez(folder / "probes.npz", embeddings=vectors, subjects=subjects)


def bare_product(folder: str) -> None:
    """In tiles, on all cores. The scores are thrown away."""
    probes, gallery = (np.load(f"{folder}/{n}.npz")["embeddings"] for n in ("probes", "gallery"))

    def multiply(left: int) -> None:
        columns, scores = gallery[left : left + _TILE], np.empty(_TILE * _TILE, np.float32)
        for top in range(0, len(probes), _TILE):
            rows = probes[top : top + _TILE]
            np.matmul(rows, columns.T, scores[: len(rows) * len(columns)].reshape(len(rows), -1))

    with threadpool_limits(1), ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(multiply, range(0, len(gallery), _TILE)))


def _best(label: str, command: Sequence[object], repeats: int, work: Path) -> Measurement:
    run = partial(measure, command, scratch=work / "scratch")
    measured = trials.best_of(repeats, lambda: Trial(run(), None)).measured.checked()
    times = [f"{measured.seconds:.1f} s", f"{measured.cpu_seconds:.1f} s"]
    print_row([label, *times, gib(measured.peak_memory), gib(measured.peak_scratch)])
    return measured


def _identify(work: Path, repeats: int, *arguments: object) -> Measurement:
    (work / "scratch").mkdir(exist_ok=True)
    output = ["--no-report", "--json", "-o", work / "out", "--scratch", work / "scratch"]
    return _best("`identify`", [*MENAGERIE, "identify", *arguments, *output], repeats, work)


def _print_ratio(ours: Measurement, theirs: Measurement, rival: str) -> None:
    ratio, cpu_ratio = ours.seconds / theirs.seconds, ours.cpu_seconds / theirs.cpu_seconds
    print(f"\n`identify` takes {ratio:.2f} times {rival} ({cpu_ratio:.2f} in CPU).")


def beside_duckdb(work: Path, gallery: int, as_text: bool, repeats: int) -> bool:
    # It is exact in float32, so that the rival rounds nothing, and gives an FPIR near 1%.
    threshold = round(-16 * ndtri(0.01 / gallery)) / 16
    options = ["--enrolled", work / "enrolled.txt", "--threshold", threshold]
    ours = _identify(work, repeats, work / "lists.parquet", *options)
    command = [sys.executable, "-c", _RIVAL, work, "VARCHAR" if as_text else "BIGINT", threshold]
    rival = _best("DuckDB, FNIR and FPIR alone", command, repeats, work)
    _print_ratio(ours, rival, "DuckDB")
    rates = json.loads(ours.stdout)["at_threshold"]
    agree = np.allclose([rates["fnir"], rates["fpir"]], json.loads(rival.stdout), rtol=1e-4)
    print(f"Same FNIR and FPIR: {'yes' if agree else '**no**'}.")
    return bool(agree)


def beside_the_product(work: Path, repeats: int) -> None:
    options = ["--gallery", work / "gallery.npz", "--memory-limit", "2GiB"]
    ours = _identify(work, repeats, work / "probes.npz", *options)
    code = "import sys, benchmarks.identification as b; b.bare_product(sys.argv[1])"
    product = _best("Bare matrix product", [sys.executable, "-c", code, work], repeats, work)
    _print_ratio(ours, product, "the bare product")


@click.command()
@click.option("--searches", default="1e6", type=COUNT, show_default=True, metavar="N")
@click.option("--gallery", default="1e7", type=COUNT, show_default=True, metavar="N")
@click.option("--probes", default="2e4", type=COUNT, show_default=True, metavar="N")
@click.option("--vectors", default="1e6", type=COUNT, show_default=True, metavar="N")
@trials.choice_option(
    "case", ["text", "integers", "embeddings"], "The ids of the lists, or vectors."
)
@trials.seed_option
@trials.repeats_option
@trials.folder_option
def main(
    searches: int,
    gallery: int,
    probes: int,
    vectors: int,
    cases: Sequence[str],
    seed: int,
    repeats: int,
    folder: Path | None,
) -> None:
    """Time candidate lists, and probes against a gallery of float32 vectors."""
    print_machine("duckdb")
    is_sound = True
    for case in cases:
        with trials.temporary_folder(folder) as work:
            if case == "embeddings":
                trials.apart(write_vectors, work, probes, vectors, seed)
                print_heading(
                    f"{probes:,} probes against {vectors:,} vectors of {_WIDTH}", *_COLUMNS
                )
                beside_the_product(work, repeats)
            else:
                trials.apart(write_lists, work, searches, gallery, case == "text", seed)
                title = f"{searches:,} searches of {_CANDIDATES} in {gallery:,}, ids as {case}"
                print_heading(title, *_COLUMNS)
                is_sound &= beside_duckdb(work, gallery, case == "text", repeats)
    sys.exit(0 if is_sound else 1)


if __name__ == "__main__":
    main()
