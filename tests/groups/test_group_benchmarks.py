"""The test for animals in groups keeps its false-alarm rate, and the benchmark runs."""

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats

from benchmarks import groups
from benchmarks.calibration import groups as calibration
from benchmarks.calibration.groups import DESIGNS
from menagerie_scale.analyses.groups.representation import Census, variance_inflation
from menagerie_scale.stats.overlap import Strata


def test_groups_with_fewer_scores_raise_no_false_alarms():
    name = "One group has a quarter of the scores"
    row = DESIGNS[name](name, 100)
    assert row["False alarms, without strata"].rate > 0.5
    assert row["False alarms, ours"].rate <= 0.06
    assert min(row["Coverage, FMR"].rate, row["Coverage, FNMR"].rate) >= 0.9


def test_impostors_from_ones_own_group_raise_no_false_alarms(monkeypatch):
    assert variance_inflation(np.diag([5, 7])) == pytest.approx(4)
    assert variance_inflation(np.outer([1, 9], [1, 9])) == variance_inflation(np.eye(1)) == 1
    design = calibration.Design((60,) * 8, scores=20, effects=2.0, only_inside=True)
    systems = [design.simulate(np.random.default_rng(seed), 0) for seed in range(20)]
    counted = [dict(calibration.censuses(*calibration.audit(each), "mean")) for each in systems]

    def alarms():
        found = map(calibration._verdicts, systems, counted)
        return sum(bool({"over", "under"} & set(verdicts.values())) for verdicts in found)

    assert alarms() == 0
    monkeypatch.setattr(calibration, "variance_inflation", lambda comparisons: 1)
    assert alarms() >= 3


@pytest.mark.parametrize("seed", range(20))
def test_the_p_value_is_no_smaller_than_the_exact_one(seed):
    rng = np.random.default_rng(seed)
    strata, in_group = rng.integers(0, 1 + seed % 5, 150), rng.random(150) < rng.uniform(0.05, 0.9)
    is_animal = rng.random(150) < np.where(in_group, *rng.uniform(0.02, 0.6, 2))
    found = Census(is_animal, Strata(strata)).overlap(np.flatnonzero(in_group))
    law = np.ones(1)
    for inside in strata == np.unique(strata)[:, None]:
        m, a, b = inside.sum(), is_animal[inside].sum(), in_group[inside].sum()
        law = np.convolve(law, stats.hypergeom.pmf(np.arange(m + 1), m, a, b))
    exact = min(1, 2 * law[found.observed :].sum(), 2 * law[: found.observed + 1].sum())
    assert found.expected == pytest.approx(law @ np.arange(len(law)))
    assert abs(found.observed - found.expected) < 1 or 10**found.log10_p >= exact * (1 - 1e-9)


def test_the_benchmark_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(groups, "CHOICES", groups.CHOICES[-1:])
    arguments = ["--rows=2e4", "--repeats=1", f"--folder={tmp_path}"]
    result = CliRunner().invoke(groups.main, arguments, catch_exceptions=False)
    assert result.exit_code == 0
    assert "| sex, country, age |" in result.output
    assert not list(tmp_path.iterdir())
