"""Damaged caches, other versions of Numba, odd streams, signals and limits on memory."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

import mergetree as mt
from mergetree.runtime import memory

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs /dev/stdout and signals")
KERNEL = """
import numpy as np
from mergetree.spanning.union_find import _unite_all, components
assert components(np.array([[0, 1]]), 3).tolist() == [0, 0, 2]
print("loaded" if _unite_all.stats.cache_hits else "compiled")
"""
COMMAND = f"{sys.executable} -m mergetree cluster in.csv --height 2"


@pytest.fixture
def python(tmp_path):
    def run(script, **variables):
        variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)} | variables
        return subprocess.check_output([sys.executable, "-c", script], env=variables, text=True)

    return run


@pytest.fixture
def shell(tmp_path):
    (tmp_path / "in.csv").write_text("x\n0.5\n1.5\n9.5\n10.5\n")
    return lambda line: subprocess.run(["bash", "-c", line], cwd=tmp_path, capture_output=True)


def test_a_damaged_entry_is_rebuilt(python, tmp_path):
    assert python(KERNEL) == "compiled\n"
    (entry,) = tmp_path.rglob("*.nb?")
    whole = entry.read_bytes()
    for damaged in (b"", whole[:1000] + bytes(500) + whole[1500:-1]):
        entry.write_bytes(damaged)
        assert python(KERNEL) == "compiled\n"
    assert python(KERNEL) == "loaded\n"


def test_each_processor_has_its_own_entry(python, tmp_path):
    assert python(KERNEL) == python(KERNEL, NUMBA_CPU_NAME="generic") == "compiled\n"
    assert len(list(tmp_path.rglob("*.nb?"))) == 2


@posix_only
def test_a_full_disk_only_costs_time(python, tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert python(limit + KERNEL, PYTHONDONTWRITEBYTECODE="1") == "compiled\n"
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_numba_without_the_private_parts(python):
    script = """
from numba.core.caching import Cache
hidden = Cache._load_overload
del Cache._load_overload
from mergetree.runtime.compiling import HAS_INTERNALS
Cache._load_overload = hidden  # This version needs it for itself.
import mergetree as mt
print(HAS_INTERNALS, mt.spanning_tree([[0, 0], [3, 4], [3, 5]], min_samples=2).length)
"""
    assert python(script) == "False 6.0\n"


@posix_only
@pytest.mark.parametrize("redirection", [">> log", "| cat >> log", "> new; cat new >> log"])
def test_standard_output_is_written_to(shell, tmp_path, redirection):
    shell(f"echo before > log; {COMMAND} -o /dev/stdout {redirection}")
    lines = (tmp_path / "log").read_text().splitlines()
    assert lines[:3] == ["before", "x,cluster_name,cluster", "0.5,low x,0"]
    assert lines[-1].startswith("Wrote /dev/stdout")


@posix_only
@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full"])
def test_the_result_arrives_without_standard_error(shell, redirection):
    tie = f"{COMMAND.replace('--height 2', '--method single --clusters 3')} --json"
    warned, silenced = shell(tie), shell(f"{tie} {redirection}")
    assert b"Warning" in warned.stderr
    assert (silenced.returncode, silenced.stdout) == (0, warned.stdout)


@posix_only
def test_a_request_to_end_leaves_no_draft(shell, tmp_path):
    script = """
import csv, os, signal
from mergetree.cli.app import main
csv.writer = lambda *_, **__: os.kill(os.getpid(), signal.SIGTERM)
main()
"""
    run = shell(COMMAND.replace("-m mergetree", f"-c '{script}'") + " -o out.csv")
    assert run.returncode == 128 + signal.SIGTERM
    assert os.listdir(tmp_path) == ["in.csv"]  # noqa: PTH208


GROUPS = {
    "version 2, with the limit on a parent": {
        "own": "0::/job/step",
        "job/step/memory.max": "max",
        "job/memory.max": "1000",
        "job/memory.current": "900",
        "job/memory.stat": "anon 400\nfile 500\nactive_file 200\ninactive_file 300",
    },
    "version 1, in a container": {
        "own": "5:cpu,cpuacct:/docker/a\n4:memory:/docker/a\n0::/",
        "memory/memory.limit_in_bytes": "1000",
        "memory/memory.usage_in_bytes": "900",
        "memory/memory.stat": "total_rss 400\ntotal_active_file 200\ntotal_inactive_file 300",
    },
}


def join_group(files, folder, monkeypatch):
    for path, content in files.items():
        Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, path).write_text(content + "\n")
    monkeypatch.setattr(memory, "_GROUPS", folder)
    monkeypatch.setattr(memory, "_OWN_GROUPS", folder / "own")


@pytest.mark.parametrize("name", GROUPS)
def test_cached_files_are_free_under_any_limit(name, tmp_path, monkeypatch):
    def fail():
        raise RuntimeError("PdhAddEnglishCounterW failed")

    join_group(GROUPS[name], tmp_path, monkeypatch)
    monkeypatch.setattr(psutil, "swap_memory", fail)
    assert memory._free_bytes() == 600
    monkeypatch.setattr(psutil, "swap_memory", lambda: SimpleNamespace(free=50))
    assert memory._free_bytes() == 650


@pytest.mark.parametrize(
    ("name", "swap", "expected"),
    [
        ("version 2, with the limit on a parent", {"job/memory.swap.max": "0"}, 600),
        ("version 2, with the limit on a parent", {"job/memory.swap.max": "20"}, 620),
        ("version 2, with the limit on a parent", {"job/memory.swap.max": "max"}, 650),
        ("version 1, in a container", {"memory/memory.memsw.limit_in_bytes": "1010"}, 610),
    ],
)
def test_a_group_has_only_the_swap_that_it_may_use(name, swap, expected, tmp_path, monkeypatch):
    used = {"job/memory.swap.current": "0", "memory/memory.memsw.usage_in_bytes": "900"}
    join_group(GROUPS[name] | used | swap, tmp_path, monkeypatch)
    monkeypatch.setattr(psutil, "swap_memory", lambda: SimpleNamespace(free=50))
    assert memory._free_bytes() == expected


def test_instructions_are_chosen_for_the_target_and_not_the_host(python):
    script = """
import numpy as np, mergetree as mt
from scipy.cluster.hierarchy import linkage
from mergetree.spanning.tiles.tilers import bytes_pay, integers_pay
X = np.random.default_rng(0).normal(size=(1100, 128))
is_right = np.allclose(mt.spanning_tree(X).weights, linkage(X, "single")[:, 2])
print(integers_pay(128), bytes_pay(128), is_right)
"""
    assert python(script, NUMBA_CPU_NAME="generic") == "False False True\n"


@pytest.mark.parametrize(
    "job",
    [
        lambda X, count: mt.analyze(X, resamples=count),
        lambda X, count: mt.stability(X, n_resamples=count),
        lambda X, count: mt.branch_support(X, n_resamples=count),
        lambda X, count: mt.tendency(X, n_references=count),
        lambda X, count: mt.lattice_percolation((4, 4), runs=count),
    ],
)
def test_endless_repeats_are_refused(job):
    with pytest.raises(mt.InputError, match="the limit is 1,000,000"):
        job([[row, row % 3, row % 7] for row in range(30)], 10**12)
