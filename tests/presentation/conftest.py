import shutil

import pytest

import menagerie_scale as ms
from tests.presentation.systems import awkward_system, system


@pytest.fixture(scope="session")
def result():
    return ms.audit(system(), identification=True)


@pytest.fixture(scope="session")
def distances():
    scores = system()
    return ms.audit(scores.assign(score=10 - scores.score))


@pytest.fixture(scope="session")
def awkward():
    return ms.audit(awkward_system())


@pytest.fixture(scope="session")
def chromium():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    return program


@pytest.fixture
def keyfile(tmp_path):
    file = tmp_path / "secret.key"
    file.write_text("0123456789abcdef-a-key-for-tests\n")
    return file
