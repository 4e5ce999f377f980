"""The live zoo plot, the search and the subjects' cards, by mouse, keyboard and touch."""

import itertools
import re
import subprocess
from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from markupsafe import Markup
from playwright.sync_api import expect

import menagerie_scale as ms
from benchmarks.report import enlarged
from menagerie_scale.findings import DOUBTS
from menagerie_scale.report.page import _templates
from menagerie_scale.report.plots import zoo_layout
from menagerie_scale.report.wording.part_rates import quoted
from menagerie_scale.report.zoo_data import zoo_data
from menagerie_scale.results.pseudonyms import pseudonymize
from menagerie_scale.text import visible
from tests.presentation.systems import AWKWARD_IDS, named, with_glasses
from tests.score_tables import PROBE, REFERENCE, trials

# The first reads like "two\nlines" once that is spelled out.
ODD_IDS = ["two\\nlines", *AWKWARD_IDS, "שלום 12", "100% a+b&c#d", "x" * 3000, "two  blanks"]


@pytest.fixture(scope="module")
def address(explained, address_of):
    return address_of(explained)


@pytest.fixture(scope="module")
def odd_address(address_of):
    ids = ["only a probe", "second", *ODD_IDS, "last but one", "last"]
    scores = named(trials(1, rows=3000, subjects=len(ids)), ids)
    return address_of(ms.audit(scores, accept=DOUBTS))


def title(page):
    return page.locator("#zoo-card div.id")


def ring(page):
    box = page.locator(".ring").bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def view(page):
    """The share of the horizontal axis that is shown, and where the view starts on each axis."""
    whole, shown = page.evaluate("[plot.whole, plot.view]")
    width = (shown["x"][1] - shown["x"][0]) / (whole["x"][1] - whole["x"][0])
    return width, shown["x"][0], shown["y"][0]


def test_an_id_leads_to_a_card_that_stays_and_back_returns(visit, address, explained):
    page = visit(address)
    link = page.locator("#suspect-identities a", has_text="person-010").first
    link.press("Enter")
    card = page.locator("#zoo-card")
    expect(card).to_be_in_viewport(ratio=1)
    expect(page.locator(".ring")).to_be_in_viewport()
    page.mouse.move(*ring(page))
    expect(page.locator("#zoo-tip .id")).to_have_text("person-010")
    page.mouse.move(5, 5)
    row = explained.subjects.to_pylist()[10]
    expect(card).to_contain_text(
        f"Glasses: noSite: southFalse rejects: {row['genuine_errors']} of {row['genuine_count']}"
        f"False accepts: {row['impostor_errors']} of {row['impostor_count']}"
    )
    card.get_by_role("link", name="person-011").click()
    expect(title(page)).to_have_text("person-011")
    page.go_back()
    expect(title(page)).to_have_text("person-010")
    page.go_back()
    expect(link).to_be_in_viewport()
    expect(link).to_be_focused()
    page.emulate_media(media="print")
    expect(link).to_have_css("text-decoration-line", "none")
    page.emulate_media(media="null")


def test_a_card_accounts_for_every_false_accept(visit, address, explained):
    page = visit(address)
    scores, _ = with_glasses()
    accepted = scores[scores.score >= explained.system_threshold.threshold]
    pairs = Counter(map(frozenset, zip(accepted[PROBE], accepted[REFERENCE], strict=True)))
    subject = explained.watch_list.lambs[0].subject_id
    page.fill("#zoo-search", subject)
    cells = page.locator("#zoo-card td").all_text_contents()
    shown = dict(zip(cells[::3], map(int, cells[1::3]), strict=True))
    assert shown and shown == {other: pairs[frozenset([subject, other])] for other in shown}
    total = sum(count for pair, count in pairs.items() if subject in pair and len(pair) == 2)
    expect(page.locator("#zoo-card")).to_contain_text(f"here: {total - sum(shown.values())}.")
    expect(page.locator("#zoo-card code")).to_have_text(f"menagerie errors DIR --subject {subject}")


def test_after_back_the_menu_the_legend_and_the_colours_agree(visit, address):
    page = visit(address)
    page.select_option("#zoo-colour", "Glasses")
    pixels = "canvas => canvas.toDataURL()"
    by_group = page.locator("#zoo-plot").evaluate(pixels)
    page.goto("about:blank")
    page.go_back()
    expect(page.locator("#zoo-colour")).to_have_value("Glasses")
    expect(page.locator("#zoo-legend bdi")).to_have_text(["no", "yes"])
    assert page.locator("#zoo-plot").evaluate(pixels) == by_group


def test_mouse_and_keyboard_zoom_pan_and_select(visit, address):
    page = visit(f"{address}#subject=person-050")
    whole, (x, y) = view(page), ring(page)
    page.keyboard.press("Escape")
    expect(page.locator("#zoo-card")).to_be_hidden()
    page.mouse.click(x, y)
    expect(title(page)).to_have_text("person-050")

    page.keyboard.press("ArrowLeft")
    assert ring(page)[0] < x and title(page).text_content() != "person-050"
    page.keyboard.press("+")
    zoomed = view(page)
    assert zoomed[0] == pytest.approx(1 / 1.6)
    page.keyboard.press("Shift+ArrowUp")
    assert view(page)[:2] == pytest.approx(zoomed[:2]) and view(page)[2] > zoomed[2]
    page.keyboard.press("0")
    assert view(page) == whole

    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    page.keyboard.up("Control")
    page.wait_for_function("() => plot.view !== plot.whole")
    before = view(page)
    page.keyboard.down("Shift")
    page.mouse.down()
    page.mouse.move(x - 20, y)
    page.mouse.up()
    page.keyboard.up("Shift")
    assert view(page)[0] == pytest.approx(before[0]) and view(page)[1] > before[1]
    page.click("#zoo-out")
    assert view(page) == pytest.approx(whole)


def swipe(page, *fingers):
    """Each finger goes from one place to another."""
    session = page.context.new_cdp_session(page)
    for step in range(5):
        points = [
            {"x": x0 + (x1 - x0) * step / 4, "y": y0 + (y1 - y0) * step / 4}
            for (x0, y0), (x1, y1) in fingers
        ]
        kind = "touchMove" if step else "touchStart"
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def test_fingers_select_zoom_and_pan_and_still_scroll_the_page(visit, address):
    page = visit(f"{address}#subject=person-050", "phone")
    place = ring(page)
    page.tap("#zoo-close")
    page.touchscreen.tap(*place)
    expect(title(page)).to_have_text("person-050")
    expect(page.locator("#zoo-card")).to_be_in_viewport(ratio=1)

    page.locator("#zoo-plot").evaluate("canvas => canvas.scrollIntoView({block: 'center'})")
    top = page.evaluate("scrollY")
    swipe(page, ((190, 330), (160, 330)), ((250, 330), (280, 330)))
    zoomed = view(page)
    assert zoomed[0] == pytest.approx(0.5, abs=0.1)
    swipe(page, ((190, 300), (190, 360)), ((250, 300), (250, 360)))
    assert view(page)[2] > zoomed[2] and page.evaluate("scrollY") == top
    swipe(page, ((250, 400), (250, 250)))
    page.wait_for_function(f"() => scrollY > {top} + 50")


def test_on_a_phone_labels_stay_apart_and_the_tip_and_card_on_the_screen(visit, odd_address):
    page = visit(odd_address, "phone")
    spans = page.evaluate(
        """() => {
            const [pen, spans] = [plot.pen, {}];
            pen.fillText = (text, x, y, most) => {
                const width = Math.min(pen.measureText(text).width, most ?? Infinity);
                const left = pen.textAlign === "right" ? x - width : x;
                if (pen.font.includes("bold")) (spans[y] ??= []).push([left, left + width]);
            };
            zoo.corners.forEach((corner) => { corner.label += " (1,000,000)"; });
            draw();
            return Object.values(spans).map((row) => row.sort((a, b) => a[0] - b[0]));
        }"""
    )
    assert [left[1] < right[0] for left, right in spans] == [True, True]
    for subject in ("x" * 3000, "long-" * 30, "7"):
        page.locator("td a", has_text=subject).first.dispatch_event("click")
        expect(page.locator("#zoo-card")).to_be_in_viewport(ratio=1)
        page.mouse.move(*ring(page))
        expect(page.locator("#zoo-tip")).to_be_in_viewport(ratio=1)
    assert page.locator("#zoo").evaluate("section => section.scrollWidth") <= 390


def test_any_id_leads_to_its_own_card_and_a_command_that_a_shell_reads_back(visit, odd_address):
    page = visit(odd_address)
    cards = page.evaluate(
        """() => [...new Map([...document.querySelectorAll("td a")].map((a) => [a.hash, a]))].map(
            ([, link]) => {
                link.click();
                const text = (selector) => card.querySelector(selector).textContent;
                return [link.textContent, text("div.id"), text("code")];
            })"""
    )
    script = "menagerie() { printf '%s\\0' \"$4\"; }\n" + "\n".join(card[2] for card in cards)
    ids = subprocess.check_output(["bash"], input=script.encode()).decode().split("\0")[:-1]
    assert set(ODD_IDS) <= set(ids) and len(set(ids)) == len(ids)
    assert [card[:2] for card in cards] == [[visible(each)] * 2 for each in ids]
    assert page.evaluate("window.injected") is None

    page.fill("#zoo-search", "only a probe")
    expect(page.locator("#zoo-card")).to_contain_text("No dot: this subject has no genuine score")
    expect(page.locator("#zoo-rings div")).to_have_count(0)


def test_search_tells_an_exact_match_from_partial_ones(visit, odd_address):
    page = visit(odd_address)
    page.fill("#zoo-search", "7")
    expect(page.locator("#zoo-found")).to_contain_text("Exact match.")
    expect(page.locator("#zoo-card")).to_be_in_viewport(ratio=0.99)
    page.keyboard.press("Enter")
    expect(title(page)).to_have_text("7")
    expect(page.locator("#zoo-card mark")).to_have_count(0)
    page.keyboard.press("ArrowDown")
    expect(title(page)).to_have_text("007")
    expect(page.locator("#zoo-card mark")).to_have_text("Not the id that you typed")

    page.fill("#zoo-search", "LAST")
    expect(page.locator("#zoo-found")).to_contain_text("No subject has this id.")
    expect(page.locator("#zoo-card")).to_be_hidden()
    expect(page.locator("#zoo-candidates button")).to_have_text(["last", "last but one"])
    page.locator("#zoo-candidates button").last.click()
    expect(title(page)).to_have_text("last but one")


def test_in_a_crowd_the_listed_have_dots_and_nobody_is_passed_off(visit, monkeypatch, address_of):
    monkeypatch.setattr(zoo_layout, "MOST_POINTS", 80)
    result = ms.audit(trials(2, rows=60_000, subjects=3000))
    page = visit(address_of(result))
    ids, across = page.evaluate("[zoo.ids, zoo.x]")
    statistics = result.subjects.select(["subject_id", "genuine_statistic"]).to_pydict().values()
    places, held = dict(zip(*statistics, strict=True)), dict(zip(ids, across, strict=True))
    listed = set(page.locator("td a.subject").all_text_contents())
    assert 80 < len(listed) <= len(held) <= len(listed) + 80
    for subject in listed:
        assert held[subject] == pytest.approx(places[subject], abs=1e-4)

    absent = next(
        text for text in map(str, itertools.count(100)) if text not in held and f"{text}1" in held
    )
    page.fill("#zoo-search", absent)
    expect(page.locator("#zoo-found")).to_contain_text(f"{len(held):,} of the 3,000 subjects")
    expect(page.locator("#zoo-found code")).to_have_text(f"menagerie subject DIR {absent}")
    expect(page.locator("#zoo-candidates")).to_contain_text(f"{absent}1")
    expect(page.locator("#zoo-card")).to_be_hidden()


def test_under_pseudonyms_a_card_holds_no_id_and_asks_for_the_key(
    visit, explained, keyfile, address_of
):
    page = visit(address_of(pseudonymize(explained, keyfile)))
    page.locator("#suspect-identities td a").first.click()
    expect(page.locator("#zoo-card code")).to_contain_text(
        "DIR SOURCE... --key KEYFILE --subject s"
    )
    assert page.locator("#zoo-card a").count() and "person-" not in page.content() + page.url


def test_long_ids_make_fewer_dots_and_no_larger_page(explained):
    crowd = enlarged(explained, 4000)
    ids = pc.utf8_rpad(crowd.subjects["subject_id"].cast(pa.string()), 5000, "x")
    crowd = ms.AuditResult(
        crowd.figures, crowd.subjects.set_column(0, "subject_id", ids), crowd.provenance
    )
    held = zoo_data(crowd, zoo_layout.zoo_layout(crowd), [])["ids"]
    assert 2e6 < sum(map(len, held)) < 4.2e6


def test_a_sentence_links_only_the_ids_that_it_quotes():
    twins = ["x" * 30 + middle + "x" * 30 for middle in "ab"]
    text = f"7 errors of {quoted(twins[0])}, {quoted(twins[1])} and '7' <b> (--merge)"
    sentence = _templates().get_template("parts.html").module.sentence
    marked = str(sentence(text, [*twins, "7", "errors"]))
    assert re.findall('<bdi data-subject="(.*?)">(.)', marked) == [
        (twins[0], "x"),
        (twins[1], "x"),
        ("", "7"),
    ]
    assert Markup(marked).striptags() == text and "<code>--merge</code>" in marked
