"""Networks that methods/training made: a safetensors file that also holds the settings."""

import json
from dataclasses import asdict
from pathlib import Path

from safetensors import safe_open
from safetensors.torch import load_file, save

from accnet.network import Network, Settings

LITE = Path(__file__).parent.with_name("deepaccnet-lite.safetensors")


def to_bytes(network: Network) -> bytes:
    tensors = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    return save(tensors, {"deepaccnet": json.dumps(asdict(network.settings))})


def load_trained(path: Path) -> Network:
    with safe_open(path, "pt") as file:
        network = Network(Settings(**json.loads(file.metadata()["deepaccnet"])))
    network.load_state_dict(load_file(path))
    return network.eval().requires_grad_(False)
