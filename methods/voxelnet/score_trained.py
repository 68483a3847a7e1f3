"""3dcnn-lite, or a network of your own from methods/training."""

import argparse

from boxes import Atoms, Boxes, Encoding
from trained_weights import LITE, credit, load_trained
from voxel_inference import Predictor

from harness import sdk

LEAST_SHARE = 0.9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--own", action="store_true", help="use the resource 'weights'")
    weights = sdk.resource("weights") if parser.parse_args().own else LITE
    predict = Predictor(load_trained(weights), sdk.device(), threads=sdk.threads())

    def score(model: sdk.Model) -> sdk.Score:
        boxes = Boxes(Atoms.of(model.chain), Encoding())
        if not model.chain.has_side_chains:
            raise ValueError("it lacks most of its side chains. Give the method 'needs: [repacked]'")
        if len(boxes) < LEAST_SHARE * len(model.chain):
            raise ValueError(f"only {len(boxes):,} of its {len(model.chain):,} residues have N, CA and C")
        local = predict(boxes).astype(float)
        by_residue = dict(zip(boxes.numbers.tolist(), local.tolist(), strict=True))
        return sdk.Score(credit(local).sum() / len(model.target.sequence), by_residue)

    sdk.run(score)


if __name__ == "__main__":
    main()
