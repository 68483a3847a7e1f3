"""After any fault, the next run ends as an undisturbed one, redoes nothing and leaves nothing behind."""

import os
import random
import shutil
import signal
import subprocess
import time
import uuid
from contextlib import suppress

import pytest

from harness.results import load
from harness.results.folder import writing_to
from tests.benchmark import COUNT_ATOMS, leftovers, stored_scores, wait_until, write

# What shows that a stage has begun, how many of it, and the seconds that the stage takes.
STAGES = [
    ("cache/unpacked", 1, 0.1),
    ("cache/staged", 1, 0.2),
    ("cache/work", 1, 0.6),
    ("cache/scores/*/*.zip", 1, 0.6),
    ("cache/scores/*/*.zip", 3, 0.6),
    ("out", 1, 0.15),
]


class Trials:
    """Runs of two methods on an archive, each in a cache and an output folder of its own."""

    def __init__(self, benchmark, monkeypatch, root, runtime, engine):
        self.benchmark, self.monkeypatch, self.root = benchmark, monkeypatch, root
        self.runtime, self.engine, self.name = runtime, engine, uuid.uuid4().hex[:8]
        shutil.make_archive(benchmark.folder / "packed", "tar", benchmark.data)
        benchmark.registry["datasets"][0]["path"] = "packed.tar"
        benchmark.add(f"{self.name}-spread")
        benchmark.add(f"{self.name}-count", COUNT_ATOMS)
        self.move_to(root / "first")
        benchmark.run(runtime=runtime)
        self.figures = benchmark.figures()

    def move_to(self, folder):
        self.cache, self.benchmark.out = folder / "cache", folder / "out"
        self.monkeypatch.setenv("HARNESS_CACHE", str(self.cache))

    def start(self, name, stage):
        """Return a run once it has reached this stage, so that a busy machine meets the same moments."""
        self.move_to(self.root / name)
        process = self.benchmark.start(runtime=self.runtime)
        pattern, count, _ = stage
        wait_until(lambda: len(list((self.root / name).glob(pattern))) >= count)
        return process

    def left(self):
        containers = self.engine.api.containers(all=True, filters={"name": self.name}) if self.engine else []
        return leftovers(self.cache, self.benchmark.out) + containers

    def recover(self):
        finished = stored_scores(self.cache)
        self.benchmark.run(runtime=self.runtime)
        assert self.benchmark.figures() == self.figures
        assert finished.items() <= stored_scores(self.cache).items()
        assert len(self.benchmark.redone()) == 6 - len(finished)
        assert not self.left()
        return len(finished)


@pytest.fixture
def trials(benchmark, monkeypatch, tmp_path, request):
    def make(runtime):
        engine = request.getfixturevalue("engine") if runtime == "docker" else None
        return Trials(benchmark, monkeypatch, tmp_path, runtime, engine)

    return make


@pytest.mark.engine
@pytest.mark.parametrize(
    ("stop", "times"), [(signal.SIGKILL, 20), (signal.SIGINT, 6)], ids=["kill", "ctrl-c"]
)
def test_a_run_stopped_at_random_moments(trials, stop, times):
    trials = trials("docker")
    moments, finished = random.Random(stop), []
    for number in range(times):
        stage = STAGES[-1 - number % len(STAGES)]
        process = trials.start(str(number), stage)
        time.sleep(moments.uniform(0, stage[2]))
        with suppress(ProcessLookupError):
            (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
        status = process.wait(60)
        if stop == signal.SIGINT:
            assert status in (0, 130, -stop)
            assert not trials.left()
        finished.append(trials.recover())
    print("Targets finished before each stop:", finished)
    assert {0, 6} < set(finished)


@pytest.fixture
def small_disk(tmp_path):
    folder = tmp_path / "small"
    folder.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", folder]).returncode:
        pytest.skip("cannot mount a tmpfs")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk, spare):
    (disk / "ballast").unlink(missing_ok=True)
    (disk / "ballast").write_bytes(bytes(shutil.disk_usage(disk).free - spare))


@pytest.mark.engine
def test_a_disk_that_fills_at_any_stage(trials, small_disk, harness_here):
    trials = trials("local")
    trials.move_to(small_disk)
    for spare in (0, 40_000, 200_000, 330_000, 2**21):  # at the start, unpacking, staging, and a job
        fill(small_disk, spare)
        assert "No space left on device" in trials.benchmark.run(status=2).stderr
        assert not trials.left()
    fill(small_disk, 0)
    harness_here("cache", "prune", "unpacked", "--older-than", "0")
    (small_disk / "ballast").unlink()
    trials.recover()

    trials.monkeypatch.setenv("HARNESS_CACHE", str(cache := trials.root / "first/cache"))
    trials.cache = cache
    for spare in (0, 20_000):  # while the results or the report are written
        shutil.rmtree(trials.benchmark.out)
        fill(small_disk, spare)
        assert "No space left on device" in trials.benchmark.run(status=2).stderr
        (small_disk / "ballast").unlink()
        assert trials.recover() == 6


@pytest.mark.engine
def test_half_a_number_from_a_full_disk_is_not_stored(benchmark, small_disk, monkeypatch):
    monkeypatch.setenv("HARNESS_CACHE", str(small_disk / "cache"))
    script = f"""
        import os, pathlib, shutil
        for target in pathlib.Path(os.environ["MQA_INPUT"]).iterdir():
            rows = "".join(f"{{model.stem}},0.875\\n" for model in target.glob("models/*"))
            with pathlib.Path(os.environ["MQA_OUTPUT"], target.name, "scores.csv").open("wb", 0) as file:
                file.write(("model,score\\n" + rows).encode()[:-3])
                if os.path.exists({str(small_disk / "fill")!r}):
                    os.system("cat /dev/zero > {small_disk}/fill")
                else:
                    file.write(b"75\\n")
    """
    benchmark.add("careless", script)
    trigger = write(small_disk / "fill", "")
    assert "No space left on device" in benchmark.run("--jobs", "1", status=2).stderr
    trigger.unlink()
    benchmark.run()
    assert set(benchmark.table("scores").score) == {0.875}


def test_two_runs_at_once_share_a_cache_and_an_output_folder(benchmark, cache):
    benchmark.add("spread")
    benchmark.add("count", COUNT_ATOMS)
    with writing_to(benchmark.out):
        processes = [
            benchmark.start("--jobs", "1", "--methods", names) for names in ("spread", "spread,count")
        ]
        wait_until(lambda: len(stored_scores(cache)) == 6 and not list(cache.glob("work/*")))
        time.sleep(0.3)
        assert [process.poll() for process in processes] == [None, None]
        assert not (benchmark.out / "run.json").exists()
    assert [process.wait(60) for process in processes] == [0, 0]

    (dataset,) = load(benchmark.out).datasets
    ranked = benchmark.table("summary").query("source == 'run'")
    assert {method.name for method in dataset.methods} == set(ranked.method)
    assert not leftovers(cache, benchmark.out)
    benchmark.run()
    assert not benchmark.redone()
