"""The manual's examples run. Blocks marked `sh` need a cluster, or files of the reader's own."""

import itertools
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from menagerie_scale.cli import menagerie
from tests.score_tables import PROBE, REFERENCE, trials

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
VOXCELEB = ROOT / "docs" / "voxceleb.md"


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)
    return [(language, text) for language, text in found if language in languages]


def run(line):
    program, *arguments = shlex.split(line.replace("\\\n", " "), comments=True)
    if program != "menagerie":
        return subprocess.check_output(line, shell=True, text=True)
    result = CliRunner().invoke(menagerie, arguments, catch_exceptions=False, prog_name=program)
    assert result.exit_code == 0, f"{line}\n{result.output}"
    return result.stdout


def assert_quotes(shown, printed):
    """A line of three dots stands for output that the page leaves out."""
    passages = re.split(r"^ *\.\.\.$", shown, flags=re.MULTILINE)
    pattern = ".*".join(re.escape("".join(passage.split())) for passage in passages)
    assert re.fullmatch(pattern, "".join(printed.split())), printed


def run_examples(page):
    names = {}
    for language, text in blocks(page, "console", "python"):
        if language == "python":
            exec(compile(text, page.name, "exec"), names)
            continue
        for example in re.split(r"^\$ ", text.replace("\\\n", " "), flags=re.MULTILINE)[1:]:
            line, _, shown = example.partition("\n")
            printed = run(line)
            if shown:
                assert_quotes(shown, printed)


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if blocks(p, "console", "python")],
    ids=lambda page: page.name,
)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(page)


def test_the_voxceleb_walk_quotes_real_output(shared_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for file in (shared_data / "voxceleb1-h").iterdir():
        Path(file.name).symlink_to(file)
    printed = "".join(run(line) for _, line in blocks(VOXCELEB, "sh"))
    for _, quoted in blocks(VOXCELEB, "text")[1:]:
        assert_quotes(f"...\n{quoted}...", printed)


def test_the_readme_leads_on_from_kaldi_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    utterances = [(f"id{n // 3}-video-{n % 3}", f"id{n // 3}") for n in range(60)]
    Path("utt2spk").write_text("".join(f"{name} {speaker}\n" for name, speaker in utterances))
    with open("scores", "w") as scores, open("trials", "w") as key:
        for (enrolment, claimed), (test, speaker) in itertools.combinations(utterances, 2):
            is_target = claimed == speaker
            print(enrolment, test, rng.normal(3 * is_target), file=scores)
            print(enrolment, test, "target" if is_target else "nontarget", file=key)

    for _, text in blocks(ROOT / "README.md", "sh"):
        for line in re.findall(r"^menagerie .*", text, re.MULTILINE):
            printed = run(line)
            if line.startswith("menagerie audit"):
                assert "1,770 comparisons of 20 subjects" in printed
    assert Path("audit/report.html").exists()


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


_WITH_NEAR_MISSES = """
import sys
from menagerie_scale import analyses
analyses.__path__.append("analyses")
analyses.ANALYSES += ("near_misses",)
from menagerie_scale.cli import main
main()
"""


def test_the_analysis_that_the_architecture_adds(tmp_path):
    for _, text in blocks(ROOT / "docs" / "architecture.md", "py"):
        file = tmp_path / re.match(r"# (\S+):", text)[1]
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    frame = trials(0)
    frame.assign(score=-frame.score).to_parquet(tmp_path / "scores.parquet")
    (tmp_path / "key").write_text("sixteen bytes or more")
    arguments = "audit scores.parquet --threshold -1 --margin 0.5 --pseudonymize key -o audit"
    command = [sys.executable, "-c", _WITH_NEAR_MISSES, *arguments.split()]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True)

    near = frame[(frame[PROBE] != frame[REFERENCE]) & frame.score.between(0.5, 1, "left")]
    found = json.loads((tmp_path / "audit" / "audit.json").read_text())["near_misses"]
    counts = pd.read_parquet(tmp_path / "audit" / "subjects.parquet").set_index("subject_id")
    assert found["count"] == counts.near_misses.sum() == len(near)
    assert counts.near_misses[found["worst"]] == near[REFERENCE].value_counts().max()
    for shown in (printed, (tmp_path / "audit" / "report.html").read_text()):
        assert f"{len(near)} impostor scores came near" in shown
