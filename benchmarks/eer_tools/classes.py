"""The tools' input. A spawned process cannot import it from a package's `__main__`."""

from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from benchmarks.rivals import PROBE, REFERENCE


def write_classes(scores: Path, folder: Path) -> int:
    table = pq.read_table(scores).to_pandas()
    is_genuine = table[PROBE] == table[REFERENCE]
    np.save(folder / "genuine.npy", table.score[is_genuine].to_numpy(float))
    np.save(folder / "impostor.npy", table.score[~is_genuine].to_numpy(float))
    return int(is_genuine.sum())
