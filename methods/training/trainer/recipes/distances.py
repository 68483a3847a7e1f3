"""Hiranuma et al. 2021: predict the error of every CB distance, one model a step."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from accnet import trained
from accnet.amino_acids import CHANNELS
from accnet.features import LITE_FEATURES, lite_features
from accnet.grids import POINTS
from accnet.network import BIN_EDGES, Network, Prediction, Settings, expected_lddt
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, one_hot

from harness.structure.residues import CA, CB
from trainer.corpus import Coordinates
from trainer.examples import Example
from trainer.recipes.base import Batch, Recipe
from trainer.widening import Random, laid_out

CONTACT = 15.0
MASK_WEIGHT, LDDT_WEIGHT = 0.25, 10.0
_LENGTH_STEP = 8  # a GPU plans its convolutions anew for every length


@dataclass(frozen=True, kw_only=True)
class DistanceRecipe(Recipe):
    """The sizes are those of ``accnet.network.Settings``."""

    grid_widths: tuple[int, int, int, int] = Settings.grid_widths
    width: int = Settings.width
    groups: int = Settings.groups
    head_groups: int = Settings.head_groups
    extra_blocks: int = Settings.extra_blocks

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.targets * self.models != 1:
            raise ValueError("DeepAccNet takes one model a step")

    def network(self) -> nn.Module:
        depths = self.groups, self.head_groups, self.extra_blocks
        return Network(Settings(*LITE_FEATURES, self.grid_widths, self.width, *depths))

    def optimiser(self, network: nn.Module) -> torch.optim.Optimizer:
        return torch.optim.Adam(network.parameters(), self.rate, fused=True)

    def batch(self, examples: Sequence[Example], rng: Random | None) -> Batch:
        (example,) = examples
        chain, target = example.chain, example.target
        if rng and len(chain) > _LENGTH_STEP:
            spare = len(chain) % _LENGTH_STEP
            first = int(rng.integers(spare + 1))
            chain = chain.take(slice(first, len(chain) - spare + first))
        features = lite_features(chain)
        places, values = features.grids.sparse(range(len(chain)))
        return {
            "places": places.copy(),
            "values": values,
            "residues": features.residues,
            "pairs": features.pairs,
            "model": _beta(chain.xyz),
            "native": _beta(laid_out(target.native, target.sequence)[chain.numbers - 1]),
            "length": np.array(len(target.sequence)),
        }

    def loss(self, network: Network, batch: Batch) -> Tensor:
        return authors_loss(_forward(network, batch), batch["model"], batch["native"])

    def predict(self, network: Network, batch: Batch) -> tuple[Tensor, Tensor]:
        lddt = _forward(network, batch).lddt()
        return lddt, lddt.sum()[None] / batch["length"]

    def to_bytes(self, network: Network) -> bytes:
        return trained.to_bytes(network)


def authors_loss(prediction: Prediction, model: Tensor, native: Tensor) -> Tensor:
    """From the CB atoms of both. Residues that the native lacks count for nothing."""
    with torch.autocast(model.device.type, enabled=False):
        ours, theirs = ((points[:, None] - points).norm(dim=-1) for points in (model, native))
        known, contacts = theirs.isfinite().float(), (theirs < CONTACT).float()
        bins = torch.bucketize((ours - theirs).nan_to_num(), ours.new_tensor(BIN_EDGES), right=True)
        errors = cross_entropy(prediction.errors.flatten(0, 1), bins.flatten(), reduction="none")
        mask = binary_cross_entropy_with_logits(prediction.contacts, contacts, reduction="none")
        lddt = expected_lddt(one_hot(bins, len(BIN_EDGES) + 1).float(), contacts)
        squares = (prediction.lddt() - lddt.nan_to_num()) ** 2 * lddt.isfinite()
        pairs = ((errors.view_as(mask) + MASK_WEIGHT * mask) * known).sum() / known.sum().clamp(min=1)
        loss: Tensor = pairs + LDDT_WEIGHT * squares.sum() / lddt.isfinite().sum().clamp(min=1)
    return loss


def _beta(xyz: Coordinates) -> Coordinates:
    return np.where(np.isnan(xyz[:, CB]), xyz[:, CA], xyz[:, CB])


def _forward(network: Network, batch: Batch) -> Prediction:
    """``Network.forward``, with the grids made on the batch's device."""
    grids = batch["values"].new_zeros(len(batch["residues"]), POINTS, POINTS, POINTS, CHANNELS)
    index = batch["places"].long().T
    flat = sum(along * stride for along, stride in zip(index, grids.stride(), strict=True))
    grids.view(-1).index_add_(0, flat, batch["values"])
    residues = network.embed(network.summarise(grids), batch["residues"])
    return Prediction(*(logits.float() for logits in network.compare(residues, batch["pairs"])))
