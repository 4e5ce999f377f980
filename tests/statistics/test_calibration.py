"""A quick part of the calibration benchmark."""

import pytest

from benchmarks.calibration import corners, coverage, goats, lambs, samples
from benchmarks.calibration.__main__ import main
from benchmarks.calibration.cells import Cell
from menagerie_scale.stats import existence


@pytest.mark.parametrize(
    ("family", "name"),
    [
        (goats, "99% ties, very unequal counts"),
        (goats, "Both ways, with self-comparisons"),
        (goats, "Both ways, without sample ids"),
        (lambs, "Sparse list, 5 partners 4 times, wolves"),
        (corners, "Very unequal, correlated counts"),
        (corners, "`errors` at 10%, unequal counts"),
    ],
)
@pytest.mark.sampled
def test_designs_that_fool_the_paper(family, name):
    row = family.DESIGNS[name](name, 300)
    assert not any(cell.failed for cell in row.values())
    assert row["False alarms, paper"]._replace(promise="false alarms").failed
    assert row["Power, ours"].hits > 0


@pytest.mark.parametrize(
    ("family", "name", "runs"),
    [
        (goats, "2 scores a subject", 500),
        (goats, "99.99% ties, 8 subjects of 3,000 scores and 2 of 1", 100),
        (lambs, "Gallery of 5, wolves", 1500),
        (lambs, "The same, directions correlated 0.8", 200),
        (lambs, "Matcher saturates, overwhelming wolves", 1500),
        (lambs, "Pooled, one partner each", 500),
    ],
)
@pytest.mark.slow
def test_designs_that_need_a_correction(family, name, runs):
    assert not any(cell.failed for cell in family.DESIGNS[name](name, runs).values())


@pytest.mark.parametrize(
    "name",
    [
        "Goats, all pairs of 5 samples",
        "Goats, one reference has most scores",
        "Lambs, 4 sites with their own impostors, wolves",
        "Lambs, 4 sites with an anchor reference each",
    ],
)
def test_samples_alone_do_not_give_subject(name):
    row = samples.DESIGNS[name](name, 300)
    assert not any(cell.failed for cell in row.values())
    assert row["Present, paper"].rate > 0.5
    assert row["Power at 1"].rate > 0.25


@pytest.mark.parametrize("name", ["Strong effects, 40 scores a subject", "Both ways"])
def test_intervals_cover_where_the_binomial_does_not(name):
    for column, cell in coverage.DESIGNS[name](name, 300).items():
        assert cell._replace(promise="coverage").failed == column.endswith("binomial"), column


def test_the_eer_interval_covers_with_few_genuine_errors_and_tied_scores():
    name = "The same, coarse scores"
    assert not coverage.DESIGNS[name](name, 200)["EER, ours"].failed


def test_a_cell_fails_only_beyond_doubt():
    assert [Cell(hits, 1000, "false alarms").failed for hits in (80, 90)] == [False, True]
    assert [Cell(hits, 1000, "coverage").failed for hits in (875, 860)] == [False, True]


def test_the_command_fails_when_a_verdict_cries_wolf(monkeypatch, capsys):
    arguments = ["--runs", "20", "--only", "Samples numbered separately"]
    assert main(arguments) == 0
    assert "| Samples numbered separately |" in capsys.readouterr().out
    monkeypatch.setattr(existence, "independent_test", lambda *_: existence.Verdict("present", ""))
    assert main(arguments) == 1
    assert "FAIL" in capsys.readouterr().out
