"""Networks that methods/training made: a safetensors file that also holds the architecture."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

from boxes import Encoding
from safetensors import safe_open
from safetensors.torch import load_file, save
from voxel_network import Architecture, Convolution, VoxelNetwork

LITE = Path(__file__).with_name("3dcnn-lite.safetensors")


def to_bytes(network: VoxelNetwork, architecture: Architecture) -> bytes:
    tensors = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    return save(tensors, {"voxelnet": json.dumps(asdict(architecture))})


def load_trained(path: Path) -> VoxelNetwork:
    with safe_open(path, "pt") as file:
        sizes = json.loads(file.metadata()["voxelnet"])
    layers = tuple(Convolution(*layer) for layer in sizes["convolutions"])
    network = VoxelNetwork(Encoding().channels, Architecture(layers, tuple(sizes["dense"])))
    network.load_state_dict(load_file(path))
    return network


def credit(probabilities: Any) -> Any:
    """What residues add to their model's score: the probability with its logit lowered by 1.

    A residue is likely to pass an lDDT of 0.5 long before it is in its place.
    """
    return probabilities / (probabilities + math.e * (1 - probabilities))
