"""Whether a method can run here, and getting it ready to."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from harness import datasets
from harness.datasets.downloads import was_fetched
from harness.jobs.task import Ready
from harness.registry import Method
from harness.registry.method import Resource
from harness.runtime.base import Runtime, SetupFailed, Unavailable


class Machines(Protocol):
    """Where jobs will run: the runtime's machine, or a cluster's nodes."""

    def cpus(self) -> int: ...

    def gpus(self) -> Sequence[str]: ...


def check_available(method: Method, runtime: Runtime, *, fetch: bool, nodes: Machines | None = None) -> None:
    """Raise ``Unavailable`` unless the method has what it needs, or will have it after a fetch."""
    try:
        _check(method, runtime, nodes, fetch=fetch)
    except Unavailable as reason:
        raise Unavailable(f"{reason} {method.setup}".strip()) from None


def _check(method: Method, runtime: Runtime, nodes: Machines | None, *, fetch: bool) -> None:
    runtime.check(method)
    if method.gpu == "required" and not (nodes or runtime).gpus():
        where = "Slurm's partition" if nodes else f"the {runtime.name} runtime"
        raise Unavailable(f"it requires a GPU, and {where} has none to give.")
    for variable in method.host_variables.values():
        if not os.environ.get(variable):
            raise Unavailable(f"the environment variable {variable} is not set.")
    for name, resource in method.resources.items():
        if not _may_fetch(resource, fetch):
            _locate(method, name, fetch=False)


def allotment(method: Method, machines: Machines, cores: int | None) -> tuple[int, bool]:
    """The cores that each of its jobs gets, and whether it gets a GPU."""
    cpus = min(method.cpus, machines.cpus(), cores or method.cpus)
    return cpus, method.gpu != "none" and bool(machines.gpus())


def make_ready(
    method: Method, runtime: Runtime, *, fetch: bool, nodes: Machines | None = None, cores: int | None = None
) -> Ready:
    """Fetch, build and pull for a method that has passed ``check_available``."""
    paths = {
        name: _locate(method, name, fetch=_may_fetch(one, fetch)) for name, one in method.resources.items()
    }
    cpus, uses_gpu = allotment(method, nodes or runtime, cores)
    return Ready(method, runtime.prepare(method, gpu=uses_gpu), paths, cpus, uses_gpu)


def find_ready(method: Method, runtime: Runtime, cpus: int, uses_gpu: bool) -> Ready | None:
    """What ``make_ready`` returns, if it has nothing to fetch, build or pull."""
    try:
        paths = {name: _locate(method, name, fetch=False) for name in method.resources}
        program = runtime.find(method, gpu=uses_gpu)
    except Unavailable:
        return None
    return Ready(method, program, paths, cpus, uses_gpu) if program else None


def _may_fetch(resource: Resource, fetch: bool) -> bool:
    return bool(resource.url and (fetch or was_fetched(resource.url, resource.sha256)))


def _locate(method: Method, name: str, *, fetch: bool) -> Path:
    resource = method.resources[name]
    if resource.path:
        if not resource.path.exists():
            shown = os.path.relpath(resource.path, method.registry_folder)  # reports get published
            raise Unavailable(f"its resource '{name}' is not at {shown}.")
        return resource.path
    assert resource.url
    try:
        return datasets.fetch_file(resource.url, resource.sha256, network=fetch)
    except datasets.Unavailable as error:
        if fetch:
            raise SetupFailed(f"could not get its resource '{name}': {error.reason}.") from None
        raise Unavailable(f"its resource '{name}' is missing ({error.reason}). Add --fetch.") from None
