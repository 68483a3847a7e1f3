"""The network. ``xp`` is NumPy when it scores and torch when it trains, so the two cannot differ."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from residue_graph import FACTS, NEIGHBOURS, Graph

from harness.structure.residues import CA, CB, N, O

LOCAL = ("lddt", "lddt_bb", "gdt_ts")
GLOBAL = ("lddt", "gdt_ts")
_CENTRE = 5
_SEPARATIONS = 6
# Distances that are also spread over bumps: own point, neighbour's point, the first bump, step and count.
_BUMPS = ((CA, CA, 4.0, 1.1, 11), (CB, CB, 3.5, 1.0, 12), (N, O, 2.6, 0.6, 5), (O, N, 2.6, 0.6, 5))
_SIDE_CHAIN_BUMPS = ((_CENTRE, _CENTRE, 3.0, 0.8, 9),)

Weights = Mapping[str, Any]


class Prediction(NamedTuple):
    local: Any
    """Shape (n, 3): logits of each residue's ``LOCAL`` labels. Only the first is reported."""
    overall: Any
    """Shape (models, 2): the ``GLOBAL`` labels. A residue that a model lacks adds nothing to them."""


def shapes(edges: int, *, node: int, edge: int, layers: int, extra: int = 0) -> dict[str, tuple[int, int]]:
    """Of the weights, for ``edges`` features an edge, and ``extra`` facts a residue."""
    sizes = {"facts": (FACTS + extra, node), "bias": (1, node)}
    sizes |= {"edges.in": (edges, edge), "edges.out": (edge, edge)}
    for layer in range(layers):
        sizes |= {
            f"{layer}.ends": (node, 2 * edge),
            f"{layer}.message": (edge, edge),
            f"{layer}.pool": (node, node // 4),
            f"{layer}.in": (node + edge + node // 4, 2 * node),
            f"{layer}.out": (2 * node, node),
        }
        if layer:
            sizes[f"{layer}.edge"] = (edge, edge)
    return {**sizes, "head.in": (node, node), "head.out": (node, len(LOCAL) + len(GLOBAL))}


def edge_width(*, side_chains: bool) -> int:
    points, bumps = _CENTRE + side_chains, _BUMPS + _SIDE_CHAIN_BUMPS * side_chains
    return points**2 + 3 * (points + 1) + 2 * _SEPARATIONS + 4 + sum(count for *_, count in bumps)


def edge_features(xp: Any, graph: Graph, *, side_chains: bool) -> Any:
    """Shape (n, NEIGHBOURS, features). Neighbours are seen in a residue's own frame, so none is changed by a
    rotation, and a mirror image is told apart."""
    points = graph.points[:, : _CENTRE + side_chains]
    n, count = points.shape[:2]
    origins = points[:, CA, None]
    own = (points - origins) @ graph.frames
    seen = (points[graph.neighbours].reshape(n, -1, 3) - origins) @ graph.frames
    squares = (seen * seen) @ xp.ones_like(own.mT) + (own * own).sum(-1)[:, None] - 2 * seen @ own.mT
    distances = xp.sqrt(squares.clip(min=0.01)).reshape(n, NEIGHBOURS, count, count)
    seen = seen.reshape(n, NEIGHBOURS, count, 3)

    def steps(start: int, stop: int) -> Any:
        return xp.arange(start, stop, dtype=points.dtype, device=points.device)

    separations = xp.asarray(graph.numbers[graph.neighbours] - graph.numbers[:, None], dtype=points.dtype)
    separations = separations[..., None]
    features = [
        (12 / (distances + 2) - 1).reshape(n, NEIGHBOURS, -1),
        seen[:, :, CA] / 5,
        (seen - seen[:, :, CA, None]).reshape(n, NEIGHBOURS, -1) / 1.5,
        2 * (1 - abs(separations - steps(-_SEPARATIONS, _SEPARATIONS + 1))).clip(min=0),
        xp.tanh(separations / 12),
        xp.log1p(abs(separations).clip(max=200)) / 3,
    ]
    for ours, theirs, first, step, bumps in _BUMPS + _SIDE_CHAIN_BUMPS * side_chains:
        position = (distances[:, :, theirs, ours, None] - first) / step
        features.append((2 - 1.5 * abs(position - steps(0, bumps))).clip(min=0))
    return xp.concatenate([*features, xp.ones_like(separations)], axis=-1)


def predict(
    xp: Any, weights: Weights, graph: Graph, features: Any, dropout: Callable[[Any], Any] = lambda x: x
) -> Prediction:
    n, edge = len(graph.numbers), weights["edges.out"].shape[1]
    relu = _relu(xp)
    nodes = graph.facts @ weights["facts"] + weights["bias"]
    edges = relu(features.reshape(n * NEIGHBOURS, -1) @ weights["edges.in"]) @ weights["edges.out"]
    strengths = graph.strengths[:, None] / math.sqrt(2 * NEIGHBOURS)
    means = graph.members / graph.members.sum(1)[:, None]
    messages = None
    for layer in range(sum(name.endswith(".message") for name in weights)):
        if messages is not None:
            edges = edges + messages.reshape(-1, edge) @ weights[f"{layer}.edge"]
        normed = _normed(xp, nodes)
        ends = normed @ weights[f"{layer}.ends"]
        messages = (edges @ weights[f"{layer}.message"]).reshape(n, NEIGHBOURS, edge) + ends[:, None, :edge]
        messages += ends[:, edge:][graph.neighbours]
        messages = relu(messages)
        pooled = graph.members.T @ (means @ relu(normed @ weights[f"{layer}.pool"]))
        heard = xp.concatenate([normed, (strengths @ messages)[:, 0], pooled], axis=-1)
        nodes = nodes + dropout(relu(heard @ weights[f"{layer}.in"])) @ weights[f"{layer}.out"]
    hidden = relu(_normed(xp, nodes) @ weights["head.in"])
    # Sums of products, which keep their precision where matrix products are done in bfloat16.
    logits = (hidden[:, :, None] * weights["head.out"]).sum(1)
    shares = sigmoid(xp, logits[:, len(LOCAL) :])
    return Prediction(
        logits[:, : len(LOCAL)], (graph.members[..., None] * shares).sum(1) / graph.lengths[:, None]
    )


def sigmoid(xp: Any, logits: Any) -> Any:
    return (1 + xp.tanh(logits / 2)) / 2


def _relu(xp: Any) -> Callable[[Any], Any]:
    return xp.relu if hasattr(xp, "relu") else lambda x: xp.maximum(x, 0, out=x)


def _normed(xp: Any, nodes: Any) -> Any:
    return nodes / xp.sqrt((nodes * nodes).mean(-1)[:, None] + 1e-5)
