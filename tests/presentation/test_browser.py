"""The report, as a reader meets it."""

from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import pytest
from playwright.sync_api import expect

import menagerie_scale as ms
from benchmarks.report import enlarged
from menagerie_scale.text import visible
from tests.presentation.systems import AWKWARD_IDS


@pytest.fixture
def open_report(visit, address_of):
    opened = []

    def load(result):
        opened.append(visit(address_of(result)))
        return opened[-1]

    yield load
    (page,) = opened
    page.emulate_media(media="null")
    assert page.evaluate("window.injected") is None
    assert page.evaluate("document.documentElement.scrollWidth") <= 1366


@pytest.fixture(scope="module")
def voxceleb(shared_data):
    scores = shared_data / "voxceleb1-h" / "scores.csv.gz"
    columns = {"probe": "com_file", "reference": "ref_file", "score": "sc"}
    groups = {"groups": scores.with_name("speakers.csv"), "by": ["Gender", "Nationality"]}
    return ms.audit(scores, **columns, **groups, subject_pattern="^[^/]+")


def search(page, text):
    """The place of the one subject found."""
    page.fill("#zoo-search", text)
    expect(page.locator("#zoo-card .id")).to_have_text(text)
    page.locator("#zoo-plot").scroll_into_view_if_needed()
    box = page.locator(".ring").bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def hover(page, place):
    page.fill("#zoo-search", "")
    expect(page.locator("#zoo-tip")).to_be_hidden()
    page.mouse.move(*place)
    expect(page.locator("#zoo-tip")).to_be_visible()
    return page.locator("#zoo-tip").text_content()


@pytest.mark.parametrize("name", ["voxceleb", "distances", "awkward"])
def test_search_and_hover_find_the_worst_subject_at_the_left(request, open_report, name):
    result = request.getfixturevalue(name)
    page = open_report(result)
    order = "descending" if result.polarity == "distance" else "ascending"
    worst = result.subjects.sort_by([("genuine_mean", order)]).slice(0, 1).to_pylist()[0]
    place, plot = search(page, visible(worst["subject_id"])), page.locator("#zoo-plot")
    assert place[0] < plot.bounding_box()["x"] + plot.bounding_box()["width"] / 5
    tip = hover(page, place)
    assert tip.startswith(visible(worst["subject_id"]))
    assert f"False rejects: {worst['genuine_errors']} of {worst['genuine_count']}" in tip


def test_the_first_screen_holds_the_conclusion_and_the_animals(open_report, voxceleb):
    page = open_report(voxceleb)
    expect(page.get_by_text("does not work equally well")).to_be_in_viewport()
    expect(page.locator("table.animals")).to_be_in_viewport(ratio=1)
    for group in ('"India" (only 26', '"Norway" (only 20', 'for "f", against'):
        expect(page.locator("#worst-served li", has_text=group)).to_be_in_viewport(ratio=1)
    goats, doves = (page.locator(f".animals tr:has(.{name}) .pill") for name in ("goats", "doves"))
    expect(doves).to_have_text("present")
    expect(doves).not_to_have_css("color", goats.evaluate("pill => getComputedStyle(pill).color"))
    expect(page.locator("#identification")).to_have_count(0)
    expect(page.locator("#next-steps a.subject")).to_have_text(["id10017", "id10956"])
    page.locator("#worst-served").get_by_role("link", name="id10870").click()
    expect(page.locator("#zoo-card")).to_contain_text("False rejects: 160 of 520")


def test_ids_stay_text(open_report, awkward):
    page = open_report(awkward)
    for text in AWKWARD_IDS:
        search(page, visible(text))
    assert set(map(visible, AWKWARD_IDS)) <= set(page.locator("td.id").all_text_contents())
    assert set(map(visible, AWKWARD_IDS)) <= set(page.locator("td.name").all_text_contents())
    page.select_option("#zoo-colour", index=1)
    expect(page.locator("#zoo-legend")).to_contain_text("other groups")
    assert page.evaluate("document.documentElement.scrollWidth") <= 1366
    expect(page.locator("img, b")).to_have_count(0)


def test_groups_suspects_samples_and_requirements(open_report, explained):
    page = open_report(explained)
    expect(page.locator(".outcome.failed")).to_contain_text("Goats are present, but")
    expect(page.locator("#worst-served")).to_contain_text('for "yes"')
    expect(page.locator("#next-steps li:has(a.evidence)")).to_have_count(3)
    expect(page.locator("#next-steps")).to_be_in_viewport(ratio=1)
    for link in page.locator("#summary a.evidence").all():
        expect(page.locator("section" + link.get_attribute("href"))).to_have_count(1)
    expect(page.locator("#requirements .pill")).to_have_text(["passed", "failed"])
    expect(page.locator("#groups-glasses figure:has(svg)")).to_have_count(2)
    expect(page.locator("#groups-glasses tr:has(.pill.over)").first).to_contain_text("yes")
    expect(page.locator("#groups-site .pill")).to_have_count(0)
    expect(page.locator("#subject-or-sample table")).to_have_count(4)

    page.select_option("#zoo-colour", "Glasses")
    expect(page.locator("#zoo-legend button")).to_contain_text(["no", "yes"])
    search(page, "person-008")
    expect(page.locator("#zoo-card")).to_contain_text("Glasses: yesSite: east")

    pairs = page.locator("#suspect-identities table").first
    assert set(pairs.locator("td.id").all_text_contents()[:2]) == {"person-010", "person-011"}
    pairs.get_by_role("button", name="Subject A").click()
    ids = pairs.locator("td:first-child").all_text_contents()
    assert len(ids) == 100 and ids == sorted(ids)


def test_zoom_sort_and_print(open_report, explained):
    page = open_report(explained)
    x, y = search(page, "person-050")
    before = page.locator(".ring").get_attribute("style")
    page.mouse.move(x - 30, y - 30)
    page.mouse.down()
    page.mouse.move(x + 90, y + 40, steps=3)
    page.mouse.up()
    expect(page.locator(".ring")).not_to_have_attribute("style", before)
    page.click("#zoo-reset")
    expect(page.locator(".ring")).to_have_attribute("style", before)

    table = page.locator("#named-animals")
    table.get_by_role("button", name="Mean genuine").click()
    column = table.locator("th").all_text_contents().index("Mean genuine") + 1
    means = [float(text) for text in table.locator(f"td:nth-child({column})").all_text_contents()]
    assert len(means) > 13 and means == sorted(means, reverse=True)
    expect(table.locator("tbody tr").last).to_be_hidden()
    table.locator(".unfold").click()
    expect(table.locator("tbody tr").last).to_be_visible()

    page.emulate_media(media="print")
    expect(page.locator("#zoo-still svg")).to_be_visible()
    expect(page.locator("#zoo-live")).to_be_hidden()


def test_a_crowd_makes_a_small_page_that_says_what_it_shows(open_report, result):
    crowd = enlarged(result, 200_000)
    page = open_report(crowd)
    assert Path(url2pathname(urlparse(page.url).path)).stat().st_size < 2e6
    expect(page.locator("#zoo-live > .note")).to_contain_text("density of all")
    middle = "c => c.getContext('2d').getImageData(c.width * 0.6, c.height / 2, 1, 1).data[3]"
    assert page.locator("#zoo-plot").evaluate(middle) > 30
    worst = crowd.subjects.sort_by("genuine_statistic")["subject_id"][0].as_py()
    assert worst in hover(page, search(page, worst))
    # While the view moves, the image of so many dots is reused, and drawn anew at a pause.
    assert page.evaluate("() => { zoom(2); return plot.dots.view === plot.whole; }")
    page.wait_for_function("() => plot.dots.view === plot.view")
    page.fill("#zoo-search", "nobody")
    expect(page.locator("#zoo-found")).to_contain_text("menagerie subject")
