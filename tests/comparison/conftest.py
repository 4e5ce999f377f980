import numpy as np
import pytest

import menagerie_scale as ms
from tests.presentation.conftest import keyfile as keyfile
from tests.presentation.systems import system


@pytest.fixture(scope="package")
def scores():
    return system()


@pytest.fixture(scope="package")
def noisier(scores):
    """The same trials, under a worse release of the matcher."""
    return scores.assign(score=scores.score + np.random.default_rng(1).normal(size=len(scores)))


@pytest.fixture(scope="package")
def old(scores):
    return ms.audit(scores)


@pytest.fixture(scope="package")
def new(noisier):
    return ms.audit(noisier)
