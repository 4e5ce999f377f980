"""Scratch files are private, and gone however the job ends."""

import collections
import resource
import shutil
import signal
import stat
import subprocess
import sys
import time

import pytest

import menagerie_scale as ms
from benchmarks.measuring import MENAGERIE
from tests.agreement import assert_agrees
from tests.score_tables import trials, write_parts


@pytest.fixture
def scratch(tmp_path):
    (tmp_path / "scratch").mkdir()
    return tmp_path / "scratch"


def test_private_while_in_use_and_removed_after(scratch, tasks):
    seen = []

    def look():
        (folder,) = scratch.iterdir()
        seen.append((stat.S_IMODE(folder.stat().st_mode), len(list(folder.iterdir())) > 1))

    tasks.before["ranking"] = look
    ms.audit(trials(0), scratch=scratch)
    assert seen == [(0o700, True)]
    assert list(scratch.iterdir()) == []


def test_removed_after_an_error(scratch):
    with pytest.raises(ms.InputError, match="polarity="):
        ms.audit(trials(0, kind="all equal"), scratch=scratch)
    assert list(scratch.iterdir()) == []


# A source that never ends, so that the signal always finds the job at work.
_ENDLESS = """
import dataclasses, itertools, sys, time
from menagerie_scale import api, cli
open_scores = api.open_scores

def endless(*arguments):
    source = open_scores(*arguments)
    (part,) = source.partitions
    def read(batch_rows):
        for batch in itertools.cycle(part.read(batch_rows=batch_rows)):
            time.sleep(0.001)
            yield batch
    return dataclasses.replace(source, partitions=[dataclasses.replace(part, read=read)])

api.open_scores = endless
if sys.argv[1] == "audit":
    cli.main()
else:
    api.audit(sys.argv[2], scratch=sys.argv[4])
"""


@pytest.mark.parametrize("caller", ["audit", "python"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_removed_after_a_signal(number, caller, scratch, tmp_path):
    folder = write_parts(trials(0, rows=20_000), tmp_path / "scores", 1)
    arguments = [caller, folder, "--scratch", scratch, "-o", tmp_path / "audit"]
    with subprocess.Popen(
        [sys.executable, "-c", _ENDLESS, *arguments],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        try:
            while process.poll() is None and len(list(scratch.glob("*/*"))) < 2:
                time.sleep(0.02)
            process.send_signal(number)
            _, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    assert process.returncode in (128 + number, -number), errors
    assert caller == "python" or b"Traceback" not in errors
    assert sorted(path.name for path in tmp_path.iterdir()) == ["scores", "scratch"]
    assert list(scratch.iterdir()) == []


def test_too_little_space_is_refused_before_any_is_used(scratch, monkeypatch, tasks):
    usage = collections.namedtuple("usage", "free")(10_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    tasks.before["reading_scores"] = lambda: pytest.fail("scanned")
    with pytest.raises(ms.RunError, match=r"needs about \d.* of scratch space .*`scratch`"):
        ms.audit(trials(0), scratch=scratch)


def test_a_disk_that_fills_leaves_the_earlier_audit_whole(scratch, tmp_path):
    frame, output = trials(0), tmp_path / "audit"
    ms.audit(frame).save(output, report=False)
    larger = write_parts(trials(1, rows=300_000), tmp_path / "scores", 1)
    run = subprocess.run(
        [*MENAGERIE, "audit", larger, "--scratch", scratch, "-o", output],
        capture_output=True,
        text=True,
        check=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)),
    )
    assert run.returncode == 3
    assert "a scratch file could not be written" in run.stderr
    assert "Traceback" not in run.stderr
    assert list(scratch.iterdir()) == []
    assert_agrees(ms.load(output), frame)


def test_a_scratch_folder_that_cannot_be_made(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ms.InputError, match="Name a writable folder with `scratch`"):
        ms.audit(trials(0), scratch=tmp_path / "file")


def test_scratch_on_s3_through_every_level(s3, shrink_plan):
    shrink_plan(rows=400, batch_rows=50)
    frame = trials(0, samples=12).sort_values("score")
    assert_agrees(ms.audit(frame, scratch="s3://bucket/scratch"), frame)
    assert s3.find("bucket") == []
