import errno
import itertools
import stat

import pytest

from menagerie_scale import InputError, RunError
from menagerie_scale.io.output import folders
from menagerie_scale.io.output.folders import INCOMPLETE, writing_dataset

SIDE_FILES = ["_about.json"]


def write(path, *parts, error=None):
    with writing_dataset(path, SIDE_FILES) as folder:
        for number, content in enumerate(parts):
            with folder.writing_part(number) as stream:
                assert (path / INCOMPLETE).exists()
                stream.write(content)
                if error and content == parts[-1]:
                    raise error
        folder.side_files["_about.json"] = lambda stream: stream.write(b"%d parts" % len(parts))
    return folder


def contents(path):
    return [file.read_bytes() for file in sorted(path.iterdir())]


def test_a_new_folder_is_private_and_an_earlier_one_is_replaced_whole(tmp_path):
    write(tmp_path / "out", b"a", b"b")
    assert stat.S_IMODE((tmp_path / "out").stat().st_mode) == 0o700
    write(tmp_path / "out", b"c")
    assert contents(tmp_path / "out") == [b"1 parts", b"c"]


def test_an_interruption_leaves_things_as_they_were(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path / "out", b"a", b"b", error=KeyboardInterrupt)
    assert contents(tmp_path) == []
    write(tmp_path, b"a")
    with pytest.raises(RunError, match="No space left"):
        write(tmp_path, b"b", b"c", error=OSError(errno.ENOSPC, "No space left"))
    assert contents(tmp_path) == [b"1 parts", b"a"]


def test_a_folder_left_by_a_killed_job_stays_marked_until_it_is_replaced(tmp_path):
    write(tmp_path, b"a")
    (tmp_path / INCOMPLETE).touch()
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path, b"b", error=KeyboardInterrupt)
    assert (tmp_path / INCOMPLETE).exists()
    write(tmp_path, b"c")
    assert contents(tmp_path) == [b"1 parts", b"c"]


@pytest.mark.parametrize("written_before", [False, True])
@pytest.mark.parametrize("name", ["notes.txt", "part-0.parquet"])
def test_other_peoples_files_are_never_touched(tmp_path, written_before, name):
    if written_before:
        write(tmp_path, b"a")
    (tmp_path / name).write_bytes(b"mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"did not write, such as {name}"):
        write(tmp_path, b"b")
    with pytest.raises(InputError, match="this is a file"):
        write(tmp_path / name, b"b")
    assert contents(tmp_path) == before


def test_a_task_that_outlives_its_job_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), writing_dataset(tmp_path, SIDE_FILES) as folder:
        raise KeyboardInterrupt
    with pytest.raises(RunError), folder.writing_part(0) as stream:
        stream.write(b"late")
    assert contents(tmp_path) == []


def test_of_two_jobs_in_one_folder_the_later_wins(tmp_path):
    with (
        pytest.raises(RunError, match="another job"),
        writing_dataset(tmp_path, SIDE_FILES) as first,
    ):
        first.side_files["_about.json"] = lambda stream: stream.write(b"first")
        write(tmp_path, b"second")
    assert contents(tmp_path) == [b"1 parts", b"second"]


def test_an_earlier_dataset_outlives_a_failure_in_a_side_file(tmp_path):
    def fail(stream):
        stream.write(b"half")
        raise OSError(errno.ENOSPC, "No space left")

    write(tmp_path, b"a")
    with pytest.raises(RunError, match="No space"), writing_dataset(tmp_path, SIDE_FILES) as folder:
        folder.side_files["_about.json"] = fail
    assert contents(tmp_path) == [b"1 parts", b"a"]


@pytest.mark.parametrize("failing_move", [1, 2, 3])
def test_an_earlier_dataset_outlives_a_failure_of_any_move(tmp_path, monkeypatch, failing_move):
    write(tmp_path, b"a")
    # Move 0 is the trial that comes before the work.
    move, moves = folders._move, itertools.count(0)

    def fail_once(source, target):
        if next(moves) == failing_move:
            raise OSError(errno.EIO, "Input/output error")
        move(source, target)

    monkeypatch.setattr(folders, "_move", fail_once)
    with pytest.raises(RunError, match=r"Input/output error\. Nothing there was changed"):
        write(tmp_path, b"b")
    assert contents(tmp_path) == [b"1 parts", b"a"]


def test_what_a_killed_job_of_the_first_release_left_is_cleared(tmp_path):
    for name in (INCOMPLETE, f"_draft-0123abcd-{'f' * 32}", "part-000000-0123abcd.parquet"):
        (tmp_path / name).write_bytes(b"0123abcd")
    write(tmp_path, b"a")
    assert contents(tmp_path) == [b"1 parts", b"a"]
