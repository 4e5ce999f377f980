"""Pages on a phone and in print, and their long tables."""

from dataclasses import replace
from itertools import combinations

import pytest
from playwright.sync_api import expect

import menagerie_scale as ms
from menagerie_scale.report.page import render
from menagerie_scale.report.view import Overview, Section
from menagerie_scale.report.wording.table import Table, figure, subject_cell
from tests.presentation.systems import system
from tests.score_tables import PROBE

COLUMNS = [f"Capture device used at the enrolment station in {place}" for place in ("A", "B")]
NAMES = [f"ResNet100_v2026{number}" for number in range(8)]
IDS = [*(str(237400 + number) for number in range(147)), "2374", "Ann", "ann"]


@pytest.fixture(scope="module")
def audit():
    scores = system(30)
    ids = scores[[PROBE]].drop_duplicates()
    models = "Acme Fingerprint Scanner Professional " + ids[PROBE].str[-1]
    groups = ids.assign(**{COLUMNS[0]: models, COLUMNS[1]: ids[PROBE].str[-2]})
    return ms.audit(scores, groups=groups, by=COLUMNS)


@pytest.fixture(scope="module")
def files(audit, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    # One pair stands for all 28, each of which would take a figure.
    two = ms.compare(audit, audit, names=NAMES[:2])
    eight = tuple(replace(two.systems[0], name=name) for name in NAMES)
    replace(two, systems=eight).save(folder / "comparison")

    rows = [{"Subject": subject_cell(name), "Errors": figure(at)} for at, name in enumerate(IDS)]
    wide = {f"Measurement{number:02}": figure(number) for number in range(24)}
    tables = [Table("Long", rows, sortable=True), Table("Wide", [wide], sortable=True)]
    for name in ("tables", "folded"):
        section = Section("Tables", "", tables, folded=name == "folded")
        (folder / name).mkdir()
        page = render("", "", [section], "page.html", overview=Overview("", "", "", []))
        (folder / name / "report.html").write_text(page, encoding="utf-8")
    return folder


@pytest.fixture(scope="module")
def on_phone(visit, address_of, audit, files):
    addresses = {file.parent.name: file.as_uri() for file in files.glob("*/report.html")}
    addresses["audit"] = address_of(audit)
    return lambda name: visit(addresses[name], "phone")


def printed(page, paper="A4"):
    """The text within each sheet's edges, less the blanks, which a PDF does not record."""
    document = pytest.importorskip("pypdfium2").PdfDocument(page.pdf(format=paper))
    return ["".join(sheet.get_textpage().get_text_bounded().split()) for sheet in document]


def overlap(a, b):
    across = min(a["right"], b["right"]) - max(a["left"], b["left"])
    return across > 1 and min(a["bottom"], b["bottom"]) - max(a["top"], b["top"]) > 2


LABELS = """svg => [...svg.querySelectorAll("text")].map((text) => {
  const { a, b } = text.getScreenCTM(), box = text.getBoundingClientRect().toJSON();
  const size = parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b);
  return { ...box, size, text: text.textContent, slanted: Math.abs(a * b) > 0.01 };
})"""
FRAMES = """frames => frames.map((frame) => ({
  cut: frame.scrollWidth > frame.clientWidth + 1,
  sign: getComputedStyle(frame, "::before").content.includes("Scroll sideways"),
}))"""


@pytest.mark.parametrize("name", ["audit", "comparison"])
def test_a_phone_shows_legible_figures_and_says_what_is_cut_off(on_phone, name):
    page = on_phone(name)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    frames = page.locator(".scroll").evaluate_all(FRAMES)
    assert any(frame["cut"] for frame in frames)
    assert all(frame["cut"] == frame["sign"] for frame in frames)

    panels = page.locator("figure svg:visible").all()
    assert panels
    for panel in panels:
        labels, box = panel.evaluate(LABELS), panel.bounding_box()
        assert min(label["size"] for label in labels) >= 10
        assert min(label["left"] for label in labels) >= box["x"] - 1
        assert max(label["right"] for label in labels) <= box["x"] + box["width"] + 1
        upright = [label for label in labels if not label["slanted"]]
        assert [(a["text"], b["text"]) for a, b in combinations(upright, 2) if overlap(a, b)] == []


def test_the_contents_lead_to_each_of_two_columns_with_similar_names(on_phone, audit):
    page = on_phone("audit")
    for column in reversed(COLUMNS):
        expect(page.get_by_role("button", name="Contents")).to_be_in_viewport()
        page.get_by_role("button", name="Contents").click()
        page.locator("nav").get_by_role("link", name=column).click()
        expect(page.locator("nav")).to_be_hidden()
        expect(page.locator("section:target h2")).to_have_text(f"Groups: {column}")
        expect(page.locator("section:target h2")).to_be_in_viewport()
    labels = page.locator("section:target svg").first.locator("text").all_text_contents()
    assert len({label for label in labels if label.startswith("Acme")}) == 10
    (view,) = (view for view in audit.views() if view.colourings())
    assert len(set(view.plot_stems())) == 6


def test_titles_that_differ_in_any_way_have_different_anchors():
    endings = ["Site", "site", "SITE", "Site ", "Site?", "Si te", "Si-te", "地点", "場所", "\ud800"]
    anchors = {Section(f"Groups: {ending}", "", []).anchor for ending in endings}
    assert len(anchors) == len(endings) and "groups-site" in anchors


def test_the_first_column_and_the_headings_stay_in_view(on_phone):
    page = on_phone("tables")
    long, wide = page.locator(".table").all()
    wide.locator(".scroll").evaluate("frame => frame.scrollLeft = 9999")
    wide.scroll_into_view_if_needed()
    expect(wide.locator("td").first).to_be_in_viewport(ratio=0.9)
    expect(wide.locator("td").last).to_be_in_viewport(ratio=0.9)
    long.get_by_role("button", name="See all 150 rows").click()
    long.locator("tbody tr").last.scroll_into_view_if_needed()
    expect(long.locator("tbody tr").first).not_to_be_in_viewport()
    expect(long.locator("th").last).to_be_in_viewport(ratio=0.9)


def test_a_filter_never_passes_off_one_subject_as_another(on_phone):
    page = on_phone("tables")
    shown, status = page.locator("td.id:visible"), page.locator(".filter [role=status]")
    for query, ids, words in [
        ("2374", ["2374"], "exactly “2374”: 1 of 150. Left out: 100"),
        (" ann ", ["ann"], "exactly “ann”: 1 of 150. Left out: 1"),
        ("37456", ["237456"], "No id or name here is exactly “37456”"),
        ("ANN", ["Ann", "ann"], "No id or name here is exactly “ANN”"),
        ("149", [], "contain “149”: 0 of 150"),  # It is a count of errors, and in no id.
        ("", IDS[:10], "150 rows. The first 10 are shown."),
    ]:
        page.get_by_role("searchbox", name="Filter Long").fill(query)
        assert shown.all_text_contents() == ids
        assert words in status.text_content()


def test_the_keyboard_filters_and_sorts(on_phone):
    page = on_phone("tables")
    for key in ["Tab", "Tab", *"2375", "Tab", "Tab", "Enter"]:
        page.keyboard.press(key)
    expect(page.locator("th[aria-sort=descending]")).to_have_text("Errors")
    assert page.locator("td.id:visible").all_text_contents() == IDS[146:136:-1]
    assert "47 of 150. The first 10" in page.locator(".filter").text_content()


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_print_repeats_headings_and_says_what_is_left_out(on_phone, paper):
    page = on_phone("tables")
    (sheet,) = printed(page, paper)
    assert "150rows.Thefirst10areshown.Therestareinthereport'sfile." in sheet
    assert not any(word in sheet for word in ("Contents", "Filter", "Seeall", "Scroll"))
    assert all(f"Measurement{number:02}" in sheet for number in range(24))

    page.click(".unfold")
    page.fill(".filter input", "237")
    sheets = [sheet for sheet in printed(page, paper) if "237" in sheet]
    assert len(sheets) >= 3 and all("SubjectErrors" in sheet for sheet in sheets)
    assert "148of150" in sheets[0] and "Therest" not in sheets[0]
    assert all(name in "".join(sheets) for name in IDS[:148])


def test_a_folded_section_says_so_in_print_and_fits_the_phone_once_opened(on_phone):
    page = on_phone("folded")
    assert "TablesDetailsareinthereport'sfile." in printed(page)[0]
    page.tap("summary")
    expect(page.locator(".wide")).to_contain_text("Measurement23")


def test_print_keeps_every_column_of_eight_systems(on_phone):
    text = "".join(printed(on_phone("comparison")))
    verdicts = text[text.index("ownverdicts") : text.index("Errorrates")]
    assert all(name in verdicts for name in NAMES)
    assert all(f"{name}95%interval" in text for name in NAMES) and "intervalBest" in text
