"""Tables of groups as people make them, and the messages for those that cannot be used."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from click.testing import CliRunner

import menagerie_scale as ms
from menagerie_scale.analyses.groups.options import GroupOptions
from menagerie_scale.analyses.groups.table import GroupTable
from menagerie_scale.cli import menagerie
from menagerie_scale.options import ReadOptions, RunOptions
from menagerie_scale.runtime.running import open_runtime
from tests.score_tables import trials

SCORES = trials(0, rows=800)
IDS = np.arange(40)
HALVES = ["a"] * 10 + ["b"] * 30


def sizes(groups, by="g", **options):
    (found,) = ms.audit(SCORES, groups=groups, by=by, **options).groups.values()
    return {name: group.subjects for name, group in found.rates.items()}


def sizes_of(values, **options):
    return list(sizes({"subject": IDS, "g": values}, **options).items())


@pytest.mark.parametrize(
    ("others", "options"),
    [
        ({"row": IDS[::-1], "Speaker ID": IDS}, {}),
        ({"age": 30 + IDS[::-1], "badge": IDS}, {}),
        ({"name": [f"n{i}" for i in IDS], "badge": IDS.astype(float)}, {}),
        ({"row": IDS[::-1], "ID": IDS}, {}),
        ({"user": IDS[::-1], "badge": IDS}, {"subject": "BADGE"}),
        ({"user": IDS[::-1], "badge": IDS}, {"subject": 2}),
    ],
)
def test_the_column_of_ids_is_found(others, options):
    result = ms.audit(SCORES, groups=others | {"Team": HALVES}, by=["team", "TEAM"], **options)
    table = result.subjects.to_pandas()
    assert dict(zip(table.subject_id.astype(int), table.group_Team, strict=True)) == dict(
        enumerate(HALVES)
    )


def test_ids_in_the_index_of_a_frame():
    frame = pd.DataFrame({"g": HALVES}, pd.Index(IDS, name="badge"))
    assert sizes(frame) == {"a": 10, "b": 30}


def test_with_embeddings_the_subject_option_may_be_theirs():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(40, 8)).repeat(2, axis=0) + rng.normal(size=(80, 8))
    vectors = pd.DataFrame(vectors).add_prefix("f")
    vectors = vectors.assign(who=np.repeat(IDS, 2))
    options = {"subject": "who", "metric": "cosine", "by": "g"}
    result = ms.audit(vectors, groups={"badge": IDS, "g": HALVES}, **options)
    assert [group.impostor for group in result.groups["g"].rates.values()] == [180, 1740]


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_a_file_as_a_spreadsheet_saves_it(tmp_path, separator):
    rows = [
        ("Subject", "G"),
        *((f" {i}", f"{g} ") for i, g in enumerate(HALVES)),
        ("", ""),
        (3, "a"),
    ]
    text = "".join(f"{id_}{separator}{group}\r\n" for id_, group in rows)
    (tmp_path / "people.csv").write_text(text, "utf-8-sig", newline="")
    assert sizes(tmp_path / "people.csv") == {"a": 10, "b": 30}


def test_numbers_are_cut_into_quantiles_of_the_audited_subjects():
    quartiles = {"0 to 9": 10, "10 to 19": 10, "20 to 29": 10, "30 to 39": 10}
    assert sizes({"subject": np.arange(400), "g": np.arange(400)}) == quartiles
    assert sizes_of(IDS, quantiles=2) == [("0 to 19", 20), ("20 to 39", 20)]
    assert len(sizes_of(IDS, quantiles=0)) == 40
    assert sizes_of(np.minimum(IDS, 11)) == [("0 to 9", 10), ("10", 1), ("11", 29)]
    assert sizes_of([f"{i},5" for i in IDS])[0] == ("0.5 to 9.5", 10)
    assert sizes_of(1 + IDS / 1e8)[1] == ("1.0000001 to 1.00000019", 10)


def test_codes_are_not_cut():
    assert sizes_of([10, 9] * 20) == [("9", 20), ("10", 20)]
    assert len(sizes_of([f"{i:03}" for i in IDS])) == 40


def test_gaps_among_numbers_are_missing_but_among_words_are_names():
    assert sizes_of(["NA", "", "n/a", "?", *map(str, range(36))])[-1] == ("(missing)", 4)
    assert sizes_of(["NA", "EU"] * 20) == [("EU", 20), ("NA", 20)]


def test_the_missing_group_is_never_a_real_one():
    groups = {"subject": IDS[:30], "g": ["(missing)"] * 25 + [None, "", " ", "x", "X"]}
    result = ms.audit(SCORES, groups=groups, by="g", accept="similar_groups")
    found = {name: (g.subjects, g.missing) for name, g in result.groups["g"].rates.items()}
    assert found == {
        "(missing)": (25, False),
        "X": (1, False),
        "x": (1, False),
        "((missing))": (13, True),
    }
    assert {"missing_groups", "similar_groups"} <= {finding.kind for finding in result.findings}
    assert sizes({"subject": range(99), "g": [""] * 40 + [*map(str, range(59))]}) == {
        "(missing)": 40
    }
    assert sizes_of([""] * 40) == [("(missing)", 40)]


@pytest.mark.parametrize(
    ("groups", "options", "message"),
    [
        (None, {}, "by='g' names a column .* groups=FILE"),
        ({"subject": IDS, "g": HALVES, "h": IDS}, {"by": ()}, "needs by=COLUMN.*'subject', 'g'"),
        ({"subject": IDS, "gender": HALVES}, {"by": "gendr"}, "Did you mean 'gender'"),
        ({"subject": IDS, "g": HALVES}, {"subject": "who"}, "no column 'who' for `subject`"),
        ({"subject": IDS, "g": HALVES}, {"by": "subject"}, "holds the subjects' ids"),
        ({"g": HALVES}, {}, "no column of subject ids"),
        ({"subject": [], "g": []}, {}, "has no rows"),
        ({"subject": [1, 2, 1], "g": list("abc")}, {}, "'1' is listed twice.*'a' in row 1.*row 3"),
        ({"subject": range(251), "g": [f"g{i}" for i in range(251)]}, {}, "limit is 250 groups"),
        ({"subject": range(301), "g": [*map(str, range(300)), "90+"]}, {}, r"such as '90\+'"),
        ("no-such-file.csv", {}, "no-such-file.csv"),
    ],
)
def test_what_is_refused_before_the_scores_are_read(tasks, groups, options, message):
    tasks.before["sampling"] = lambda: pytest.fail("the scan began")
    with pytest.raises(ms.InputError, match=message):
        ms.audit(SCORES, groups=groups, **{"by": "g"} | options)


def test_a_table_too_large_for_the_memory_limit():
    ids = np.arange(1_500_000)
    with pytest.raises(ms.InputError, match=r"groups with 1,500,000 rows needs \d+MiB"):
        sizes({"subject": ids, "g": ids % 2}, memory_limit="450MiB")


def test_ids_that_fit_no_column_or_several():
    with pytest.raises(ms.InputError, match=r"none of the audit's subjects.*'0'.*'000'"):
        sizes({"subject": [f"{i:03}" for i in IDS], "g": HALVES})
    with pytest.raises(ms.InputError, match=r"subject=1 \(row\) or subject=2 \(badge\)"):
        sizes({"row": IDS + 1, "badge": IDS, "g": HALVES})


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SCORES.to_parquet("scores.parquet")
    pd.DataFrame({"subject": IDS, "g": HALVES, "age": IDS}).to_csv("people.csv", index=False)
    command = "audit scores.parquet --groups people.csv --no-report -o out"
    assert CliRunner().invoke(menagerie, f"{command} --by g --by age").exit_code == 0
    result = ms.load("out")
    assert list(result.groups) == ["g", "age"]
    assert result.provenance.options["groups"] == "people.csv"


@pytest.mark.parametrize(
    ("head", "row", "by"),
    [
        ("subject,site", "{},Site {}", "site"),
        ("subject\tsite", "{}\tSite {}", "2"),
        ("Subject ID;Site name", "{};Paris, {}", "site name"),
        ("subject,age", "{},{}0 - 29", "age"),
        ("subject,age", '{},"[{}0, 30]"', "age"),
        ("subject height", "{} 1,{}", "height"),
        ("subject,2020,2021", "{},{},1", "2020"),
        ("Subjects, March 2020\nsubject,site", "{},s{}", "site"),
        ("# subject,site", "p{},s{}", "site"),
    ],
)
def test_the_header_and_the_delimiter_are_found(tmp_path, head, row, by):
    file = tmp_path / "people.csv"
    file.write_text("\n".join([head, *(row.format(i, 1 + (i > 9)) for i in IDS)]))
    table = GroupTable(GroupOptions(groups=file, by=by), ReadOptions())
    (found,) = table.join(pa.array([f"{'p' * ('#' in head)}{i}" for i in IDS]))
    assert found.codes.tolist() == [0] * 10 + [1] * 30


@pytest.mark.parametrize("by", ["2", ()])
@pytest.mark.parametrize("values", [["m", "f", "m"], ["x", "f", "m"], ["31", "30", "32"]])
@pytest.mark.parametrize("prefix", ["spk", ""])
def test_a_first_line_whose_id_is_a_subject_is_data(tmp_path, prefix, values, by):
    ids = [f"{prefix}{number}" for number in (7, 8, 9)]
    file = tmp_path / "spk2gender"
    file.write_text("".join(f"{id_} {value}\n" for id_, value in zip(ids, values, strict=True)))
    (found,) = GroupTable(GroupOptions(groups=file, by=by), ReadOptions()).join(pa.array(ids))
    assert found.column == "column 2"
    assert [found.names[code] for code in found.codes] == values


def test_a_table_of_two_columns_needs_no_by():
    assert sizes({"g": HALVES, "subject": IDS}, by=()) == {"a": 10, "b": 30}
    numbered = pd.DataFrame({"0": IDS[1:], "1": HALVES[1:]})
    assert sizes(numbered, by=()) == {"a": 9, "b": 30, "(missing)": 1}


def test_the_name_of_a_group_does_not_make_its_row_the_header(tmp_path):
    pd.DataFrame({"subject": [f"p{i}" for i in IDS], "g": HALVES}).to_csv(
        file := tmp_path / "people.csv", index=False
    )
    with pytest.raises(ms.InputError, match=r"no column 'a' for `by`.*'subject', 'g'"):
        sizes(file, by="a")


def test_scores_and_groups_in_one_workbook(tmp_path):
    with pd.ExcelWriter(file := tmp_path / "study.xlsx") as book:
        SCORES.to_excel(book, sheet_name="scores", index=False)
        pd.DataFrame({"subject": IDS, "g": HALVES}).to_excel(book, sheet_name="people", index=False)
    result = ms.audit(file, sheet="scores", groups=file, by="g")
    assert [group.subjects for group in result.groups["g"].rates.values()] == [10, 30]


def test_spellings_that_look_the_same_are_one_group():
    spellings = ["La R\xe9union", "La\xa0Re\u0301union"]
    assert sizes_of(spellings * 20) == [(spellings[0], 40)]


def test_a_stray_word_does_not_make_each_number_a_group():
    ages = [*map(str, range(39)), "#DIV/0!"]
    with pytest.raises(ms.InputError, match=r"such as '#DIV/0!'.*quantiles=0"):
        sizes_of(ages)
    assert len(sizes_of(ages, quantiles=0)) == 40


def test_a_subject_option_that_the_source_does_not_use_must_fit_the_table():
    analysis = GroupOptions(groups={"badge": IDS, "g": HALVES}, by="g")
    table = GroupTable(analysis, ReadOptions(subject="who"))
    with open_runtime(RunOptions()) as runtime, pytest.raises(ms.InputError, match="column 'who'"):
        table.check(pa.array(IDS), runtime.budget, subject_is_used=False)
