import json
import os
import subprocess
import sys

import click
import pytest
from click.testing import CliRunner

import menagerie_scale as ms
from menagerie_scale.cli import menagerie
from menagerie_scale.findings import DOUBTS
from tests.presentation.systems import awkward_system, system
from tests.score_tables import REFERENCE


@pytest.fixture(autouse=True)
def scores(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    system(30).to_parquet("scores.parquet")


def run(*arguments):
    return CliRunner().invoke(menagerie, arguments, catch_exceptions=False)


def test_each_audit_gets_a_folder_of_its_own(tmp_path):
    first = run("audit", "scores.parquet", "--no-report")
    summary = click.unstyle(ms.load("menagerie-audit").styled_summary(folder="menagerie-audit"))
    assert first.stdout == f"{summary}\nSaved in menagerie-audit\n"
    assert run("audit", "scores.parquet", "--no-report", "--quiet").output == ""
    assert sorted(os.listdir("menagerie-audit-2")) == ["audit.json", "subjects.parquet"]


def test_json_is_all_that_is_printed(tmp_path):
    done = run("audit", "scores.parquet", "-o", "out", "--json", "--no-report")
    assert done.stdout == (tmp_path / "out" / "audit.json").read_text()
    assert json.loads(done.stdout)["format_version"] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "scores.parquet"], "this is a file"),
        (["-o", "scores.parquet/out"], "cannot be written"),
        (["-o", ""], "-o is empty"),
        (["-o", ".", "--pseudonymize", "key"], "the key is inside the audit folder"),
        (["-o", "new/out"], r"absent\.csv"),
        ([], r"absent\.csv"),
    ],
)
def test_a_bad_destination_is_refused_first_and_no_refusal_leaves_a_folder(arguments, message):
    with pytest.raises(ms.InputError, match=message):
        run("audit", "absent.csv", *arguments)
    assert os.listdir() == ["scores.parquet"]


def test_without_the_report_nothing_that_draws_is_imported_and_any_encoding_prints():
    scores = awkward_system()
    scores.loc[scores[REFERENCE] == "王小明", "score"] = -99.0
    scores.to_parquet("awkward.parquet")
    done = subprocess.run(
        [
            sys.executable,
            "-Ximporttime",
            "-m",
            "menagerie_scale",
            "audit",
            "--no-report",
            "awkward.parquet",
            *(f"--accept={kind}" for kind in DOUBTS),
        ],
        env=os.environ | {"PYTHONIOENCODING": "latin-1"},
        capture_output=True,
        check=True,
    )
    assert b"menagerie_scale.report.summary" in done.stderr
    for name in (b"matplotlib", b"pandas", b"menagerie_scale.report.html"):
        assert b" " + name not in done.stderr
    assert rb"\u738b" in done.stdout and b"\x1b" not in done.stdout


@pytest.mark.parametrize(
    ("kind", "start"), [("png", b"\x89PNG"), ("PDF", b"%PDF"), ("svg", b"<?xml")]
)
def test_plot_draws_a_saved_audit(distances, tmp_path, kind, start):
    distances.save("out", report=False)
    files = run("plot", "out", "--format", kind).stdout.splitlines()
    names = ["zoo", "distributions", "det", "concentration"]
    assert files == [str(tmp_path / "out" / f"{name}.{kind.lower()}") for name in names]
    assert all((tmp_path / file).read_bytes().startswith(start) for file in files)


def test_export_writes_a_row_for_each_subject(result, tmp_path):
    result.save("out", report=False)
    for _ in range(2):
        run("export", "out")
    assert len((tmp_path / "out" / "subjects.csv").read_text().splitlines()) == 121


def test_the_demo_finds_all_seven_animals(tmp_path):
    text = run("demo", "--verbose").stdout
    result = ms.load("menagerie-demo")
    assert repr(result).count(" present") == 7
    against_truth = text[text.index("against the truth") :].splitlines()[2:9]
    for line in against_truth:
        _, planted, found, _ = line.split()
        assert int(planted) / 2 < int(found) <= int(planted)
    assert result.groups["eyewear"].animals["glasses"]["phantoms"].verdict == "over"
    pair = result.suspects.impostor_pairs[0]
    assert f"enrolled twice is {pair.subject_id} and {pair.other_subject_id}." in text
    assert text.endswith("Open menagerie-demo/report.html\n")
