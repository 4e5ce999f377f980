"""Writing to an object store: moto's, on loopback."""

import pyarrow.parquet as pq
import pytest

import menagerie_scale as ms
from menagerie_scale.io.output.folders import writing_dataset
from tests.simulation.helpers import simulate_in_memory


def test_a_simulation_is_written_replaced_and_kept_through_a_failure(s3):
    url = "s3://bucket/scores"
    ms.simulate(url, rows=100, files=3)
    written = ms.simulate("s3://dummy:secret@bucket/scores", preset="paper", files=2)
    assert written.folder == url
    names = s3.ls(url)

    side_files = ["_truth.parquet", "_simulation.json"]
    with pytest.raises(KeyboardInterrupt), writing_dataset(url, side_files) as folder:
        with folder.writing_part(0) as stream:
            stream.write(b"whole")
        with folder.writing_part(1) as stream:
            stream.write(b"half")
            raise KeyboardInterrupt
    assert s3.ls(url) == names

    scores, truth = simulate_in_memory(preset="paper")
    assert pq.read_table("bucket/scores", filesystem=s3).equals(scores)
    assert pq.read_table("bucket/scores/_truth.parquet", filesystem=s3).equals(truth)
    with pytest.raises(ms.InputError, match="did not write"):
        ms.simulate("s3://bucket", rows=100)
    with pytest.raises(ms.InputError, match="cannot be written"):
        ms.simulate("s3://no-such-bucket/scores", rows=100)
