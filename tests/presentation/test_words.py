import csv
import unicodedata

import pytest

import menagerie_scale as ms
from menagerie_scale.report.wording import numbers
from tests.presentation.systems import AWKWARD_IDS, cross_match, system, with_glasses
from tests.score_tables import REFERENCE


def flowing(result):
    return " ".join(result.summary(verbose=True).split())


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0, "0%"),
        (1e-9, "0.0000001%"),
        (1e-6, "0.0001%"),
        (1.234e-5, "0.0012%"),
        (0.024023, "2.40%"),
        (0.0099996, "1.00%"),
        (0.5, "50.0%"),
        (0.99996, "99.996%"),
        (1, "100%"),
        (None, "-"),
    ],
)
def test_a_rate_is_never_rounded_to_none_or_all(value, text):
    assert numbers.rate(value) == text


@pytest.mark.parametrize(
    ("log10_p", "text"), [(0, "1.00"), (-1.5, "0.032"), (-4.001, "1e-4"), (-1e6 + 0.5, "<1e-99")]
)
def test_p_values_of_any_size(log10_p, text):
    assert numbers.p_value(log10_p) == text


def test_an_interval_that_starts_next_to_nothing_is_rounded_outwards():
    assert numbers.interval((3e-17, 0.98)) == "0% to 98%"
    assert numbers.interval((2e-7, 9e-6)) == "0.00002% to 0.0009%"


def test_a_large_offset_hides_no_digit_of_a_score():
    result = ms.audit(system(30, "large offset"))
    assert numbers.score(1e9 + 1.25, result) == "1000000001.25"


def test_the_summary_fits_a_terminal_and_says_what_its_words_mean(result):
    assert max(map(len, str(result).splitlines())) <= 80
    assert str(result).isascii()
    text = flowing(result)
    assert "scores depend on the subject or their samples" in text
    assert "None of these numbers ranks systems" in text
    assert "* Thin evidence" in text
    assert f"present {result.existence.goats.paper.h:.1f}" in text
    assert "goats present" in repr(result)


def test_the_summary_explains_the_animals_and_ends_with_the_requirements(explained):
    assert max(map(len, str(explained).splitlines())) <= 80
    text, wearers = flowing(explained), explained.groups["Glasses"]
    assert f'Glasses "yes" has {wearers.animals["yes"]["phantoms"].observed} phantoms' in text
    assert f'are {numbers.rate(wearers.rates["yes"].fnmr)} for "yes"' in text
    assert "No animal is more common" in text[text.index("by Site") :]
    assert "the effect follows the person" in text
    assert "3 false accepts person-010 and person-011" in text
    assert text.index("1 of 2 requirements is not met passed The EER") < text.index("FAILED Goats")
    assert text.endswith(explained.requirements[1].reason)


def test_a_thin_group_that_stands_out_is_named_as_thin_and_calls_for_more_subjects():
    scores, groups = with_glasses(160)
    groups.loc[groups.index[groups.Glasses == "yes"][:20], "Site"] = "port"
    text = flowing(ms.audit(scores, groups=groups, by=["Site"]))
    assert 'for "port" (only 20 subjects)' in text[: text.index("Do some subjects fare worse")]
    assert 'Test more subjects of "port" (now 20).' in text and "find out why" not in text


def test_a_finding_that_changes_the_answer_comes_before_any_verdict():
    scores = system()
    scores.loc[scores[REFERENCE] == "person-007", "score"] = -99.0
    text = flowing(ms.audit(scores, accept="constant_subject"))
    assert text.index("--missing-score -99") < text.index("At the threshold") < text.index("Goats")


def test_an_untestable_system_is_not_called_fair():
    text = flowing(ms.audit(cross_match(6, 2.0, 1.0), polarity="similarity"))
    assert "These scores cannot show" in text
    assert "Tests that could not be run" in text


def test_the_conclusion_tells_of_the_groups_before_any_table(explained):
    text = flowing(explained)
    assert text.index("spread unevenly: Glasses") < text.index("Do some subjects fare worse")


@pytest.mark.parametrize(("polarity", "shown"), [("similarity", ">3.5"), ("distance", "<3.5")])
def test_a_threshold_past_the_best_score_is_not_shown_as_that_score(polarity, shown):
    text = flowing(ms.audit(system(30, "all equal"), polarity=polarity))
    assert "Equal errors 3.5 100%" in text and f"1 in 10 {shown} 0%" in text


def test_a_flawless_system_has_no_one_to_watch_and_nothing_to_fuse():
    result = ms.audit(cross_match(8, 1, 0), accept="key_as_scores")
    assert "watch list" not in str(ms.subject(result, result.watch_list.goats[0].subject_id))
    text = flowing(ms.compare(result, result, names=["a", "b"]))
    assert "Kappa" not in text and "rejects 0 subjects" not in text


def test_ids_cannot_command_the_terminal(awkward):
    text = str(awkward)
    assert not [c for c in text if c != "\n" and unicodedata.category(c) in ("Cc", "Cf")]


def test_every_awkward_id_is_spelt_out_in_a_table(awkward):
    from menagerie_scale.report.terminal import tabulated
    from menagerie_scale.report.wording.watch_list import short_watch_table

    text = tabulated(short_watch_table(awkward, each=20))
    for spelt in (r"red\x1b[31m\x1b]0;title\x07", r"two\nlines", "[bold red]markup[/]"):
        assert spelt in text


def test_no_id_becomes_a_formula_and_no_two_become_one(awkward, tmp_path):
    awkward.to_csv(tmp_path / "subjects.csv")
    with open(tmp_path / "subjects.csv", newline="", encoding="utf-8") as stream:
        rows = list(csv.DictReader(stream))
    ids = {row["subject_id"] for row in rows}
    assert len(ids) == awkward.counts.subjects
    assert set(AWKWARD_IDS) - ids == {"=1+1", "+31 20", "-5", "@SUM(A1)"}
    assert {"'=1+1", "''=1+1", "'+31 20", "'-5", "'@SUM(A1)"} <= ids
    assert {row["group_animal"] for row in rows} == {"'=cmd|$x", "(missing)"}
    assert [float(row["impostor_min"]) for row in rows] == awkward.subjects[
        "impostor_min"
    ].to_pylist()


def test_an_export_never_replaces_another_file(result, tmp_path):
    (tmp_path / "scores.csv").write_text("probe,reference,score\n")
    with pytest.raises(ms.InputError, match="did not write this"):
        result.to_csv(tmp_path / "scores.csv")


def test_named_subjects_reach_the_conclusion_when_the_population_test_finds_nothing(tmp_path):
    scores = ms.simulate(tmp_path / "scores", rows=200_000, goats=20, sample_ids=True).folder
    result = ms.audit(scores)
    goats, opening = result.existence.goats, flowing(result)
    assert goats.verdict == "not found" and goats.named
    assert "a few stand out" in opening and "No difference" not in opening
    assert f"{goats.named} as hard to match (goats)" in opening
