"""Audits on a real cluster: the answer is the reference's, whatever happens to the workers."""

import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import dask.dataframe as dd
import numpy as np
import pytest
from distributed import Client, Security, WorkerPlugin

import menagerie_scale as ms
from benchmarks.local_cluster import local_cluster
from benchmarks.measuring import MENAGERIE, measure
from menagerie_scale.findings import DOUBTS
from menagerie_scale.runtime import installation
from menagerie_scale.runtime.running import Runtime
from tests.agreement import assert_agrees
from tests.score_tables import trials, write_parts
from tests.sources.helpers import assert_same_audit


@pytest.fixture(scope="module")
def cluster():
    with local_cluster(2) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster.address, set_as_default=False) as client:
        yield client


@pytest.fixture(scope="module")
def frame():
    return trials(0, rows=3000, kind="float32", samples=12, failures=0.01)


@pytest.fixture
def folder(frame, tmp_path):
    return write_parts(frame.sort_values("score"), tmp_path / "scores", 4)


def tasks_run(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.mark.parametrize("way", ["client", "address", "file", "active"])
def test_each_way_of_naming_the_cluster(way, cluster, client, frame, folder):
    before = tasks_run(client)
    if way == "active":
        with Client(cluster.address):
            result = ms.audit(folder)
    else:
        schedulers = {"address": cluster.address, "file": cluster.scheduler_file}
        result = ms.audit(folder, client=client if way == "client" else None,
                          scheduler=schedulers.get(way))  # fmt: skip
    assert tasks_run(client) > before
    assert_agrees(result, frame)


def test_costs_a_baseline_and_the_errors(client, folder, tmp_path):
    options = {"baseline": ms.audit(folder, threshold="fmr=5%"), "dcf": 0.1}
    local, remote = ms.audit(folder, **options), ms.audit(folder, client=client, **options)
    assert (remote.detection_cost, remote.baseline) == (local.detection_cost, local.baseline)
    errors = remote.errors(client=client, scratch=tmp_path).compute(scheduler=client)
    assert len(errors) and errors.equals(local.errors().compute())


def test_two_audits_at_once(client, frame, folder, shrink_plan):
    shrink_plan(rows=1000)
    other = trials(1, rows=3000, kind="float32")
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda source: ms.audit(source, client=client), [folder, other]))
    assert_agrees(results[0], frame)
    assert_agrees(results[1], other)


def test_what_reaches_the_client_does_not_grow_with_the_rows(client, tmp_path, monkeypatch):
    import cloudpickle

    received, compute = [], Runtime.compute

    def counted(*arguments, **keywords):
        results = compute(*arguments, **keywords)
        received[-1] += len(cloudpickle.dumps(results))
        return results

    monkeypatch.setattr(Runtime, "compute", counted)
    monkeypatch.setattr(dd.DataFrame, "compute", lambda *_, **__: pytest.fail("collected"))
    for rows in (1_600_000, 400_000):
        frame = trials(2, rows=rows, kind="float32")
        received.append(0)
        result = ms.audit(
            dd.read_parquet(write_parts(frame, tmp_path / str(rows), 4)), client=client
        )
    assert received[1] > 0 and received[0] - received[1] < frame.score.nbytes / 10
    assert_agrees(result, frame)


def test_bad_input_found_by_a_worker_is_still_bad_input(client, frame, tmp_path):
    broken = frame.astype({"probe_subject_id": "string"})
    broken.loc[2500, "probe_subject_id"] = None
    with pytest.raises(ms.InputError, match=r"part-00003.*row 251"):
        ms.audit(write_parts(broken, tmp_path / "scores", 4), client=client, scratch=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["scores"]


def test_a_worker_with_another_version_is_named(client, folder, monkeypatch):
    monkeypatch.setattr(installation, "__version__", "99.0")
    with pytest.raises(ms.InputError, match=r"Worker tcp://.* and this is 99\.0\. Install"):
        ms.audit(folder, client=client)


def test_scratch_that_the_workers_cannot_see(client, folder):
    with pytest.raises(ms.InputError, match=r"cannot see memory://.*`scratch`"):
        ms.audit(folder, client=client, scratch="memory://only-here")


def test_sources_that_the_workers_cannot_see(client, frame):
    frame.to_parquet("memory://only-here/scores.parquet")
    with pytest.raises(ms.InputError, match=r"cannot see memory://.*scores\.parquet"):
        ms.audit("memory://only-here/scores.parquet", client=client)


def test_a_scheduler_that_is_not_there(cluster, folder, tmp_path):
    with pytest.raises(ms.InputError, match="no such scheduler file"):
        ms.audit(folder, scheduler=tmp_path / "absent.json")


def test_sources_scratch_and_output_on_s3(s3, frame, folder):
    s3.put(str(folder), "bucket/scores", recursive=True)
    url = "s3://auditor:sesame/street@bucket"
    with local_cluster(1) as cluster:
        arguments = [f"{url}/scores", "--scratch", f"{url}/scratch", "-o", f"{url}/audit"]
        command = [*MENAGERIE, "audit", *arguments, "--scheduler", cluster.address, "--no-report"]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        logs = cluster.logs()
    assert run.returncode == 0, run.stderr
    assert_agrees(ms.load("s3://bucket/audit"), frame)
    assert s3.find("bucket/scratch") == []
    audit_json = s3.cat("bucket/audit/audit.json").decode()
    assert json.loads(audit_json)["provenance"]["sources"][0]["name"] == "s3://bucket/scores"
    assert "sesame" not in audit_json + logs + run.stdout + run.stderr


def test_a_cluster_that_requires_tls(frame, folder, tmp_path):
    issued = Security.temporary()
    (certificate := tmp_path / "certificate.pem").write_text(issued.tls_ca_file)
    (key := tmp_path / "key.pem").write_text(issued.tls_client_key)
    files = {"CA_FILE": certificate}
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        files |= {f"{role}__CERT": certificate, f"{role}__KEY": key}
    settings = {f"DASK_DISTRIBUTED__COMM__TLS__{name}": str(file) for name, file in files.items()}
    settings["DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION"] = "True"
    settings["DASK_DISTRIBUTED__COMM__DEFAULT_SCHEME"] = "tls"
    with local_cluster(1, environment=settings) as cluster:
        assert cluster.address.startswith("tls://")
        with pytest.raises(ms.RunError, match="TLS"):
            ms.audit(folder, scheduler=cluster.address)
        arguments = [folder, "--scheduler", cluster.address, "-o", tmp_path / "audit"]
        measure([*MENAGERIE, "audit", *arguments, "--no-report"], environment=settings).checked()
    assert_agrees(ms.load(tmp_path / "audit"), frame)


def audit_with_deaths(source, deaths, tmp_path, **options):
    """In each phase, a worker dies while it runs a task, or when it alone holds the result."""
    graves = tmp_path / "graves"
    graves.mkdir()

    class DieOnceInEachPhase(WorkerPlugin):
        def transition(self, key, start, finish, **_):
            phase = key.rpartition("-")[0]
            if deaths.get(phase) == finish:
                try:
                    (graves / phase).touch(exist_ok=False)
                except FileExistsError:
                    return
                os.kill(os.getpid(), signal.SIGKILL)

    with local_cluster(2) as cluster, Client(cluster.address, set_as_default=False) as client:
        client.register_plugin(DieOnceInEachPhase())
        finished = threading.Event()

        def replace_the_dead():
            while not finished.wait(0.05):
                if sum(worker.poll() is None for worker in cluster.workers) < 2:
                    cluster.add_worker(wait=False)

        with ThreadPoolExecutor(1) as pool:
            replacing = pool.submit(replace_the_dead)
            try:
                result = ms.audit(source, client=client, **options)
            finally:
                finished.set()
                replacing.result()
        killed = [worker for worker in cluster.workers if worker.poll() == -signal.SIGKILL]
    assert {grave.name for grave in graves.iterdir()} == set(deaths)
    assert len(killed) == len(deaths)
    return result


def test_a_worker_is_killed_in_every_phase_and_new_ones_join(frame, folder, tmp_path, shrink_plan):
    deaths = {
        "sampling": "memory",
        "reading_scores": "executing",
        "recode": "memory",
        "move": "executing",
        "ranking": "memory",
        "finding_repeated_pairs": "executing",
        "summing_partners": "executing",
        "counting_errors": "memory",
        "searching": "executing",
    }
    shrink_plan(rows=600, batch_rows=20)
    result = audit_with_deaths(folder, deaths, tmp_path, identification=True, accept=DOUBTS)
    assert_agrees(result, frame, identification=True)


def test_a_cross_match_outlasts_its_workers(tmp_path):
    rng = np.random.default_rng(0)
    subjects = np.arange(2100) % 700
    vectors = rng.normal(size=(700, 16))[subjects] + rng.normal(size=(2100, 16))
    source = ms.embeddings(vectors.astype("f4"), subjects)
    deaths = {"comparing_vectors": "memory", "ranking": "executing", "searching": "executing"}
    result = audit_with_deaths(source, deaths, tmp_path, identification=True)
    assert_same_audit(result, ms.audit(source, identification=True))


def test_a_local_audit_loads_no_unused_code_and_opens_no_socket(folder):
    program = (
        "import sys, psutil, menagerie_scale as ms; ms.audit(sys.argv[1], quiet=True).failures();"
        "unused = 'distributed', 'pandas', 'scipy.stats', 'menagerie_scale.analyses.groups.view';"
        "print(psutil.Process().net_connections('inet'), "
        "[name for name in unused if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", program, folder], text=True) == "[] []\n"
