import sys

import pytest

from benchmarks.measuring import measure

MIB = 1 << 20
HOLD = "import time; held = b'x' * (100 << 20); time.sleep({})"


def python(code):
    return [sys.executable, "-c", code]


def test_memory_of_all_processes_is_added():
    children = f"[subprocess.Popen({python(HOLD.format(2))}) for _ in range(2)]"
    measured = measure(python(f"import subprocess\nfor child in {children}: child.wait()"))
    assert 200 * MIB < measured.checked().peak_memory < 300 * MIB


def test_memory_of_the_measurer_is_not_counted():
    held = b"x" * (200 * MIB)
    assert 0 < measure(python("import time; time.sleep(0.3)")).peak_memory < len(held) / 4


def test_scratch_is_seen_although_it_is_removed(tmp_path):
    file = repr(str(tmp_path / "file"))
    code = f"import os, time; open({file}, 'w').write('x' * 5000); time.sleep(1); os.remove({file})"
    assert measure(python(code), scratch=tmp_path).peak_scratch == 5000


@pytest.mark.parametrize(
    ("limit", "failure"),
    [({"most_seconds": 0.1}, "out of time"), ({"most_memory": 50 * MIB}, "out of memory")],
)
def test_a_command_past_a_limit_is_ended(limit, failure):
    assert measure(python(HOLD.format(60)), **limit).failure == failure


def test_a_failure_carries_its_last_words():
    measured = measure(python("print('so far'); raise SystemExit('no good')"))
    assert (measured.stdout, measured.failure) == ("so far\n", "exit 1: no good")
    with pytest.raises(RuntimeError, match="no good"):
        measured.checked()
