"""No command removes or replaces a file that it cannot tell to be its own."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import pytest
from PIL import Image

import menagerie_scale as ms
from menagerie_scale.io.output.marks import MARK
from tests.presentation.systems import system
from tests.presentation.test_folder import contents
from tests.presentation.test_leaks import run


@pytest.fixture(scope="module")
def plotted(result, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plotted")
    result.save(folder)
    run("plot", folder, "--format", "svg")
    run("export", folder)
    return folder


@pytest.fixture
def out(plotted, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Path(shutil.copytree(plotted, "out"))


def edit(file, old, new):
    assert old in file.read_bytes()
    file.write_bytes(file.read_bytes().replace(old, new, 1))


def test_sealed_figures_are_valid(out):
    with Image.open(out / "zoo.png") as image:
        image.verify()
    assert ElementTree.parse(out / "zoo.svg").getroot().tag.endswith("svg")


@pytest.mark.parametrize("name", ["audit.json", "subjects.parquet", "report.html", "zoo.png"])
def test_an_export_replaces_no_file_of_an_audit(out, distances, name):
    Path("link.csv").symlink_to(out / name)
    Path("hard.csv").hardlink_to(out / name)
    Path("alias").symlink_to(out)
    before = contents(out)
    for spelling in (f"out/{name}", f"out/../out/{name}", f"alias/{name}", "link.csv", "hard.csv"):
        with pytest.raises(ms.InputError, match="will not replace"):
            run("export", out, "-o", spelling)
        with pytest.raises(ms.InputError, match="will not replace"):
            distances.to_csv(spelling)
    assert contents(out) == before


def test_an_export_replaces_an_earlier_one_but_no_key_and_no_edit(out, result, distances, keyfile):
    result.to_csv("table.csv")
    distances.to_csv("table.csv")
    assert Path("table.csv").read_bytes() != (out / "subjects.csv").read_bytes()
    run("export", out)
    for file in (keyfile, out / "subjects.csv"):
        with pytest.raises(ms.InputError, match="will not replace"):
            distances.to_csv(file)
    edit(out / "subjects.csv", b"person-007", b"person-007 (left)")
    with pytest.raises(ms.InputError, match="will not replace"):
        run("export", out)


def test_a_new_audit_keeps_copies_and_edits(out, distances):
    for name in ("zoo-by-me.png", "det.png"):
        shutil.copy(out / "zoo.png", out / name)
    shutil.copy(out / "audit.json", out / "comparison.json")
    edit(out / "subjects.csv", b"person-007", b"person-700")
    edit(out / "det.svg", b"#ffffff", b"#fffff0")
    edit(out / "report.html", b"<body", b"<body class='mine'")
    theirs = {
        "zoo-by-me.png",
        "det.png",
        "comparison.json",
        "subjects.csv",
        "det.svg",
        "report.html",
    }
    before = contents(out)
    with pytest.raises(ms.InputError, match=r"report\.html: .* will not replace"):
        distances.save(out)
    distances.save(out, report=False)
    after = contents(out)
    assert after.keys() == theirs | {"audit.json", "subjects.parquet"}
    assert all(after[name] == before[name] for name in theirs)


def test_an_audit_with_pseudonyms_names_the_copies_that_it_kept(out, keyfile):
    system().to_parquet("scores.parquet")
    shutil.copy(out / "subjects.csv", out / "mine.csv")
    printed = run("audit", "scores.parquet", "--pseudonymize", keyfile, "--no-report", "-o", out)
    assert "still holds mine.csv, copied" in printed


def test_the_unsealed_figures_of_the_first_release_go_by_their_names(explained, result, tmp_path):
    explained.save(tmp_path, report=False)
    for name in ("zoo.png", "report.html", "det.pdf", "zoo-by-site.svg", "zoo-by-me.png"):
        (tmp_path / name).write_text(f"Creator {MARK}")
    result.save(tmp_path, report=False)
    assert contents(tmp_path).keys() == {"audit.json", "subjects.parquet", "zoo-by-me.png"}


def test_figures_and_reports_elsewhere_are_left_alone(out, distances):
    distances.save("other", report=False)
    before = contents(out)
    with pytest.raises(ms.InputError, match="another audit"):
        run("plot", "other", "-o", out)
    assert contents(out) == before

    Path("kept").mkdir()
    for name in ("report.html", "det.svg"):
        shutil.copy(out / name, "kept")
    with pytest.raises(ms.InputError, match="will not replace"):
        run("compare", out, "other", "-o", "kept")
    distances.save("kept", report=False)
    assert contents(Path("kept")).keys() >= {"report.html", "det.svg"}


def test_saving_from_threads_leaves_matplotlibs_settings(result, tmp_path):
    def save(number):
        result.plot.concentration().savefig(tmp_path / f"{number}.png", dpi=30)
        return (tmp_path / f"{number}.png").read_bytes()

    with matplotlib.rc_context({"font.size": 31}), ThreadPoolExecutor(4) as threads:
        before = matplotlib.rcParams.copy()
        assert len(set(threads.map(save, range(8)))) == 1
        assert dict.items(matplotlib.rcParams) == dict.items(before)
