"""Delimited text as people save it, and as it goes wrong."""

import bz2
import gzip
import json
import lzma
import subprocess

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings, strategies as st

import menagerie_scale as ms
from benchmarks.measuring import MENAGERIE
from menagerie_scale.io.side_files.tables import read_table
from menagerie_scale.io.text import lines, table as text
from menagerie_scale.options import ReadOptions
from tests.sources.helpers import HEADER, named_trials, refused, rows_in, rows_of, write

FRAME = named_trials()
BODY = FRAME.to_csv(index=False, header=False)
CLEAN = HEADER + BODY


def with_line(number, line, content=CLEAN):
    before = content.splitlines(keepends=True)
    return "".join([*before[: number - 1], line + "\n", *before[number - 1 :]])


def quoted(content):
    return "".join('"{}"\n'.format(line.replace(",", '","')) for line in content.splitlines())


SAVED = {
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "quotes": quoted(CLEAN),
    "quotes after blanks": quoted(CLEAN).replace(",", ", "),
    "blanks after commas": CLEAN.replace(",", ", "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": quoted(CLEAN).replace(".", ","),
    "Excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "runs of blanks": CLEAN.replace(",", "  \t ").replace("\n", " \n  "),
    "blank rows": "\n\n" + with_line(300, ",,", with_line(9, "")) + ",,\n\n",
    "title": "Face scores, March,,\n,,\n" + CLEAN,
    "comments": "# made by a matcher\n" + with_line(200, "# second day, after lunch"),
    "commented header": "# " + CLEAN,
    "header's case and blanks": " Query ID ,GALLERY_id, Similarity Score\n" + BODY,
    "joined files": with_line(250, HEADER.strip()),
    "delimiter at each end": CLEAN.replace("\n", ",\n"),
    "line breaks in notes": "note," + HEADER + "".join(f'"a\nb",{r}\n' for r in BODY.split()),
    "gzip, in two members": gzip.compress(HEADER.encode()) + gzip.compress(BODY.encode()),
    "bz2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
}


@pytest.fixture(params=[1 << 24, 1000], ids=["whole", "in ranges"])
def ranges(request, monkeypatch):
    monkeypatch.setattr(text, "RANGE_BYTES", request.param)


@pytest.mark.parametrize("form", SAVED)
def test_forms_of_one_file(form, ranges, tmp_path):
    assert rows_of(write(tmp_path / "scores", SAVED[form])) == rows_in(FRAME)


@settings(max_examples=20)
@given(st.integers(1, 400), st.sampled_from(["\n", "\r\n", "\n\n"]))
def test_ranges_cut_anywhere_give_each_row_once(tmp_path_factory, size, line_end):
    content = (HEADER + "".join(BODY.splitlines(True)[:40])).replace("\n", line_end)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "RANGE_BYTES", size)
        found = rows_of(write(tmp_path_factory.mktemp("text") / "a.csv", content))
    assert found == rows_in(FRAME)[:40]


def test_ids_are_never_retyped(tmp_path):
    late = '007,7,1\nNA,null,2\n1e3,1.50,3\n#4,"a,b",4\n Zoë ,0,5\n'
    rows = rows_of(write(tmp_path / "a.csv", HEADER + "1,2,0.5\n" * 500 + late))
    assert [row[:2] for row in rows[500:]] == [
        ("007", "7"),
        ("NA", "null"),
        ("1e3", "1.50"),
        ("#4", "a,b"),
        ("Zoë", "0"),
    ]


def test_failures_are_kept(tmp_path):
    words = ["", "NA", "nan", "#N/A", "FTA", " null "]
    file = write(tmp_path / "a.csv", CLEAN + "".join(f"a,b,{word}\n" for word in words))
    assert rows_of(file, missing_score="FTA")[len(FRAME) :] == [("a", "b", None)] * len(words)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(encoding, tmp_path):
    file = write(tmp_path / "a.csv", (CLEAN + "Zoë,a,1\n").encode(encoding))
    assert rows_of(file, encoding=encoding)[-1] == ("Zoë", "a", 1)
    phrases = {
        "cp1252": ("a.csv, line 602", "`encoding`"),
        "utf-16": ("a.csv, line 1", 'encoding="utf-16"'),
    }
    with refused(*phrases[encoding]):
        rows_of(file)


@pytest.mark.parametrize("number", [2, 3, 400, 602])
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("s01,s02", "has 2 comma-separated cells"),
        ("s01,s02,1,2", "has 4 comma-separated cells"),
        ("s01,s02,high", "'high' is not a number"),
        ('s01,s02,"1,5"', "decimal="),
        (",s02,1.5", "the id in column 'probe' is empty"),
        ("\0\0s01,s02,1.5", "a zero byte"),
        ("s01, ,1.5", "the id in column 'reference' is empty"),
        ('"s01,s02,1.5', "quotes"),
    ],
)
def test_a_bad_row_is_refused_by_its_line(line, cause, number, ranges, tmp_path):
    file = write(tmp_path / "a.csv", with_line(number, line))
    with pytest.raises(ms.InputError, match=rf"a\.csv, line \d+: .*{cause}") as caught:
        rows_of(file)
    # One decimal comma in the first row makes the next row the odd one.
    assert f"line {number}:" in str(caught.value) or (cause, number) == ("decimal=", 2)


@pytest.mark.parametrize("first", ["s01 s02", "s01 s02 high", "s01 s02 1.5 2.5"])
def test_a_bad_first_row_is_not_taken_for_a_title_or_header(first, tmp_path):
    file = write(tmp_path / "a.txt", f"{first}\n{BODY.replace(',', ' ')}")
    with refused("a.txt, line 1:"):
        rows_of(file, probe=1, reference=2, score=3)


def test_lines_are_counted_through_titles_blank_rows_and_compression(tmp_path):
    content = with_line(500, "a,b,c", "Title\n\n" + with_line(100, ""))
    with refused("a.gz, line 500:"):
        rows_of(write(tmp_path / "a.gz", gzip.compress(content.encode())))


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        ("", "is empty"),
        ("\n\n", "no rows"),
        (HEADER, "no rows"),
        (gzip.compress(CLEAN.encode())[:-200], "cut short"),
        (bz2.compress(CLEAN.encode())[:-200], "cut short"),
        (b"\x80\x04\x95\x00\x00pickle", "is a Python pickle"),
        ("probe,reference\n" + "a,b\n" * 5, "which column is the score"),
        ("probe,reference,similarity,distance\na,b,1,2\n", "score=3 (similarity) or score=4"),
        (HEADER + 'a,b,"1,234"\n' * 5, "decimal="),
    ],
    ids=range(9),
)
def test_a_bad_file_is_refused(content, phrase, tmp_path):
    with refused("scores.csv", phrase):
        ms.audit(write(tmp_path / "scores.csv", content))


def test_a_misspelt_column_gets_a_suggestion(tmp_path):
    with refused("no column 'scor'", "Did you mean 'score'?"):
        ms.audit(write(tmp_path / "a.csv", CLEAN), score="scor")


def test_an_endless_line_is_refused_without_reading_on(tmp_path):
    """The file is cut short after the limit, which would be another error."""
    packed = pa.compress(HEADER.encode() + b"a" * 2 * lines.LONGEST_LINE, "zstd", asbytes=True)
    with refused("line 2", "limit of 64 MiB"):
        ms.audit(write(tmp_path / "a.zst", packed[:-20]))


def test_too_many_columns_are_refused(tmp_path):
    with refused("line 1", "limit of 2,000,000 columns"):
        ms.audit(write(tmp_path / "a.csv", "1," * text.MOST_COLUMNS + "1\n"))


def test_bobs_csv_sets_attacks_aside(tmp_path):
    names = ["probe_subject_id", "bio_ref_subject_id", "score"]
    frame = FRAME.set_axis(names, axis=1).assign(probe_template_id=range(len(FRAME)))
    frame["probe_attack_type"] = ["print"] * 20 + [None] * (len(frame) - 20)
    file = write(tmp_path / "scores-dev.csv", frame.to_csv(index=False))
    assert rows_of(file) == rows_in(FRAME)[20:]
    assert ms.audit(file).counts.attacks == 20


@pytest.mark.parametrize("third", ["0.25", "17", "genuine"])
def test_four_columns_are_bobs_only_if_the_third_can_only_be_a_sample(third, tmp_path):
    content = "".join(f"{probe} {mate} {third} {score}\n" for probe, mate, score in rows_in(FRAME))
    with refused("first row is", "probe=1, reference=2"):
        ms.audit(write(tmp_path / "a.txt", content))


def test_standard_input(tmp_path):
    def audit(content):
        command = [*MENAGERIE, "audit", "-", "--json", "--no-report", "-o", tmp_path / "audit"]
        return subprocess.run(command, input=content, capture_output=True, text=True)

    bad = audit(with_line(7, "a,b,c"))
    assert bad.returncode == 2
    assert "standard input, line 7" in bad.stderr
    assert "Traceback" not in bad.stderr
    assert not (tmp_path / "audit").exists()
    assert json.loads(audit(CLEAN).stdout)["counts"]["rows"] == len(FRAME)


def test_a_workbook_keeps_its_ids_and_every_digit(tmp_path):
    frame = pd.DataFrame({"probe": ["007", 7], "reference": [12, "x"], "score": [1 / 3, 2e-12]})
    with pd.ExcelWriter(file := tmp_path / "a.xlsx") as book:
        frame.to_excel(book, sheet_name="dev", index=False)
        frame.assign(score=[1, "high"]).to_excel(book, sheet_name="eval", index=False)
    assert rows_of(file, sheet="dev") == [("007", "12", 1 / 3), ("7", "x", 2e-12)]
    with refused("`sheet`: 'dev', 'eval'"):
        rows_of(file)
    with refused("sheet 'eval', row 3", "'high'"):
        rows_of(file, sheet=2)


@pytest.mark.parametrize("form", ["frame", "csv", "tsv", "xlsx", "parquet"])
def test_a_table_of_groups_is_text_in_any_form(form, tmp_path):
    frame = pd.DataFrame(
        {"id": [7.0, 8.0, 9.0], "home region": ["North America", None, "East Asia "]}
    )
    file, whole = tmp_path / f"groups.{form}", frame.astype({"id": int})
    if form in ("csv", "tsv"):
        whole.to_csv(file, sep="," if form == "csv" else "\t", index=False)
    elif form != "frame":
        (whole.to_excel if form == "xlsx" else whole.to_parquet)(file, index=False)
    table = read_table(frame if form == "frame" else file, ReadOptions())
    assert table.to_pydict() == {
        "id": ["7", "8", "9"],
        "home region": ["North America", "", "East Asia"],
    }


def test_a_header_settles_the_delimiter_where_cells_hold_blanks(tmp_path):
    file = write(tmp_path / "a.csv", HEADER + "".join(f"P {i},P 0,{i}\n" for i in range(9)))
    assert rows_of(file) == [(f"P {i}", "P 0", i) for i in range(9)]


def test_a_failure_in_the_first_row_is_not_a_header(tmp_path):
    file = write(tmp_path / "a.csv", "x,y,FTA\n" + BODY)
    found = rows_of(file, probe=1, reference=2, score=3, missing_score="FTA")
    assert found == [("x", "y", None), *rows_in(FRAME)]


def test_a_decimal_comma_leaves_a_workbooks_own_numbers_alone(tmp_path, caplog):
    frame = pd.DataFrame({"probe": "1.1", "reference": "b", "score": [1.234, "1,234", "1.000,5"]})
    frame.assign(note=None).to_excel(file := tmp_path / "a.xlsx", index=False)
    assert rows_of(file, decimal="comma") == [("1.1", "b", x) for x in (1.234, 1.234, 1000.5)]
    assert not caplog.records


@pytest.mark.parametrize(("word", "options"), [("nan", {}), ("FTA", {"missing_score": "FTA"})])
def test_a_file_of_nothing_but_failures_keeps_its_first_row(word, options, tmp_path):
    file = write(tmp_path / "a.txt", f"a b {word}\nc d {word}\n")
    found = rows_of(file, probe=1, reference=2, score=3, **options)
    assert found == [("a", "b", None), ("c", "d", None)]


def test_a_byte_order_mark_is_no_part_of_the_first_id(tmp_path):
    file = write(tmp_path / "a.csv", "\ufeff" + BODY + "x,y, null \n")
    assert rows_of(file, probe=1, reference=2, score=3, batch_rows=9999)[:-1] == rows_in(FRAME)


def test_a_first_row_of_1_2_3_is_a_comparison(tmp_path):
    file = write(tmp_path / "a.txt", "1 2 3\n4 5 0.5\n")
    assert rows_of(file, probe=1, reference=2, score=3) == [("1", "2", 3), ("4", "5", 0.5)]


def test_a_file_beside_its_compressed_copy_is_not_counted_twice(tmp_path):
    packed = gzip.compress(CLEAN.encode())
    files = write(tmp_path / "a.csv", CLEAN), write(tmp_path / "a.csv.gz", packed)
    assert rows_of(tmp_path) == rows_of(*files) == rows_in(FRAME)


def test_a_folder_that_holds_only_a_log(tmp_path):
    FRAME.to_csv(tmp_path / "match.log", index=False)
    assert rows_of(tmp_path) == rows_of(tmp_path / "match.log")


def test_a_list_of_ids_is_sent_to_the_options_that_take_one(tmp_path):
    with refused("enrolled.txt", "a list of ids"):
        rows_of(write(tmp_path / "enrolled.txt", "S000\nS001\nS002\n"))
