"""Throwaway Python environments, for what must not share ours."""

import subprocess
import sys
from pathlib import Path


def environment(folder: Path, *requirements: object, python: str = sys.executable) -> Path:
    """Make a virtual environment as a user would, and return its folder of commands."""
    subprocess.run([python, "-m", "venv", folder], check=True)
    install = [folder / "bin" / "python", "-m", "pip", "install", "--quiet"]
    subprocess.run([*install, *map(str, requirements)], check=True, cwd=folder)
    return folder / "bin"
