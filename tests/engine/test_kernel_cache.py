"""Kernels run whatever the state of Numba's cache and of its private hooks."""

import json
import os
import subprocess
import sys

import pytest

import menagerie_scale as ms
from tests.score_tables import trials

KERNELS = """
from menagerie_scale.kernels.jit import kernel

@kernel
def double(number):
    return number * 2
"""
CALLER = """
import json, sys
from menagerie_scale.kernels.jit import announcing_compilation
from tiny import double
{after_import}
with announcing_compilation():
    answers = [double(number) for number in {numbers}]
hits = sum(double.stats.cache_hits.values())
print(json.dumps([answers, hits, "numba.np.linalg" in sys.modules]))
"""
ANNOUNCEMENT = "Compiling the code for this kind of input and options.\n"

# Each changes Numba as a later release might, and leaves its public `cache=True` working.
NO_RUNTIME_HOOK = """
import numba.core.cpu, numba.core.runtime
del numba.core.runtime.rtsys
"""
CHANGED_LOADER = """
from numba.core.caching import Cache
load = Cache._load_overload
Cache._load_overload = lambda self, signature, context, added: load(self, signature, context)
def load_overload(self, signature, context):
    context.refresh()
    return self._load_overload(signature, context, None)
Cache.load_overload = load_overload
"""
RENAMED_CACHE = """
import inspect, textwrap
from numba.core import dispatcher
for name in ("__init__", "enable_caching", "compile", "stats"):
    member = vars(dispatcher.Dispatcher)[name]
    source = textwrap.dedent(inspect.getsource(getattr(member, "fget", member)))
    source = source.replace("self._cache.", "self._store.").replace("._cache =", "._store =")
    made = {}
    exec(source, vars(dispatcher), made)
    setattr(dispatcher.Dispatcher, name, made[name])
"""
FULL_DISK = """
import resource, signal
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    (tmp_path / "tiny.py").write_text(KERNELS)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    return tmp_path / "cache"


def start(numbers, before_import="", after_import=""):
    code = before_import + CALLER.format(numbers=numbers, after_import=after_import)
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen([sys.executable, "-c", code], text=True, **pipes)


def finish(process):
    printed, errors = process.communicate()
    assert process.returncode == 0, errors
    answers, hits, loaded_compiler = json.loads(printed)
    return {"answers": answers, "hits": hits, "compiler": loaded_compiler, "said": errors}


def run(numbers=(2, 0.25), factor=2, **changes):
    outcome = finish(start(numbers, **changes))
    assert outcome["answers"] == [factor * number for number in numbers]
    return outcome


def test_a_second_run_is_silent_and_loads_no_compiler(cache):
    first, second = run(), run()
    assert (first["hits"], first["compiler"], first["said"]) == (0, True, ANNOUNCEMENT)
    assert (second["hits"], second["compiler"], second["said"]) == (2, False, "")


@pytest.mark.parametrize("share_kept", [0, 0.5])
@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.sampled
def test_a_file_cut_short_is_a_miss_and_heals(cache, pattern, share_kept):
    run()
    for file in cache.rglob(pattern):
        os.truncate(file, int(share_kept * file.stat().st_size))
    assert [run()["hits"], run()["hits"]] == [0, 2]


def test_a_data_file_of_another_signature_is_a_miss_and_heals(cache):
    run()
    one, other = cache.rglob("*.nbc")
    one.write_bytes(other.read_bytes())
    assert [run()["hits"], run()["hits"]] == [1, 2]


def test_two_cold_processes_share_no_data_file(cache):
    # Each has read the empty index and chosen a data file before either writes.
    wait = """
from numba.core.caching import IndexDataCacheFile
save_index = IndexDataCacheFile._save_index
def save_late(self, index):
    print(flush=True)
    sys.stdin.read()
    save_index(self, index)
IndexDataCacheFile._save_index = save_late
"""
    processes = [start([number], after_import=wait) for number in (2, 0.25)]
    for process in processes:
        assert process.stdout.readline() == "\n"
    assert [finish(process)["answers"] for process in processes] == [[4], [0.5]]
    assert len(list(cache.rglob("*.nbc"))) == 2
    assert [run()["hits"], run()["hits"]] == [1, 2]


def test_a_full_disk_is_a_miss_and_revives_no_code_of_an_older_source(cache, tmp_path):
    run([2])
    (tmp_path / "tiny.py").write_text(KERNELS.replace("* 2", "* 30"))
    # There is room for the index, but not for the data.
    hits = [run([2], 30, after_import=change)["hits"] for change in (FULL_DISK, "", "")]
    assert hits == [0, 0, 1]


def test_no_folder_need_be_writable(cache, tmp_path, monkeypatch):
    # A file in the folder's place stops the superuser too, whom permissions would not.
    assert (
        run(after_import="import shutil; shutil.rmtree('cache'); open('cache', 'x')")["hits"] == 0
    )
    (tmp_path / "__pycache__").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
    assert [run()["hits"], run()["hits"]] == [0, 0]


@pytest.mark.parametrize(
    "change", [NO_RUNTIME_HOOK, CHANGED_LOADER, RENAMED_CACHE], ids=["runtime", "loader", "cache"]
)
def test_without_a_hook_the_public_cache_serves(cache, change):
    assert run(before_import=change)["hits"] == 0
    second = run(before_import=change)
    assert (second["hits"], second["compiler"], second["said"]) == (2, True, "")


def test_an_audit_needs_no_hook(tmp_path):
    trials(0).to_parquet(file := tmp_path / "scores.parquet")
    expected = ms.audit(file).eer  # This also compiles the kernels that the child loads.
    code = f"import menagerie_scale as ms; print(ms.audit({str(file)!r}).eer)"
    command = [sys.executable, "-c", NO_RUNTIME_HOOK + RENAMED_CACHE + code]
    assert subprocess.check_output(command, text=True) == f"{expected}\n"
