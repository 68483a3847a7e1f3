"""What the harness has to work with on this machine: its folders, cores and memory."""

import os
from contextlib import suppress
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """The cache: ``HARNESS_CACHE``, or the user's cache folder. It may not exist yet."""
    chosen = os.environ.get("HARNESS_CACHE")
    return Path(chosen).expanduser().resolve() if chosen else platformdirs.user_cache_path("mqa-harness")


def package_folder() -> Path:
    """The folder of the ``harness`` package."""
    return Path(__file__).resolve().parent


def shipped_benchmark() -> Path:
    """The folder with the shipped ``registry.yaml``: the wheel's copy, or else the checkout itself."""
    copy = package_folder() / "benchmark"
    return copy if copy.is_dir() else package_folder().parent


def usable_cores() -> int:
    """The cores that this process may run on, which on a cluster are fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def usable_memory() -> int:
    """The machine's bytes of memory, or fewer where a container or a Slurm job limits this process."""
    import psutil

    limits, root = [psutil.virtual_memory().total], Path("/sys/fs/cgroup")
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if controllers in ("", "memory"):  # cgroups v2 and v1
                group, file = Path(name.lstrip("/")), "memory.limit_in_bytes" if controllers else "memory.max"
                for level in (group, *group.parents):
                    with suppress(OSError, ValueError):
                        limits.append(int((root / controllers / level / file).read_text()))
    return min(limits)
