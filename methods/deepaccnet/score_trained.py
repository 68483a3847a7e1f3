"""deepaccnet-lite, or a network of your own from methods/training."""

import argparse

from accnet.features import lite_features, usable_residues
from accnet.inference import Predictor
from accnet.trained import LITE, load_trained

from harness import sdk


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--own", action="store_true", help="use the resource 'weights'")
    weights = sdk.resource("weights") if parser.parse_args().own else LITE
    predict = Predictor(load_trained(weights), sdk.device(), sdk.threads())

    def score(model: sdk.Model) -> sdk.Score:
        chain = usable_residues(model.chain)
        lddt = predict(lite_features(chain))
        by_residue = dict(zip(chain.numbers.tolist(), lddt.tolist(), strict=True))
        return sdk.Score(lddt.sum() / len(model.target.sequence), by_residue)

    sdk.run(score)


if __name__ == "__main__":
    main()
