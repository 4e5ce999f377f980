import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner

import menagerie_scale as ms
from menagerie_scale.cli import menagerie
from menagerie_scale.results.pseudonyms import pseudonymize
from tests.score_tables import PROBE, REFERENCE


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch, old, new):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    old.save("old", report=False)
    new.save("new", report=False)


def run(*arguments):
    return CliRunner().invoke(menagerie, ["compare", *arguments], catch_exceptions=False)


def contents():
    return {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()}


def test_folders_give_what_results_give(old, new):
    right = ms.compare(old, new, names=["old", "new"])
    done = run("old", "new/audit.json", "--no-report")
    assert done.stdout.startswith(str(right))
    assert max(map(len, str(right).splitlines())) <= 80
    text = run("old", "new", "--json", "--no-report").stdout
    assert text == Path("menagerie-comparison-2/comparison.json").read_text()
    assert json.loads(text, parse_constant=pytest.fail) == right.to_dict()
    assert right.to_dict()["format_version"] == 1


def test_a_comparison_replaces_an_earlier_one_and_leaves_other_files():
    run("old", "new", "-o", "out")
    Path("out/notes.txt").write_text("mine")
    assert run("new", "old", "-o", "out", "--no-report", "--quiet").output == ""
    assert sorted(os.listdir("out")) == ["comparison.json", "notes.txt"]
    assert json.loads(Path("out/comparison.json").read_text())["pairs"][0]["first"] == "new"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["old"], "from 2 to 12 audits"),
        (["old"] * 13, "from 2 to 12 audits"),
        (["old", "absent"], r"no audit\.json"),
        (["old", "new", "-o", "old"], "it holds an audit"),
        (["old", "new", "-o", "old", "--no-report"], "it holds an audit"),
        (["old", "new", "-o", "mine"], "did not write this"),
        (["old", "new", "--name", "one"], "a different name for each"),
        (["old", "new", "--name", "one", "--name", "one"], "a different name for each"),
        (["old", "new", "-o", "mine/out", "--key", "mine/out/key"], "the key is inside"),
    ],
)
def test_a_refusal_changes_nothing(arguments, message):
    os.mkdir("mine")
    Path("mine/report.html").write_text("<p>mine</p>")
    before = contents()
    with pytest.raises(ms.InputError, match=message):
        run(*arguments)
    assert contents() == before and sorted(os.listdir()) == ["mine", "new", "old"]


def test_names_are_as_much_of_the_paths_as_tells_them_apart(old):
    for folder in ("v1/audit", "v2/audit"):
        old.save(folder, report=False)
    names = [system.name for system in ms.compare("v1/audit", "v2/audit/", "old", "./old").systems]
    assert names == ["v1/audit", "v2/audit", "old (3)", "old (4)"]


def test_a_damaged_table_is_bad_input():
    file = Path("new/subjects.parquet")
    file.write_bytes(file.read_bytes()[:-100])
    with pytest.raises(ms.InputError, match=r"subjects\.parquet: cannot be read"):
        ms.compare("old", "new")


def test_populations_with_no_one_in_common_are_compared_by_their_rates(noisier):
    strangers = ms.audit(noisier.assign(**{c: noisier[c].str[-3:] for c in (PROBE, REFERENCE)}))
    comparison = ms.compare("old", strangers)
    (pair,) = comparison.pairs
    assert pair.shared_subjects == 0 and pair.differences["eer"].verdict == "worse"
    assert {each.better for each in pair.ranges} - {None} == {"old"}
    assert "no subject in common" in str(comparison) and "Corners" not in str(comparison)
    comparison.save("out")
    assert "Shared animals" not in Path("out/report.html").read_text()


def test_pseudonyms_join_under_one_key_only(old, new, keyfile):
    hidden = pseudonymize(new, keyfile)
    with pytest.raises(ms.InputError, match="key=KEYFILE"):
        ms.compare("old", hidden)
    (caveat,) = ms.compare(pseudonymize(old, b"another key, long enough"), hidden).findings
    assert "no subject in common" in caveat.message and "under one key" in caveat.message
    comparison = ms.compare("old", hidden, key=keyfile)
    assert comparison.pairs[0].corners.table == ms.compare(old, new).pairs[0].corners.table
    assert comparison.pseudonymized and comparison.pairs[0].lasting
    comparison.save("out")
    assert not any("person-" in file.read_text() for file in Path("out").iterdir())
