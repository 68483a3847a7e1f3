"""Label containers and volumes with their owner, so that those of a killed run or a lost engine are found."""

import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from docker import APIClient
from docker.errors import APIError

from harness.cache.owners import has_ended, this_host, this_process

HOST_LABEL, OWNER_LABEL, USE_LABEL = (f"org.mqa-harness.{name}" for name in ("host", "owner", "use"))
_in_use: set[str] = set()


@contextmanager
def labelled() -> Iterator[dict[str, str]]:
    """Labels for things that are left over once the block ends."""
    use = uuid.uuid4().hex
    _in_use.add(use)
    try:
        yield {HOST_LABEL: this_host(), OWNER_LABEL: this_process(), USE_LABEL: use}
    finally:
        _in_use.discard(use)


def remove_leftovers(api: APIClient) -> None:
    ours: dict[str, str | list[str] | bool] = {"label": f"{HOST_LABEL}={this_host()}"}
    for container in api.containers(all=True, filters=ours):
        if _is_left_over(container["Labels"]):
            with suppress(APIError):  # another run may be doing the same
                remove_container(api, container["Id"])
    for volume in api.volumes(filters=ours)["Volumes"] or ():
        if _is_left_over(volume["Labels"]):
            with suppress(APIError):
                api.remove_volume(volume["Name"], force=True)


def remove_container(api: APIClient, name: str) -> None:
    with suppress(APIError):  # if it still ran, Podman's removal would wait ten seconds on SIGTERM
        api.kill(name)
    api.remove_container(name, force=True, v=True)


def _is_left_over(labels: Mapping[str, str]) -> bool:
    if labels[OWNER_LABEL] == this_process():
        return labels[USE_LABEL] not in _in_use
    return bool(has_ended(labels[OWNER_LABEL]))
