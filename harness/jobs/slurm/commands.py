"""Ask Slurm about its partitions and its queue. None of this needs accounting, as ``sacct`` would."""

import math
import os
import re
import subprocess
from collections.abc import Collection
from dataclasses import dataclass

from harness.errors import HarnessError, suggest

_ENDED = {"BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY"}
_ENDED |= {"PREEMPTED", "TIMEOUT"}
_TIMEOUT_SECONDS = 120


class SlurmError(HarnessError):
    """A Slurm command is missing, or it failed."""


@dataclass(frozen=True)
class Partition:
    """The most that one job can have in it."""

    name: str
    minutes: float
    cpus: int
    memory: int
    has_gpus: bool


@dataclass(frozen=True)
class State:
    """Slurm forgets a job some minutes after its end, and the default stands for that."""

    name: str = ""
    reason: str = ""

    @property
    def has_ended(self) -> bool:
        return not self.name or self.name in _ENDED


def find_partition(name: str | None) -> Partition:
    """The partition of this name, or else the cluster's default."""
    rows = [line.split("|") for line in _ask("sinfo", "--all", "-h", "--exact", "-o", "%P|%l|%c|%m|%G")]
    own = [row for row in rows if (row[0].removesuffix("*") == name if name else row[0].endswith("*"))]
    if not own:
        lack = f"no partition '{name}'" if name else "no default partition, so name one"
        choices = suggest(name or "", {row[0].removesuffix("*") for row in rows})
        raise HarnessError(f"Slurm has {lack} under 'slurm' in the registry. {choices}")
    return Partition(
        own[0][0].removesuffix("*"),
        _minutes(own[0][1]),
        cpus=max(int(row[2].rstrip("+")) for row in own),
        memory=max(int(row[3].rstrip("+")) for row in own) * 2**20,
        has_gpus=any(re.search(r"\bgpu\b", row[4]) for row in own),
    )


def job_states(names: Collection[str]) -> dict[tuple[str, int], State]:
    """By job name and place in the array. A job that is no array has the place 0."""
    if not names:
        return {}
    lines = _ask("squeue", "--all", "-h", "--array", "-t", "all", "-n", ",".join(names), "-o", "%j|%K|%T|%r")
    rows = (line.split("|", 3) for line in lines)
    return {(name, int(place) if place.isdigit() else 0): State(*state) for name, place, *state in rows}


def cancel(name: str) -> None:
    _ask("scancel", "--name", name)


def _minutes(limit: str) -> float:
    """From ``[days-][hours:]minutes:seconds``, or ``infinite``."""
    if not (parts := re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):\d+", limit)):
        return math.inf
    days, hours, minutes = (int(part or 0) for part in parts.groups())
    return (days * 24 + hours) * 60 + minutes


def _ask(*command: str) -> list[str]:
    # A user's defaults for these commands, such as SQUEUE_PARTITION, could hide our jobs.
    own = f"{command[0].upper()}_"
    environment = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, env=environment, timeout=_TIMEOUT_SECONDS
        )
    except FileNotFoundError:
        raise SlurmError(f"{command[0]} was not found. Use --executor slurm on a login node.") from None
    except subprocess.TimeoutExpired:
        raise SlurmError(f"{command[0]} gave no answer in {_TIMEOUT_SECONDS} s.") from None
    if done.returncode:
        raise SlurmError(f"{command[0]} failed: {done.stderr.strip()[-500:]}")
    return done.stdout.splitlines()
