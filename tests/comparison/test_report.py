"""The report, as a reader meets it."""

import pytest
from playwright.sync_api import sync_playwright

import menagerie_scale as ms
from menagerie_scale.comparison.conclusion import headline
from menagerie_scale.wording.table import visible
from tests.presentation.systems import AWKWARD_IDS, awkward_system


@pytest.fixture
def open_report(chromium, tmp_path):
    """The page must raise no error, make no request, and be no wider than a laptop's screen."""
    address, trouble = (tmp_path / "report.html").as_uri(), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda request: request.url != address and trouble.append(request.url))

        def load(comparison):
            comparison.save(tmp_path)
            page.goto(address)
            return page

        yield load
        assert page.evaluate("window.injected") is None
        assert page.evaluate("document.documentElement.scrollWidth") <= 1366
    assert trouble == []


def test_two_systems(open_report, old, new):
    comparison = ms.compare(old, new, names=["old", "new"])
    page = open_report(comparison)
    assert page.locator("#summary h2").text_content() == headline(comparison)
    assert headline(comparison).startswith("old is better at")
    assert page.locator("figure svg").count() == 2
    cells = page.locator("#shared-animals table").first.locator("td.number").all_text_contents()
    assert cells == [str(count) for row in comparison.pairs[0].corners.table for count in row]


def test_awkward_names_and_ids_stay_text(open_report):
    audit, names = ms.audit(awkward_system()), [AWKWARD_IDS[at] for at in (0, 4, 11)]
    comparison = ms.compare(audit, audit, audit, names=names)
    page = open_report(comparison)
    assert all(visible(name) in page.locator("#summary").text_content() for name in names)
    lasting = {each.subject_id for each in comparison.pairs[0].lasting}
    assert lasting & set(AWKWARD_IDS)
    assert set(map(visible, lasting)) <= set(page.locator("td.id").all_text_contents())
    assert "\x1b" not in str(comparison) and "<script>" not in comparison._repr_html_()
