"""`python -m benchmarks.rivals.floor FOLDER` decodes the Parquet, which every contender must."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks.rivals import PROBE, REFERENCE, part_files


def decode(path: str) -> int:
    ids = pq.read_metadata(path).row_group(0).column(0)
    # Where the writer gave up its dictionary, building one again would be far slower.
    is_coded = ids.total_uncompressed_size < 4 * ids.num_values
    file = pq.ParquetFile(path, read_dictionary=[PROBE, REFERENCE] if is_coded else None)
    return sum(map(len, file.iter_batches(batch_size=1 << 17, use_threads=False)))


if __name__ == "__main__":
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        print(sum(pool.map(decode, part_files(Path(sys.argv[1])))))
