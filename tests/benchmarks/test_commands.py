"""The benchmarks run, tiny, and notice what is wrong."""

from dataclasses import replace

import pytest
from click.testing import CliRunner

from benchmarks import kernels, scale, shapes, speed, trials
from benchmarks.measuring import Measurement
from benchmarks.trials import Trial

H = {"goats": 1.0, "lambs": 2.0, "wolves": 3.0}
OTHER_H = H | {"lambs": 2.000001}
DONE = Measurement(2.0, 2.0, 1000, 0, 0, "", "", None)


def run(benchmark, folder, arguments):
    arguments = [*arguments.split(), "--repeats", "1", "--folder", str(folder)]
    result = CliRunner().invoke(benchmark.main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def test_speed_checks_its_rival_and_keeps_data_when_asked(tmp_path):
    output = run(speed, tmp_path, "--rows 2e4 --case strings --rival polars-rank --keep")
    assert output.count("| yes |") == 2
    [kept] = tmp_path.iterdir()
    parts = sorted(kept.iterdir())
    assert speed.dataset(tmp_path, "strings", speed.CASES["strings"].simulation(20_000, 0)) == kept
    assert sorted(kept.iterdir()) == parts


def test_a_matrix_gives_the_h_that_a_rival_finds_in_its_list(tmp_path):
    output = run(speed, tmp_path, "--rows 2e4 --case matrix --rival polars-rank")
    assert output.count("| yes |") == 2


@pytest.mark.slow
def test_scale_runs_on_threads_and_on_a_worker(tmp_path):
    output = run(scale, tmp_path, "--rows 2e4 --cluster-rows 2e4 --workers 1")
    assert output.count("| H exact |") == 2
    assert not list(tmp_path.iterdir())


def test_the_kernels_give_the_answers_of_the_libraries():
    result = CliRunner().invoke(kernels.main, ["--rows=2000", "--repeats=1"])
    assert result.output.count("| yes |") == 6


def test_shapes_runs_and_deletes_its_data(tmp_path):
    assert run(shapes, tmp_path, "--rows 2e4 --shape hive").count("| H exact |") == 1
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("rival", "shown", "sound"),
    [
        (Trial(DONE, H), "| yes |", True),
        (Trial(DONE, OTHER_H), "with 0 of 1", False),
        (Trial(replace(DONE, status=-9, exceeded="memory"), None), "out of memory after 2 s", True),
        (Trial(replace(DONE, status=1, stderr="Oops"), None), "exit 1: Oops", False),
    ],
)
def test_a_rivals_fate_is_reported(rival, shown, sound, capsys):
    results = {speed.PRODUCT: Trial(DONE, H), "dask": rival}
    speed.print_case("Case", 10, results)
    assert shown in capsys.readouterr().out
    assert speed.is_sound(results) == sound


@pytest.mark.parametrize(
    ("h", "limit", "outcome"), [(OTHER_H, 1000, "wrong H"), (H, 999, "over the memory limit")]
)
def test_a_wrong_or_oversized_audit_fails(h, limit, outcome):
    passed, cells = trials.judge(Trial(DONE, h), 10, H, limit)
    assert not passed
    assert outcome in cells[-1]


def test_repeats_give_the_least_time_and_the_most_memory():
    runs = iter([Trial(DONE, H), Trial(replace(DONE, seconds=1.0, peak_memory=5), H)])
    assert trials.best_of(2, lambda: next(runs)).measured == replace(DONE, seconds=1.0)
