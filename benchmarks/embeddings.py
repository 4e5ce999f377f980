"""`python -m benchmarks.embeddings`: an audit of all pairs of vectors, beside their product."""

import json
import math
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import click
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import trials
from benchmarks.measuring import Measurement, measure
from benchmarks.reporting import gib, print_heading, print_machine, print_row
from benchmarks.trials import ANIMALS, COUNT, Trial

_SAMPLES_A_SUBJECT = 10
_TILE = 2048
_WARM_UP_VECTORS = 200
_H_TOLERANCE = 1e-4
"""Products of different shapes round differently in float32, which moves a few ranks."""
_COLUMNS = ("", "Time", "CPU time", "ns a pair", "Peak memory", "Peak scratch")


def write_vectors(file: Path, count: int, width: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    subjects = rng.permutation(count) // _SAMPLES_A_SUBJECT
    vectors = rng.standard_normal((subjects.max() + 1, width), np.float32)[subjects]
    vectors += 2 * rng.standard_normal((count, width), np.float32)
    np.savez(file, embeddings=vectors, subjects=subjects)


def _unit_vectors(file: str) -> np.ndarray:
    vectors = np.load(file)["embeddings"]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors


def bare_product(file: str) -> None:
    """Each pair once, in tiles on all cores. The scores are thrown away."""
    vectors = _unit_vectors(file)

    def multiply(top: int) -> None:
        rows, scores = vectors[top : top + _TILE], np.empty(_TILE * _TILE, np.float32)
        for left in range(top, len(vectors), _TILE):
            columns = vectors[left : left + _TILE]
            np.matmul(rows, columns.T, scores[: len(rows) * len(columns)].reshape(len(rows), -1))

    with threadpool_limits(1), ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(multiply, range(0, len(vectors), _TILE)))


def by_reference(file: str) -> None:
    import pandas as pd

    from benchmarks import reference
    from benchmarks.rivals import PROBE, REFERENCE

    vectors, subjects = _unit_vectors(file), np.load(file)["subjects"]
    first, second = np.triu_indices(len(vectors), 1)
    scores = (vectors @ vectors.T)[first, second]
    frame = pd.DataFrame({PROBE: subjects[first], REFERENCE: subjects[second], "score": scores})
    existence = reference.audit(frame, symmetric=True)[0]["existence"]
    print(json.dumps({animal: existence[animal]["paper"]["h"] for animal in ANIMALS}))


def _in_a_process(function: str, file: Path) -> Trial:
    code = f"import sys, benchmarks.embeddings as b; b.{function}(sys.argv[1])"
    measured = measure([sys.executable, "-c", code, file]).checked()
    return Trial(measured, json.loads(measured.stdout) if measured.stdout else None)


def _print(label: str, measured: Measurement, pairs: int) -> None:
    seconds = measured.checked().seconds
    times = [f"{seconds:.1f} s", f"{measured.cpu_seconds:.1f} s", f"{seconds / pairs * 1e9:,.1f}"]
    print_row([label, *times, gib(measured.peak_memory), gib(measured.peak_scratch)])


def beside_the_product(file: Path, count: int, repeats: int) -> None:
    work, pairs = file.parent, math.comb(count, 2)
    audit = trials.best_of(repeats, partial(trials.audit_trial, file, work)).measured
    _print("Audit of the embeddings", audit, pairs)
    product = trials.best_of(repeats, partial(_in_a_process, "bare_product", file)).measured
    _print("Bare matrix product", product, pairs)
    ratio, cpu_ratio = audit.seconds / product.seconds, audit.cpu_seconds / product.cpu_seconds
    print(f"\nThe audit takes {ratio:.2f} times the bare product ({cpu_ratio:.2f} in CPU).")


def beside_the_reference(file: Path, count: int, repeats: int) -> bool:
    audit = trials.best_of(repeats, partial(trials.audit_trial, file, file.parent))
    _print("Audit of the embeddings", audit.measured, math.comb(count, 2))
    rival = trials.best_of(repeats, partial(_in_a_process, "by_reference", file))
    _print("NumPy and the reference", rival.measured, math.comb(count, 2))
    agree = all(math.isclose(audit.h[a], rival.h[a], rel_tol=_H_TOLERANCE) for a in ANIMALS)
    print(f"\nSame H: {'yes' if agree else f'**no**, {audit.h} and {rival.h}'}.")
    return agree


@click.command()
@click.option("--vectors", default="50000", type=COUNT, show_default=True, metavar="N")
@click.option("--reference-vectors", default="3000", type=COUNT, show_default=True, metavar="N")
@click.option("--width", default="512", type=COUNT, show_default=True, metavar="N")
@trials.seed_option
@trials.repeats_option
@trials.folder_option
def main(
    vectors: int, reference_vectors: int, width: int, seed: int, repeats: int, folder: Path | None
) -> None:
    """Audit all pairs of float32 vectors by cosine, within the default memory limit."""
    print_machine("pandas", "scipy")
    with trials.temporary_folder(folder) as work:
        file = work / "vectors.npz"

        def start(count: int) -> None:
            trials.apart(write_vectors, file, count, width, seed)
            title = f"{count:,} vectors of {width} floats: {math.comb(count, 2):,} pairs"
            print_heading(title, *_COLUMNS)

        if vectors > _WARM_UP_VECTORS:  # Fills the caches of bytecode and compiled kernels.
            write_vectors(file, _WARM_UP_VECTORS, width, seed)
            trials.audit_trial(file, work).measured.checked()
        start(vectors)
        beside_the_product(file, vectors, repeats)
        start(reference_vectors)
        sys.exit(0 if beside_the_reference(file, reference_vectors, repeats) else 1)


if __name__ == "__main__":
    main()
