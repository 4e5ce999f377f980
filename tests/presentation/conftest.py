import pytest

import menagerie_scale as ms
from menagerie_scale.findings import DOUBTS
from tests.presentation.systems import (
    AWKWARD_COLUMNS,
    awkward_groups,
    awkward_system,
    system,
    with_glasses,
)


@pytest.fixture(scope="session")
def result():
    return ms.audit(system(), identification=True, accept=["not_searches", "merged_searches"])


@pytest.fixture(scope="session")
def distances():
    scores = system()
    return ms.audit(scores.assign(score=10 - scores.score))


@pytest.fixture(scope="session")
def awkward():
    groups = {"groups": awkward_groups(), "by": AWKWARD_COLUMNS}
    return ms.audit(awkward_system(), **groups, sample_effects=True, accept=DOUBTS)


@pytest.fixture(scope="session")
def explained():
    """With every part that an option can add."""
    scores, groups = with_glasses()
    return ms.audit(
        scores,
        groups=groups,
        by=["Glasses", "Site"],
        sample_effects=True,
        identification=True,
        accept=["not_searches", "merged_searches"],
        require=["eer<0.9", "goats!=present"],
    )


@pytest.fixture
def keyfile(tmp_path):
    file = tmp_path / "secret.key"
    file.write_text("0123456789abcdef-a-key-for-tests\n")
    return file
