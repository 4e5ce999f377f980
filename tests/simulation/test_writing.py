"""`simulate` as a command and as a call."""

import json
import signal
import subprocess
import sys
import time

import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import menagerie_scale as ms
from benchmarks.local_cluster import local_cluster
from benchmarks.measuring import MENAGERIE, measure
from menagerie_scale.cli import menagerie
from tests.simulation.helpers import simulate_in_memory

OPTIONS = {"preset": "demo", "rows": 70_001, "sample_effect": 0.3, "sample_ids": True, "seed": 7}


def assert_holds_the_simulation(folder, **reading):
    scores, truth = simulate_in_memory(**OPTIONS)
    assert pq.read_table(folder, **reading).equals(scores)
    assert pq.read_table(f"{folder}/_truth.parquet", **reading).equals(truth)


@pytest.mark.parametrize(("files", "workers"), [(1, 1), (3, 2), (11, 4)])
def test_rows_do_not_depend_on_files_or_workers(tmp_path, files, workers):
    written = ms.simulate(tmp_path, files=files, workers=workers, **OPTIONS)
    assert (written.rows, written.files) == (70_001, len(list(tmp_path.glob("part-*"))))
    assert written.files == files
    assert_holds_the_simulation(tmp_path)


def test_a_cluster_writes_the_same_rows(tmp_path):
    with local_cluster(1) as cluster:
        ms.simulate(tmp_path, files=3, scheduler=cluster.address, **OPTIONS)
    assert_holds_the_simulation(tmp_path)


def test_another_seed_gives_other_scores_and_other_animals():
    for one, other in zip(
        *(simulate_in_memory(rows=9, goats=9, seed=s) for s in (1, 2)), strict=True
    ):
        assert not one.equals(other)


@pytest.mark.parametrize(
    "arguments", ["--preset demo --rows 1e3", "--design all-pairs --subjects 9"]
)
def test_the_recorded_options_repeat_the_simulation(tmp_path, arguments):
    result = CliRunner().invoke(menagerie, ["simulate", "-o", str(tmp_path), *arguments.split()])
    assert f"menagerie audit {tmp_path}" in result.stdout
    assert ("--symmetric" in result.stdout) == ("all-pairs" in arguments)
    options = json.loads((tmp_path / "_simulation.json").read_text())["options"]
    assert options["subjects"] == (1000 if "demo" in arguments else 9)
    assert pq.read_table(tmp_path).equals(simulate_in_memory(**options)[0])


def test_it_replaces_its_own_folder_and_no_other(tmp_path):
    ms.simulate(tmp_path, rows=100, files=5)
    ms.simulate(tmp_path, **OPTIONS)
    (tmp_path / "_notes.txt").touch()
    with pytest.raises(ms.InputError, match="did not write"):
        ms.simulate(tmp_path, rows=100)
    assert_holds_the_simulation(tmp_path)


def test_more_than_the_disk_holds_is_refused_at_once(tmp_path):
    with pytest.raises(ms.RunError, match="rows take about"):
        ms.simulate(tmp_path / "scores", rows=1e13, score_type="float64")
    assert not list(tmp_path.iterdir())


def test_a_stopped_run_leaves_nothing(tmp_path):
    folder = tmp_path / "scores"
    command = [*MENAGERIE, "simulate", "-o", folder, "--rows", "1e8", "--files", "200"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not list(folder.glob("part-*")):
            time.sleep(0.01)
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM
    assert not folder.exists()


def test_wide_rows_and_many_subjects_keep_the_least_memory_limit(tmp_path):
    options = "--rows 3e6 --subjects 3e6 --id-type string --sample-ids --memory-limit 448MiB"
    measured = measure([*MENAGERIE, "simulate", "-o", tmp_path, *options.split()]).checked()
    assert measured.peak_memory < 448 << 20


def test_the_options_load_without_numpy():
    code = "import sys, menagerie_scale.cli.datasets; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
