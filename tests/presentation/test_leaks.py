"""Under pseudonyms, nothing that is written names a person or singles one out."""

import re
import zlib
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import menagerie_scale as ms
from menagerie_scale.cli import menagerie
from menagerie_scale.results.keys import namer, read_key
from menagerie_scale.results.pseudonyms import pseudonymize
from tests.presentation.systems import system
from tests.score_tables import PROBE, REFERENCE

NUMBERS = np.arange(120)
IDS = [f"person-{number:03}" for number in NUMBERS]


def run(*arguments):
    ended = CliRunner().invoke(menagerie, list(map(str, arguments)), catch_exceptions=False)
    assert ended.exit_code == 0, ended.output
    return ended.output


def by_groups(keyfile, ids=IDS, **columns):
    scores = system().replace(
        {side: dict(zip(IDS, ids, strict=True)) for side in (PROBE, REFERENCE)}
    )
    groups = pd.DataFrame({"subject": ids, **columns})
    return ms.audit(scores, groups=groups, by=list(columns), pseudonymize=keyfile)


def sizes(result, column):
    return {name: group.subjects for name, group in result.groups[column].rates.items()}


def every_byte(file):
    contents = file.read_bytes()
    found = [file.name.encode(), contents]
    for stream in re.findall(rb"stream\n(.*?)endstream", contents, re.DOTALL):
        with suppress(zlib.error):
            found.append(zlib.decompress(stream))
    return b"".join(found).replace(b"\0", b"").lower()


def test_no_byte_of_any_output_holds_what_was_planted(tmp_path, keyfile, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scores = system(samples=5).rename(columns={"score": "confidential_score"})
    scores.to_parquet("confidential.parquet")
    groups = {
        "subject": IDS,
        "kin of person-003": [IDS[number // 40] for number in NUMBERS],
        "clinic": ["confidential ward"] + ["north"] * 59 + ["south"] * 60,
    }
    pd.DataFrame(groups).to_csv("confidential.csv", index=False)
    audit = ["audit", "confidential.parquet", "--score", "confidential_score", "--sample-effects"]
    audit += ["--groups", "confidential.csv", "--by", "kin of person-003", "--by", "clinic"]
    audit += ["--identification", "--accept", "not_searches", "--require", "eer<0.9"]
    printed = run(*audit, "--pseudonymize", keyfile, "-o", "out")
    printed += run("plot", "out", "--format", "pdf") + run("plot", "out", "--format", "svg")
    printed += run("export", "out") + run("subject", "out", IDS[0], "--key", keyfile)
    run(*audit, "--no-report", "-o", "confidential-audit")
    printed += run("compare", "confidential-audit", "out", "--key", keyfile, "-o", "out/both")

    files = [file for file in (tmp_path / "out").rglob("*") if file.is_file()]
    assert len(files) > 20
    for planted in ("person-", "capture-", "confidential", tmp_path.name, "a-key-for-tests"):
        assert [file.name for file in files if planted.encode() in every_byte(file)] == []
        assert planted not in printed.replace(str(tmp_path), "")


@pytest.mark.parametrize(
    ("ids", "name"),
    [
        (IDS, str),
        (IDS, lambda head: f"Household of {head.upper()}"),
        (IDS, lambda head: f"hh{head}"),
        ([str(70_000 + 7 * number) for number in NUMBERS], str),
        ([str(100 + number) for number in NUMBERS], str),
    ],
)
@pytest.mark.parametrize("size", [10, 30])
def test_a_group_named_after_a_subject_gets_a_pseudonym(keyfile, ids, name, size):
    heads = [name(ids[number - number % size]) for number in NUMBERS]
    result = by_groups(keyfile, ids, home=heads)
    names = list(sizes(result, "home"))
    assert names == sorted(names) and all(re.fullmatch("g[0-9a-f]{20}", each) for each in names)
    assert set(result.subjects["group_home"].to_pylist()) == set(names)


def test_a_renamed_group_keeps_its_members_and_figures(keyfile):
    heads = [IDS[number - number % 30] for number in NUMBERS]
    hidden, real = by_groups(keyfile, home=heads), by_groups(None, home=heads)
    group, subject = (namer(read_key(keyfile), kind) for kind in ("group", "subject"))
    assert hidden.groups["home"].rates == {
        group(n): r for n, r in real.groups["home"].rates.items()
    }
    table = hidden.to_pandas().set_index("subject_id").group_home
    assert list(table[list(map(subject, IDS))]) == list(map(group, heads))


def test_ages_and_codes_are_not_taken_for_numbered_subjects(keyfile):
    ids, columns = list(map(str, NUMBERS)), {"age": 18 + NUMBERS * 7 % 50, "sex": NUMBERS % 2}
    assert by_groups(keyfile, ids, **columns).groups == by_groups(None, ids, **columns).groups


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ({"a": 70, "b": 30, "c": 19, "d": 1}, {"a": 70, "b": 30, "(pooled)": 20}),
        ({"a": 70, "b": 38, "c": 6, "d": 6}, {"a": 70, "b": 38, "(pooled)": 12}),
        ({"a": 70, "b": 49, "": 1}, {"a": 70, "(pooled)": 50}),
        ({"a": 70, "b": 29, "c": 1, "": 20}, {"a": 70, "b": 29, "(pooled)": 21}),
        ({"a": 119, "b": 1}, {"(pooled)": 120}),
    ],
)
def test_no_small_group_shows_or_follows_by_subtraction(keyfile, given, shown, tmp_path):
    site = np.repeat(list(given), list(given.values()))
    hidden, real = by_groups(keyfile, site=site), by_groups(None, site=site)
    assert sizes(hidden, "site") == shown == hidden.to_pandas().group_site.value_counts().to_dict()
    for name in shown.keys() - {"(pooled)"}:
        assert hidden.groups["site"].rates[name] == real.groups["site"].rates[name]
    assert "pooled_groups" in [finding.kind for finding in hidden.findings]
    assert "(pooled)" in str(hidden)


def test_columns_that_together_single_someone_out_do_not_share_the_subject_table(keyfile):
    columns = {"site": NUMBERS < 60, "shift": NUMBERS < 61, "sex": NUMBERS % 2}
    hidden = by_groups(keyfile, **columns)
    assert hidden.subjects.column_names[-2:] == ["group_site", "group_sex"]
    assert hidden.groups == by_groups(None, **columns).groups
    assert "zoo-by-shift" not in hidden.plot.all()


def test_pooling_hides_no_doubt(keyfile):
    with pytest.raises(ms.InputError, match="similar_groups"):
        by_groups(keyfile, site=["North"] + ["north"] * 59 + ["south"] * 60)


def test_a_comparison_under_pseudonyms_numbers_its_systems(result, keyfile, tmp_path):
    folders = [tmp_path / "ann", tmp_path / "bo"]
    for folder in folders:
        result.save(folder, report=False)
    assert [s.name for s in ms.compare(*folders, key=keyfile).systems] == ["system 1", "system 2"]
    assert ms.compare(*folders, key=keyfile, names=["old", "new"]).systems[0].name == "old"


@pytest.mark.parametrize("options", [{}, {"symmetric": True}, {"statistic": "extreme"}])
def test_reordering_in_place_keeps_every_row(keyfile, options):
    scores = system(samples=5)
    scores = scores[(scores[PROBE] != IDS[3]) | (scores[REFERENCE] != IDS[3])]
    copied = pseudonymize(ms.audit(scores, **options), keyfile)
    assert ms.audit(scores, **options, pseudonymize=keyfile) == copied
