"""Run a job as a process of this machine, and end it together with all that it started."""

import os
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from io import BufferedReader
from pathlib import Path

import psutil

from harness.runtime.base import MAX_LOG_BYTES, Exit, Job
from harness.runtime.limits import Usage, Watch, from_exit_code


class Family:
    """A process and its descendants. One that has been seen stays a member after its parent ends."""

    def __init__(self, pid: int, memory_limit: int) -> None:
        self.pid, self.memory_limit = pid, memory_limit
        self.members: set[psutil.Process] = set()

    def usage(self) -> Usage:
        with suppress(psutil.Error):
            first = psutil.Process(self.pid)
            self.members.update([first, *first.children(recursive=True)])
        self.members = {member for member in self.members if member.is_running()}
        memory, tasks = {}, 0
        for member in self.members:
            with suppress(psutil.Error):
                tasks += member.num_threads()
                pages = member.memory_info()
                memory[member] = pages.rss - getattr(pages, "shared", 0)
        # Forked workers share pages, which the quick count takes once for each. The fair count is slow.
        if sum(memory.values()) > self.memory_limit and psutil.LINUX:
            for member, quick in memory.items():
                with suppress(psutil.Error):
                    memory[member] = min(quick, member.memory_full_info().pss)
        return Usage(sum(memory.values()), tasks)

    def kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        for member in self.members:  # some may have left the process group
            with suppress(psutil.Error):
                member.kill()


def supervise(
    job: Job,
    command: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    measure: Callable[[Family], Usage] = Family.usage,
) -> Exit:
    """Run ``command`` in ``folder``, under the job's limits."""
    try:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    except OSError as error:
        return Exit("crashed", f"could not start: {error}.")
    family, log = Family(process.pid, int(job.method.memory)), bytearray()
    reader = threading.Thread(target=_keep_tail, args=(process.stdout, log), daemon=True)

    def ended_within(seconds: float) -> bool:
        with suppress(subprocess.TimeoutExpired):
            process.wait(seconds)
        return process.returncode is not None

    watch = Watch(job, lambda: measure(family))
    try:
        with _guarded(process.pid):
            reader.start()
            ending = watch.until(ended_within) or from_exit_code(process.returncode)
            seconds = watch.seconds
    finally:
        family.kill()
        process.wait()
    reader.join(timeout=2)
    return replace(ending, log=log.decode(errors="replace"), seconds=seconds, peak_memory=watch.peak_memory)


@contextmanager
def _guarded(group: int) -> Iterator[None]:
    """The guard's input closes if the harness dies, even by SIGKILL, and it then kills the process group."""
    script = f"read -r _; kill -s KILL -- -{group}"
    with subprocess.Popen(["/bin/sh", "-c", script], stdin=subprocess.PIPE, start_new_session=True) as guard:
        try:
            yield
        finally:
            guard.kill()


def _keep_tail(stream: BufferedReader, log: bytearray) -> None:
    with stream:
        while chunk := stream.read1(2**16):
            log += chunk
            del log[:-MAX_LOG_BYTES]
