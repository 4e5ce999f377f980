"""What the readers' tests share."""

import re
from dataclasses import asdict

import pandas as pd
import pytest

import menagerie_scale as ms
from menagerie_scale.io.opening import open_source
from menagerie_scale.options import ReadOptions, RunOptions
from menagerie_scale.runtime.running import open_runtime
from tests.score_tables import PROBE, REFERENCE, trials
from tests.test_expected import leaves

HEADER = "probe,reference,score\n"


def named_trials(**options):
    """Scores that are exact in float32 and in a few decimals, with ids that are text."""
    frame = trials(0, **{"rows": 600, "subjects": 14} | options)
    frame[[PROBE, REFERENCE]] = frame[[PROBE, REFERENCE]].map("s{:02}".format)
    return frame.assign(score=(frame.score * 64).round() / 64)


def write(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def rows_of(*sources, batch_rows=100, **options):
    """The (probe, reference, score) that the engine is given, with None for a failure."""
    with open_runtime(RunOptions()) as runtime:
        source = open_source(sources, ReadOptions(**options), runtime)
        return [
            (str(probe), str(reference), None if pd.isna(score) else score)
            for part in source.partitions
            for batch in part.read(*(i.compute() for i in part.inputs), batch_rows=batch_rows)
            for probe, reference, score in zip(
                batch.probe.to_pylist(),
                batch.reference.to_pylist(),
                batch.score.tolist(),
                strict=True,
            )
        ]


def rows_in(frame):
    return list(frame[[PROBE, REFERENCE, "score"]].itertuples(index=False, name=None))


def assert_same_audit(found, wanted):
    def figures(result):
        tree = asdict(result.figures)
        return leaves(
            {"counts": tree["counts"], "polarity": tree["polarity"]}
            | {
                name: tree[name]
                for name in ("existence", "quartiles", "eer", "operating_points", "det")
            }
        )

    assert figures(found) == {
        path: pytest.approx(value, rel=1e-9) if isinstance(value, float) else value
        for path, value in figures(wanted).items()
    }
    pd.testing.assert_frame_equal(
        found.subjects.to_pandas(), wanted.subjects.to_pandas(), rtol=1e-9
    )


def refused(*phrases):
    """Expect one message that holds these phrases, in order."""
    return pytest.raises(ms.InputError, match=".*".join(map(re.escape, phrases)))
