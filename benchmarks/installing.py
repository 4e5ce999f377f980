"""`python -m benchmarks.installing`: a stranger's first hour, in clean environments.

It installs what is committed, from a clone, so it needs git and a package index.
"""

import json
import os
import subprocess
import sys
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path

import click

from benchmarks import trials
from benchmarks.environments import environment

_ROOT = Path(__file__).parent.parent
_PACKAGE_FOLDER = "import menagerie_scale; print(menagerie_scale.__path__[0])"
# Root may write anywhere, unless it gives that up.
_BOUND_BY_PERMISSIONS = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []


def _use(commands: Path, work: Path, read_only: bool = False) -> None:
    """Run the demo, then audit, import, plot and compare scores, far from the checkout."""
    home, here = work / "home", work / "here"
    home.mkdir()
    here.mkdir()
    variables = {"PATH": os.environ["PATH"], "HOME": str(home)}

    def run(*command: object) -> str:
        bound = [*_BOUND_BY_PERMISSIONS * read_only, commands / str(command[0]), *command[1:]]
        return subprocess.check_output(list(map(str, bound)), cwd=here, env=variables, text=True)

    package = Path(run("python", "-c", _PACKAGE_FOLDER).strip())
    assert package.is_relative_to(commands.parent) and (package / "py.typed").exists()
    if read_only:
        subprocess.run(["chmod", "-R", "a-w", commands.parent, home], check=True)
    try:
        assert "Wolves" in run("menagerie", "demo", "-o", "demo")
        system = ["--rows=2e5", "--genuine-share=0.1", "--goats=20", "--sample-ids"]
        run("menagerie", "simulate", "-o", "scores", *system)
        run("menagerie", "import", "scores", "-o", "dataset")
        audit = json.loads(run("menagerie", "audit", "dataset", "-o", "audit", "--json"))
        assert audit["counts"]["rows"] == 200_000
        assert audit["existence"]["goats"]["verdict"] == "present"
        run("menagerie", "plot", "audit", "--format", "pdf")
        run("menagerie", "audit", "scores", "-o", "direct", "--no-report")
        run("menagerie", "compare", "direct", "audit", "-o", "comparison")
        for file in ("demo/report.html", "audit/zoo.pdf", "comparison/report.html"):
            assert (here / file).stat().st_size > 1000
        assert bool(list(package.rglob("*.nbi"))) != read_only
    finally:
        subprocess.run(["chmod", "-R", "u+w", commands.parent, home], check=True)


def _wheel(clone: Path) -> Path:
    build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", clone / "dist"]
    subprocess.run([*build, clone], check=True)
    return next((clone / "dist").glob("*.whl"))


def from_wheel(clone: Path, work: Path, python: str) -> None:
    _use(environment(work / "env", _wheel(clone), python=python), work)


def from_git(clone: Path, work: Path, python: str) -> None:
    _use(environment(work / "env", f"git+{clone.as_uri()}", python=python), work)


def read_only(clone: Path, work: Path, python: str) -> None:
    _use(environment(work / "env", _wheel(clone), python=python), work, read_only=True)


def suite(clone: Path, work: Path, python: str, pins: Sequence[str] = ()) -> None:
    commands = environment(work / "env", "--editable", f"{clone}[test]", *pins, python=python)
    subprocess.run([commands / "pytest", "-n", "2", "-q"], cwd=clone, check=True)


def suite_at_floors(clone: Path, work: Path, python: str) -> None:
    project = tomllib.loads((clone / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    floors = [*project["dependencies"], *extras["s3"], *extras["xlsx"]]
    suite(clone, work, python, [floor.replace(">=", "==") for floor in floors])


CHECKS: dict[str, Callable[[Path, Path, str], None]] = {
    "wheel": from_wheel,
    "git": from_git,
    "read-only": read_only,
    "suite": suite,
    "floors": suite_at_floors,
}


@click.command()
@trials.choice_option("check", list(CHECKS), "What to try.")
@click.option("--python", default=sys.executable, help="The interpreter for the environments.")
def main(checks: Sequence[str], python: str) -> None:
    """Install the product each way and use it, or run the tests there. Stops at a failure."""
    for name in checks:
        with trials.temporary_folder(None) as work:
            subprocess.run(["git", "clone", "--quiet", _ROOT, work / "clone"], check=True)
            # The tests look for the public score files beside the checkout.
            (work / "shared").symlink_to(_ROOT.parent / "shared")
            CHECKS[name](work / "clone", work, python)
        print(f"{name}: passed", flush=True)


if __name__ == "__main__":
    main()
