"""The resident memory of whole commands, against their limit."""

import re
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import menagerie_scale as ms

_MEASURED = """
import atexit, pathlib
from menagerie_scale.cli import main
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text()))
main()
"""


def peak_mib(*arguments):
    command = [sys.executable, "-c", _MEASURED, *map(str, arguments), "--quiet", "--no-report"]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    return int(re.search(r"VmHWM:\s*(\d+)", ended.stdout)[1]) >> 10


def write_scores(file, subjects, rows, subject_bytes=8, sample_bytes=0):
    def padded(numbers, width):
        return pc.utf8_lpad(pa.array(numbers).cast(pa.string()), width, "a")

    rng = np.random.default_rng(0)
    probes, references = rng.integers(0, subjects, (2, rows))
    references[::3] = probes[::3]
    columns = {"score": rng.normal(size=rows) + 3 * (probes == references)}
    for number, (side, codes) in enumerate({"probe": probes, "reference": references}.items()):
        columns[f"{side}_subject_id"] = padded(codes, subject_bytes)
        if sample_bytes:
            columns[f"{side}_sample_id"] = padded(2 * np.arange(rows) + number, sample_bytes)
    pq.write_table(pa.table(columns), file, compression="zstd")
    return file


@pytest.mark.parametrize("ids", [{"subject_bytes": 2000}, {"sample_bytes": 2000}])
def test_long_ids_stay_within_the_limit(tmp_path, ids):
    scores = write_scores(tmp_path / "scores.parquet", 4000, 80_000, **ids)
    assert peak_mib("audit", scores, "--memory-limit=512MiB", "-o", tmp_path / "out") < 512


def test_pseudonyms_take_no_second_table_and_a_comparison_keeps_its_limit(tmp_path):
    scores = write_scores(tmp_path / "scores.parquet", 400_000, 1_000_000)
    (key := tmp_path / "key").write_text("a key that is long enough")
    real, hidden = tmp_path / "real", tmp_path / "hidden"
    audit = ["audit", scores, "--memory-limit=768MiB"]
    most = min(768, peak_mib(*audit, "-o", real) + 40)
    # A peak varies by some 30 MiB from run to run. A second table would add 120 to every one.
    assert any(peak_mib(*audit, "--pseudonymize", key, "-o", hidden) < most for _ in range(3))

    with pytest.raises(ms.InputError, match="is too small: a comparison") as refusal:
        ms.compare(real, hidden, key=key, memory_limit="400MiB")
    needed = int(re.search(r'memory_limit="(\d+)MiB"', str(refusal.value))[1])
    compare = ["compare", real, hidden, "--key", key, "-o", tmp_path / "both"]
    assert peak_mib(*compare, f"--memory-limit={needed}MiB") < needed
