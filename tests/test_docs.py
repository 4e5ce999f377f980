"""The manual's examples run. Blocks marked `sh` need a cluster, or files of the reader's own."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from menagerie_scale.cli import menagerie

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


def run_examples(page):
    names = {}
    for language, text in blocks(page, "console", "python"):
        if language == "python":
            exec(compile(text, page.name, "exec"), names)
            continue
        for example in re.split(r"^\$ ", text.replace("\\\n", " "), flags=re.MULTILINE)[1:]:
            line, _, shown = example.partition("\n")
            printed = run(line)
            assert "".join(shown.split()) in ("", "".join(printed.split())), line


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if p != VOXCELEB and blocks(p, "console", "python")],
    ids=lambda page: page.name,
)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(page)


def test_the_voxceleb_walk_quotes_real_output(shared_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for file in (shared_data / "voxceleb1-h").iterdir():
        Path(file.name).symlink_to(file)
    printed = " ".join(word for _, line in blocks(VOXCELEB, "sh") for word in run(line).split())
    for _, quoted in blocks(VOXCELEB, "text")[1:]:
        assert " ".join(quoted.split()) in printed
    run_examples(VOXCELEB)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
