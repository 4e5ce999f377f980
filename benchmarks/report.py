"""What the audit folder costs: `python -m benchmarks.report [SUBJECTS...]`.

The subject table is the demo's, resampled and jittered to each size. A fresh process saves it
without the report, and then writes the report, which includes importing Matplotlib.
"""

import json
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc

import menagerie_scale as ms
from benchmarks.reporting import print_heading, print_machine, print_row
from benchmarks.trials import COUNT


def enlarged(result: ms.AuditResult, subjects: int) -> ms.AuditResult:
    random = np.random.default_rng(0)
    table = result.subjects.take(random.integers(len(result.subjects), size=subjects))
    digits = pc.utf8_lpad(pa.array(np.arange(subjects)).cast(pa.string()), 12, "0")
    table = table.set_column(0, table.field(0), pc.utf8_replace_slice(digits, 0, 0, "citizen-"))
    for name in ("genuine_statistic", "impostor_statistic"):
        values = table[name].to_numpy()
        jittered = values + random.normal(0, np.nanstd(values) / 6, subjects)
        table = table.set_column(table.column_names.index(name), name, [jittered])
    figures = replace(
        result.figures,
        counts=replace(result.counts, subjects=subjects),
        quartiles=replace(result.quartiles, subjects=subjects),
    )
    return ms.AuditResult(figures, table, result.provenance)


def seconds_until_interactive(report: Path) -> tuple[float, float]:
    """From the start of loading until a search has shown its subject: wall, and the page's CPU."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable")
        page.goto(report.as_uri())
        page.wait_for_selector("#zoo-plot[data-ready]")
        milliseconds = page.evaluate(
            """async () => {
                const search = document.getElementById("zoo-search");
                search.value = JSON.parse(document.getElementById("zoo-data").text).ids[0];
                search.dispatchEvent(new Event("input"));
                await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
                if (document.getElementById("zoo-card").hidden) throw Error("nothing was found");
                return performance.now();
            }"""
        )
        metrics = {m["name"]: m["value"] for m in session.send("Performance.getMetrics")["metrics"]}
    return float(milliseconds) / 1000, float(metrics["ProcessTime"])


def _cost(work: Callable[[], object]) -> tuple[float, int]:
    """CPU seconds, and the most bytes by which the process grew."""
    pa.default_memory_pool().release_unused()
    process, finished = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not finished.wait(0.01):
            sizes.append(process.memory_info().rss)

    watcher, start = threading.Thread(target=watch, daemon=True), time.process_time()
    watcher.start()
    work()
    finished.set()
    return time.process_time() - start, max(sizes) - sizes[0]


def _measure_saving(demo: str, subjects: int, folder: str) -> None:
    result = enlarged(ms.load(demo), subjects)

    def report() -> None:
        from menagerie_scale.report.html import report_files

        for name, write in zip(("report.html", "zoo.png"), report_files(result), strict=True):
            with Path(folder, name).open("wb") as stream:
                write(stream)

    bare, _ = _cost(lambda: (result.save(folder, report=False), str(result)))
    print(json.dumps([result.subjects.nbytes, bare, *_cost(report)]))


@click.command(help=__doc__)
@click.argument("sizes", type=COUNT, nargs=-1)
def main(sizes: tuple[int, ...]) -> None:
    print_machine("matplotlib")
    print_heading(
        "The audit folder",
        *("Subjects", "Subject table", "Folder and summary, CPU", "The report, CPU"),
        *("The report, memory", "report.html", "Interactive", "Interactive, CPU"),
    )
    with TemporaryDirectory() as temporary:
        demo, folder = Path(temporary, "demo"), Path(temporary, "audit")
        command = [sys.executable, "-m", "menagerie_scale", "demo", "-o", str(demo)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        for subjects in sizes or (20_000, 1_000_000, 10_000_000):
            call = f"_measure_saving({str(demo)!r}, {subjects}, {str(folder)!r})"
            script = f"from benchmarks.report import _measure_saving; {call}"
            table, bare, seconds, memory = json.loads(
                subprocess.check_output([sys.executable, "-c", script])
            )
            report = folder / "report.html"
            print_row(
                [
                    *(f"{subjects:,}", f"{table / 1e6:,.0f} MB", f"{bare:.3f} s"),
                    *(f"{seconds:.1f} s", f"{memory / 1e6:.0f} MB"),
                    f"{report.stat().st_size / 1e6:.1f} MB",
                    *(f"{each:.1f} s" for each in seconds_until_interactive(report)),
                ]
            )
            shutil.rmtree(folder)


if __name__ == "__main__":
    main()
