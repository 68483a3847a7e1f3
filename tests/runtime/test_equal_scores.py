import json

import pytest


@pytest.mark.engine
@pytest.mark.usefixtures("podman_with_sdk", "apptainer", "slurm", "kept_images")
def test_docker_podman_apptainer_and_slurm_give_equal_scores(benchmark):
    benchmark.add_shipped("consensus")

    def scores(runtime, executor="local"):
        benchmark.harness("cache", "prune", "scores", "--older-than", "0")
        benchmark.run("--datasets", "demo", "--executor", executor, runtime=runtime)
        assert not benchmark.table("jobs").cached.any()
        assert (
            json.loads((benchmark.out / "run.json").read_text())["methods"]["consensus"]["runtime"] == runtime
        )
        return benchmark.table("scores")

    expected = scores("docker")
    assert len(expected) == len(benchmark.table("labels"))
    assert scores("podman").equals(expected)
    assert scores("apptainer").equals(expected)
    assert scores("apptainer", "slurm").equals(expected)
