import shutil
from pathlib import Path

import psutil
import pytest

from tests.runtime.shell_image import shell_image

METHOD = Path(__file__).parent / "method"


@pytest.fixture(
    params=[pytest.param(name, marks=pytest.mark.engine) for name in ("docker", "podman", "apptainer")]
)
def runtime(request, engine, cache, kept_images):
    """Each runtime that isolates. Afterwards nothing of the test's runs may be left."""
    client = request.getfixturevalue(
        {"docker": "engine", "podman": "podman_with_sdk", "apptainer": "apptainer"}[request.param]
    )
    volumes = client and {volume.name for volume in client.volumes.list()}
    yield request.param
    if client:
        assert not [one for one in client.api.containers(all=True) if str(cache) in str(one["Mounts"])]
        assert {volume.name for volume in client.volumes.list()} <= volumes
    assert not list(cache.glob("work/*"))
    assert not processes_of(cache)


def processes_of(cache):
    """The methods of these tests, their sleeping children, and any launcher that names the cache."""
    lines = (" ".join(process.info["cmdline"] or ()) for process in psutil.process_iter(["cmdline"]))
    return [
        line for line in lines if line.startswith(("sleep 601", "python faults.py")) or str(cache) in line
    ]


@pytest.fixture
def add_method(benchmark):
    """A function that adds a program of ``method/``. It is mounted, so that all share a shipped image."""
    (benchmark.folder / "switch").mkdir()
    benchmark.add_shipped("consensus")
    shipped = benchmark.registry["methods"].pop()

    def add(name, command, **settings):
        entry = {"name": name, **{key: shipped[key] for key in ("image", "build", "folder")}, **settings}
        entry["command"] = ["sh", "-c", f'cd "$MQA_RESOURCES/code" && exec python {command}']
        entry["resources"] = {"code": {"path": str(METHOD)}, "switch": {"path": "switch"}}
        benchmark.registry["methods"].append(entry)

    return add


@pytest.fixture(scope="session")
def shell_archive(tmp_path_factory):
    """An image of a megabyte, as `docker save` would write it."""
    if not shutil.which("busybox"):
        pytest.skip("busybox-static is not installed")
    return shell_image(tmp_path_factory.mktemp("shell") / "shell.tar")
