"""Sato & Ishida 2019: tell the residues whose lDDT is above 0.5."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
import trained_weights
from atom_classes import CLASSES
from boxes import EDGE, Atoms, Boxes, Encoding
from torch import Tensor, nn
from voxel_network import Architecture, Convolution, VoxelNetwork

from trainer.examples import GOOD_LDDT, Example
from trainer.recipes.base import Batch, Recipe
from trainer.smorms3 import Smorms3
from trainer.widening import Random

_AT_ONCE = 256  # boxes, in prediction


@dataclass(frozen=True, kw_only=True)
class VoxelRecipe(Recipe):
    residues: int
    """Drawn from each model."""
    convolutions: Sequence[Sequence[int]]
    """The width, kernel and stride of each."""
    dense: Sequence[int]

    @property
    def architecture(self) -> Architecture:
        return Architecture(tuple(Convolution(*layer) for layer in self.convolutions), tuple(self.dense))

    def network(self) -> nn.Module:
        return VoxelNetwork(CLASSES, self.architecture)

    def optimiser(self, network: nn.Module) -> Smorms3:
        return Smorms3(network.parameters(), self.rate)

    def batch(self, examples: Sequence[Example], rng: Random | None) -> Batch:
        """Boxes travel as lists of atoms, which are a thousand times smaller."""
        voxels, bits, labels, count = [], [], [], 0
        for example in examples:
            lddt = example.local["lddt_bb"]
            which = rng.integers(len(lddt), size=self.residues) if rng else np.arange(len(lddt))
            own, classes = Boxes(Atoms.of(example.chain), Encoding()).sparse(which)
            voxels.append(own + count * EDGE**3)
            count += len(which)
            bits.append(classes.astype(np.int16))
            labels.append(lddt[which])
        return {
            "voxels": np.concatenate(voxels),
            "bits": np.concatenate(bits),
            "lddt": np.concatenate(labels),
            "owners": np.repeat(np.arange(len(examples)), list(map(len, labels))),
            "lengths": np.array([len(example.target.sequence) for example in examples]),
        }

    def loss(self, network: VoxelNetwork, batch: Batch) -> Tensor:
        lddt = batch["lddt"]
        logits, known = network(dense_boxes(batch, 0, len(lddt))).float(), lddt.isfinite().float()
        return nn.functional.binary_cross_entropy_with_logits(logits, (lddt > GOOD_LDDT).float(), known)

    def predict(self, network: VoxelNetwork, batch: Batch) -> tuple[Tensor, Tensor]:
        count = len(batch["lddt"])
        parts = (
            dense_boxes(batch, start, min(start + _AT_ONCE, count)) for start in range(0, count, _AT_ONCE)
        )
        local = torch.cat([network(part).float().sigmoid() for part in parts])
        sums = local.new_zeros(len(batch["lengths"])).index_add_(
            0, batch["owners"], trained_weights.credit(local)
        )
        return local, sums / batch["lengths"]

    def to_bytes(self, network: VoxelNetwork) -> bytes:
        return trained_weights.to_bytes(network, self.architecture)


def dense_boxes(batch: Batch, start: int, stop: int) -> Tensor:
    """What ``Boxes[start:stop]`` gives, made on the batch's device."""
    voxels, size, device = batch["voxels"] - start * EDGE**3, (stop - start) * EDGE**3, batch["bits"].device
    dtype = torch.bfloat16 if torch.is_autocast_enabled(device.type) else torch.float32
    inside = (voxels >= 0) & (voxels < size)
    channels = batch["bits"][inside, None] >> torch.arange(CLASSES, device=device) & 1
    atoms, channel = channels.nonzero(as_tuple=True)
    boxes = torch.zeros(size, CLASSES, dtype=dtype, device=device)
    boxes[voxels[inside][atoms], channel] = 1
    return boxes.view(-1, EDGE, EDGE, EDGE, CLASSES)
