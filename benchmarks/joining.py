"""`python -m benchmarks.joining`: --trials and --samples, against DuckDB's join and an audit."""

import sys
from functools import partial
from pathlib import Path

import click
import duckdb
from dask.utils import parse_bytes

from benchmarks import trials
from benchmarks.measuring import measure
from benchmarks.reporting import gib, print_heading, print_machine, print_row
from benchmarks.trials import COUNT, Trial

PROMISED_FROM_ROWS = 100_000_000
_SAMPLES_PER_SUBJECT = 10
_PRIME = 2_654_435_761
_ORDERS = {"same": "range", "another": f"range * {_PRIME} % {{rows}}"}

# Each round pairs every sample with the one a step further on, so no pair comes twice.
_TRIALS = """
    SELECT 'utt' || (1000000 + enrol) AS enrol, 'utt' || (1000000 + test) AS test,
        if(is_genuine, 'target', 'nontarget') AS label,
        round(hash(at_row) % 1000000 / 1e6 + hash(at_row, 1) % 1000 / 1e3 + is_genuine::INT, 6)
            AS score
    FROM (
        SELECT at_row, at_row % {samples} AS enrol, at_row // {samples} AS step,
            step = 0 AS is_genuine, (enrol + if(is_genuine, {subjects}, step)) % {samples} AS test
        FROM (SELECT {order} AS at_row FROM range({rows}))
    )
"""
_JOIN = """
    COPY (
        SELECT probes.subject AS probe_subject_id, refs.subject AS reference_subject_id, score,
            test AS probe_sample_id, enrol AS reference_sample_id, label
        FROM {key} trials LEFT JOIN {scores} scores USING (enrol, test)
            JOIN {samples} probes ON test = probes.sample
            JOIN {samples} refs ON enrol = refs.sample
    ) TO '{output}'
"""


def write_kaldi_files(folder: Path, rows: int) -> None:
    """Write trials, utt2spk, and the scores in each order."""
    subjects = trials.usual_subjects(rows)
    sizes = {"rows": rows, "subjects": subjects, "samples": subjects * _SAMPLES_PER_SUBJECT}
    in_order = {name: _TRIALS.replace("{order}", order) for name, order in _ORDERS.items()}
    queries = {name: f"SELECT enrol, test, score FROM ({q})" for name, q in in_order.items()}
    queries["trials"] = f"SELECT enrol, test, label FROM ({in_order['same']})"
    queries["utt2spk"] = (
        "SELECT 'utt' || (1000000 + range), 'spk' || range % {subjects} FROM range({samples})"
    )
    with duckdb.connect() as database:
        database.execute("SET enable_progress_bar = false")
        for name, query in queries.items():
            copy = f"COPY ({query.format(**sizes)}) TO '{folder / name}'"
            database.execute(f"{copy} (FORMAT csv, HEADER false, DELIMITER ' ')")


def join_in_duckdb(folder: str, order: str, memory_limit: str) -> None:
    def text(name: str, **columns: str) -> str:
        return f"read_csv('{folder}/{name}', delim=' ', header=false, columns={columns})"

    query = _JOIN.format(
        key=text("trials", enrol="TEXT", test="TEXT", label="TEXT"),
        scores=text(order, enrol="TEXT", test="TEXT", score="DOUBLE"),
        samples=text("utt2spk", sample="TEXT", subject="TEXT"),
        output=f"{folder}/joined.parquet",
    )
    settings = {"memory_limit": memory_limit, "temp_directory": f"{folder}/spill"}
    with duckdb.connect(config=settings | {"preserve_insertion_order": "false"}) as database:
        database.execute(query)


def _duckdb_trial(folder: Path, order: str, memory_limit: str) -> Trial:
    call = f"join_in_duckdb({str(folder)!r}, {order!r}, {memory_limit!r})"
    program = f"from benchmarks.joining import join_in_duckdb; {call}"
    return Trial(measure([sys.executable, "-c", program], scratch=folder / "spill"), None)


@click.command()
@click.option("--rows", default="1e8", type=COUNT, metavar="N", help="Default: 1e8.")
@click.option("--memory-limit", default="2GiB", metavar="SIZE", show_default=True)
@trials.choice_option("order", list(_ORDERS), "Of the scores, beside that of the key.")
@trials.repeats_option
@trials.folder_option
def main(
    rows: int, memory_limit: str, orders: tuple[str, ...], repeats: int, folder: Path | None
) -> None:
    """Audit Kaldi's text files: at once, and after DuckDB has joined them into Parquet.

    Exit with 1 if the answers differ or the memory limit is passed, and from 1e8 rows also if
    the first way is the slower.
    """
    print_machine()
    columns = ("Scores' order", "Step", "Time", "CPU time", "Peak memory", "Peak scratch")
    print_heading(f"A key of {rows:,} trials", *columns)
    limit, has_failed = [f"--memory-limit={memory_limit}"], False
    with trials.temporary_folder(folder) as work:
        trials.apart(write_kaldi_files, work, rows)
        sides = [f"--trials={work / 'trials'}", f"--samples={work / 'utt2spk'}"]
        for order in orders:
            steps = {
                "audit --trials": partial(trials.audit_trial, work / order, work, limit + sides),
                "DuckDB's join": partial(_duckdb_trial, work, order, memory_limit),
                "audit of that": partial(
                    trials.audit_trial, work / "joined.parquet", work, [*limit, "--label=label"]
                ),
            }
            ours, join, audit = done = [trials.best_of(repeats, step) for step in steps.values()]
            for name, trial in zip(steps, done, strict=True):
                run = trial.measured.checked()
                times = f"{run.seconds:.1f} s", f"{run.cpu_seconds:.1f} s"
                print_row([order, name, *times, gib(run.peak_memory), gib(run.peak_scratch)])
            is_slower = ours.measured.seconds > join.measured.seconds + audit.measured.seconds
            has_failed |= not ours.agrees_with(audit.h or {})
            has_failed |= ours.measured.peak_memory > parse_bytes(memory_limit)
            has_failed |= is_slower and rows >= PROMISED_FROM_ROWS
    sys.exit(1 if has_failed else 0)


if __name__ == "__main__":
    main()
