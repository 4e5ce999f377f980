"""`python -m benchmarks.rivals.floor FOLDER` decodes the Parquet, which every contender must."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks.rivals import PROBE, REFERENCE, part_files


def decode(path: str) -> int:
    file = pq.ParquetFile(path, read_dictionary=[PROBE, REFERENCE])
    return sum(map(len, file.iter_batches(batch_size=1 << 17, use_threads=False)))


if __name__ == "__main__":
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        print(sum(pool.map(decode, part_files(Path(sys.argv[1])))))
