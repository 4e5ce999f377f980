import pytest

import menagerie_scale as ms
from menagerie_scale.findings import DOUBTS
from menagerie_scale.report.html import report_files
from tests.presentation.systems import (
    AWKWARD_COLUMNS,
    awkward_groups,
    awkward_system,
    system,
    with_glasses,
)

DEVICES = {
    "desktop": {"viewport": {"width": 1366, "height": 768}},
    "phone": {"viewport": {"width": 390, "height": 700}, "has_touch": True, "is_mobile": True},
}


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


@pytest.fixture(scope="session")
def address_of(tmp_path_factory):
    """Give the address of an audit's page, which is drawn only once."""
    drawn = {}

    def address(result):
        if id(result) not in drawn:
            file = tmp_path_factory.mktemp("page") / "report.html"
            write_page, _ = report_files(result, result.plot)
            with file.open("wb") as stream:
                write_page(stream)
            # Holding the result keeps another from taking its id.
            drawn[id(result)] = file.as_uri(), result
        return drawn[id(result)][0]

    return address


@pytest.fixture(scope="module")
def visit(browser):
    """Open a page on a desktop or a phone. It must raise no error and make no request."""
    tabs, trouble = {}, []

    def watched_tab(device):
        page = browser.new_page(**DEVICES[device])
        page.on("console", lambda said: said.type == "error" and trouble.append(said.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda sent: sent.url.endswith("/report.html") or trouble.append(sent))
        return page

    def load(address, device="desktop"):
        if device not in tabs:
            tabs[device] = watched_tab(device)
        page = tabs[device]
        if "#" in address:
            page.goto("about:blank")  # Or only the fragment of the last page would change.
        page.goto(address)
        page.wait_for_function("() => !document.querySelector('#zoo-plot:not([data-ready])')")
        return page

    yield load
    assert trouble == []


@pytest.fixture
def keyfile(tmp_path):
    file = tmp_path / "secret.key"
    file.write_text("0123456789abcdef-a-key-for-tests\n")
    return file
