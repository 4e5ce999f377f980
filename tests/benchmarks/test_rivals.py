"""Whatever is timed computes the same thing."""

import numpy as np
import pandas as pd
import pytest

import menagerie_scale as ms
from benchmarks.reference import moments_and_h
from benchmarks.rivals import RIVALS, floor, part_files
from benchmarks.speed import CASES

ROWS = 6000


@pytest.fixture(scope="module", params=["float32", "strings", "float64", "integers"])
def folder(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    small = {"files": 2, "subjects": 12, "genuine_share": 0.05}
    ms.simulate(folder, **CASES[request.param].simulation(ROWS, seed=1) | small)
    return folder


@pytest.mark.parametrize("name", RIVALS)
def test_rival_gives_the_references_moments_and_h(name, folder):
    moments, h = moments_and_h(pd.read_parquet(folder))
    answer = RIVALS[name].run(folder)
    assert answer.h == pytest.approx(h, rel=1e-10)
    for animal, table in moments.items():
        for column in table:
            found = np.sort(np.asarray(answer.moments[animal][column]))
            np.testing.assert_allclose(found, np.sort(table[column]), rtol=1e-9)


def test_the_floor_decodes_every_row(folder):
    assert sum(map(floor.decode, part_files(folder))) == ROWS
