"""An error names flags on the command line, and keywords in Python."""

import pickle
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import dask.dataframe as dd
import pandas as pd
import pytest

import menagerie_scale as ms
from benchmarks.local_cluster import local_cluster
from menagerie_scale.cli import menagerie
from menagerie_scale.options import Options, RunOptions, option


@pytest.mark.parametrize(
    ("command", "python"),
    [
        ("Give --polarity similarity.", 'Give polarity="similarity".'),
        ("Run with --memory-limit 512MiB or more.", 'Run with memory_limit="512MiB" or more.'),
        (
            "as in: --probe 2 --reference 1 (or --score 4)",
            "as in: probe=2, reference=1 (or score=4)",
        ),
        (
            "--symmetric says so. Leave out --symmetric.",
            "symmetric=True says so. Leave out symmetric=True.",
        ),
        ("Give --sample-ids shared if so.", 'Give sample_ids="shared" if so.'),
        ("Give --missing-score -1.5e-07: it", "Give missing_score=-1.5e-07: it"),
        ("--threshold nan: give a number.", "threshold=nan: give a number."),
        ("Give --features 3-130.", 'Give features="3-130".'),
        ("Give --groups FILE --by COLUMN.", "Give groups=FILE, by=COLUMN."),
        ("Give --by another one (--probe, --score).", "Give `by` another one (`probe`, `score`)."),
        ("--require 'eer<3 --top 1': no.", "require='eer<3 --top 1': no."),
        ("--name 'a', 'a': no.", "names=['a', 'a']: no."),
        ("--probe-ids ['a']: no.", "probe_ids=['a']: no."),
        ("Choose with --sheet: 'a', 'b'.", "Choose with `sheet`: 'a', 'b'."),
        (
            "The probe's --score, the subjects' --key KEYFILE",
            "The probe's `score`, the subjects' key=KEYFILE",
        ),
        ("Name another folder with -o.", "Name another folder."),
        ("Choose --score 3 (--top).", "Choose score=3 (--top)."),
    ],
)
def test_both_spellings_outlive_pickling(command, python):
    error = pickle.loads(pickle.dumps(ms.InputError(command)))
    assert (error.command_message, str(error)) == (command, python)
    assert repr(error) == f"InputError({python!r})"


@pytest.mark.parametrize(
    "message",
    [
        "--probe: no such file.",
        "--probe, line 3: is empty.",
        "--probe.csv: no such file.",
        "In data/--probe and --probe/a and a--probe.",
        "Its columns are 'a --top 3', \"it's --score\", 'a\\' --top'.",
        "There is no --colour red, nor --probe-colour.",
    ],
)
def test_what_only_looks_like_a_flag_stays(message):
    assert str(ms.InputError(message)) == message


def test_an_error_inside_another_keeps_both_spellings():
    def refuse(value):
        raise ms.InputError("it needs --polarity distance")

    @dataclass(frozen=True)
    class Added(Options):
        far_limit: float = option(1.0, "A limit.", parse=refuse)

    with pytest.raises(ms.InputError) as refusal:
        Added(far_limit=2)
    assert refusal.value.command_message == "--far-limit 2: it needs --polarity distance."
    assert str(refusal.value) == 'far_limit=2: it needs polarity="distance".'


def test_a_task_that_runs_later_on_a_worker_names_the_keyword():
    from distributed import Client

    def refuse(partition):
        RunOptions(memory_limit="plenty")

    frame = dd.from_pandas(pd.DataFrame({"a": [1]}))
    lazy = frame.map_partitions(refuse, meta=frame)
    with local_cluster(1) as cluster, Client(cluster.address, set_as_default=False) as client:
        for scheduler in ("threads", client):
            with pytest.raises(ms.InputError, match=r"^memory_limit='plenty': give") as refusal:
                lazy.compute(scheduler=scheduler)
            assert refusal.value.command_message.startswith("--memory-limit 'plenty': give")


def test_the_command_prints_flags(tmp_path):
    command = [sys.executable, "-m", "menagerie_scale", "simulate", "-o", tmp_path]
    done = subprocess.run([*command, "--design=all-pairs", "--rows=5"], capture_output=True)
    assert done.stderr == (
        b"menagerie: --rows has no effect with --design all-pairs. Leave one out.\n"
    )


def test_every_flag_is_known_as_soon_as_the_package_is_imported():
    options = [option for command in menagerie.commands.values() for option in command.params]
    flags = {flag for option in options for flag in option.opts if flag.startswith("--")}
    code = f"import menagerie_scale as ms; print(ms.InputError({' and '.join(flags)!r}))"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert set(re.findall(r"--[\w-]+", printed)) == {"--json", "--no-report", "--output"}


def test_advice_for_the_command_line_is_replaced(tmp_path):
    with pytest.raises(ms.InputError, match="Give `require` a list") as refusal:
        ms.audit("scores.csv", require="eer")
    assert "shell" not in str(refusal.value) and "shell" in refusal.value.command_message
    with pytest.raises(ms.InputError, match=r"AuditResult\.save"):
        ms.load(tmp_path)
    Path(tmp_path, "notes.txt").touch()
    with pytest.raises(ms.InputError, match=r"this function did not write.* empty folder\.$"):
        ms.simulate(tmp_path, rows=10)
