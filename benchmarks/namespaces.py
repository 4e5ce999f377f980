"""`python -m benchmarks.namespaces`: an audit on workers that are separate network hosts.

It needs root and iproute2. Every process runs in a namespace made here, joined to the others by
a bridge that has no route out.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import click

from benchmarks import known_ranks, trials
from benchmarks.measuring import MENAGERIE, measure
from benchmarks.reporting import print_machine
from benchmarks.trials import COUNT, Trial

_HOSTS = ("scheduler", "worker-1", "worker-2", "client")
_PORT = 8786


def _address(host: str) -> str:
    return f"192.0.2.{_HOSTS.index(host) + 1}"


def _name(host: str) -> str:
    return f"menagerie-{os.getpid()}-{host}"


def _inside(host: str) -> list[str]:
    return ["ip", "netns", "exec", _name(host)]


def _build_network(on_exit: Callable[..., object]) -> None:
    def ip(host: str, arguments: str) -> None:
        subprocess.run(["ip", "-n", _name(host), *arguments.split()], check=True)

    for host in ("switch", *_HOSTS):
        subprocess.run(["ip", "netns", "add", _name(host)], check=True)
        on_exit(subprocess.run, ["ip", "netns", "delete", _name(host)])
    ip("switch", "link add br0 up type bridge")
    for host in _HOSTS:
        ip("switch", f"link add name {host} up master br0 type veth peer eth0 netns {_name(host)}")
        ip(host, f"address add {_address(host)}/24 dev eth0")
        ip(host, "link set eth0 up")
        ip(host, "link set lo up")


def _start(stack: ExitStack, host: str, work: Path, *arguments: str) -> None:
    listening = ["--host", _address(host), "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    log = stack.enter_context((work / f"{host}.log").open("w"))
    command = [*_inside(host), sys.executable, "-m", "dask", *arguments, *listening]
    process = stack.enter_context(subprocess.Popen(command, stdout=log, stderr=log, cwd=work))
    stack.callback(process.kill)


def _ask_cluster(scheduler: str, question: str) -> str:
    program = f"from distributed import Client; client = Client({scheduler!r}); print({question})"
    return measure([*_inside("client"), sys.executable, "-c", program]).checked().stdout.strip()


@click.command()
@click.option("--rows", default="2e7", type=COUNT, show_default=True, metavar="N")
@trials.seed_option
def main(rows: int, seed: int) -> None:
    """Audit scores whose H is known, with the scheduler, two workers and the client apart."""
    print_machine("distributed")
    scheduler = f"tcp://{_address('scheduler')}:{_PORT}"
    with trials.temporary_folder(None) as work, ExitStack() as stack:
        recipe = known_ranks.Recipe(rows, trials.usual_subjects(rows), seed)
        h = trials.apart(known_ranks.write, recipe, work / "scores")
        _build_network(stack.callback)
        _start(stack, "scheduler", work, "scheduler", "--port", str(_PORT))
        for host in ("worker-1", "worker-2"):
            _start(stack, host, work, "worker", scheduler, "--no-nanny", "--nthreads", "1")
        _ask_cluster(scheduler, "client.wait_for_workers(2, timeout=60)")
        options = ["--scheduler", scheduler, "--scratch", work, "-o", work / "audit", "--json"]
        audit = [*_inside("client"), *MENAGERIE, "audit", work / "scores", "--no-report", *options]
        run = measure(audit).checked()
        counts = "client.run(lambda dask_worker: dask_worker.state.executed_count)"
        print("Tasks run by each worker:", _ask_cluster(scheduler, counts))
    existence = json.loads(run.stdout)["existence"]
    is_exact = Trial(run, {animal: existence[animal]["paper"]["h"] for animal in h}).agrees_with(h)
    print(f"{rows:,} rows in {run.seconds:.1f} s. H is {'exact' if is_exact else 'WRONG'}.")
    sys.exit(0 if is_exact else 1)


if __name__ == "__main__":
    main()
