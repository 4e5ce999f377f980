"""How the command ends, as a shell sees it."""

import os
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

import menagerie_scale as ms
from menagerie_scale.cli import menagerie
from tests.presentation.systems import system

COMMAND = [sys.executable, "-m", "menagerie_scale"]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def test_the_options_stand_under_headings():
    lines = CliRunner().invoke(menagerie, ["audit", "--help"]).stdout.splitlines()
    starts = [line.split()[0] for line in lines if line.strip()]
    order = ["Reading:", "--probe", "Analysis:", "--require", "Running:", "--workers", "Output:"]
    places = [starts.index(word) for word in [*order, "--json"]]
    assert places == sorted(places)


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-Ximporttime", *COMMAND[1:], "audit", "--help"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.split()[-1] for line in lines}
    assert "click" in imported and not imported & {"numpy", "pyarrow", "dask", "rich", "fsspec"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["audit"], "menagerie audit --help"),
        (["audit", "x", "--treshold", "1"], "--threshold"),
        (["plot", "x", "s3://name:secret@bucket/\x1b[31m"], r"s3://bucket/\x1b"),
        (["adit"], "No such command"),
    ],
)
def test_bad_usage_is_one_line_and_status_2(arguments, message):
    done = subprocess.run([*COMMAND, *arguments], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr


def test_a_reader_that_has_left_changes_no_status(closed_pipe):
    def run(*arguments):
        return subprocess.run([*COMMAND, *arguments], stdout=closed_pipe, stderr=subprocess.PIPE)

    assert (done := run("--help")).returncode == 0 and done.stderr == b""
    system(30).to_parquet("scores.parquet")
    done = run("audit", "scores.parquet", "-o", "out", "--no-report", "--require", "eer<1%")
    assert done.returncode == 1 and b"'eer<1%' failed" in done.stderr
    assert b"Broken" not in done.stderr and ms.load("out").requirements


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no device that is full")
def test_output_that_cannot_be_written_is_a_failed_run():
    with open("/dev/full", "w") as full:
        done = subprocess.run([*COMMAND, "--help"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (3, 1)


@pytest.mark.parametrize("kind", [EOFError, BrokenPipeError])
def test_no_other_failure_passes_for_a_failed_requirement(monkeypatch, kind):
    def fail(*sources, **options):
        raise kind(32, "the other end has gone")

    monkeypatch.setattr("menagerie_scale.api.audit", fail)
    with pytest.raises(ms.RunError, match="has gone"):
        CliRunner().invoke(menagerie, ["audit", "scores.csv"], catch_exceptions=False)


def test_ctrl_c_ends_with_130_and_leaves_nothing():
    os.mkfifo("key")
    command = [*COMMAND, "audit", "scores.csv", "--pseudonymize", "key"]
    # Opening the pipe waits until the audit, which has claimed its folder, reads the key.
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process, open("key", "w"):
        assert "menagerie-audit" in os.listdir()
        process.send_signal(signal.SIGINT)
        assert process.communicate()[1] == b"menagerie: stopped.\n"
    assert process.returncode == 130 and os.listdir() == ["key"]
