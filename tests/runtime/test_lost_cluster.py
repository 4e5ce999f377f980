"""A cluster that loses its workers or scheduler, or lacks a package, never makes an audit hang."""

import os
import signal

import dask.config
import pytest
from distributed import Client

import menagerie_scale as ms
from benchmarks.local_cluster import local_cluster
from menagerie_scale.runtime import cluster as watching
from menagerie_scale.runtime.running import Runtime
from tests.agreement import assert_agrees
from tests.score_tables import trials


@pytest.fixture(scope="module")
def frame():
    return trials(0, rows=2000, kind="float32")


@pytest.fixture
def cluster():
    with local_cluster(1) as cluster:
        yield cluster


@pytest.fixture
def before_ranking(monkeypatch):
    """Call something once, when the scores are in scratch."""
    compute, actions = Runtime.compute, []

    def interrupted(runtime, phase_name, *arguments, **keywords):
        if phase_name.startswith("Ranking") and actions:
            actions.pop()(runtime)
        return compute(runtime, phase_name, *arguments, **keywords)

    monkeypatch.setattr(Runtime, "compute", interrupted)
    return actions.append


@pytest.fixture
def scratch(tmp_path):
    (folder := tmp_path / "scratch").mkdir()
    yield folder
    assert list(folder.iterdir()) == []


def without(package, folder):
    """Return an environment in which Python cannot import the package."""
    (folder / "sitecustomize.py").write_text(f"import sys; sys.modules[{package!r}] = None")
    return {"PYTHONPATH": os.pathsep.join([str(folder), os.environ.get("PYTHONPATH", "")])}


@pytest.mark.parametrize(
    ("process", "number", "message"),
    [
        (1, signal.SIGKILL, "The cluster has no workers that answer"),
        (1, signal.SIGSTOP, "The cluster has no workers that answer"),
        (0, signal.SIGSTOP, "The scheduler does not answer"),
    ],
)
@pytest.mark.sampled
def test_silence_is_told_and_ends_the_audit(
    process, number, message, cluster, frame, scratch, before_ranking, capsys
):
    def silence(runtime):
        # From the start, so short a wait could end a sound audit on a busy machine.
        runtime.cluster._timeout = 1
        os.kill(cluster.pids[process], number)

    before_ranking(silence)
    with pytest.raises(ms.RunError, match=f"{message}, after a wait of 1 s"):
        ms.audit(frame, scheduler=cluster.address, scratch=scratch, quiet=True)
    assert f"{message}. Waiting for up to 1 s" in capsys.readouterr().err


def test_a_cluster_that_never_has_a_worker(frame):
    with (
        local_cluster(0) as cluster,
        dask.config.set({"menagerie.cluster-timeout": "2s"}),
        pytest.raises(ms.RunError, match="after a wait of 2 s"),
    ):
        ms.audit(frame, scheduler=cluster.address)


def test_a_killed_scheduler_ends_the_audit(cluster, frame, scratch, before_ranking):
    before_ranking(lambda _: os.kill(cluster.pids[0], signal.SIGKILL))
    with pytest.raises(ms.RunError, match="The scheduler was lost"):
        ms.audit(frame, scheduler=cluster.address, scratch=scratch)


def test_a_worker_that_comes_back_lets_it_go_on(cluster, frame, before_ranking, monkeypatch):
    def lose_the_worker(_):
        cluster.kill_worker()
        monkeypatch.setattr(watching, "_NOTICE_SECONDS", 0.1)

    def start_a_worker(message):
        if not cluster.workers:
            cluster.add_worker(wait=False)

    before_ranking(lose_the_worker)
    monkeypatch.setattr(watching, "notify", start_a_worker)
    with Client(cluster.address, set_as_default=False) as client:
        assert_agrees(ms.audit(frame, client=client), frame)
        plugins = client.run(lambda dask_worker: list(dask_worker.plugins))
    assert "menagerie" not in str(plugins)


@pytest.mark.parametrize("package", ["menagerie_scale", "s3fs"])
def test_a_scheduler_or_a_worker_that_lacks_a_package(package, s3, frame, tmp_path):
    lacking = without(package, tmp_path)
    with local_cluster(0, environment=lacking) as cluster:
        options = {"scheduler": cluster.address, "scratch": "s3://bucket/scratch"}
        sound = cluster.add_worker(environment={"PYTHONPATH": os.environ.get("PYTHONPATH", "")})
        with pytest.raises(ms.InputError, match=f"The scheduler lacks the package {package}\\."):
            ms.audit(frame, **options)
        unfit = cluster.add_worker()
        with pytest.raises(ms.InputError, match=f"Worker tcp://.* lacks the package {package}\\."):
            ms.audit(frame, **options)
        assert (sound.poll(), unfit.poll()) == (None, None)
    assert s3.find("bucket") == []


@pytest.mark.parametrize("package", ["menagerie_scale", "s3fs", "numba"])
@pytest.mark.sampled
def test_a_late_worker_that_lacks_a_package(package, s3, frame, tmp_path, before_ranking):
    def replace_the_worker(_):
        cluster.kill_worker()
        cluster.add_worker(environment=without(package, tmp_path), wait=False)

    before_ranking(replace_the_worker)
    with (
        local_cluster(1) as cluster,
        pytest.raises(ms.InputError, match=f"Worker tcp://.* lacks the package {package}\\."),
    ):
        ms.audit(frame, scheduler=cluster.address, scratch="s3://bucket/scratch")
    assert s3.find("bucket") == []
