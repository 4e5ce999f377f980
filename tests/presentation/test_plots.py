import io
import re

import matplotlib
import numpy as np
import pytest
from scipy.stats import norm

import menagerie_scale as ms
from benchmarks.report import enlarged
from menagerie_scale.report import subject_columns
from menagerie_scale.report.plots.zoo_layout import EXTREME_POINTS, zoo_layout
from menagerie_scale.report.sections import named_table
from menagerie_scale.report.wording.numbers import share
from tests.presentation.systems import cross_match, system
from tests.score_tables import PROBE, REFERENCE

SIDES = {"worms": (0, 1), "chameleons": (1, 1), "phantoms": (0, 0), "doves": (1, 0)}


def assert_oriented_as_in_the_paper(result):
    layout, (axes,) = zoo_layout(result), result.plot.zoo().axes
    places = axes.transLimits.transform(np.column_stack([layout.x, layout.y]))
    assert ((places > 0) & (places < 1)).all()
    series = {each.label: each.members for each in layout.series() if each.label in SIDES}
    assert len(series) >= 2
    for name, members in series.items():
        assert members.sum() == getattr(result.quartiles, name).observed
        assert ((places[members] > np.median(places, axis=0)) == SIDES[name]).all()
        (label,) = (text for text in axes.texts if name.title() in text.get_text())
        assert tuple(np.round(label.get_position())) == SIDES[name]
        (corner,) = (corner for corner in layout.corners if corner.sides == SIDES[name])
        for values, ends in ((layout.x, corner.box[:2]), (layout.y, corner.box[2:])):
            assert (min(ends) < values[members]).all() and (values[members] < max(ends)).all()


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("statistic", ["mean", "errors", "extreme"])
def test_more_alike_is_right_and_up(statistic, sign):
    scores = system(60)
    assert_oriented_as_in_the_paper(
        ms.audit(scores.assign(score=sign * scores.score), statistic=statistic)
    )


def test_a_crowd_is_a_density_of_all_with_the_extreme_as_points(result):
    crowd = enlarged(result, 60_000)
    layout = zoo_layout(crowd)
    x = crowd.subjects["genuine_statistic"].to_numpy()
    assert layout.density.sum() == np.isfinite(x).sum()
    assert len(layout.shown) == EXTREME_POINTS
    assert layout.x.min() == np.nanmin(x)
    assert set(SIDES) <= {series.label for series in layout.series()}
    assert layout.shown["genuine_statistic"].to_pylist() == layout.x.tolist()
    assert "density of all" in crowd.plot.zoo().axes[0].get_title("left")


def test_slices_change_nothing_in_the_plot_or_the_table_of_animals(result, monkeypatch):
    crowd = enlarged(result, 60_000)
    whole, table = zoo_layout(crowd), named_table(crowd)
    monkeypatch.setattr(subject_columns, "_ROWS_AT_ONCE", 7001)
    sliced = zoo_layout(crowd)
    assert (sliced.across, sliced.up, sliced.shown) == (whole.across, whole.up, whole.shown)
    assert (sliced.density == whole.density).all()
    assert named_table(crowd) == table


def test_a_far_outlier_is_marked_at_the_edge_and_leaves_the_rest_their_room():
    scores = system()
    scores.loc[scores[REFERENCE] == "person-007", "score"] = -999.0
    layout = zoo_layout(ms.audit(scores, accept="constant_subject"))
    assert layout.x.min() == -999 and layout.across.ends[0] > -5
    marked = layout.series()[-1]
    assert marked.label == "far off the scale"
    assert layout.shown.filter(marked.members)["subject_id"].to_pylist() == ["person-007"]


def test_each_class_is_drawn_with_unit_area(result):
    for outline in result.plot.distributions().axes[0].patches:
        x, y = outline.get_xy().T
        assert np.trapezoid(y, x) == pytest.approx(1, abs=0.005)


def test_the_det_curve_is_on_normal_deviate_axes(result):
    (axes,) = result.plot.det().axes
    (marker,) = (line for line in axes.lines if line.get_label() == "Equal errors")
    assert marker.get_xydata()[0] == pytest.approx(norm.ppf([result.eer.fmr, result.eer.fnmr]))
    rates = [float(label.get_text().rstrip("%")) / 100 for label in axes.get_xticklabels()]
    assert axes.get_xticks() == pytest.approx(norm.ppf(rates))


def test_figures_without_data_are_left_out(result, distances):
    assert "cmc" in result.plot.all()
    assert list(distances.plot.all()) == ["zoo", "distributions", "det", "concentration"]
    with pytest.raises(ms.InputError, match="identification=True"):
        distances.plot.cmc()


def test_each_column_of_groups_has_its_figures(explained, distances):
    assert [name for name in explained.plot.all() if name.endswith("-by-site")] == [
        "zoo-by-site",
        "group-rates-by-site",
        "fmr-matrix-by-site",
    ]
    with pytest.raises(ms.InputError, match=r"Choose from \['Glasses', 'Site'\]"):
        explained.plot.zoo(by="age")
    with pytest.raises(ms.InputError, match="groups=FILE, by=COLUMN"):
        distances.plot.group_rates()


def test_the_zoo_plot_colours_each_subject_by_their_group(explained):
    layout = zoo_layout(explained)
    for series, name in zip(layout.series("Glasses"), ["no", "yes"], strict=True):
        assert series.label == name
        assert set(layout.shown.filter(series.members)["group_Glasses"].to_pylist()) == {name}
    labels = [text.get_text() for text in explained.plot.zoo("site").legends[0].get_texts()]
    assert sorted(labels) == ["east", "no group given", "north", "south"]


def test_group_rates_and_the_matrix_are_drawn_where_they_belong(explained):
    grouping = explained.groups["Glasses"]
    for axes, kind in zip(explained.plot.group_rates().axes, ["fmr", "fnmr"], strict=True):
        dots = {y: x for line in axes.lines[1:] for x, y in line.get_xydata()}
        assert dots == {
            0: getattr(grouping.rates["no"], kind),
            1: getattr(grouping.rates["yes"], kind),
        }
    (axes,) = explained.plot.fmr_matrix().axes
    cells = {text.get_position(): text.get_text() for text in axes.texts}
    assert cells[1, 0] == share(grouping.matrix.fmr[0][1]) != share(grouping.matrix.fmr[1][0])


@pytest.mark.filterwarnings("error::UserWarning", "ignore:Glyph")
def test_awkward_groups_are_drawn_as_text_under_harmless_file_names(awkward):
    for name, figure in awkward.plot.all().items():
        assert re.fullmatch(r"[\w-]+", name)
        if "-by-" in name:
            figure.draw_without_rendering()


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("kind", ["png", "pdf", "svg"])
def test_a_script_that_the_font_lacks_is_saved_quietly(result, kind):
    figure = result.plot.concentration()
    figure.suptitle("王小明 हिन्दी")
    figure.savefig(io.BytesIO(), format=kind)


def test_drawing_neither_heeds_nor_changes_the_users_settings(result):
    with matplotlib.rc_context({"text.usetex": True, "font.size": 31}):
        result.plot.concentration().savefig(io.BytesIO(), format="svg")
        assert matplotlib.rcParams["font.size"] == 31


def test_a_notebook_shows_results_and_figures(result):
    html = result._repr_html_()
    assert "<svg" in html and "Goats" in html and "<script" not in html
    assert result.plot.concentration()._repr_png_().startswith(b"\x89PNG")


def nobody_has_both():
    scores = system(30)
    is_genuine = scores[PROBE] == scores[REFERENCE]
    scores.loc[is_genuine, [PROBE, REFERENCE]] += "-apart"
    return scores


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "scores",
    [
        lambda: cross_match(2, 2.0, 1.0),
        lambda: cross_match(5, 0.0, 0.0),
        nobody_has_both,
        *(
            lambda kind=kind: system(20, kind)
            for kind in ("one ulp apart", "large integers", "proportions", "failure marker")
        ),
    ],
)
@pytest.mark.sampled
def test_any_audit_can_be_shown(scores, tmp_path):
    scores = scores()
    groups = {"groups": scores[[PROBE]].assign(end=scores[PROBE].str[-1] > "0"), "by": ["end"]}
    result = ms.audit(
        scores,
        **groups,
        polarity="similarity",
        identification=True,
        sample_effects=True,
        accept=["outlying_score", "not_searches", "merged_searches"],
    )
    result.save(tmp_path)
    assert ms.load(tmp_path) == result
    assert "nan" not in str(result).split()
    assert (tmp_path / "zoo.png").read_bytes().startswith(b"\x89PNG")


def test_a_png_of_one_panel_is_as_wide_as_one_of_two(result):
    stream = io.BytesIO()
    result.plot.concentration().writer("png")(stream)
    assert int.from_bytes(stream.getvalue()[16:20]) == 1680  # The width, in the PNG's header.
