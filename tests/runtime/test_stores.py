"""Stores that keep versions, refuse requests or go down: no score is left, and no file blamed."""

import errno
import http.client
import itertools
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import dask.config
import pytest
import s3fs
from distributed import Client

import menagerie_scale as ms
from benchmarks.local_cluster import local_cluster
from menagerie_scale.results.saving import check_destination
from menagerie_scale.runtime.location import Location
from menagerie_scale.runtime.scratch import private_folder, write_scratch
from tests.agreement import assert_agrees
from tests.score_tables import trials, write_parts

UNAVAILABLE, DENIED, HANG_UP = (503, "ServiceUnavailable"), (403, "AccessDenied"), (0, "")


class Forward(BaseHTTPRequestHandler):
    """Passes a request on, unless `server.fault` gives a status and a code for its first line."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if fault := self.server.fault(f"{self.command} {self.path}"):
            if fault == HANG_UP:
                self.close_connection = True
                return
            status, code = fault
            content = f"<Error><Code>{code}</Code><Message>{code}</Message></Error>".encode()
            headers = {"Content-Length": str(len(content))}
        else:
            store = http.client.HTTPConnection(self.server.store)
            sent = {name: value for name, value in self.headers.items() if name != "Expect"}
            store.request(self.command, self.path, body, sent)
            reply = store.getresponse()
            status, content = reply.status, reply.read()
            headers = {"Content-Length": str(len(content)), **dict(reply.getheaders())}
            store.close()
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = answer


@pytest.fixture
def proxy(s3, monkeypatch):
    """The product reaches the store through this, while the `s3` fixture goes straight there."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Forward)
    server.store, server.fault = urlsplit(os.environ["AWS_ENDPOINT_URL"]).netloc, lambda _: None
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
    # The libraries' own retries would hide short outages, and make long ones slow.
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    monkeypatch.setattr(s3fs.S3FileSystem, "retries", 1)
    s3fs.S3FileSystem.clear_instance_cache()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture(scope="module")
def frame():
    return trials(0, rows=2000)


@pytest.fixture
def scores(s3, frame, tmp_path):
    s3.put(str(write_parts(frame, tmp_path / "scores", 2)), "bucket/scores", recursive=True)
    return "s3://bucket/scores"


def keep_versions(s3, bucket):
    s3.mkdir(bucket)
    s3.make_bucket_versioned(bucket)


def all_versions(s3, bucket):
    listing = s3.call_s3("list_object_versions", Bucket=bucket)
    return [each["Key"] for each in listing.get("Versions", []) + listing.get("DeleteMarkers", [])]


def failing_once(*steps, fault=UNAVAILABLE):
    """Fail the first request that has all the words of a step, for each step."""
    waiting = list(steps)

    def choose(request):
        for step in waiting:
            if all(word in request for word in step.split()):
                waiting.remove(step)
                return fault
        return None

    return choose, waiting


@pytest.mark.parametrize("is_versioned", [False, True])
def test_no_scratch_stays_under_brackets_and_no_neighbour_goes(is_versioned, s3, shrink_plan):
    bucket = f"brackets-{is_versioned}".lower()
    s3.mkdir(bucket)
    if is_versioned:
        s3.make_bucket_versioned(bucket)
    s3.pipe_file(f"{bucket}/run1/mine", b"mine")
    shrink_plan(rows=400, batch_rows=50)
    frame = trials(0, rows=1500).sort_values("score")
    assert_agrees(ms.audit(frame, scratch=f"s3://{bucket}/run[1]"), frame)
    assert all_versions(s3, bucket) == ["run1/mine"]


def test_a_killed_workers_upload_and_a_late_workers_file_go_too(s3):
    keep_versions(s3, "late")
    with private_folder("s3://late/scratch") as folder:
        key = folder.path.partition("/")[2]
        s3.call_s3("create_multipart_upload", Bucket="late", Key=f"{key}/half")
    with pytest.raises(ms.RunError, match="has ended"):
        write_scratch(folder, [memoryview(b"scores")])
    assert all_versions(s3, "late") == []
    assert not s3.call_s3("list_multipart_uploads", Bucket="late").get("Uploads")


@pytest.mark.parametrize("store", ["s3", "local"])
@pytest.mark.parametrize("name", ["", "/part-*.parquet", "/part-0000[01].parquet"])
@pytest.mark.sampled
def test_sources_and_outputs_under_brackets(store, name, s3, frame, tmp_path):
    root = "s3://bucket" if store == "s3" else str(tmp_path)
    for folder, rows in [("run[1]", frame), ("run1", trials(1, rows=500))]:
        for part in write_parts(rows, tmp_path / folder, 2).iterdir():
            s3.pipe_file(f"bucket/{folder}/{part.name}", part.read_bytes())
    ms.audit(f"{root}/run[1]{name}").save(f"{root}/audit[1]", report=False)
    assert_agrees(ms.load(f"{root}/audit[1]"), frame)


@pytest.mark.parametrize(
    ("bucket", "refused", "advice"),
    [
        ("bucket", ("DELETE", "?delete"), "right to delete. No score"),
        ("versioned", ("?versions",), "s3:ListBucketVersions"),
    ],
)
def test_scratch_that_could_not_be_deleted_gets_no_score(bucket, refused, advice, s3, proxy, frame):
    if bucket == "versioned":
        keep_versions(s3, bucket)
    proxy.fault = lambda request: DENIED if any(word in request for word in refused) else None
    with pytest.raises(ms.InputError, match=f"cannot be deleted here.*{advice}"):
        ms.audit(frame, scratch=f"s3://{bucket}/scratch")
    assert {key.rpartition("/")[2] for key in all_versions(s3, bucket)} == {"in-use"}


def test_a_plain_bucket_needs_no_right_to_versions_or_uploads(s3, proxy, frame):
    proxy.fault = lambda request: DENIED if "?versions" in request or "?upl" in request else None
    assert_agrees(ms.audit(frame, scratch="s3://bucket/scratch"), frame)
    assert s3.find("bucket") == []


def test_scratch_that_stays_behind_is_named(proxy, capsys):
    with private_folder("s3://bucket/scratch") as folder:
        proxy.fault = lambda request: DENIED if "?delete" in request else None
    assert f"{folder} may hold scores and could not be deleted" in capsys.readouterr().err


@pytest.mark.parametrize("refused", ["PUT", "DELETE"])
def test_an_output_that_cannot_serve_is_refused_first(refused, proxy, frame, tasks):
    proxy.fault = lambda request: DENIED if request.startswith(refused) else None
    with pytest.raises(ms.InputError, match="cannot be written: AccessDenied"):
        check_destination(Location.of("s3://bucket/audit"), report=False)
    with pytest.raises(ms.InputError, match="cannot be written: AccessDenied"):
        ms.import_scores(frame, output="s3://bucket/imported")
    assert "write_part" not in tasks.started


def test_a_web_server_is_neither_scratch_nor_output(proxy, frame):
    url = f"http://127.0.0.1:{proxy.server_port}/bucket/folder"
    with pytest.raises(ms.InputError, match="scratch files cannot be"):
        ms.audit(frame, scratch=url)
    with pytest.raises(ms.InputError, match="cannot be written"):
        check_destination(Location.of(url), report=False)


def refuse(*arguments, **keywords):
    raise PermissionError(errno.EPERM, "Operation not permitted")


def test_a_mount_that_refuses_chmod_serves(frame, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "chmod", refuse)
    monkeypatch.setattr(os, "fchmod", refuse)
    ms.import_scores(frame, output=tmp_path / "imported")
    ms.audit(tmp_path / "imported", scratch=tmp_path).save(tmp_path / "audit", report=False)
    assert_agrees(ms.load(tmp_path / "audit"), frame)


def test_a_mount_that_refuses_to_rename_is_refused_first(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "replace", refuse)
    with pytest.raises(ms.InputError, match="cannot be written: Operation not permitted"):
        check_destination(Location.of(tmp_path), report=False)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("fault", [UNAVAILABLE, HANG_UP])
def test_passing_outages_at_each_step(fault, s3, proxy, scores, frame):
    steps = ["PUT in-use", "GET prefix=scores"]
    steps += ["GET part-00000", "GET part-00001", "POST ?delete", "PUT /audit/", "PUT audit.json"]
    proxy.fault, waiting = failing_once(*steps, fault=fault)
    ms.audit(scores, scratch="s3://bucket/scratch").save("s3://bucket/audit", report=False)
    assert waiting == []
    assert_agrees(ms.load("s3://bucket/audit"), frame)
    assert s3.find("bucket/scratch") == []


@pytest.mark.parametrize(
    ("task", "step"),
    [
        ("reading_scores", "GET part-"),
        ("reading_scores", "PUT scratch"),
        ("ranking", "GET scratch"),
    ],
)
def test_a_passing_outage_in_a_task(task, step, proxy, scores, frame, tasks):
    fault, waiting = failing_once(step, step)
    tasks.before[task] = lambda: setattr(proxy, "fault", fault)
    assert_agrees(ms.audit(scores, scratch="s3://bucket/scratch"), frame)
    assert waiting == []


def test_a_passing_outage_while_a_text_file_is_recognized(s3, proxy, frame):
    s3.pipe_file("bucket/scores.csv", frame.to_csv(index=False).encode())
    reads = itertools.count()
    proxy.fault = lambda r: UNAVAILABLE if "GET" in r and next(reads) in (1, 4, 8) else None
    assert_agrees(ms.audit("s3://bucket/scores.csv"), frame)
    assert next(reads) > 8


@pytest.mark.slow
def test_outages_on_a_cluster(s3, proxy, scores, frame):
    with local_cluster(1) as cluster, Client(cluster.address, set_as_default=False) as client:
        writes = []

        def fail_the_first_scores(request):
            # Three come first: the client writes its marker twice, and the worker a trial file.
            if request.startswith("PUT"):
                writes.append(request)
                return UNAVAILABLE if len(writes) in failing else None
            return None

        proxy.fault, failing = fail_the_first_scores, range(4, 6)
        assert_agrees(ms.audit(scores, scratch="s3://bucket/scratch", client=client), frame)
        assert "Trying again" in cluster.logs()
        writes, failing = [], range(4, 1000)
        with (
            dask.config.set({"menagerie.store-timeout": "0.2s"}),
            pytest.raises(ms.RunError, match="the store does not answer"),
        ):
            ms.audit(scores, scratch="s3://bucket/scratch", client=client)
    assert s3.find("bucket/scratch") == []


@pytest.mark.parametrize("fault", [UNAVAILABLE, HANG_UP])
@pytest.mark.parametrize("start", ["at once", "reading_scores"])
@pytest.mark.parametrize("name", ["scores", "scores.csv", "scores.csv.gz"])
@pytest.mark.sampled
def test_a_lasting_outage_blames_no_file(fault, start, name, s3, proxy, scores, frame, tasks):
    if name != "scores":
        with s3.open(f"bucket/{name}", "wt", compression="infer") as stream:
            frame.to_csv(stream, index=False)
    tasks.before[start] = lambda: setattr(proxy, "fault", lambda _: fault)
    if start == "at once":
        tasks.before[start]()
    with (
        dask.config.set({"menagerie.store-timeout": "0.1s"}),
        pytest.raises(ms.RunError, match=rf"^s3://bucket/{name}\S*: the store does not answer"),
    ):
        ms.audit(f"s3://bucket/{name}")


def test_an_outage_is_not_taken_for_a_missing_file(s3, proxy, scores):
    s3.pipe_file("bucket/scores/_incomplete", b"token")
    proxy.fault, waiting = failing_once("HEAD _incomplete")
    with pytest.raises(ms.InputError, match="is incomplete"):
        ms.audit(f"{scores}/part-00000.parquet")
    assert waiting == []


def test_a_stored_audit_is_not_blamed_either(proxy):
    proxy.fault = lambda _: UNAVAILABLE
    with pytest.raises(ms.RunError, match="the store does not answer"):
        ms.load("s3://bucket/audit")


def test_a_damaged_file_is_not_tried_again(s3, capsys):
    s3.pipe_file("bucket/scores.parquet", b"PAR1 and no more")
    with pytest.raises(ms.InputError, match="damaged"):
        ms.audit("s3://bucket/scores.parquet")
    assert "Trying again" not in capsys.readouterr().err
