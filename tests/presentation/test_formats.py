"""Audit folders that earlier releases wrote."""

import json

import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import menagerie_scale as ms
from menagerie_scale.cli import menagerie
from menagerie_scale.results.saving import FORMAT_VERSION
from tests.presentation.format_fixture import FORMATS


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def folder(request):
    return FORMATS / f"version-{request.param}"


def leaves(value, path=()):
    if not isinstance(value, dict | list):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {at: leaf for key, item in items for at, leaf in leaves(item, (*path, key)).items()}


def test_every_figure_and_column_is_read(folder):
    result, saved = ms.load(folder), json.loads((folder / "audit.json").read_text())
    del saved["format_version"]
    assert leaves(saved).items() <= leaves(result.to_dict()).items()
    table = pq.read_table(folder / "subjects.parquet")
    assert result.subjects.select(table.column_names).to_pydict() == table.to_pydict()
    assert result.groups["site"].rates["north"].subjects == 4
    assert result.sample_effects.goats.worst_samples[0].sample_id
    assert result.suspects.impostor_pairs[0].other_subject_id
    assert result.identification.cmc and result.degrees_of_freedom.fit
    assert result.requirements[0].passed is False


def test_everything_that_takes_an_audit_takes_it(folder, tmp_path):
    ms.load(folder).save(copy := tmp_path / "copy")
    assert "Groups: site" in (copy / "report.html").read_text()
    for arguments in (
        ["subject", folder, "3"],
        ["export", folder, "-o", tmp_path / "subjects.csv"],
        ["compare", folder, copy, "-o", tmp_path / "comparison", "--no-report"],
    ):
        done = CliRunner().invoke(menagerie, list(map(str, arguments)), catch_exceptions=False)
        assert done.exit_code == 0, done.output
