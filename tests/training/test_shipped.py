"""The networks that come with their weights."""

import pytest

from harness.files import file_digest
from tests.benchmark import REPOSITORY
from tests.training import METHODS

FILES = {
    "3dcnn-lite": ("voxelnet/3dcnn-lite.safetensors", 5),
    "deepaccnet-lite": ("deepaccnet/deepaccnet-lite.safetensors", 5),
    "swift": ("swift/swift.npz", 10),
}


@pytest.mark.parametrize("name", FILES)
def test_weights_are_small_and_their_card_is_of_them(name):
    path, megabytes = METHODS / FILES[name][0], FILES[name][1]
    assert path.stat().st_size < megabytes * 1e6
    assert file_digest(path)[:16] in path.with_suffix(".md").read_text()


@pytest.mark.engine
@pytest.mark.parametrize("name", FILES)
def test_it_passes_every_check_in_its_container(harness, engine, name):
    done = harness("check", name, "--registry", REPOSITORY / "registry.yaml", "--runtime", "docker")
    assert "FAIL" not in done.stdout and "unclear" not in done.stdout
    assert all(check in done.stdout for check in ("rotation", "direction"))
