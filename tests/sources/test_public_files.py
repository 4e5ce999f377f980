"""The public score files, as they are, through the command line."""

import json

import pytest
from click.testing import CliRunner

import menagerie_scale as ms
from menagerie_scale.cli import menagerie
from menagerie_scale.io.side_files.tables import read_table
from menagerie_scale.options import ReadOptions
from tests.sources.helpers import assert_same_audit, refused
from tests.test_expected import assert_matches

OPTIONS = {
    "voxceleb1-h/scores.csv.gz": "--probe com_file --reference ref_file --score sc "
    "--subject-pattern ^[^/]+ --label lab",
    "bssr1/face-C.csv": "",
    "bssr1/face-C.csv, -1 as missing": "--missing-score -1",
    "bssr1/face-G.csv": "",
    "bssr1/finger-left.csv": "",
    "xm2vts, column 3": "--probe 1 --reference 2 --score 3",
    "xm2vts, column 4": "--probe 1 --reference 2 --score 4",
    "vera/nom-scores-dev": "",
    "bob/dev-4col.txt": "",
    "bob/scores-cmc-4col.txt": "",
    "bob/scores-nonorm-dev": "",
    "replay/scores-train-1": "",
    "megaface/embeddings.csv, euclidean": "--format embeddings --metric euclidean",
    "keystroke/keypad_features.csv, manhattan": "--metric manhattan",
}


def run(*arguments):
    result = CliRunner().invoke(menagerie, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_every_answer_has_a_command(expected):
    assert expected.keys() == OPTIONS.keys()


@pytest.mark.parametrize("imported", [False, True], ids=["direct", "imported"])
@pytest.mark.parametrize("case", OPTIONS)
def test_answers(shared_data, expected, case, imported, tmp_path):
    source = [shared_data / case.split(",")[0], *OPTIONS[case].split()]
    if imported:
        assert "menagerie audit" in run("import", *source, "-o", tmp_path / "dataset")
        source = [tmp_path / "dataset"]
    if case == "bssr1/face-C.csv":
        source += ["--accept", "constant_subject"]
    printed = run("audit", *source, "--json", "--no-report", "-o", tmp_path / "audit")
    assert_matches(json.loads(printed), expected[case])


def test_bobs_five_columns_equal_his_four(shared_data):
    five, four = (ms.audit(shared_data / f"bob/dev-{n}col.txt") for n in (5, 4))
    assert_same_audit(five, four)


def test_an_openbr_matrix_has_the_cmc_of_the_file_it_was_made_from(shared_data):
    result = ms.audit(shared_data / "bob/scores.mtx", identification=True)
    assert (result.counts.genuine, result.counts.subjects) == (100, 20)
    assert result.identification.cmc == (0.76, 0.89, 0.96, 0.98, 1)


def test_pyeers_true_pairs_give_what_its_names_do(shared_data):
    by_pairs = ms.audit(shared_data / "pyeer")
    columns = {"probe": 1, "reference": 2, "score": 3}
    by_names = ms.audit(shared_data / "pyeer/exp1_scores.txt", subject_pattern="^.{4}", **columns)
    assert by_pairs.counts == by_names.counts
    assert by_pairs.eer.value == by_names.eer.value == pytest.approx(0.33, abs=0.005)


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        ("xm2vts", ["'3', '3', '1.519300', '1.523700'", "probe=1, reference=2, score=3"]),
        ("voxsrc", ["Give trials=", "VoxSRC2023_val.txt", "link the samples"]),
        (
            "voxceleb1-h/scores.csv.gz",
            ["probe=2, reference=1, score=3, label=4, subject_pattern='^[^/]+'"],
        ),
        ("megaface", ['format="embeddings"']),
    ],
)
def test_an_unsettled_layout_gets_the_options_that_settle_it(shared_data, name, phrases):
    with refused(name, *phrases):
        ms.audit(shared_data / name)


def test_the_speakers_table_is_tab_separated(shared_data):
    table = read_table(shared_data / "voxceleb1-h/speakers.csv", ReadOptions())
    assert table.column_names == ["VoxCeleb1 ID", "Gender", "Nationality", "Set"]
    assert "New Zealand" in table["Nationality"].to_pylist()


def test_xm2vts_is_not_read_as_bobs_even_when_asked(shared_data):
    with refused("third column holds scores", "probe=1, reference=2, score=3"):
        ms.audit(shared_data / "xm2vts", format="bob")
