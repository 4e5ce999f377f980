"""`python -m benchmarks.scale`: the audit at growing sizes, on threads and on a cluster."""

import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import click

from benchmarks import known_ranks, trials
from benchmarks.local_cluster import local_cluster
from benchmarks.reporting import print_heading, print_machine, print_row
from benchmarks.trials import COUNT, Trial


def _on_threads(source: Path, work: Path, repeats: int) -> Trial:
    return trials.best_of(repeats, partial(trials.audit_trial, source, work))


def _on_workers(source: Path, work: Path, repeats: int, workers: int) -> Trial:
    """The cluster is already up, as a user's would be. Its processes' memory counts."""
    # Workers too should start as an ordinary install does; see `measure`.
    with local_cluster(workers, environment={"PYTHONDONTWRITEBYTECODE": ""}) as cluster:
        options = ["--scheduler", cluster.address]
        run = partial(trials.audit_trial, source, work, options, helpers=cluster.pids)
        return trials.best_of(repeats, run)


def _trials(
    source: Path, work: Path, repeats: int, workers: Sequence[int]
) -> Iterator[tuple[str, Trial, float]]:
    """Each way of running, its result and the memory that it may use."""
    yield "threads", _on_threads(source, work, repeats), trials.MEMORY_BOUND
    for count in workers:
        label = f"{count} single-threaded worker{'s' * (count > 1)}"
        # Dask holds each worker to a limit of its own.
        yield label, _on_workers(source, work, repeats, count), float("inf")


def _counts(flag: str, default: Sequence[str], help: str) -> click.Option:
    help += f" Repeatable. Default: {', '.join(default)}."
    return click.Option([flag], type=COUNT, multiple=True, default=default, metavar="N", help=help)


@click.command(
    params=[
        _counts("--rows", ["1e7", "1e8", "1e9"], "Size to audit."),
        _counts("--cluster-rows", ["1e8"], "Those of the sizes to audit on clusters too."),
        _counts("--workers", ["1", "2"], "Size of a cluster."),
    ]
)
@trials.seed_option
@trials.repeats_option
@trials.folder_option
def main(
    rows: Sequence[int],
    cluster_rows: Sequence[int],
    workers: Sequence[int],
    seed: int,
    repeats: int,
    folder: Path | None,
) -> None:
    """Audit shuffled float32 scores, 1% genuine, whose ranks are known in closed form."""
    print_machine("distributed")
    title = "Growing sizes, under the default memory limit"
    print_heading(title, "Rows", "Subjects", "On", *trials.AUDIT_COLUMNS)
    sound = True
    for size in rows:
        recipe = known_ranks.Recipe(size, trials.usual_subjects(size), seed)
        with trials.temporary_folder(folder) as work:
            h = trials.apart(known_ranks.write, recipe, work / "scores")
            clusters = workers if size in cluster_rows else ()
            for label, trial, limit in _trials(work / "scores", work, repeats, clusters):
                passed, cells = trials.judge(trial, size, h, limit)
                print_row([f"{size:,}", f"{recipe.subjects:,}", label, *cells])
                sound &= passed
    sys.exit(0 if sound else 1)


if __name__ == "__main__":
    main()
