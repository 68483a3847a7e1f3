"""swift: a graph network that estimates a model's GDT_TS and lDDT, and each residue's lDDT."""

import argparse
from pathlib import Path

import numpy as np
from graph_network import GLOBAL, edge_features, edge_width, predict, sigmoid
from residue_graph import graph_of

from harness import sdk
from harness.structure import Chain

SHIPPED = Path(__file__).with_name("swift.npz")


class Scorer:
    def __init__(self, weights: Path) -> None:
        with np.load(weights) as file:
            self._weights = {name: file[name].astype(np.float32) for name in file}
        self._side_chains = len(self._weights["edges.in"]) == edge_width(side_chains=True)

    def __call__(self, chain: Chain, sequence: str) -> sdk.Score:
        graph = graph_of(chain, sequence)
        features = edge_features(np, graph, side_chains=self._side_chains)
        local, overall = predict(np, self._weights, graph, features)
        estimates = dict(zip(GLOBAL, overall[0].astype(float).round(6).tolist(), strict=True))
        lddt = sigmoid(np, local[:, 0]).astype(float).round(4)
        by_residue = dict(zip(graph.numbers.tolist(), lddt.tolist(), strict=True))
        return sdk.Score(estimates["gdt_ts"], by_residue, estimates)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--own", action="store_true", help="use the resource 'weights'")
    score = Scorer(sdk.resource("weights") if parser.parse_args().own else SHIPPED)
    sdk.run(lambda model: score(model.chain, model.target.sequence))


if __name__ == "__main__":
    main()
