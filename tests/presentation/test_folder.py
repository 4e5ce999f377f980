import errno
import json
import os
import re
import stat
from dataclasses import dataclass

import pyarrow.parquet as pq
import pytest

import menagerie_scale as ms
from menagerie_scale.io.output import folders
from menagerie_scale.io.output.serial import from_plain, to_json
from menagerie_scale.results import saving
from menagerie_scale.runtime.location import Location


def contents(folder):
    return {str(p.relative_to(folder)): p.is_dir() or p.read_bytes() for p in folder.rglob("*")}


def test_a_saved_audit_loads_as_it_was(explained, tmp_path):
    result = explained
    result.save(tmp_path / "out", report=False)
    assert ms.load(tmp_path / "out") == result
    assert ms.load(tmp_path / "out" / "audit.json").existence.goats.verdict == "present"
    text = (tmp_path / "out" / "audit.json").read_text()
    assert json.loads(text, parse_constant=pytest.fail) == result.to_dict()


def test_a_result_is_frozen(result):
    with pytest.raises(AttributeError):
        result.eer = None


def test_json_is_strict_and_tolerates_other_releases():
    @dataclass(frozen=True)
    class Record:
        ends: tuple[float, float | None]
        added_later: tuple[str, ...] = ()

    assert json.loads(to_json(Record((1.0, float("inf")))))["ends"] == [1.0, None]
    assert from_plain(Record, {"ends": [1, None], "unknown": 3}) == Record((1, None))


def test_a_new_folder_is_its_owners_alone(result, tmp_path):
    result.save(out := tmp_path / "a" / "b [1]")
    assert set(contents(out)) == {"audit.json", "subjects.parquet", "report.html", "zoo.png"}
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in [out, *out.iterdir()])


def test_a_new_audit_removes_every_old_file_and_no_other(result, distances, tmp_path):
    result.save(tmp_path)
    result.to_csv(tmp_path / "subjects.csv")
    drawing = result.plot.concentration()
    files = {f"fmr-matrix-by-größe.{kind}": drawing.writer(kind) for kind in ("png", "pdf", "svg")}
    folders.publish(Location.of(tmp_path), files)
    (tmp_path / ".menagerie-unfinished-killed").mkdir()
    (tmp_path / ".menagerie-unfinished-killed" / "audit.json").touch()
    (tmp_path / ".menagerie-unfinished-draft").touch()
    theirs = {"det.png": b"mine", "notes": b"x", "copy.html": contents(tmp_path)["report.html"]}
    for name, data in theirs.items():
        (tmp_path / name).write_bytes(data)

    distances.save(tmp_path, report=False)
    after = contents(tmp_path)
    assert after.keys() - theirs.keys() == {"audit.json", "subjects.parquet"}
    assert theirs.items() <= after.items()
    assert ms.load(tmp_path) == distances


@pytest.mark.parametrize("name", ["audit.json", "subjects.parquet", "report.html", "zoo.png"])
def test_a_foreign_file_is_never_overwritten(result, tmp_path, name):
    (tmp_path / name).write_text("made with menagerie-scale, by hand")
    before = contents(tmp_path)
    with pytest.raises(ms.InputError, match=f"{name}: menagerie did not write this"):
        saving.check_destination(Location.of(tmp_path), report=True)
    if name == "audit.json":
        with pytest.raises(ms.InputError):
            result.save(tmp_path, report=False)
    assert contents(tmp_path) == before


def test_a_table_that_its_user_wrote_again_is_foreign(result, tmp_path):
    result.save(tmp_path, report=False)
    pq.write_table(ms.load(tmp_path).subjects[:3], tmp_path / "subjects.parquet")
    with pytest.raises(ms.InputError, match="did not write this"):
        result.save(tmp_path, report=False)


def test_a_full_disk_changes_nothing(result, distances, tmp_path, monkeypatch):
    def fill_up(subjects, stream):
        stream.write(b"PAR1")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    result.save(tmp_path / "old", report=False)
    before = contents(tmp_path)
    monkeypatch.setattr(saving, "write_subjects", fill_up)
    for out in ("old", "new/nested"):
        with pytest.raises(ms.RunError, match="No space left on device"):
            distances.save(tmp_path / out, report=False)
        assert contents(tmp_path) == before


# The first move is the trial that comes before any file is written.
@pytest.mark.parametrize("moves_made", range(6))
def test_an_interrupt_at_any_move_leaves_the_earlier_audit(
    result, distances, tmp_path, monkeypatch, moves_made
):
    result.save(tmp_path, report=False)
    result.to_csv(tmp_path / "subjects.csv")
    before, move, calls = contents(tmp_path), folders._move, iter(range(99))

    def interrupted(source, target):
        move(source, target)
        if next(calls) == moves_made:
            raise KeyboardInterrupt

    monkeypatch.setattr(folders, "_move", interrupted)
    with pytest.raises(KeyboardInterrupt):
        distances.save(tmp_path, report=False)
    assert contents(tmp_path) == before


def test_two_runs_claim_different_default_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with folders.first_free("out") as first, folders.first_free("out") as second:
        assert (first.name, second.name) == ("out", "out-2")
    assert not contents(tmp_path)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("audit.json", lambda b: b.replace(b'_version": 1', b'_version": 2'), "Upgrade"),
        ("audit.json", lambda b: b[:500], "audit.json: cannot be read"),
        ("audit.json", lambda b: b"[]", "no format_version"),
        ("audit.json", lambda b: b.replace(b'"eer"', b'"err"'), "audit.json: cannot be read"),
        ("audit.json", lambda b: b.replace(b'"subjects": 120', b'"subjects": 9'), "says 9"),
        ("subjects.parquet", lambda b: b[:-9], "subjects.parquet: cannot be read"),
        ("subjects.parquet", lambda b: b.replace(b"son-050", b"son-05x"), "cannot be read"),
    ],
)
def test_a_damaged_or_newer_audit_is_refused(result, tmp_path, name, damage, message):
    result.save(tmp_path, report=False)
    (tmp_path / name).write_bytes(damage((tmp_path / name).read_bytes()))
    with pytest.raises(ms.InputError, match=message):
        ms.load(tmp_path)


def test_a_folder_without_an_audit_is_refused(tmp_path):
    with pytest.raises(ms.InputError, match=r"there is no audit\.json here"):
        ms.load(tmp_path)


def test_an_audit_on_s3_is_replaced_like_a_local_one(result, distances, s3):
    out = Location.of("s3://bucket/audit [1]")
    result.save(str(out))
    out.fs.pipe_file((out / "notes.txt").path, b"mine")
    out.fs.pipe_file((out / ".menagerie-unfinished-killed" / "audit.json").path, b"ids")
    distances.save(str(out), report=False)
    names = {path.removeprefix(out.path) for path in out.fs.find(out.path)}
    assert names == {"/audit.json", "/subjects.parquet", "/notes.txt"}
    assert ms.load(str(out)) == distances
    with pytest.raises(ms.InputError, match="cannot be written"):
        saving.check_destination(Location.of("s3://no-such-bucket/out"), report=False)


def test_the_manual_names_every_key_and_column(explained, request):
    result = explained
    manual = (request.config.rootpath / "docs" / "outputs.md").read_text()
    roles = "^(genuine|as_reference|as_probe|impostor)_(?!statistic)"
    names = (re.sub("^group_.*", "group_COLUMN", name) for name in result.subjects.column_names)
    columns = {re.sub(roles, "", name) for name in names}
    assert [name for name in [*result.to_dict(), *columns] if f"`{name}`" not in manual] == []
