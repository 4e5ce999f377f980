import os
import pty
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import menagerie_scale as ms
from menagerie_scale.engine import groupby
from menagerie_scale.engine.plan import Plan
from menagerie_scale.errors import redact
from menagerie_scale.runtime.budget import MIB, local_budget
from tests.score_tables import trials


def needed_limit(frame, limit):
    with pytest.raises(ms.InputError, match="is too small") as refusal:
        ms.audit(frame, memory_limit=limit)
    return re.search(r'memory_limit="(\d+MiB)"', str(refusal.value))[1]


def test_a_limit_too_small_for_any_job_names_one_that_works():
    frame = trials(0)
    assert ms.audit(frame, memory_limit=needed_limit(frame, "100MB")).counts.rows == len(frame)


def test_a_limit_too_small_for_the_subjects_names_one_that_works():
    frame = trials(0, rows=300_000, subjects=600_000)
    limit = needed_limit(frame, "450MiB")
    assert ms.audit(frame, memory_limit=limit).counts.rows == len(frame)


def test_too_many_subjects_are_refused_before_the_last_rows_are_read(tmp_path):
    frame = trials(0, rows=800_000, subjects=1_300_000)
    frame.to_parquet(tmp_path / "scores.parquet", row_group_size=100_000)
    with pytest.raises(ms.InputError, match="at least") as refusal:
        ms.audit(tmp_path / "scores.parquet", memory_limit="450MiB")
    met, limit = re.search(r'least ([\d,]+) .*="(\d+MiB)"', str(refusal.value)).groups()
    result = ms.audit(tmp_path / "scores.parquet", memory_limit=limit)
    assert int(met.replace(",", "")) < result.counts.subjects / 3


def test_a_sample_that_suggests_too_many_subjects_refuses_nothing():
    """The first rows name each subject once, as if there were no end of them."""
    random = np.random.default_rng(0)
    probes = np.tile(np.arange(0, 90_000, 2), 4)
    references = probes + np.repeat([1, 1, 0, 3], 45_000)
    scores = random.normal(size=len(probes)) + 3 * (probes == references)
    frame = pd.DataFrame({"probe": probes, "reference": references, "score": scores})
    assert ms.audit(frame, memory_limit="450MiB").counts.subjects == 90_001


@pytest.mark.parametrize(("usable", "limit"), [(1024, 768), (100, 512)])
def test_the_default_limit_is_a_share_of_what_the_process_may_use(usable, limit):
    program = f"""
import resource, sys
resource.setrlimit(resource.RLIMIT_RSS, ({usable * MIB}, {usable * MIB}))
from menagerie_scale.runtime.budget import local_budget
print(local_budget(None, 1).memory_limit, "distributed" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.split() == [str(limit * MIB), "False"]


def test_ranking_ahead_on_a_spare_thread_changes_nothing(monkeypatch, shrink_plan):
    shrink_plan(500)
    monkeypatch.setattr(Plan, "task_count", lambda *arguments: 1)
    frame = trials(0)
    plain = ms.audit(frame, workers=2)
    monkeypatch.setattr(groupby, "_LARGE_TABLE_BYTES", 0)
    assert ms.audit(frame, workers=2).subjects.equals(plain.subjects)


def test_many_cores_do_not_raise_the_memory():
    budget = local_budget(1024 * MIB, threads=128)
    assert budget.threads * budget.task_bytes < 1024 * MIB
    assert budget.task_bytes >= 64 * MIB


@pytest.mark.parametrize("text", [False, True])
def test_many_cores_do_not_make_the_scan_forget_its_subjects(tasks, tmp_path, text):
    rng = np.random.default_rng(0)
    probes, references = 7 * rng.integers(0, 400_000, (2, 500_000))
    references[::20] = probes[::20]
    frame = pd.DataFrame({"probe": probes, "reference": references})
    frame = frame.astype(str) if text else frame
    frame["score"] = rng.normal(size=len(frame)) + 3 * (probes == references)
    files = []
    tasks.before["sort_ids"] = lambda: files.extend(tmp_path.glob("*/*"))
    result = ms.audit(frame, workers=16, memory_limit="2GiB", scratch=tmp_path)
    assert len(result.subjects) == len(np.union1d(probes, references))
    # The marker, the rows and the ids. Each time that it forgot, it would write two files more.
    assert len(files) == 3


_SLOW_PHASE = """
import time
from menagerie_scale.options import RunOptions
from menagerie_scale.runtime.progress import report_rows
from menagerie_scale.runtime.running import open_runtime
from menagerie_scale.runtime.tasks import task
def work():
    for _ in range(18):
        time.sleep(0.1)
        report_rows(10**6)
with open_runtime(RunOptions()) as runtime:
    runtime.compute("Pondering", [task(work)], rows=18 * 10**6)
"""


def test_progress_shows_phase_rate_and_time_left_on_a_terminal_only():
    command = [sys.executable, "-c", _SLOW_PHASE]
    assert subprocess.run(command, capture_output=True, check=True).stderr == b""

    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    subprocess.run(command, stderr=terminal, env=environment, check=True)
    os.close(terminal)
    shown = os.read(screen, 1 << 16).decode()
    os.close(screen)
    assert re.search(r"Pondering.*M rows/s.*left", shown)


@pytest.mark.parametrize(
    ("text", "redacted"),
    [
        ("s3://key:se/cr+et@bucket/a", "s3://bucket/a"),
        ("at ftp://name:p@ss@host/a@b.csv now", "at ftp://host/a@b.csv now"),
        ("https://token@host/a.csv?signature=abc", "https://host/a.csv"),
        ("tcp://127.0.0.1:8786", "tcp://127.0.0.1:8786"),
        ("s3://bucket/me@example.csv", "s3://bucket/me@example.csv"),
        ("http://127.0.0.1:80/me@example.csv", "http://127.0.0.1:80/me@example.csv"),
    ],
)
def test_credentials_are_removed_from_urls(text, redacted):
    assert redact(text) == redacted
