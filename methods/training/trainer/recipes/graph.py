"""swift: regress each residue's lDDT, and the model's lDDT and GDT_TS."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from graph_network import GLOBAL, Prediction, edge_features, edge_width, predict, shapes
from residue_graph import Graph, graph_of, joined
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, dropout, smooth_l1_loss

from harness.structure import Chain
from harness.structure.residues import CB
from trainer.corpus import Target
from trainer.examples import Example
from trainer.language import embed, embedding_width
from trainer.recipes.base import Batch, Recipe
from trainer.widening import Random

GDT_CUTOFFS = (1, 2, 4, 8)
BARE_SHARE = 0.1
"""Of the training models, those shown without side chains."""


class Weights(nn.Module):
    def __init__(self, sizes: dict[str, tuple[int, int]]) -> None:
        super().__init__()
        self.names = list(sizes)
        gains = [0.3 if name.endswith((".out", ".edge", "bias")) else 1.0 for name in sizes]
        self.values = nn.ParameterList(
            torch.randn(size) * gain / size[0] ** 0.5
            for size, gain in zip(sizes.values(), gains, strict=True)
        )

    def by_name(self) -> dict[str, Tensor]:
        return dict(zip(self.names, self.values, strict=True))


@dataclass(frozen=True, kw_only=True)
class GraphRecipe(Recipe):
    node: int
    edge: int
    layers: int
    side_chains: bool
    """Whether the network sees each side chain's centre."""
    dropout: float
    decay: float
    noise: float
    """The most by which atoms are jittered in training, in angstroms."""
    language: str = ""
    """A protein language model, by name or folder. Only for the ablation: the method cannot run one."""
    _embeddings: dict[str, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def weights_file(self) -> str:
        return "weights.npz"

    def look_at(self, targets: Sequence[Target], device: str) -> None:
        if self.language:
            self._embeddings.update(embed(self.language, {target.sequence for target in targets}, device))

    def network(self) -> nn.Module:
        extra = embedding_width(self.language) if self.language else 0
        sizes = {"node": self.node, "edge": self.edge, "layers": self.layers, "extra": extra}
        return Weights(shapes(edge_width(side_chains=self.side_chains), **sizes))

    def optimiser(self, network: nn.Module) -> torch.optim.Optimizer:
        return torch.optim.AdamW(network.parameters(), self.rate, (0.9, 0.98), 1e-8, self.decay, fused=True)

    def batch(self, examples: Sequence[Example], rng: Random | None) -> Batch:
        chains = [self._blurred(example.chain, rng) if rng else example.chain for example in examples]
        graph = joined([graph_of(c, one.target.sequence) for c, one in zip(chains, examples, strict=True)])
        lddt, lddt_bb, errors = (
            np.concatenate([example.local[name] for example in examples])
            for name in ("lddt", "lddt_bb", "ca_error")
        )
        within = np.where(np.isnan(errors), np.nan, (errors[:, None] < GDT_CUTOFFS).mean(axis=1))
        batch = {
            **graph._asdict(),
            "local": np.stack([lddt, lddt_bb, within], axis=1, dtype=np.float32),
            "overall": np.array([[one.labels[name] for name in GLOBAL] for one in examples], np.float32),
        }
        if self.language:
            rows = [self._embeddings[one.target.sequence][one.chain.numbers - 1] for one in examples]
            batch["embeddings"] = np.concatenate(rows)
        return batch

    def _blurred(self, chain: Chain, rng: Random) -> Chain:
        """Fine geometry tells which program made a model, not how good it is."""
        xyz = chain.xyz + self.noise * rng.random() * rng.standard_normal(chain.xyz.shape, np.float32)
        if rng.random() < BARE_SHARE:
            xyz[:, CB:] = np.nan
        return replace(chain, xyz=xyz)

    def loss(self, network: Weights, batch: Batch) -> Tensor:
        local, overall = self._forward(network, batch)
        known = batch["local"].isfinite()
        each = binary_cross_entropy_with_logits(local, batch["local"].nan_to_num(), reduction="none") * known
        errors = (overall - batch["overall"]).nan_to_num().view(-1, self.models, len(GLOBAL))
        # What is left of an error when its target's mean is taken off is what spoils a ranking.
        both = torch.stack([errors, errors - errors.mean(1, keepdim=True)])
        residues: Tensor = (each.sum(0) / known.sum(0).clamp(min=1)).sum()
        return residues + 2 * smooth_l1_loss(both, 0 * both, beta=0.03)

    def predict(self, network: Weights, batch: Batch) -> tuple[Tensor, Tensor]:
        local, overall = self._forward(network, batch)
        return local[:, 0].sigmoid(), overall[:, GLOBAL.index("gdt_ts")]

    def _forward(self, network: Weights, batch: Batch) -> Prediction:
        graph = Graph(*(batch[name] for name in Graph._fields))
        drop = partial(dropout, p=self.dropout, training=network.training)
        if self.language:
            graph = graph._replace(facts=torch.cat([graph.facts, drop(batch["embeddings"].float())], dim=1))
        with torch.autocast(graph.points.device.type, enabled=False):
            features = edge_features(torch, graph, side_chains=self.side_chains)
        return predict(torch, network.by_name(), graph, features, drop)

    def to_bytes(self, network: Weights) -> bytes:
        content = io.BytesIO()
        arrays: Any = {name: value.detach().cpu().half().numpy() for name, value in network.by_name().items()}
        np.savez(content, **arrays)
        return content.getvalue()
