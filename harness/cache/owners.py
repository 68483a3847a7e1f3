"""Temporary files are named for the process that made them, so that a killed one's can be told apart."""

import hashlib
import os
import re
import socket
import uuid
from contextlib import suppress
from pathlib import Path

OWNED = re.compile(r"(?P<owner>(?P<host>[0-9a-f]{8})-(?P<pid>\d{1,10}))-[0-9a-f]{12}$")
_CLOCK_SLACK = 60.0


def this_host() -> str:
    """Containers may share a host's name, but not its process ids."""
    name = socket.gethostname()
    with suppress(OSError):
        name += str(Path("/proc/self/ns/pid").readlink())
    return hashlib.sha256(name.encode()).hexdigest()[:8]


def this_process() -> str:
    return f"{this_host()}-{os.getpid()}"


def owned_name(prefix: str = "") -> str:
    """A new name that ``OWNED`` matches."""
    return f"{prefix}{this_process()}-{uuid.uuid4().hex[:12]}"


def has_ended(owner: str, last_seen: float | None = None) -> bool | None:
    """None for a process of another host. One that started after ``last_seen`` only has the same id."""
    import psutil

    host, _, pid = owner.partition("-")
    if host != this_host():
        return None
    try:
        process = psutil.Process(int(pid))
        if process.status() == psutil.STATUS_ZOMBIE:
            return True
        return last_seen is not None and process.create_time() > last_seen + _CLOCK_SLACK
    except psutil.AccessDenied:
        return False
    except psutil.NoSuchProcess:
        return _is_gone(int(pid))


def _is_gone(pid: int) -> bool:
    """Clusters often hide other users' processes from /proc, but a signal still finds them."""
    try:
        os.kill(pid, 0)
    except OSError as error:
        return not isinstance(error, PermissionError)
    return False
