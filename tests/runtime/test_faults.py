"""Methods that misbehave, on every runtime that isolates."""

import re
import signal
import subprocess
import sys
import time

import pytest

from harness.runtime.base import MAX_LOG_BYTES, MAX_PROCESSES
from tests.runtime.conftest import processes_of

FAULTS = {
    "ignores_sigterm": ("timeout", {"timeout": 4}),
    "floods_log": ("timeout", {"timeout": 5}),
    "floods_output": ("invalid-output", {}),
    "floods_with_files": ("invalid-output", {}),
    "forks": ("crashed", {"timeout": 60}),
    "hoards": ("out-of-memory", {"memory": "256MiB"}),
    "fills_scratch": ("out-of-memory", {"memory": "256MiB", "timeout": 30}),
}


def undisturbed(benchmark, monkeypatch, tmp_path):
    """The figures from another cache and another runtime."""
    with monkeypatch.context() as patch:
        patch.setenv("HARNESS_CACHE", str(tmp_path / "other cache"))
        benchmark.run()
    return benchmark.table("summary")


def test_a_fault_costs_one_target_and_the_next_run_mends_it(
    benchmark, add_method, runtime, monkeypatch, tmp_path
):
    for name, (_, settings) in FAULTS.items():
        add_method(name, f"faults.py {name}", **settings)
    expected = undisturbed(benchmark, monkeypatch, tmp_path)
    (benchmark.folder / "switch/on").mkdir()
    benchmark.run(runtime=runtime, status=1)

    failed = benchmark.table("jobs").query("status != 'ok'").set_index("method")
    assert failed.status.to_dict() == {name: status for name, (status, _) in FAULTS.items()}
    assert set(failed.target) == {"TargetGamma"}
    assert "limit of 1,024 processes" in failed.message["forks"]
    for forked in re.findall(r"refused after (\d+)", benchmark.log("forks", "TargetGamma")):
        assert int(forked) < MAX_PROCESSES
    flood = benchmark.log("floods_log", "TargetGamma")
    assert "the last line" in flood
    assert len(flood) < MAX_LOG_BYTES + 1000

    (benchmark.folder / "switch/on").rmdir()
    benchmark.run(runtime=runtime)
    assert benchmark.redone() == {(name, "TargetGamma") for name in FAULTS}
    assert benchmark.table("summary").equals(expected)


def start_and_wait(benchmark, runtime, cache, **options):
    """Start a run, and return once two targets are stored and the method misbehaves on the third."""
    (benchmark.folder / "switch/on").mkdir(parents=True)
    arguments = ["--registry", benchmark.save(), "--runtime", runtime, "--out", benchmark.out]
    process = subprocess.Popen([sys.executable, "-m", "harness", "run", *arguments], **options)
    while not list(cache.glob("work/*/output/misbehaving")) or len(list(cache.glob("scores/*/*.zip"))) < 2:
        assert process.poll() is None
        time.sleep(0.05)
    return process


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_method_that_ignores_sigterm_does_not_outlive_a_stopped_run(
    benchmark, add_method, runtime, cache, stop
):
    add_method("stubborn", "faults.py ignores_sigterm")
    process = start_and_wait(benchmark, runtime, cache)
    process.send_signal(stop)
    assert process.wait(60) == {signal.SIGTERM: 130, signal.SIGKILL: -9}[stop]
    if stop == signal.SIGTERM or runtime == "apptainer":  # an engine's container waits for the next run
        deadline = time.monotonic() + 10
        while processes_of(cache):
            assert time.monotonic() < deadline
            time.sleep(0.05)
    (benchmark.folder / "switch/on").rmdir()
    benchmark.run(runtime=runtime)
    assert benchmark.redone() == {("stubborn", "TargetGamma")}
