"""Writing to an object store: moto's, on loopback."""

import pyarrow.parquet as pq
import pytest
import s3fs
from moto.server import ThreadedMotoServer

import menagerie_scale as ms
from menagerie_scale.output_folder import output_folder
from menagerie_scale.simulation.tables import simulate_in_memory


@pytest.fixture
def store(monkeypatch):
    server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    server.start()
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://{}:{}".format(*server.get_host_and_port()))
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    s3fs.S3FileSystem.clear_instance_cache()
    store = s3fs.S3FileSystem(use_listings_cache=False)
    store.mkdir("simulations")
    yield store
    s3fs.S3FileSystem.clear_instance_cache()
    server.stop()


def test_a_simulation_is_written_replaced_and_kept_through_a_failure(store):
    url = "s3://simulations/scores"
    ms.simulate(url, rows=100, files=3)
    written = ms.simulate("s3://dummy:secret@simulations/scores", preset="paper", files=2)
    assert written.folder == url
    names = store.ls(url)

    side_files = ["_truth.parquet", "_simulation.json"]
    with pytest.raises(KeyboardInterrupt), output_folder(url, side_files) as folder:
        with folder.writing_part(0) as stream:
            stream.write(b"whole")
        with folder.writing_part(1) as stream:
            stream.write(b"half")
            raise KeyboardInterrupt
    assert store.ls(url) == names

    scores, truth = simulate_in_memory(preset="paper")
    assert pq.read_table("simulations/scores", filesystem=store).equals(scores)
    assert pq.read_table("simulations/scores/_truth.parquet", filesystem=store).equals(truth)
    with pytest.raises(ms.InputError, match="did not write"):
        ms.simulate("s3://simulations", rows=100)
    with pytest.raises(ms.InputError, match="cannot be written"):
        ms.simulate("s3://no-such-bucket/scores", rows=100)
