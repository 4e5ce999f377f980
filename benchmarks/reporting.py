"""Markdown for the benchmarks' results."""

import platform
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

import psutil


def _processor() -> str:
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


def print_machine(*libraries: str) -> None:
    packages = ("menagerie-scale", "dask", "numba", "numpy", "pyarrow", *libraries)
    print(
        f"{_processor()}, {psutil.cpu_count()} cores, {gib(psutil.virtual_memory().total)}, "
        f"{platform.system()}. Python {platform.python_version()}, "
        f"{', '.join(f'{name} {version(name)}' for name in packages)}."
    )


def print_heading(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    print_row(columns)
    print("|---" * len(columns) + "|")


def print_row(cells: Iterable[str]) -> None:
    """At once, so that a long benchmark that is stopped has still told what it knows."""
    print("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |", flush=True)


def gib(size: int) -> str:
    return f"{size / (1 << 30):.2f} GiB"
