"""The report, as a reader meets it."""

import menagerie_scale as ms
from menagerie_scale.findings import DOUBTS
from menagerie_scale.text import visible
from menagerie_scale.tools.compare.conclusion import headline
from tests.presentation.systems import AWKWARD_IDS, awkward_system


def test_two_systems(open_page, old, new):
    comparison = ms.compare(old, new, names=["old", "new"])
    page = open_page(comparison)
    assert page.locator("#summary h2").text_content() == headline(comparison)
    assert headline(comparison).startswith("old is better at")
    assert page.locator("figure:has(svg)").count() == 2
    cells = page.locator("#shared-animals table").first.locator("td.number").all_text_contents()
    assert cells == [str(count) for row in comparison.pairs[0].corners.table for count in row]


def test_awkward_names_and_ids_stay_text(open_page):
    audit, names = ms.audit(awkward_system(), accept=DOUBTS), [AWKWARD_IDS[at] for at in (0, 4, 11)]
    comparison = ms.compare(audit, audit, audit, names=names)
    page = open_page(comparison)
    assert all(visible(name) in page.locator("#summary").text_content() for name in names)
    lasting = {each.subject_id for each in comparison.pairs[0].lasting}
    assert lasting & set(AWKWARD_IDS)
    assert set(map(visible, lasting)) <= set(page.locator("td.id").all_text_contents())
    assert "\x1b" not in str(comparison) and "<script>" not in comparison._repr_html_()
