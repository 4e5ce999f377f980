"""Build the graphs of a very large audit without running them, and count what is in them.

The engine's own code builds each graph. A later graph depends on the results of an earlier one,
so those are made up here, for scores that are spread evenly. No figure is a measured time.

    python -m benchmarks.projection --rows 1e11 --workers 100
"""

import sys
from dataclasses import dataclass, field, replace

import click
import numpy as np
import pyarrow as pa
from dask.utils import format_bytes, parse_bytes

from menagerie_scale.engine.batches import ByClass
from menagerie_scale.engine.dictionaries import LocalDictionary
from menagerie_scale.engine.groupby import Aggregation, groupby
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.pilot import Pilot, PilotSampling
from menagerie_scale.engine.plan import Plan
from menagerie_scale.engine.ranks import RankedScores
from menagerie_scale.engine.runs import GENUINE, IMPOSTOR, KeyRange, Run, row_bytes
from menagerie_scale.engine.scan import Scan, scan
from menagerie_scale.engine.subjects import Accepted, PartnerRanks, SubjectSums
from menagerie_scale.io.model import Origin, Partition, Source
from menagerie_scale.kernels.keys import keys_of
from menagerie_scale.runtime.budget import WORKER_SHARE, Budget
from menagerie_scale.runtime.location import Location
from menagerie_scale.runtime.tasks import Call

GENUINE_SHARE = 0.01
ROWS_PER_FILE = 5_000_000
LOWEST, HIGHEST = keys_of(np.array([0.001, 1], np.float32)).tolist()


class _NoStore:
    protocol = "none"

    def rm_file(self, path):
        pass


@dataclass
class PhaseSize:
    tasks: int = 0
    most_objects: int = 0
    slices: int = 0
    slice_bytes: int = 0


@dataclass
class Projection:
    """Stands in for the runtime."""

    budget: Budget
    subjects: int
    scratch: Location = field(default_factory=lambda: Location(_NoStore(), "scratch"))
    phases: dict[str, PhaseSize] = field(default_factory=dict)
    files: int = 0

    def require_visible(self, files):
        pass

    def compute(self, phase_name, tasks, *, rows=0, parts=None, threads=None):
        size = self.phases.setdefault(phase_name.partition(" (")[0], PhaseSize())
        graph = {key: node for task in tasks for key, node in dict(task.dask).items()}
        # On a cluster each part has a second, empty task that reports its progress.
        size.tasks += len(graph) + len(parts or tasks)
        for node in graph.values():
            self._count_reads(node.func, size)
        calls = [node.func for node in graph.values()]
        given = [call.keywords.get("value") for call in calls]
        if aggregations := [value for value in given if isinstance(value, Aggregation)]:
            return [self._aggregated(aggregations[0], calls)]
        return [self._made_up(graph[task.key].func) for task in tasks]

    def _count_reads(self, call: Call, size: PhaseSize) -> None:
        given = call.keywords
        ranges = [given["keys"]] if call.function.__name__ == "_move" else []
        objects = len(given.get("files", []))
        for read in _readers(call):
            if scores := getattr(read, "scores", None):
                kinds = scores.kinds.genuine + scores.kinds.impostor
                ranges.append(replace(scores.keys, sizes=scores.keys.sizes[:, kinds]))
            else:
                objects += 1
        objects += len({file for keys in ranges for file in keys.files.tolist()})
        size.most_objects = max(size.most_objects, objects)
        size.slices += sum(len(keys.files) for keys in ranges)
        size.slice_bytes += sum(int(keys.sizes.sum()) * row_bytes(keys.layout) for keys in ranges)

    def _aggregated(self, aggregation: Aggregation, calls: list[Call]):
        if isinstance(aggregation, PilotSampling):
            ranges = aggregation.plan.fan_out(aggregation.stored_rows, aggregation.width)
            cuts = np.append(np.uint32(1), _even_cuts(LOWEST, HIGHEST, ranges))
            return Pilot(cuts, pa.array([], pa.large_string()), self.subjects, GENUINE_SHARE, 0, 0)
        if isinstance(aggregation, Scan):
            rows = [ROWS_PER_FILE * len(_readers(call)) for call in calls]
            dictionaries = [self._scanned(n, *aggregation.shuffles.members) for n in rows if n]
            return dictionaries, aggregation.others.empty()
        return None

    def _made_up(self, call: Call):
        given = call.keywords
        match call.function.__name__:
            case "_write_union":
                return self._new_file()
            case "_ordered_union":
                return pa.array(np.arange(self.subjects)).cast(pa.large_string())
            case "_write_codes":
                return {files: self._new_file() for files in given["numberings"]}
            case "_recode":
                return replace(given["run"], file=self._new_file())
            case "_sampled_cuts":
                keys: KeyRange = given["keys"]
                return _even_cuts(max(keys.low, LOWEST), min(keys.high, HIGHEST), given["ranges"])
            case "_move":
                return self._run(given["keys"].rows(), len(given["cuts"]) + 1)
        return None

    def _scanned(self, rows, shuffle):
        sizes = [min(shuffle.run_rows, rows - done) for done in range(0, rows, shuffle.run_rows)]
        runs = [self._run(size, len(shuffle.cuts), empty_ranges=1) for size in sizes]
        no_bits, no_hashes = np.empty(0, np.uint8), np.empty(0, np.uint64)
        return LocalDictionary([runs], (self._new_file(),), no_bits, no_hashes, 16)

    def _run(self, rows, ranges, empty_ranges=0):
        sizes = np.zeros((empty_ranges + ranges, 3), np.int64)
        sizes[empty_ranges:, GENUINE] = int(GENUINE_SHARE * rows / ranges)
        sizes[empty_ranges:, IMPOSTOR] = int((1 - GENUINE_SHARE) * rows / ranges)
        layout = {"key": np.dtype("u4"), "pair": np.dtype("u8")}
        return Run(self._new_file(), layout, sizes)

    def _new_file(self):
        self.files += 1
        return str(self.files)


def _readers(call: Call):
    """Those of the partitions that a task of a groupby reads."""
    return [read for read, _ in call.keywords["read"].args[0]] if "read" in call.keywords else []


def _even_cuts(low, high, ranges):
    return np.unique(np.linspace(low, high, ranges + 1)[1:-1].astype(np.uint32))


def project(rows, subjects, workers, threads, worker_memory) -> dict[str, PhaseSize]:
    budget = Budget(int(WORKER_SHARE * worker_memory), threads, workers, clustered=True)
    runtime = Projection(budget, subjects)
    job = Job(runtime, Plan.within(budget))
    partitions = [Partition(print, ROWS_PER_FILE) for _ in range(rows // ROWS_PER_FILE)]
    source = Source(partitions, np.float32, "projected", [Origin("scores", None)])
    ranges = scan(job, source).scores.ranges
    scores = RankedScores.of(job, ranges, ByClass((GENUINE,), (IMPOSTOR,)))
    groupby(job, scores, SubjectSums(subjects, scores.totals))
    zeros = (np.zeros(subjects),) * 2
    groupby(job, scores, PartnerRanks(zeros, zeros))
    # The lowest threshold is that of an FMR of 0.1.
    threshold = scores.ranges[9 * (len(ranges) - 1) // 10].bounds[0]
    groupby(job, scores, Accepted(subjects, threshold, np.int32))
    return runtime.phases


def shortfalls(phases: dict[str, PhaseSize]) -> list[str]:
    sizes = phases.values()
    limits = {
        "a million tasks or more": sum(size.tasks for size in sizes) >= 10**6,
        "a task opens over 1,000 objects": max(size.most_objects for size in sizes) > 1000,
        "slices average under 1 MB": sum(s.slice_bytes - 1e6 * s.slices for s in sizes) < 0,
    }
    return [name for name, is_broken in limits.items() if is_broken]


@click.command(help=__doc__.partition("\n")[0])
@click.option("--rows", type=float, default=1e11)
@click.option("--subjects", type=float, default=1e6)
@click.option("--workers", default=100)
@click.option("--threads", default=4)
@click.option("--worker-memory", default="16GiB")
def main(rows, subjects, workers, threads, worker_memory):
    phases = project(int(rows), int(subjects), workers, threads, parse_bytes(worker_memory))
    total = PhaseSize(
        sum(size.tasks for size in phases.values()),
        max(size.most_objects for size in phases.values()),
        sum(size.slices for size in phases.values()),
        sum(size.slice_bytes for size in phases.values()),
    )
    print("| Phase | Tasks | Most objects read by one | Slices read | Mean slice |")
    print("|---|--:|--:|--:|--:|")
    for name, size in (phases | {"All": total}).items():
        mean = format_bytes(size.slice_bytes // size.slices) if size.slices else ""
        print(f"| {name} | {size.tasks:,} | {size.most_objects:,} | {size.slices:,} | {mean} |")
    sys.exit("; ".join(shortfalls(phases)) or 0)


if __name__ == "__main__":
    main()
