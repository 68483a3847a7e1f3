"""The trainer imports the networks' modules by plain name, as train.py arranges."""

import sys
from pathlib import Path

METHODS = Path(__file__).parents[2] / "methods"
sys.path += [str(METHODS / name) for name in ("training", "voxelnet", "deepaccnet", "swift")]
TRAIN = [sys.executable, str(METHODS / "training" / "train.py")]
