"""Fixtures that every test may use."""

import gc
import json
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from dask.callbacks import Callback
from hypothesis import HealthCheck, settings

from menagerie_scale.engine.plan import Plan

# As in the command: searching the many objects of the imports for garbage is slow.
gc.set_threshold(100_000)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


_GOLDEN_RATIO = (5**0.5 - 1) / 2


def pytest_addoption(parser):
    parser.addoption("--all-cases", action="store_true", help="Run `slow` and `sampled` tests.")


def pytest_collection_modifyitems(config, items):
    """Leave out `slow` tests, and three in five cases of `sampled` ones, in no regular pattern."""
    if config.getoption("--all-cases"):
        return
    seen, kept, dropped = Counter(), [], []
    for item in items:
        test = item.nodeid.partition("[")[0]
        is_dropped = item.get_closest_marker("sampled") and seen[test] * _GOLDEN_RATIO % 1 >= 0.4
        (dropped if is_dropped or item.get_closest_marker("slow") else kept).append(item)
        seen[test] += 1
    config.hook.pytest_deselected(items=dropped)
    items[:] = kept


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public score files, which is kept beside the checkout."""
    folder = Path(__file__).parent.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"the public score files are not at {folder}")
    return folder


@pytest.fixture(scope="session")
def expected(shared_data):
    """The right answers for the public score files."""
    return json.loads((shared_data / "expected.json").read_text())


@pytest.fixture
def shrink_plan(monkeypatch):
    """Plan as if memory held only so many rows, so that small data takes the paths of large."""
    within = Plan.within

    def shrink(rows, batch_rows=97, dictionary_memory=1 << 20):
        sizes = {
            "row_memory": 40 * rows,
            "cached_rows": max(1, rows // 2),
            "batch_rows": batch_rows,
            "dictionary_memory": dictionary_memory,
        }
        monkeypatch.setattr(Plan, "within", lambda budget: replace(within(budget), **sizes))

    return shrink


class Tasks(Callback):
    """The names of the Dask tasks that start on this machine, as a dashboard would show them."""

    def __init__(self):
        self.started, self.before = [], {}

    def _pretask(self, key, graph, state):
        name = str(key).rpartition("-")[0]
        if name in self.before and name not in self.started:
            self.before[name]()
        self.started.append(name)


@pytest.fixture
def tasks():
    """`tasks.before[name]` is called just before the first task of that name."""
    with Tasks() as watching:
        yield watching


@pytest.fixture(autouse=True)
def doctests_write_to_a_temporary_folder(request):
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))


@pytest.fixture
def s3(monkeypatch):
    """An object store on loopback with one empty bucket, `bucket`. Child processes see it too."""
    import s3fs
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    server.start()
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://{}:{}".format(*server.get_host_and_port()))
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    s3fs.S3FileSystem.clear_instance_cache()
    store = s3fs.S3FileSystem(use_listings_cache=False)
    store.mkdir("bucket")
    yield store
    store.rm("bucket", recursive=True)
    s3fs.S3FileSystem.clear_instance_cache()
    server.stop()


@pytest.fixture(scope="session")
def chromium():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    return program


@pytest.fixture(scope="module")
def browser(chromium):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_page(browser, tmp_path):
    """Save a result and open its report, which must raise no error and make no request."""
    page, trouble = browser.new_page(viewport={"width": 1366, "height": 768}), []
    address = (tmp_path / "report.html").as_uri()
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("request", lambda request: request.url != address and trouble.append(request.url))

    def load(result):
        result.save(tmp_path)
        page.goto(address)
        return page

    yield load
    assert page.evaluate("window.injected") is None
    assert page.evaluate("document.documentElement.scrollWidth") <= 1366
    page.close()
    assert trouble == []
